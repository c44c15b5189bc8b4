/* Whether this node is itself cut off. A silent peer looks the same from both ends of a pulled cable, and
 * only a neighbour (state/neighbours_file.h) tells which end this is. */
#pragma once

#include "state/neighbours_file.h"

/* After a break, the peer may stay unreachable for a while: a switch brings up its ports one by one, and the
 * kernel looks for a lost address only once a second. */
#define NEIGHBOURS_SETTLE_MS 10000

/* Asks them now, by ARP or neighbour discovery, which no firewall stops. Gives the index of the first that
 * answers, or -1. */
int neighbours_ask(const struct neighbours *list, const struct group *group);

/* None has answered. That counts for NEIGHBOURS_SETTLE_MS, or until the peer and a neighbour both answer. */
void neighbours_note_break(void);
void neighbours_end_break(void);
bool neighbours_cut_off(void);

/* True if one answers now, or if none is known. Otherwise it notes a break. */
bool neighbours_answer(const struct neighbours *known, const struct group *group);
