/* The operator's configuration of a queue manager's broker. It is edited in config/ on the volume, but a
 * broker only ever starts from the copy that 'mqha apply' has seen work, so an unfinished edit cannot spoil a
 * takeover. Each is a bundle. */
#pragma once

#include "system/broker/bundle.h"
#include "system/broker/profile.h"

struct text config_directory(const struct qm *qm);

/* The profile's first file, and these settings. */
json_t *config_seed(const struct profile *profile, const struct run_settings *settings, struct error *err);

/* The seed, on a volume where nothing has been applied. */
json_t *config_applied(const struct qm *qm, struct error *err);
json_t *config_applied_at(const struct qm *qm, const char *volume, struct error *err);
bool config_commit(const struct qm *qm, json_t *setup, struct error *err);

/* What is in the directory, which is first made from the applied copy if it is missing. */
json_t *config_edited(const struct qm *qm, struct error *err);

/* For a copy whose broker has not started yet: see system/broker/dial_out.h. This changes the setup, and the
 * operator's directory if the mounted volume has one. */
bool config_forbid_dial_out(const struct qm *qm, json_t *setup, struct error *err);

bool config_settings(const json_t *setup, struct run_settings *settings, struct error *err);

/* Held by the command that restarts a stand-alone broker, whose volume then stays mounted: the operator's
 * shell and editor are likely to be on it. */
int config_hold_volume(const struct qm *qm, int wait_ms, struct error *err);

/* Hands a setup to the process that is to try it; NULL takes it back. It is taken only once. */
bool config_offer(const struct qm *qm, json_t *setup, struct error *err);
bool config_on_offer(const struct qm *qm);
json_t *config_take_offer(const struct qm *qm);
