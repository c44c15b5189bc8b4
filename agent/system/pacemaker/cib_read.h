/* From the CIB's XML to facts. */
#pragma once

#include "core/facts.h"
#include "system/pacemaker/xml.h"

/* self is this node's id. A definition that cannot be read is left out. */
void cib_read(const xmlNode *cib, int self, struct cib_facts *facts);

/* Resources other than mqha's. */
int cib_count_foreign_resources(const xmlNode *cib);
