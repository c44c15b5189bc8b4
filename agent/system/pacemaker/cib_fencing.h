/* What the CIB says of power fencing, and the delay that gives a duel one winner.
 *
 * Nodes that lose each other both ask for the other's power, through Pacemaker and through the hook. A
 * device's pcmk_delay_base holds for every such request, so mqha keeps one that protects the node that serves
 * more. Both nodes have the same CIB, so exactly one of them waits, even if that choice is out of date. */
#pragma once

#include "core/facts.h"
#include "system/pacemaker/xml.h"

/* The time that a device has to act, less the moment by which one node notices the loss sooner. */
#define FENCE_DELAY_S 10

/* The cluster property by which the elected node's Pacemaker goes, and what it makes of it. */
const char *cib_fencing_property(const xmlNode *cib);
bool cib_fencing_enabled(const xmlNode *cib);

/* Whether this node is to change the delay now. `facts` need only their nodes and queue managers. */
bool cib_fence_delay_due(const xmlNode *cib, const struct cib_facts *facts, int self);

/* Makes the peer wait before it fences this node. Where the operator has a delay, it only removes mqha's. */
void cib_set_fence_delay(xmlNode *cib, const struct cib_facts *facts);
