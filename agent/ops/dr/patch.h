/* The far site's part of a round's stream, which ops/dr/changes.h describes. A round's records wait in
 * numbered parts until it is committed. No link in a copy is ever followed. */
#pragma once

#include "ops/dr/record.h"

struct patch_order {
    const char *copy;
    const char *parts; /* an empty directory; NULL to change the copy at once, if it holds no round yet */
};

/* A transfer_job_fn. It fails unless there is room to apply what it has kept. It syncs nothing. */
bool patch_receive(const void *order, FILE *in, FILE *out, struct error *err);

/* Applies each part, durably, and then removes it. After a power cut it goes on from where it was. */
bool patch_apply(const char *parts, const char *copy, struct error *err);
