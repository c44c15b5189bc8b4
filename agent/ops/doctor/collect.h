/* The facts about this node that doctor needs. It judges none of them (ops/doctor/rules.h does), and changes
 * nothing: it loads no module, activates no volume and runs no broker. */
#pragma once

#include "base/json.h"

/* What only the primary can read. By the name of each queue manager that is mounted here: {run,
 * volume_percent}, where run is the text of its applied run.conf. */
json_t *collect_needs(void);

/* needs: by the name of each queue manager to look at, its "uid", its "addresses" and, if known, "run". */
json_t *collect_facts(json_t *needs, struct error *err);

/* Whether any replica here holds its writes. LVM would wait for that device. */
bool collect_frozen(void);

/* A check never ends if a disk or a name service hangs, and mqha-peer must keep room for requests to outdate
 * a copy. So only a few checks may run at once. Returns a lock in `directory` to hold meanwhile, or -1. */
#define COLLECT_SLOTS 6
int collect_take_slot(const char *directory, struct error *err);

/* For a check that nobody waits for. */
void collect_lower_priority(void);
