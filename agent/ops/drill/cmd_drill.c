/* Proves this pair on a scratch queue manager. Each fault affects only that one, and is made on this node:
 * the crash while it runs here, and the loss of replication while it does not. */
#include "ops/drill/cmd_drill.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/replica/replica.h"
#include "ha/service/pid_files.h"
#include "ops/doctor/finding.h"
#include "ops/doctor/run.h"
#include "ops/drill/load.h"
#include "ops/drill/report.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/witness_file.h"
#include "system/drbd/control.h"

#define PERMIT_WAIT_MS 5000
#define RESTART_WAIT_MS (3 * 60 * 1000)

struct drill {
    struct group group;
    struct qm qm;
    struct plan plan;
    struct load load;
    json_t *report;
    int64_t lost; /* so far */
};

static bool crash_broker(struct drill *drill, struct error *err)
{
    /* mqhad permits a restart in place only once Pacemaker has seen the broker run. */
    int64_t deadline = clock_now() + PERMIT_WAIT_MS;
    while (mark_get(&drill->qm, MARK_MAY_RESTART) == 0 && clock_retry(deadline, AWAIT_POLL_MS))
        continue;
    struct process broker = {0};
    if (service_state(&drill->qm, &broker) != SERVICE_SERVING)
        return FAIL(err, FAULT_FAILED, "the broker does not run on this appliance");
    process_signal(broker, SIGKILL);
    if (!process_await_end(broker, AWAIT_SHORT_MS))
        return FAIL(err, FAULT_FAILED, "the broker survives SIGKILL");
    return load_await(&drill->load, RESTART_WAIT_MS, err) && await_running(&drill->qm, ANY_SIDE, err);
}

static bool move_to(const char *node, struct error *err)
{
    return op_move(&(struct options){.value = {[OPT_QM] = SCRATCH_NAME, [OPT_NODE] = node}}, err);
}

static bool move_to_peer(struct drill *drill, struct error *err)
{
    return move_to(drill->group.peer.name, err);
}

static bool move_back(struct drill *drill, struct error *err)
{
    return move_to(drill->group.self.name, err);
}

static bool out_of_sync(const struct qm_report *report)
{
    return !report->in_sync;
}

/* A primary whose peer does not confirm has that whole node powered off, if STONITH is set up. */
static bool check_peer_service(struct error *err)
{
    json_auto_t *checkup = doctor_run(false, err);
    FOR_EACH_ITEM (json_object_get(checkup, "findings"), index, each)
        if (text_is(json_text(each, "check"), "peer") && finding_weight(each) != WEIGHT_WARNING)
            return FAIL(err, FAULT_REFUSED, "on %s, %s; %s", json_text(each, "node"),
                        json_text(each, "problem"), json_text(each, "fix"));
    return checkup != NULL;
}

/* To the primary this is a broken link: it freezes until this node has confirmed that its copy is outdated.
 * The replica's monitor would connect again by itself. */
static bool lose_replication(struct drill *drill, struct error *err)
{
    const struct qm *qm = &drill->qm;
    struct replica state;
    if (!check_peer_service(err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role != ROLE_SECONDARY)
        return FAIL(err, FAULT_FAILED, "%s has moved meanwhile", qm->name);
    if (!drbd_disconnect(drbd_of(qm), err) ||
        !await_qm(qm, out_of_sync, AWAIT_SHORT_MS, "replication to end", err) ||
        !load_await(&drill->load, AWAIT_SHORT_MS, err))
        return false;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    return lock >= 0 && replica_reconnect(qm, err);
}

static const struct step {
    const char *name;
    bool (*run)(struct drill *drill, struct error *err);
} STEPS[] = {
    {"broker crash", crash_broker},
    {"move", move_to_peer},
    {"replication loss", lose_replication},
    {"move back", move_back}, /* to the copy that has just caught up */
};

/* The secondary has its score a moment after the copies are equal. */
static bool either_could_serve(const struct qm_report *report)
{
    return report->in_sync && report->on[SELF].eligible && report->on[PEER].eligible;
}

static bool await_healthy(struct drill *drill, struct error *err)
{
    return await_in_sync(&drill->qm, err) &&
           await_qm(&drill->qm, either_could_serve, AWAIT_SHORT_MS, "both copies to be promotable", err) &&
           load_await(&drill->load, AWAIT_SHORT_MS, err);
}

static bool take_step(struct drill *drill, const struct step *step, struct error *err)
{
    const struct load *load = &drill->load;
    int64_t before = load->tally->acknowledged;
    int64_t lost = drill->lost;
    load_take_outage(load);
    bool done = step->run(drill, err) && await_healthy(drill, err);
    int64_t outage_ms = load_take_outage(load);
    int64_t acknowledged = load->tally->acknowledged - before;
    bool counted = load->writes && load_count_lost(load, &lost, done ? err : NULL);
    done = done && counted == load->writes;
    json_array_append_new(json_object_get(drill->report, "steps"),
                          json_pack("{ss sI so so sb}", "name", step->name, "outage_ms",
                                    (json_int_t)outage_ms, "acknowledged",
                                    load->writes ? json_integer(acknowledged) : json_null(), "lost",
                                    counted ? json_integer(lost - drill->lost) : json_null(), "passed",
                                    done && lost == drill->lost));
    drill->lost = lost;
    return done || FAIL(err, err->kind, "%s: %s", step->name, err->text);
}

static bool run_steps(struct drill *drill, int progress, struct error *err)
{
    struct load *load = &drill->load;
    *load = (struct load){.plan = &drill->plan,
                          .addresses = {"127.0.0.1", drill->group.peer.heartbeat[0].address}};
    bool done =
        plan_load(&drill->qm, &drill->plan, err) && load_start(load, err) && await_healthy(drill, err);
    json_put_flag(drill->report, "counts_messages", load->writes);
    for (size_t i = 0; done && i < COUNT(STEPS); i++) {
        dprintf(progress, "Step %zu of %zu: %s.\n", i + 1, COUNT(STEPS), STEPS[i].name);
        done = take_step(drill, &STEPS[i], err);
    }
    load_stop(load);
    return done;
}

/* Leaves no report if the scratch queue manager could not even be made. */
static void perform(struct drill *drill, const struct options *options, const struct text *started,
                    int progress, struct error *err)
{
    AUTO_CLOSE int guard = scratch_guard(err);
    if (guard < 0)
        return;
    dprintf(progress, "Making the scratch queue manager " SCRATCH_NAME ".\n");
    if (scratch_remove(err) && check_peer_service(err) && scratch_create(options, err) &&
        definition_find(SCRATCH_NAME, &drill->qm, err)) {
        struct witness witness;
        drill->report = must(json_pack(
            "{ss ss ss ss ss ss? s[] sn}", "started", started->s, "node", drill->group.self.name, "peer",
            drill->group.peer.name, "broker", drill->qm.profile, "timing", timing_name(drill->group.timing),
            "witness", witness_load(&witness, NULL) ? witness.name : NULL, "steps", "problem"));
        if (!run_steps(drill, progress, err))
            json_put_text(drill->report, "problem", err->text);
        dprintf(progress, "Removing " SCRATCH_NAME ".\n");
    }
    struct error why;
    bool removed = scratch_remove(&why);
    if (!removed)
        warn(SCRATCH_NAME " may be left; run 'mqha drill --clean': %s", why.text);
    if (drill->report != NULL)
        json_put_flag(drill->report, "cleaned_up", removed);
    send(guard, "", 1, MSG_NOSIGNAL);
}

static bool deliver(json_t *report, const struct text *started, bool as_json, struct error *err)
{
    drill_report_conclude(report);
    struct text stem =
        text_of(STATE_DIR "/drills/%.13s%.2s%.2sZ", started->s, started->s + 14, started->s + 17);
    AUTO_FREE char *text = drill_report_text(report);
    bool saved = file_write(text_of("%s.txt", stem.s).s, text, 0644, err) &&
                 json_write_file(text_of("%s.json", stem.s).s, report, 0644, err);
    if (as_json)
        say_json(report);
    else
        printf("\n%s%s", text, saved ? text_of("The report is in %s.txt and .json.\n", stem.s).s : "");
    return saved &&
           (json_flag(report, "passed") || FAIL(err, FAULT_FAILED, "the drill failed; see %s.txt", stem.s));
}

bool op_drill(const struct options *options, struct error *err)
{
    struct drill drill = {0};
    AUTO_CLOSE int lock = group_load(&drill.group, err) ? scratch_lock(err) : -1;
    if (lock < 0)
        return false;
    if (GIVEN(options, OPT_DELETE)) {
        if (!scratch_remove(err))
            return false;
        say("No drill on this appliance has left anything.");
        return true;
    }
    /* The output of the commands that it runs would hide the drill's own progress. */
    AUTO_CLOSE int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (out < 0 || null < 0 || dup2(null, STDOUT_FILENO) < 0)
        return FAIL_ERRNO(err, "cannot set the output aside");
    struct text started = clock_iso(clock_wall());
    perform(&drill, options, &started, GIVEN(options, OPT_JSON) ? STDERR_FILENO : out, err);
    fflush(stdout);
    dup2(out, STDOUT_FILENO);
    json_auto_t *report = drill.report;
    return report != NULL && deliver(report, &started, GIVEN(options, OPT_JSON), err);
}
