/* Finding machines on a link, and being found there: ARP, and IPv6's neighbour discovery. */
#pragma once

#include "core/group.h"

/* Tells the neighbours where a floating address is now, by gratuitous ARP or an unsolicited advertisement. */
void presence_announce(const struct endpoint *endpoint);

/* Whether another machine on the link has that address. Asking claims none. */
bool presence_taken(const struct endpoint *endpoint);

/* Each is -1 until it is needed. The caller closes them. */
struct presence_sockets {
    int arp, ndp;
};

/* The index of the first of these machines to reply to a fresh request, or -1. The first is asked alone at
 * first. The wait is counted in slices, so a pause of this machine cannot use it up. */
int presence_ask(struct presence_sockets *sockets, const struct endpoint *machines, int count, int wait_ms);
