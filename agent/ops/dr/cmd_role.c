/* Changing the sites' roles. All of it runs on the node that has the volume, and is safe to repeat. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/dr/tap.h"
#include "ha/replica/snapshots.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "ha/service/pid_files.h"
#include "ha/service/service.h"
#include "ops/dr/cmd_dr.h"
#include "ops/dr/source.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/broker/probe.h"
#include "system/pacemaker/cib_edit.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

#define ROLE_WAIT_MS 30000
#define ROUND_WAIT_MS (10 * 60 * 1000)
#define RIVAL_WAIT_MS (6 * 60 * 1000) /* more than any broker takes to end */
#define SHOWN_WAIT_MS 10000

int dr_begin_work(const struct qm *qm, struct dr_state *own, struct error *err)
{
    if (!tap_mount_standalone(qm, err))
        return -1;
    int lock = dr_lock(qm, DR_LOCK_ROLE, ROLE_WAIT_MS, err);
    if (lock < 0 && err->kind == FAULT_TIMEOUT)
        error_set(err, FAULT_REFUSED, "another DR command is at work on %s; try again when it has ended",
                  qm->name);
    if (lock >= 0 &&
        !(copy_describe(qm, own, err) && copy_finish_move(qm, err) && copy_describe(qm, own, err)))
        file_close(&lock);
    return lock;
}

static int begin_change(const struct qm *qm, struct dr_state *own, struct error *err)
{
    int lock = dr_begin_work(qm, own, err);
    if (lock >= 0 && own->role == DR_ROLE_NONE) {
        error_set(err, FAULT_REFUSED, "%s has no DR role yet; run 'mqha dr add %s' again", qm->name,
                  qm->name);
        file_close(&lock);
    }
    return lock;
}

void dr_await_shown(const struct qm *qm, enum dr_role role)
{
    for (int64_t deadline = clock_now() + SHOWN_WAIT_MS;
         dr_report_load(qm).role != role && clock_retry(deadline, AWAIT_POLL_MS);)
        continue;
}

/* Whether systemd or Pacemaker is to run it. */
static bool is_wanted(const struct qm *qm)
{
    struct qm_report report;
    return qm->replicated ? await_report(qm, &report, NULL) && report.control == CONTROL_ENABLED
                          : standalone_enabled(qm);
}

/* It takes no command lock, for which another command might make it wait. */
bool dr_enforce(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int only = dr_lock(qm, DR_LOCK_ENDING, 0, err);
    if (only < 0 && err->kind == FAULT_TIMEOUT)
        return true; /* another process is at it */
    /* These come before the state, so that a broker which a promotion has just started is left alone. */
    bool running = service_state(qm, NULL) != SERVICE_STOPPED;
    bool wanted = is_wanted(qm);
    struct dr_state own;
    if ((!running && !wanted) || !dr_mounted(qm) || !dr_state_load(qm, &own, NULL) ||
        (own.role != DR_SECONDARY && !dr_superseded(&own, dr_rival(qm))))
        return true;
    log_warning("%s: ending it, because %s", qm->name, dr_bar(&own, dr_rival(qm)));
    if (!qm->replicated)
        return standalone_stop(qm, err);
    bool stopped = !running || service_stop(qm, err);
    return session_edit(qm, cib_end_broker, err) && stopped;
}

static bool set_errand(struct dr_state *state, const void *context, struct error *err)
{
    const enum dr_errand *errand = context;
    if (state->role != DR_PRIMARY && *errand != DR_NO_ERRAND)
        return FAIL(err, FAULT_REFUSED, "the other site has just been promoted; see 'mqha status'");
    state->errand = *errand;
    return true;
}

static bool give_errand(const struct qm *qm, enum dr_errand errand, struct error *err)
{
    return dr_state_change(qm, set_errand, &errand, err);
}

/* A start that the bar refused is no fault of the broker's. */
static void clear_failures(const struct qm *qm)
{
    struct qm_report report;
    struct error why;
    if (qm->replicated && await_report(qm, &report, NULL) &&
        (report.on[SELF].failure.s[0] != '\0' || report.on[PEER].failure.s[0] != '\0') &&
        !op_clean(OPTIONS_FOR(qm), &why))
        warn("%s", why.text);
}

/* Every node there that can be reached learns of the new epoch before this site serves. */
static bool await_rival_ended(const struct qm *qm, struct error *err)
{
    for (int64_t deadline = clock_now() + RIVAL_WAIT_MS; site_announce(qm);)
        if (!clock_retry(deadline, 5 * AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "the other site still serves %s; end it there", qm->name);
    return true;
}

bool dr_finish(const struct qm *qm, struct error *err)
{
    struct dr_state own;
    if (!copy_finish_move(qm, err) || !dr_state_load(qm, &own, err))
        return false;
    if (own.errand == DR_NO_ERRAND || own.errand == DR_RESIGNING)
        return give_errand(qm, DR_NO_ERRAND, err);
    if (!give_errand(qm, DR_STARTING, err) || !await_rival_ended(qm, err))
        return false;
    clear_failures(qm);
    bool started = op_start(OPTIONS_FOR(qm), err);
    give_errand(qm, DR_NO_ERRAND, NULL);
    return started;
}

/* If it does not answer, *other has no role. */
static bool ask_other(const struct qm *qm, struct dr_state *other, struct error *why)
{
    AUTO_LINK struct link *link = site_open(qm, other, why);
    return link != NULL;
}

static bool promote(const struct qm *qm, const char *round, bool start, struct error *err)
{
    say("Making this site the primary of %s.", qm->name);
    bool done = copy_promote(qm, round, start ? DR_STARTING : DR_NO_ERRAND, err) &&
                (start ? dr_finish(qm, err) : await_rival_ended(qm, err));
    if (done)
        dr_await_shown(qm, DR_PRIMARY);
    return done;
}

/* True if the caller may go on. */
static bool consented(const struct call *call, struct text loss)
{
    json_put_text(call->reply, "loss", loss.s);
    return json_flag(call->request, "yes");
}

static struct text describe_loss(const struct qm *qm, const struct dr_state *own,
                                 const struct dr_state *other)
{
    struct text age = own->age_ms >= 0 ? text_of("is %lld s old", (long long)(own->age_ms + 999) / 1000)
                                       : text_of("is of unknown age");
    return text_of(
        "The copy of %s here %s, and lacks what the other site has taken since. %s", qm->name, age.s,
        other->role != DR_ROLE_NONE
            ? "That site does not serve it now."
            : "That site does not answer; if it still runs, both serve until they reach each other.");
}

bool dr_serve_promote(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct dr_state own, other;
    struct error why;
    bool start = json_flag(call->request, "start");
    AUTO_CLOSE int lock = begin_change(qm, &own, call->err);
    if (lock < 0)
        return false;
    if (!ask_other(qm, &other, &why) && why.kind == FAULT_REFUSED && own.role != DR_PRIMARY)
        return FAIL(call->err, FAULT_REFUSED, "at the other site, %s", why.text);
    if (!copy_describe(qm, &own, call->err))
        return false;
    switch (dr_judge_promotion(&own, &other)) {
    case DR_PROMOTED_ALREADY:
        return (!start || give_errand(qm, DR_STARTING, call->err)) && dr_finish(qm, call->err);
    case DR_NO_COPY:
        return FAIL(call->err, FAULT_REFUSED,
                    "the first copy of %s has not arrived, so there is nothing to start from", qm->name);
    case DR_OTHER_IS_PRIMARY:
        return FAIL(
            call->err, FAULT_REFUSED,
            "the other site answers as the primary of %s; 'mqha dr switch %s' hands over with no loss",
            qm->name, qm->name);
    case DR_LOSES_NOTHING:
        return promote(qm, own.round, start, call->err);
    case DR_LOSES_RECENT:
        return !consented(call, describe_loss(qm, &own, &other)) || promote(qm, NULL, start, call->err);
    case DR_WINS_PARTITION:
        return !consented(call,
                          text_of("This ends %s at the other site. What that site has taken since it was "
                                  "promoted is not in the copy here.",
                                  qm->name)) ||
               promote(qm, NULL, start, call->err);
    }
    return false;
}

static bool end_broker(const struct qm *qm, struct error *err)
{
    return op_stop(OPTIONS_FOR(qm), err) && tap_mount_standalone(qm, err) &&
           (dr_mounted(qm) || FAIL(err, FAULT_FAILED, "the volume of %s has moved; try again", qm->name)) &&
           filesystem_sync(path_mount(qm).s, err);
}

/* The broker serves through a first round, which compares every byte. So the last is short, and is known to
 * work. */
static bool send_last_rounds(const struct qm *qm, struct ticket *last, struct error *err)
{
    struct dr_state other;
    __attribute__((cleanup(round_forget))) struct round_memory memory = {0};
    AUTO_LINK struct link *link = site_open(qm, &other, err);
    if (link == NULL)
        return false;
    say("Bringing the other site's copy up to date.");
    if (!round_send(link, qm, &TAP_SOURCE, &memory, err) ||
        !give_errand(qm, is_wanted(qm) ? DR_RESIGNING_RUNNING : DR_RESIGNING, err) || !end_broker(qm, err))
        return false;
    say("Sending the last round.");
    last->issued = dr_now();
    return round_send(link, qm, &TAP_SOURCE, &memory, err) && TEXT_COPY(last->id, memory.offered.id);
}

/* Both sites end as secondaries with the same round. After a failure the broker serves on. */
static bool resign(const struct qm *qm, const struct dr_state *own, struct error *err)
{
    struct ticket last;
    if (own->errand != DR_NO_ERRAND && !dr_finish(qm, err))
        return false;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROUND, ROUND_WAIT_MS, err);
    if (lock >= 0 && send_last_rounds(qm, &last, err) && copy_demote(qm, &last, err))
        return true;
    struct error why;
    if (!dr_finish(qm, &why))
        warn("%s", why.text);
    return false;
}

static bool check_has_copy(const struct qm *qm, const struct dr_state *secondary, struct error *err)
{
    return secondary->round[0] != '\0' ||
           FAIL(err, FAULT_REFUSED, "the first copy of %s is not complete; try again when it is", qm->name);
}

bool dr_serve_resign(const struct call *call)
{
    struct dr_state own;
    AUTO_CLOSE int lock = begin_change(call->qm, &own, call->err);
    return lock >= 0 && (own.role == DR_SECONDARY || resign(call->qm, &own, call->err));
}

/* Its data stays as the basis of the next round, and can be promoted until then. Nobody knows its age. */
static bool give_up(const struct call *call, const struct dr_state *own)
{
    const struct qm *qm = call->qm;
    struct error *err = call->err;
    bool keep = !json_flag(call->request, "no_snapshot");
    struct text name = text_of("%s.%s.dr", volume_name(qm).s, clock_compact(clock_wall()).s);
    struct ticket ticket = ticket_issue();
    ticket.issued.wall = 0;
    if (keep && !snapshot_check_room(qm, name.s, err))
        return FAIL(err, err->kind, "%s; or give --no-snapshot", err->text);
    if (!consented(call, text_of("What only this site holds of %s leaves the queue manager, %s.", qm->name,
                                 keep ? "and is kept in a snapshot" : "and is NOT kept")))
        return true;
    if ((own->role == DR_PRIMARY && !give_errand(qm, DR_RESIGNING, err)) || !end_broker(qm, err) ||
        (keep && !snapshot_take(qm, name.s, err)) || !copy_demote(qm, &ticket, err))
        return false;
    json_put_text(call->reply, "snapshot", keep ? name.s : "");
    clear_failures(qm);
    return true;
}

bool dr_serve_demote(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct dr_state own, other;
    struct error why;
    AUTO_CLOSE int lock = begin_change(qm, &own, call->err);
    if (lock < 0 || own.role == DR_SECONDARY)
        return lock >= 0;
    ask_other(qm, &other, &why);
    if (!copy_describe(qm, &own, call->err))
        return false;
    if (own.role == DR_PRIMARY && other.role == DR_SECONDARY)
        return check_has_copy(qm, &other, call->err) && resign(qm, &own, call->err);
    return give_up(call, &own);
}

/* Whether the broker could start here, asked before the other site ends its own. */
static bool check_ready(const struct qm *qm, struct error *err)
{
    SESSION(session);
    json_auto_t *setup = config_applied_at(qm, copy_path(qm, "current").s, err);
    return setup != NULL && session_open(&session, err) &&
           broker_setup_check_for(&session, qm, setup, &(struct writer){0}, err) &&
           (probe_port_free(qm->port) ||
            FAIL(err, FAULT_REFUSED, "port %d is in use, so %s could not start; free it", qm->port,
                 qm->name));
}

bool dr_serve_ready(const struct call *call)
{
    struct dr_state own;
    return copy_describe(call->qm, &own, call->err) && check_has_copy(call->qm, &own, call->err) &&
           check_ready(call->qm, call->err);
}

/* It never loses anything, so the other site may ask for it. */
static bool take_over(const struct qm *qm, struct error *err)
{
    struct dr_state own, other;
    if (!ask_other(qm, &other, err) || !copy_describe(qm, &own, err))
        return false;
    enum dr_promotion verdict = dr_judge_promotion(&own, &other);
    if (verdict == DR_PROMOTED_ALREADY)
        return dr_finish(qm, err);
    return verdict == DR_LOSES_NOTHING
               ? promote(qm, own.round, true, err)
               : FAIL(err, FAULT_REFUSED, "the sites do not hold the same copy of %s; see 'mqha status %s'",
                      qm->name, qm->name);
}

bool dr_serve_take_over(const struct call *call)
{
    struct dr_state own;
    AUTO_CLOSE int lock = begin_change(call->qm, &own, call->err);
    return lock >= 0 && take_over(call->qm, call->err);
}

static bool have_done(const char *operation, const struct qm *qm, struct error *err)
{
    json_auto_t *reply = site_ask(site_request(operation, qm), err);
    return reply != NULL;
}

static bool hand_over(const struct qm *qm, struct error *err)
{
    say("Starting %s at the other site.", qm->name);
    return have_done(SITE_TAKE_OVER, qm, err) ||
           FAIL(err, err->kind, "%s. Nothing is lost; if 'mqha status %s' says Inactive, run this again",
                err->text, qm->name);
}

bool dr_serve_switch(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct error *err = call->err;
    struct dr_state own, other;
    AUTO_CLOSE int lock = begin_change(qm, &own, err);
    if (lock < 0)
        return false;
    if (!ask_other(qm, &other, err))
        return FAIL(err, err->kind, "%s; in a disaster, run 'mqha dr promote %s' at the site that is left",
                    err->text, qm->name);
    if (!copy_describe(qm, &own, err))
        return false;
    enum dr_switch way = dr_judge_switch(&own, &other);
    json_put_flag(call->reply, "here", way == DR_TAKE || way == DR_TAKE_ENDED);
    switch (way) {
    case DR_GIVE:
        return have_done(SITE_READY, qm, err) && resign(qm, &own, err) && hand_over(qm, err);
    case DR_GIVE_ENDED:
        return hand_over(qm, err);
    case DR_TAKE:
        say("Asking the other site to hand over %s.", qm->name);
        return check_has_copy(qm, &own, err) && check_ready(qm, err) && have_done(SITE_RESIGN, qm, err) &&
               take_over(qm, err);
    case DR_TAKE_ENDED:
        return take_over(qm, err);
    case DR_SWITCH_REFUSED:
        break;
    }
    return FAIL(err, FAULT_REFUSED, "the sites' copies of %s have diverged; 'mqha status %s' says what to do",
                qm->name, qm->name);
}
