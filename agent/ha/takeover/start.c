#include "ha/takeover/start.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/dr/files.h"
#include "ha/replica/volume_repair.h"
#include "ha/service/addresses.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/restart.h"
#include "ha/service/service.h"
#include "ha/service/starter.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/takeover_times.h"
#include "system/pacemaker/tools.h"

#define LOOK_EVERY_MS 100
#define LAST_STEPS_MS 30000
/* A start that comes later than this after a failure is not Pacemaker's answer to it. */
#define FAILURE_KEPT_MS 60000

static struct text wanted_path(const struct qm *qm)
{
    return path_runtime(qm, "wanted");
}

static struct text failure_path(const struct qm *qm)
{
    return path_runtime(qm, "start-failure");
}

bool start_want_addresses(const struct qm *qm, const char *addresses, struct error *err)
{
    return file_write(wanted_path(qm).s, addresses != NULL ? addresses : "", 0644, err);
}

static bool set_addresses(const struct qm *qm, struct error *err)
{
    struct endpoint addresses[QM_ADDRESS_MAX];
    int count;
    AUTO_FREE char *text = file_read(wanted_path(qm).s, err);
    return text != NULL && endpoints_parse(text, addresses, QM_ADDRESS_MAX, &count, err) &&
           addresses_set(qm, addresses, count, err);
}

bool start_set_addresses(const struct qm *qm, struct error *err)
{
    if (starter_runs(qm) && service_state(qm, NULL) != SERVICE_SERVING)
        return true;
    process_await_end(starter_of(qm), LAST_STEPS_MS);
    return set_addresses(qm, err);
}

/* mqha-dr is about to end it in the CIB. A failure would raise an alarm, and move the volume in vain. */
static bool park_if_barred(const struct qm *qm)
{
    if (!dr_barred(qm))
        return false;
    start_forget_failure(qm);
    return service_stop(qm, NULL) && mark_set(qm, MARK_PARKED, 1, NULL);
}

static bool park_if_full(const struct qm *qm, const struct error *err)
{
    if (service_port_taken(qm)) {
        mark_set(qm, MARK_LACKING, LACK_PORT, NULL);
        return false;
    }
    return err->kind != FAULT_UNAVAILABLE && err->kind != FAULT_NOT_FOUND && handoff_lacks_room(qm) &&
           service_stop(qm, NULL) && restart_park(qm);
}

/* For the steps whose failure does not mean that the broker is not installed. */
static bool fail_plainly(struct error *err)
{
    err->kind = FAULT_FAILED;
    return false;
}

/* The addresses come last, so that no client meets a broker that is still loading. */
static bool start(const struct qm *qm, const char *node, struct error *err)
{
    takeover_times_note(qm, STEP_START_BEGAN);
    if (!volume_repair(qm, err))
        return fail_plainly(err);
    mark_set(qm, MARK_LACKING, 0, NULL);
    if (!service_start(qm, node, err))
        return park_if_barred(qm) || park_if_full(qm, err);
    takeover_times_note(qm, STEP_READY);
    json_auto_t *stranded = connections_load(qm);
    if (!set_addresses(qm, err))
        return fail_plainly(err);
    takeover_times_note(qm, STEP_SERVING);
    connections_reset(stranded);
    return true;
}

void start_forget_failure(const struct qm *qm)
{
    file_remove(failure_path(qm).s, NULL);
}

void start_perform(const struct qm *qm, const char *node)
{
    struct error err;
    start_forget_failure(qm);
    if (start(qm, node, &err)) {
        starter_end(qm);
        return;
    }
    log_error("%s: the start has failed: %s", qm->name, err.text);
    json_auto_t *failure = must(json_pack("{si sI}", "kind", (int)err.kind, "at", (json_int_t)clock_now()));
    json_put_text(failure, "text", err.text);
    bool gave_way = mark_get(qm, MARK_MAY_GIVE_WAY) != 0;
    /* Without the file, the record that is left tells of the failure. */
    if (json_write_file(failure_path(qm).s, failure, 0600, NULL))
        starter_end(qm);
    if (gave_way)
        pacemaker_report_broker_failure(qm, node, NULL);
}

struct process start_detach(const struct qm *qm, const char *node)
{
    pid_t child = spawn_detach(-1);
    if (child != 0)
        return process_identify(child);
    spawn_raise_priority();
    log_open("mqha-agent");
    if (starter_begin(qm, NULL))
        start_perform(qm, node);
    _exit(0);
}

/* Each failure is told once. */
static bool no_failure(const struct qm *qm, struct error *err)
{
    json_auto_t *failure = json_read_file(failure_path(qm).s, NULL);
    start_forget_failure(qm);
    return failure == NULL || clock_now() - json_int(failure, "at") > FAILURE_KEPT_MS ||
           FAIL(err, (enum fault)json_int(failure, "kind"), "%s", json_text(failure, "text"));
}

/* False if it gives way, which it does only for a broker's own start and not for a repair. The starter's
 * waits have their deadlines. */
static bool see_out(const struct qm *qm, struct process starter)
{
    while (!process_await_end(starter, LOOK_EVERY_MS))
        if (mark_get(qm, MARK_MAY_GIVE_WAY) != 0 && service_state(qm, NULL) == SERVICE_STARTING)
            return false;
    return true;
}

bool start_await(const struct qm *qm, const char *node, struct error *err)
{
    if (!see_out(qm, starter_of(qm)))
        return true;
    if (!no_failure(qm, err))
        return false;
    if (!starter_died(qm) && service_state(qm, NULL) == SERVICE_SERVING)
        return set_addresses(qm, err) || fail_plainly(err);
    if (!see_out(qm, start_detach(qm, node)) || park_if_barred(qm))
        return true;
    enum service_state state = service_state(qm, NULL);
    bool started = state == SERVICE_SERVING || state == SERVICE_RESTARTING || mark_get(qm, MARK_PARKED) != 0;
    return no_failure(qm, err) &&
           ((started && !starter_died(qm)) ||
            FAIL(err, FAULT_FAILED, "the start of %s was cut short; 'journalctl -t mqha-agent' may say why",
                 qm->name));
}
