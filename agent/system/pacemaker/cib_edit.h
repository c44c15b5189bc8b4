/* Changes to a copy of the CIB. Each touches only mqha's own elements, and is safe to repeat. */
#pragma once

#include "core/facts.h"
#include "system/pacemaker/xml.h"

/* The CIB that a new group starts from, for the caller to free. */
char *cib_initial_text(const char *schema);

void cib_put_definition(xmlNode *cib, const struct qm *qm);
void cib_remove_definition(xmlNode *cib, const struct qm *qm);

void cib_add_resources(xmlNode *cib, const struct qm *qm, enum timing_profile profile);

/* Pacemaker's own timers, and the operations of all these queue managers, which are written afresh. */
void cib_set_timing(xmlNode *cib, const struct cib_facts *facts, enum timing_profile profile);

/* Also removes the constraints that refer to them, whoever made them. */
void cib_remove_resources(xmlNode *cib, const struct qm *qm);

/* Starting also lifts a "disable" or "unmanage" of pcs or crm. */
void cib_start_qm(xmlNode *cib, const struct qm *qm);
void cib_end_broker(xmlNode *cib, const struct qm *qm);
void cib_stop_replicas(xmlNode *cib, const struct qm *qm);

void cib_set_addresses(xmlNode *cib, const struct qm *qm, const struct endpoint *addresses, int count);

/* A permanent node attribute; a NULL value removes it. */
void cib_set_node_attribute(xmlNode *cib, int node, const char *name, const char *value);

/* Pulls the primary to a node. A NULL node removes the constraint, as mqhad does after a killed command. */
void cib_set_move(xmlNode *cib, const struct qm *qm, const char *node);
