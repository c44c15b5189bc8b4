/* Routers in the CIB, from which both nodes get their rules. Each is one resource, with no constraint. */
#pragma once

#include "addons/router/rules.h"
#include "system/pacemaker/xml.h"

/* Gives their number. Their texts are the CIB's. */
int cib_read_routers(const xmlNode *cib, struct router_definition routers[ROUTER_MAX]);

/* Edits for pacemaker_change, whose context is a definition. The first adds it or changes its parameters. */
void cib_put_router(xmlNode *cib, const void *definition);
void cib_remove_router(xmlNode *cib, const void *definition);
