/* Telling and asking the link about an IPv6 address, by neighbour discovery (RFC 4861). */
#ifndef MQHA_SYSTEM_NET_NDP_H
#define MQHA_SYSTEM_NET_NDP_H

#include "core/group.h"

/* Sends nothing unless this node has the address. */
void ndp_announce(const struct endpoint *endpoint);

/* A socket on which to ask and to hear the answers, or -1. */
int ndp_open(void);
void ndp_ask(int fd, const struct endpoint *endpoint);

/* Reads one packet. True if its sender has the address. */
bool ndp_claimed(int fd, const struct endpoint *endpoint);

#endif
