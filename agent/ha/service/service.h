/* A queue manager's broker on this node. */
#pragma once

#include "base/json.h"
#include "ha/service/pid_files.h"

/* Starts it under a supervisor outside the caller's process group, and waits until it is ready. If it later
 * ends by itself, the supervisor starts it again at once and has Pacemaker count the failure. Without
 * MARK_MAY_RESTART it leaves the recovery to Pacemaker, in the name of `node`. A NULL node isolates it. */
bool service_start(const struct qm *qm, const char *node, struct error *err);

/* Likewise, afresh, and from a setup that need not be the applied one. */
bool service_start_with(const struct qm *qm, json_t *setup, const char *node, struct error *err);

/* Has the supervisor restart a broker that serves with this setup, which becomes the applied one if it
 * answers. Otherwise the supervisor goes back to the applied one. Pacemaker sees no failure unless that fails
 * too. */
bool service_apply(const struct qm *qm, json_t *setup, struct error *err);

/* A restart in place has outlasted its deadline, so its supervisor is gone. */
bool service_restart_overdue(const struct qm *qm);

/* For systemd: this process becomes the broker, with a setup that is on offer if there is one. Returns only
 * on failure. */
bool service_exec(const struct qm *qm, struct error *err);

/* Waits until a broker that was just started answers. */
bool service_await_ready(const struct qm *qm, struct error *err);

/* That it answers. On a pair, ha/check does this instead. */
bool service_check(const struct qm *qm, struct error *err);

/* Does what mqhad or the hook may not have lived to do: kills a broker whose file system has errors, and
 * unmutes one that may write. */
void service_tend(const struct qm *qm);

/* Puts back the addresses that went missing, unless the broker may have been replaced. */
bool service_restore_addresses(const struct qm *qm, struct error *err);

/* By a program that is not its broker. */
bool service_port_taken(const struct qm *qm);

/* For a broker that hangs, or whose file system has errors. Its supervisor does the rest. */
bool service_kill(const struct qm *qm, struct error *err);

/* Has Pacemaker start a broker that waits for room (see restart_park), without counting a failure. */
bool service_unpark(const struct qm *qm, struct error *err);

/* For systemd, which knows only SIGTERM: sends the profile's stop signal, and waits as long as that says. */
void service_end_standalone(const struct qm *qm);

/* The profile's stop signal, then drops the addresses, then SIGKILL. Stopping a dead broker succeeds, unless
 * its record cannot be read. */
bool service_stop(const struct qm *qm, struct error *err);

/* For a frozen broker that may have been replaced: takes its addresses down and halts it, so that it hands
 * out nothing from its memory, until it turns out to have won. Both are safe to repeat.
 * A caller that muted it says so, because the mark that tells others may not have been written. */
void service_mute(const struct qm *qm, const char *reason);
void service_unmute(const struct qm *qm, bool muted_by_caller);

/* Drops the addresses and sends SIGKILL, without waiting: the process will never run its own code again. */
bool service_abort(const struct qm *qm, struct error *err);
