/* The tap: a pass-through device between a logical volume and DRBD, or a stand-alone file system. With it in
 * place, device-mapper takes a snapshot without LVM and without a pause in the writes. Only a queue manager
 * with disaster recovery has one; for any other, these functions start no process. */
#pragma once

#include "base/text.h"
#include "core/qm.h"
#include "ha/dr/writes.h"

bool tap_exists(const struct qm *qm);

/* Before anything opens the volume. A failure is only logged, since it must not cost the service. */
void tap_install(const struct qm *qm);
/* Once nothing has it open. A snapshot goes with it. */
bool tap_remove(const struct qm *qm, struct error *err);
/* After the volume has been extended. */
bool tap_grow(const struct qm *qm, struct error *err);

/* Mounts a stand-alone volume through its tap. It stays mounted while the broker is ended. */
bool tap_mount_standalone(const struct qm *qm, struct error *err);

/* The volume that holds what a snapshot must keep. It is as large as the queue manager's. */
bool tap_make_scratch(const struct qm *qm, struct error *err);
bool tap_remove_scratch(const struct qm *qm, struct error *err);

bool tap_count_writes(const struct qm *qm, struct writes *writes, struct error *err);

/* Takes the snapshot, and mounts it writable, with its journal replayed. Under DR_LOCK_ROUND. */
bool tap_snapshot(const struct qm *qm, struct error *err);
struct text tap_snapshot_directory(const struct qm *qm);
/* Nothing that was read from a snapshot can be trusted unless this holds afterwards. */
bool tap_snapshot_sound(const struct qm *qm, struct error *err);
bool tap_drop_snapshot(const struct qm *qm, struct error *err);
