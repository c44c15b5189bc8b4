/* The text of MQHA-MIB, from the schema and the catalogue. */
#ifndef MQHA_ADDONS_SNMP_MIB_H
#define MQHA_ADDONS_SNMP_MIB_H

#include <stdio.h>

#include "base/oid.h"

void mib_print(FILE *out, const struct object_id *root);

#endif
