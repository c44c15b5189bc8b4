/* Where one queue manager's things are on this node. */
#pragma once

#include "core/qm.h"

struct text path_backing(const struct qm *qm); /* the logical volume */
struct text path_tap(const struct qm *qm);     /* see ha/dr/tap.h */
struct text path_disk(const struct qm *qm);    /* the tap if there is one, or else the logical volume */
struct text path_device(const struct qm *qm);  /* what is mounted: DRBD's device, or the disk itself */
struct text path_mount(const struct qm *qm);
struct text path_runtime(const struct qm *qm, const char *suffix);
struct text path_starter(const struct qm *qm); /* the record of ha/service/starter.h */
