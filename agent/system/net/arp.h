/* Telling and asking the link about an IPv4 address. */
#ifndef MQHA_SYSTEM_NET_ARP_H
#define MQHA_SYSTEM_NET_ARP_H

#include "core/group.h"

void arp_announce(const struct endpoint *endpoint);

/* A socket on which to ask and to hear the answers, or -1. */
int arp_open(void);
void arp_ask(int fd, const struct endpoint *endpoint);

/* Reads one packet. True if its sender has the address. */
bool arp_claimed(int fd, const struct endpoint *endpoint);

#endif
