/* 'mqha dr' for one queue manager, and IBM's commands for the same. Each works on either node of a pair. */
#include <string.h>

#include "base/clock.h"
#include "ha/dr/tap.h"
#include "ha/peer/client.h"
#include "ops/dr/cmd_dr.h"
#include "ops/qm/cmd_qm.h"
#include "ops/status/survey.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "programs/peer/requests.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "state/runtime.h"
#include "system/storage/filesystem.h"

#define TAP_FAILURES_MAX 5
#define MOVE_WAIT_MS 15000
#define HOPELESS_MS 90000
#define PROGRESS_EVERY_MS 5000
#define RATE_MIN_BYTES 1024.0
#define RATE_MAX_BYTES 1e12

static bool find_protected(const struct options *options, struct qm *qm, struct error *err)
{
    runtime_mount();
    return definition_find(options->value[OPT_QM], qm, err) &&
           (dr_enrolled(qm) ||
            FAIL(err, FAULT_REFUSED, "%s has no disaster recovery; 'mqha dr add %s' gives it that", qm->name,
                 qm->name));
}

/* It releases `extra`, which may be NULL. */
static json_t *ask_node(enum side side, const char *operation, const struct qm *qm, json_t *extra,
                        struct error *err)
{
    if (side == PEER)
        return dr_ask_peer(operation, qm, extra, err);
    json_auto_t *request = peer_request(operation, qm);
    json_object_update(request, extra);
    json_decref(extra);
    return requests_serve(request, err);
}

/* A volume that is on its way to the other node is waited for. */
static enum side find_holder(const struct qm *qm)
{
    for (int64_t deadline = clock_now() + MOVE_WAIT_MS; qm->replicated && !dr_mounted(qm);) {
        json_auto_t *there = ask_node(PEER, REQUEST_DR_TAP, qm, NULL, &(struct error){0});
        if (json_flag(there, "mounted") || !clock_retry(deadline, AWAIT_POLL_MS))
            return PEER;
    }
    return SELF;
}

static json_t *ask_holder(const char *operation, const struct qm *qm, json_t *extra, struct error *err)
{
    json_t *reply = ask_node(find_holder(qm), operation, qm, extra, err);
    if (reply == NULL && qm->replicated && !dr_mounted(qm) && err->kind == FAULT_UNAVAILABLE)
        error_set(err, err->kind, "%s; see 'mqha status %s'", err->text, qm->name);
    return reply;
}

/* Asks again, once the operator has agreed to what would be lost. */
static json_t *ask_with_consent(const struct options *options, const char *operation, const struct qm *qm,
                                json_t *extra, struct error *err)
{
    json_auto_t *owned = extra;
    json_put_flag(owned, "yes", GIVEN(options, OPT_YES));
    json_auto_t *reply = ask_holder(operation, qm, json_incref(owned), err);
    if (json_object_get(reply, "loss") != NULL && !confirm(options, json_text(reply, "loss"), err))
        return NULL;
    if (json_object_get(reply, "loss") == NULL || GIVEN(options, OPT_YES))
        return json_incref(reply);
    json_put_flag(owned, "yes", true);
    return ask_holder(operation, qm, json_incref(owned), err);
}

static bool tap_standalone(const struct qm *qm, struct error *err)
{
    if (tap_exists(qm))
        return true;
    say("Restarting %s once, to prepare its volume.", qm->name);
    return (standalone_enabled(qm)
                ? standalone_restart(qm, err)
                : filesystem_unmount(path_device(qm).s, err) && tap_mount_standalone(qm, err)) &&
           (tap_exists(qm) ||
            FAIL(err, FAULT_FAILED, "device-mapper failed; 'journalctl -t mqha-worker' says why"));
}

static bool move_to(const struct qm *qm, const char *node, struct error *err)
{
    struct options move = *OPTIONS_FOR(qm);
    move.value[OPT_NODE] = node;
    return await_in_sync(qm, err) && op_move(&move, err);
}

/* One step towards a tap on both nodes: the secondary's replica restarts, or the primary moves away. */
static bool tap_step(const struct qm *qm, const struct group *group, bool *done, struct error *err)
{
    const char *const names[] = {[SELF] = group->self.name, [PEER] = group->peer.name};
    json_auto_t *here = ask_node(SELF, REQUEST_DR_TAP, qm, NULL, err);
    json_auto_t *there = here != NULL ? ask_node(PEER, REQUEST_DR_TAP, qm, NULL, err) : NULL;
    if (there == NULL)
        return false;
    *done = json_flag(here, "tapped") && json_flag(there, "tapped");
    enum side secondary = json_flag(here, "primary") ? PEER : SELF;
    if (*done)
        return await_in_sync(qm, err);
    if (json_flag(secondary == SELF ? here : there, "tapped"))
        return move_to(qm, names[secondary], err);
    say("Restarting the replica on %s, to prepare its volume.", names[secondary]);
    json_auto_t *reply = await_in_sync(qm, err) ? ask_node(secondary, REQUEST_DR_TAP, qm,
                                                           json_pack("{sb}", "install", true), err)
                                                : NULL;
    return reply != NULL;
}

static bool tap_pair(const struct qm *qm, struct error *err)
{
    struct group group;
    struct qm_report before, after;
    if (!group_load(&group, err) || !await_report(qm, &before, err))
        return false;
    /* Pacemaker may notice a restart, and make one of its own. */
    bool done = false;
    for (int failures = 0, steps = 0; !done; steps++) {
        if (tap_step(qm, &group, &done, err) && steps < 4 * TAP_FAILURES_MAX)
            continue;
        if (done || ++failures == TAP_FAILURES_MAX)
            return false;
        clock_sleep(2000);
    }
    if (await_report(qm, &after, NULL) &&
        (!text_is(after.on[SELF].failure.s, before.on[SELF].failure.s) ||
         !text_is(after.on[PEER].failure.s, before.on[PEER].failure.s)) &&
        !op_clean(OPTIONS_FOR(qm), err))
        return false;
    for (int side = SELF; side <= PEER; side++)
        if (before.on[side].running && !after.on[side].running &&
            text_is(before.preferred, before.on[side].node))
            return move_to(qm, before.preferred, err);
    return true;
}

static bool enrol(const char *name, struct qm *qm, bool *fresh, struct error *err)
{
    const struct cib_qm *cib;
    SESSION(session);
    json_auto_t *enrolment = dr_enrolment(err);
    if (enrolment == NULL || !recovery_open(&session, err) || !session_find(&session, name, qm, &cib, err) ||
        (cib != NULL &&
         (!session_need_peer(&session, err) || session_find_replicated(&session, name, err) == NULL)))
        return false;
    if (cib != NULL && cib->ended && !tap_exists(qm) && dr_report_load(qm).role != DR_SECONDARY)
        return FAIL(err, FAULT_REFUSED, "%s is ended; start it first with 'mqha start %s'", name, name);
    *fresh = !dr_enrolled(qm);
    if (session_do_both(&session, REQUEST_DR_ENROL, qm, json_incref(enrolment), err))
        return true;
    if (*fresh)
        session_do_both(&session, REQUEST_DR_WITHDRAW, qm, NULL, NULL);
    return false;
}

static bool withdraw(const struct qm *qm, struct error *err)
{
    SESSION(session);
    return session_open(&session, err) && session_do_both(&session, REQUEST_DR_WITHDRAW, qm, NULL, err);
}

/* It releases `wishes`. */
static bool protect(const char *name, json_t *wishes, struct qm *qm, struct error *err)
{
    json_auto_t *owned = wishes;
    bool fresh;
    if (!enrol(name, qm, &fresh, err))
        return false;
    json_auto_t *begun = ask_holder(REQUEST_DR_BEGIN, qm, json_incref(owned), err);
    if (begun != NULL)
        return qm->replicated ? tap_pair(qm, err) : tap_standalone(qm, err);
    /* Without an answer from the node that has the volume, it may have begun all the same. */
    if (fresh && (dr_mounted(qm) || (err->kind != FAULT_UNAVAILABLE && err->kind != FAULT_TIMEOUT)))
        withdraw(qm, &(struct error){0});
    return false;
}

/* It waits for as long as rounds do not keep failing. */
static bool await_copy(const struct qm *qm, struct error *err)
{
    int64_t hope = clock_now(), shown = hope;
    for (;; clock_sleep(2 * AWAIT_POLL_MS)) {
        struct dr_report report = dr_report_load(qm);
        bool hopeless = clock_now() - hope > HOPELESS_MS;
        if (report.status == DR_NORMAL || (hopeless && report.status == DR_SYNCHRONIZING && report.late))
            return true;
        if (report.status == DR_SYNCHRONIZING && !report.failing && !report.late)
            hope = clock_now();
        else if (hopeless)
            return FAIL(err, FAULT_TIMEOUT, "%s. mqha-dr keeps trying; see 'mqha status %s'",
                        report.problem.s, qm->name);
        if (report.percent >= 0 && clock_now() - shown >= PROGRESS_EVERY_MS) {
            say("Copying %s: %d%%, %s to go.", qm->name, (int)report.percent,
                text_bytes((uint64_t)report.left_bytes).s);
            shown = clock_now();
        }
    }
}

bool op_dr_add(const struct options *options, struct error *err)
{
    const char *target = options->value[OPT_TARGET], *rate = options->value[OPT_RATE];
    int64_t target_s = 0;
    double bytes = 0;
    if (target != NULL && !text_to_int(target, 1, DR_TARGET_MAX_S, &target_s))
        return FAIL(err, FAULT_USAGE, "--target takes 1 to %d, in seconds", DR_TARGET_MAX_S);
    if (rate != NULL && !text_is(rate, "none") &&
        !(text_to_bytes(rate, 0, &bytes) && bytes >= RATE_MIN_BYTES && bytes <= RATE_MAX_BYTES))
        return FAIL(err, FAULT_USAGE, "--rate takes the bytes in each second, such as 500K or 2M, or 'none'");
    json_t *wishes = must(json_object());
    json_put_flag(wishes, "mending", target == NULL && rate == NULL);
    if (target != NULL)
        json_put_int(wishes, "target_seconds", target_s);
    if (rate != NULL)
        json_put_int(wishes, "rate_kb", (int64_t)bytes / 1024);
    struct qm qm;
    if (!protect(options->value[OPT_QM], wishes, &qm, err) || !await_copy(&qm, err))
        return false;
    struct dr_report report = dr_report_load(&qm);
    say("%s site has a copy of %s. Its recovery point is %lld s.",
        report.role == DR_SECONDARY ? "This" : "The other", qm.name, (long long)report.point_s);
    return true;
}

static bool leave(const struct options *options, const char *as, struct error *err)
{
    struct qm qm;
    if (!find_protected(options, &qm, err))
        return false;
    json_auto_t *reply =
        ask_holder(REQUEST_DR_LEAVE, &qm,
                   json_pack("{ss sb}", "as", as, "force", GIVEN(options, OPT_FORCE) || as[0] != '\0'), err);
    if (reply == NULL || (!json_flag(reply, "deleted") && !withdraw(&qm, err)))
        return false;
    if (json_flag(reply, "deleted"))
        say("The copy of %s at this site is deleted.", qm.name);
    else if (json_flag(reply, "far_deleted"))
        say("%s no longer has disaster recovery, and its far copy is deleted.", qm.name);
    else
        say("%s no longer has disaster recovery. Delete its far copy there with 'mqha dr remove %s --force'.",
            qm.name, qm.name);
    return true;
}

bool op_dr_remove(const struct options *options, struct error *err)
{
    return leave(options, "", err);
}

bool op_dltdrprimary(const struct options *options, struct error *err)
{
    return leave(options, dr_role_name(DR_PRIMARY), err);
}

bool op_dltdrsecondary(const struct options *options, struct error *err)
{
    return leave(options, dr_role_name(DR_SECONDARY), err);
}

bool op_dr_switch(const struct options *options, struct error *err)
{
    struct qm qm;
    json_auto_t *reply =
        find_protected(options, &qm, err) ? ask_holder(REQUEST_DR_SWITCH, &qm, NULL, err) : NULL;
    if (reply == NULL)
        return false;
    dr_await_shown(&qm, json_flag(reply, "here") ? DR_PRIMARY : DR_SECONDARY);
    say("%s serves at %s site now. Nothing was lost.", qm.name,
        json_flag(reply, "here") ? "this" : "the other");
    return true;
}

static bool promote(const struct options *options, bool start, struct error *err)
{
    struct qm qm;
    json_auto_t *reply =
        find_protected(options, &qm, err)
            ? ask_with_consent(options, REQUEST_DR_PROMOTE, &qm, json_pack("{sb}", "start", start), err)
            : NULL;
    if (reply == NULL)
        return false;
    dr_await_shown(&qm, DR_PRIMARY);
    if (start)
        say("This site is the primary of %s, and serves it on port %d.", qm.name, qm.port);
    else
        say("This site is the primary of %s. 'strmqm %s' starts it.", qm.name, qm.name);
    return true;
}

bool op_dr_promote(const struct options *options, struct error *err)
{
    return promote(options, true, err);
}

bool op_makedrprimary(const struct options *options, struct error *err)
{
    return promote(options, false, err);
}

bool op_dr_demote(const struct options *options, struct error *err)
{
    struct qm qm;
    json_auto_t *reply =
        find_protected(options, &qm, err)
            ? ask_with_consent(options, REQUEST_DR_DEMOTE, &qm,
                               json_pack("{sb}", "no_snapshot", GIVEN(options, OPT_NO_SNAPSHOT)), err)
            : NULL;
    if (reply == NULL)
        return false;
    dr_await_shown(&qm, DR_SECONDARY);
    if (json_text(reply, "snapshot")[0] != '\0')
        say("The snapshot %s keeps its data as it was; see 'mqha snapshot list'.",
            json_text(reply, "snapshot"));
    say("This site is the secondary of %s.", qm.name);
    return true;
}

bool op_dr_test(const struct options *options, struct error *err)
{
    struct qm qm;
    if (!find_protected(options, &qm, err))
        return false;
    if (!GIVEN(options, OPT_JSON))
        say("Starting a scratch broker on the far copy of %s.", qm.name);
    json_auto_t *reply = ask_holder(REQUEST_DR_TEST, &qm, json_pack("{sb}", "anywhere", true), err);
    if (reply == NULL)
        return false;
    json_object_del(reply, "format");
    if (GIVEN(options, OPT_JSON))
        return say_json(reply);
    if (json_is_integer(json_object_get(reply, "recovery_point_seconds")))
        say_field("Age of the copy:", "%lld s", (long long)json_int(reply, "recovery_point_seconds"));
    say_field("The broker answered after:", "%.1f s", (double)json_int(reply, "start_ms") / 1000);
    FOR_EACH_ITEM (json_object_get(reply, "queues"), index, queue)
        say_field(text_of("Queue %s:", text_printable(json_text(queue, "name")).s).s, "%lld",
                  (long long)json_int(queue, "depth"));
    if (json_is_integer(json_object_get(reply, "messages")))
        say_field("Messages:", "%lld", (long long)json_int(reply, "messages"));
    say("The far copy of %s opens. Replication went on meanwhile.", qm.name);
    return true;
}

/* IBM's commands name the other site each time. Here the link does, so they are only checked against it. */
static bool check_ibm_options(const struct options *options, struct error *err)
{
    const char *type = options->value[OPT_TYPE];
    struct other_site site, named = {0};
    int64_t port;
    if (type != NULL && !text_is(type, "a"))
        return FAIL(err, FAULT_USAGE, "DR is always asynchronous; give -t a, or leave it out");
    if (!text_to_int(options->value[OPT_PORT], 1, UINT16_MAX, &port))
        return FAIL(err, FAULT_USAGE, "-p takes a port; give %d", PORT_DR);
    if (!site_add_addresses(&named, options->value[OPT_ADDRESS], err) || !site_load(&site, err))
        return false;
    int known = site.count;
    if (!site_add_addresses(&site, options->value[OPT_ADDRESS], NULL) || site.count != known)
        return FAIL(err, FAULT_USAGE, "that is not the site that this one is linked to; 'mqha dr' shows it");
    if (port != PORT_DR)
        warn("every queue manager uses TCP port %d between the sites, whatever -p says", PORT_DR);
    if (GIVEN(options, OPT_NAME))
        warn("DR needs no floating address, since both appliances of a pair are tried");
    return true;
}

static bool say_secondary_command(const struct qm *qm, struct error *err)
{
    json_auto_t *far = site_ask(site_request(SITE_ADDRESSES, NULL), err);
    struct group group;
    if (far == NULL)
        return false;
    struct text names =
        group_load(&group, NULL) ? text_of("%s,%s", group.self.name, group.peer.name) : survey_host();
    say("crtdrsecondary -m %s -s %lld -l %s -i %s -p %d", qm->name, (long long)qm->size_mb, names.s,
        text_printable(json_text(far, "addresses")).s, PORT_DR);
    return true;
}

bool op_crtdrprimary(const struct options *options, struct error *err)
{
    struct qm qm;
    if (!check_ibm_options(options, err) ||
        !protect(options->value[OPT_QM], json_pack("{sb}", "alone", true), &qm, err))
        return false;
    dr_await_shown(&qm, DR_PRIMARY);
    say("%s is prepared for disaster recovery. Now run this at the other site:", qm.name);
    return say_secondary_command(&qm, err);
}

bool op_dspdrsecondary(const struct options *options, struct error *err)
{
    struct qm qm;
    return find_protected(options, &qm, err) && say_secondary_command(&qm, err);
}

bool op_crtdrsecondary(const struct options *options, struct error *err)
{
    struct qm qm;
    if (!qm_set_name(&qm, options->value[OPT_QM], err) || !check_ibm_options(options, err))
        return false;
    json_t *request = site_request(SITE_BLUEPRINT, NULL);
    json_put_text(request, "name", qm.name);
    json_auto_t *blueprint = site_ask(request, err);
    json_auto_t *reply = must(json_object());
    if (blueprint == NULL || !definition_from_json(json_object_get(blueprint, "qm"), &qm, err) ||
        !dr_serve_create(&(struct call){&qm, blueprint, reply, err}))
        return false;
    dr_await_shown(&qm, DR_SECONDARY);
    say("This site is the secondary of %s, and its first copy is on its way.", qm.name);
    return true;
}
