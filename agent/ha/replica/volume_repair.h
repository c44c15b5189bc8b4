/* Checking a file system in which ext4 has met an error, before a broker uses it again. */
#pragma once

#include "core/qm.h"

/* For a mounted volume without a broker. If it has errors, this unmounts it, takes a snapshot, runs e2fsck
 * and mounts it again. Without room for the snapshot, only repairs that lose nothing are made. */
bool volume_repair(const struct qm *qm, struct error *err);
