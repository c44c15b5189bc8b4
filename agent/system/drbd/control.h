/* Commands to DRBD for one resource. Each step that safety rests on is checked by its result. */
#pragma once

#include "core/drbd_state.h"
#include "system/drbd/config.h"

/* Loads the module if need be and gives its major version, 8 or 9; 0 on failure. */
int drbd_module(struct error *err);

struct text drbd_config_file(struct drbd_resource res);
bool drbd_write_config(const struct drbd_setup *setup, struct error *err);
bool drbd_remove_config(struct drbd_resource res, struct error *err);

/* The kernel's present state; all zero if the resource is down. */
bool drbd_state(struct drbd_resource res, struct replica *replica, struct error *err);

/* For many resources at the cost of one: the first asks the kernel, for the caller to free, and the second
 * reads one resource from its answer. */
char *drbd_all_states(int deadline_ms, struct error *err);
bool drbd_state_among(const char *all, struct drbd_resource res, struct replica *replica, struct error *err);

/* The disks, the replication and the peer's role only, for a hook that one of DRBD's threads waits for.
 * On 8.4 such a hook must not run drbdsetup: a disconnect holds up every other call until that thread has
 * ended. */
bool drbd_state_in_hook(struct drbd_resource res, struct replica *replica, struct error *err);

/* What the metadata says, whether the resource is up or down. */
struct drbd_metadata {
    enum disk disk; /* Inconsistent, Outdated or Consistent */
    bool has_own_changes;
};
bool drbd_read_metadata(struct drbd_resource res, struct drbd_metadata *metadata, struct error *err);

/* Overwrites the end of the backing volume. */
bool drbd_create_metadata(struct drbd_resource res, const char *backing, struct error *err);
bool drbd_wipe_metadata(struct drbd_resource res, struct error *err);

/* Brings the resource up with its disk, without connecting. */
bool drbd_attach(struct drbd_resource res, struct error *err);

bool drbd_detach(struct drbd_resource res, struct error *err);

/* For a disconnected secondary: makes it Inconsistent, with every block marked as different. */
bool drbd_invalidate(struct drbd_resource res, struct error *err);

/* For two new copies that are connected: makes both current as they are. */
bool drbd_skip_first_copy(struct drbd_resource res, struct error *err);

/* Starts to compare the copies from their first block, and marks those that differ. */
bool drbd_verify(struct drbd_resource res, struct error *err);

/* Module 9 only: starts to overwrite the peer's marked blocks. */
bool drbd_resend_marked(struct drbd_resource res, struct error *err);

/* discard: if the copies turn out to have diverged, this one loses. */
bool drbd_connect(struct drbd_resource res, bool discard, struct error *err);
bool drbd_disconnect(struct drbd_resource res, struct error *err);
bool drbd_down(struct drbd_resource res, struct error *err);

/* Only for a secondary that has its disk. */
bool drbd_primary(struct drbd_resource res, bool force, struct error *err);

/* A secondary on 9 keeps its activity log in memory alone, and once primary takes those extents for logged.
 * After a crash it would not resync what it wrote there. Only for a new primary, before it writes: at any
 * other time this can deadlock DRBD. */
bool drbd_empty_activity_log(struct drbd_resource res, struct error *err);
bool drbd_secondary(struct drbd_resource res, struct error *err);
bool drbd_outdate(struct drbd_resource res, struct error *err);

/* Completes the frozen writes, so nothing that could acknowledge them may be left. */
bool drbd_resume_io(struct drbd_resource res, struct error *err);

/* Comes before the backing volume is extended, so that drbd_attach finds the metadata after a power cut. */
bool drbd_prepare_growth(struct drbd_resource res, const char *backing, struct error *err);
bool drbd_resize(struct drbd_resource res, struct error *err);

/* Without a connection it takes the whole volume, and then refuses the peer until that is as large. Use only
 * this on a primary that may be alone: after such a refusal, drbd_resize would shrink it to the peer's size.
 */
bool drbd_resize_alone(struct drbd_resource res, struct error *err);

/* Applies the secret and the timers that drbd_write_config has written to a connection in use. */
bool drbd_apply_net_options(const struct drbd_setup *setup, struct error *err);

/* Drops the connection and what DRBD 9 holds about it, so that another machine can take the peer's place. */
bool drbd_drop_peer(struct drbd_resource res, struct error *err);
