/* Keeps the site's own profiles alike on both nodes. Each edit that a node notices raises the profile's
 * generation, and the higher one wins, so no clock is trusted. */
#pragma once

#include "base/json.h"

/* Changes whenever one of the files does. */
uint64_t profile_sync_stamp(void);

/* From the name of each valid one to {name, text, generation, public}. */
json_t *profile_sync_survey(struct error *err);

/* One of the peer's. The file that it replaces is kept as NAME.profile.replaced. FAULT_REFUSED if this node
 * has its own of the same generation, or a newer one. */
bool profile_sync_take(const json_t *offered, struct error *err);
