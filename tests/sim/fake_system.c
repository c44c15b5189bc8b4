/* A process's environment and log, and the calls that have no bearing on safety, which do nothing here. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ha/encryption/probe.h"
#include "ha/encryption/seal.h"
#include "ha/replica/snapshots.h"
#include "ha/replica/zeroing.h"
#include "ha/service/config.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/reach.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "ha/service/warm_standby.h"
#include "ops/dns/status.h"
#include "ops/qm/leftovers.h"
#include "state/control/client.h"
#include "state/takeover_times.h"
#include "system/broker/deadman.h"
#include "system/drbd/control.h"
#include "system/net/interfaces.h"
#include "system/storage/filesystem.h"
#include "system/storage/holders.h"
#include "system/storage/meter.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"
#include "tests/sim/fakes.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

pid_t fake_getpid(void)
{
    return task_current()->process.pid;
}

uid_t fake_geteuid(void)
{
    return 0;
}

const char *fake_getenv(const char *name)
{
    static const char *const variables[][2] = {{"DRBD_RESOURCE", "mqha-QM1"},
                                               {"OCF_RESKEY_qm", "QM1"},
                                               {"OCF_RESKEY_addresses", FLOATING},
                                               {"OCF_RESKEY_CRM_meta_interval", "10000"}};
    for (size_t i = 0; i < COUNT(variables); i++)
        if (text_is(name, variables[i][0]))
            return variables[i][1];
    return text_is(name, "OCF_RESKEY_CRM_meta_on_node") ? here()->name : NULL;
}

void fake_syslog(int priority, const char *format, ...)
{
    if (!world.tracing)
        return;
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    trace("%s", line);
}

/* The agents log all that they print. */
int fake_fprintf(FILE *stream, const char *format, ...)
{
    return 0;
}

/* These two hooks go on as their child, which does the work. What the other children do,
 * such as announcing an address again, is left out. */
pid_t spawn_detach(int keep)
{
    const char *hook = task_current()->argument;
    return text_is(hook, "split-brain") || text_is(hook, "local-io-error") ? 0 : 1;
}

/* clang-format off */
int fake_rmdir(const char *path) { return 0; }
void spawn_aside(void (*call)(const void *argument), const void *argument, int keep, int wait_ms) { call(argument); }
void spawn_prepare_process(void) {}
void spawn_raise_priority(void) {}
void spawn_shield_from_oom(bool shielded) {}
bool file_make_directories(const char *path, struct error *err) { return true; }
bool probe_port_free(int port) { return true; }
bool interface_exists(const char *name) { return true; }
void process_calm(struct process process) {}
void spawn_lower_priority(void) {}
void takeover_times_note(const struct qm *qm, enum step step) {}
void takeover_times_note_at(const struct qm *qm, enum step step, int64_t when) {}
struct steps takeover_times_load(const struct qm *qm) { return (struct steps){0}; }
void crypto_derive(const char *key, const char *purpose, uint8_t *out, size_t size) { memset(out, 0, size); }
struct text crypto_derive_hex(const char *key, const char *purpose, size_t bytes) { return (struct text){""}; }
dev_t device_number(const char *path) { return 0; }
bool meter_read(dev_t device, struct counters *counters) { *counters = (struct counters){0}; return true; }
struct text holders_describe(dev_t device) { return (struct text){"nobody"}; }
bool file_directory_empty(const char *path) { return false; }
bool volume_activate(const char *pool, const struct qm *qm, struct error *err) { return true; }
bool volume_remove(const char *pool, const struct qm *qm, const char *name, struct error *err) { return true; }
json_t *volumes_list(const char *pool, const struct qm *qm, struct error *err) { return json_array(); }
bool volume_extend(const char *pool, const char *name, int64_t size_mb, struct error *err) { return true; }
bool volume_layout_check(const struct qm *qm, struct error *err) { return true; }
bool volume_layout_password(const struct qm *qm, struct text *password, struct error *err) { return true; }
struct text volume_layout_data(const struct qm *qm) { return (struct text){""}; }
json_t *config_applied(const struct qm *qm, struct error *err) { return json_true(); }
bool config_offer(const struct qm *qm, json_t *setup, struct error *err) { return true; }
bool config_on_offer(const struct qm *qm) { return false; }
void handoff_give(const struct plan *plan, json_t *setup, bool on_trial) {}
bool handoff_withdraw(const struct qm *qm, struct error *err) { return true; }
void version_guard_note(const struct qm *qm, const struct installation *installation) {}
void version_guard_note_later(const struct qm *qm, const struct installation *installation) {}
void warm_standby_tend(const struct qm *qm, const char *node, bool secondary) {}
bool warm_standby_release(const struct plan *plan) { return false; }
bool warm_standby_stop(const struct qm *qm, struct error *err) { return true; }
json_t *connections_load(const struct qm *qm) { return NULL; }
void connections_reset(const json_t *connections) {}
bool filesystem_damaged(const char *device) { return false; }
bool zeroing_unfinished(const struct qm *qm) { return false; }
bool filesystem_full(const char *directory) { return false; }
bool handoff_lacks_room(const struct qm *qm) { return false; }
bool daemon_record(enum notice_kind kind, const char *qm, struct error *err) { return true; }

/* The linked code can call these, but no schedule or case makes it. */
bool zeroing_continue(const struct qm *qm, struct error *err) { abort(); }
bool filesystem_sync(const char *directory, struct error *err) { abort(); }
bool filesystem_repair(const char *device, bool boldly, struct error *err) { abort(); }
json_t *daemon_vitals(struct error *err) { abort(); }
bool reach_check(struct plan *plan, struct error *err) { abort(); }
bool dns_status_republish(const struct qm *qm, struct error *err) { abort(); }
bool leftovers_retry_start(const struct qm *qm, struct error *err) { abort(); }
bool leftovers_end_move(const struct qm *qm, struct error *err) { abort(); }
bool process_kill(struct process process) { abort(); }
bool deadman_tie(const char *path, struct error *err) { abort(); }
bool launch_exec_early(const struct launch *launch, struct error *err) { abort(); }
json_t *config_take_offer(const struct qm *qm) { abort(); }
bool config_commit(const struct qm *qm, json_t *setup, struct error *err) { abort(); }
bool drbd_invalidate(struct drbd_resource res, struct error *err) { abort(); }
bool drbd_resend_marked(struct drbd_resource res, struct error *err) { abort(); }
bool drbd_apply_net_options(const struct drbd_setup *setup, struct error *err) { abort(); }
bool snapshot_check_room(const struct qm *qm, const char *name, struct error *err) { abort(); }
bool snapshot_take(const struct qm *qm, const char *name, struct error *err) { abort(); }
struct link *probe_open(const struct group *group, struct error *err) { abort(); }
bool seal_committed(void) { return false; }
bool seal_enforce(const struct group *group, enum seal_stage *stage, struct error *err) { return true; }
json_t *snapshots_list(const struct qm *qm, struct error *err) { abort(); }
json_t *snapshot_list_files(const struct qm *qm, struct error *err) { abort(); }
/* clang-format on */
