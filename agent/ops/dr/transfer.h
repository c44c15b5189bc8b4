/* One end of a round's stream. A gentle process of its own reads or writes the files, so that this one can
 * still watch the link and the role while a disk is slow. */
#pragma once

#include <stdio.h>

#include "system/tls/link.h"

/* It need free nothing, since its process ends with it. */
typedef bool transfer_job_fn(const void *order, FILE *in, FILE *out, struct error *err);

/* Afterwards, *intact says whether the link can be used again. */
bool transfer_run(struct link *link, transfer_job_fn *job, const void *order, link_watch_fn *watch,
                  void *context, bool *intact, struct error *err);
