/* The program that wrote a queue manager's store, its newest release that has been started there, and the
 * warning for an older one, which may misread it. The record is on the volume, so it moves with the data. The
 * warning belongs to the node, and lasts until it next starts the broker or reboots. No start is ever
 * refused. */
#pragma once

#include "base/json.h"
#include "system/broker/installation.h"

/* What wrote the store on the mounted volume. */
struct writer version_guard_writer(const struct qm *qm, const struct profile *profile);

/* For a new volume whose store was copied from elsewhere. */
bool version_guard_inherit(const struct qm *qm, const char *program, struct error *err);

/* This broker has been started on the mounted volume, and has not answered. So it does not take the store
 * from another program. A failure is only logged. */
void version_guard_note(const struct qm *qm, const struct installation *installation);

/* The same for one that has answered, a moment later, in a process of its own and at a low priority, so that
 * no takeover waits for the package manager. */
void version_guard_note_later(const struct qm *qm, const struct installation *installation);

/* What was started on what, or "". Anyone may call this. */
struct text version_guard_warning(const struct qm *qm);

/* At an operator's command, this ends the warning and, if the volume is mounted here, takes the older release
 * for the store's. */
bool version_guard_accept(const struct qm *qm, struct error *err);
bool version_guard_forget(const struct qm *qm, struct error *err);

/* The step of version_guard_note that needs no node. `started` is {program, version}. Brings the record in
 * that file up to date, and gives the warning. */
struct text version_guard_compare(const char *record, json_t *started, bool answered);
