/* A queue manager joins disaster recovery, and leaves it. Each step is safe to repeat. */
#include <sys/param.h>

#include "base/file.h"
#include "ha/dr/tap.h"
#include "ha/replica/replica.h"
#include "ha/service/config.h"
#include "ha/service/profile_sync.h"
#include "ops/dr/cmd_dr.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"

#define ROUND_END_MS 60000

static bool load_same(const struct qm *qm, struct qm *local)
{
    return definition_load(qm->id, local, NULL) && text_is(local->uid, qm->uid);
}

json_t *dr_enrolment(struct error *err)
{
    struct other_site site;
    return site_load(&site, err) ? json_pack("{so}", "link", site_to_json(&site)) : NULL;
}

/* A far copy is enrolled before it is made, so that its replicas start with their taps. */
bool dr_serve_enrol(const struct call *call)
{
    struct qm local;
    return dr_keep_link(json_object_get(call->request, "link"), call->err) && dr_enrol(call->qm, call->err) &&
           (!load_same(call->qm, &local) || tap_make_scratch(&local, call->err));
}

bool dr_withdraw_node(const struct qm *qm, struct error *err)
{
    struct qm local;
    if (!load_same(qm, &local))
        return dr_unenrol(qm, err);
    AUTO_CLOSE int lock = dr_lock(&local, DR_LOCK_ROUND, ROUND_END_MS, err);
    if (lock < 0 || !tap_remove_scratch(&local, err) || !dr_unenrol(&local, err))
        return false;
    /* Any other tap goes when its replica or its broker next ends. */
    return local.replicated || standalone_enabled(&local) ||
           (filesystem_unmount(path_device(&local).s, err) && tap_remove(&local, err));
}

/* A tap goes in only while DRBD does not hold the volume. */
bool dr_serve_tap(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, call->err))
        return false;
    if (json_flag(call->request, "install") && !tap_exists(qm)) {
        if (state.role != ROLE_SECONDARY || !replica_in_sync(&state))
            return FAIL(call->err, FAULT_UNAVAILABLE, "its copy of %s is not an up-to-date secondary",
                        qm->name);
        bool stopped = replica_stop(qm, call->err);
        if (!replica_start(qm, call->err) || !stopped)
            return false;
        if (!tap_exists(qm))
            return FAIL(call->err, FAULT_FAILED,
                        "device-mapper failed; 'journalctl -t mqha -t mqha-peer' says why");
    }
    json_put_flag(call->reply, "enrolled", dr_enrolled(qm));
    json_put_flag(call->reply, "tapped", tap_exists(qm));
    json_put_flag(call->reply, "up", state.role != ROLE_NONE);
    json_put_flag(call->reply, "mounted", dr_mounted(qm));
    json_put_flag(call->reply, "primary", state.role == ROLE_PRIMARY);
    return true;
}

/* All that the other site needs to make its copy. */
static bool draw_blueprint(const struct qm *qm, json_t *blueprint, struct error *err)
{
    json_t *setup = config_applied(qm, err);
    if (setup == NULL)
        return false;
    json_object_set_new(blueprint, "setup", setup);
    json_object_set_new(blueprint, "qm", definition_to_json(qm));
    struct text profile = profile_path(qm->profile);
    if (!text_starts(profile.s, SITE_PROFILE_DIR "/"))
        return true;
    AUTO_FREE char *text = file_read_text(profile.s, err);
    if (text != NULL)
        json_put_text(blueprint, "site_profile", text);
    return text != NULL;
}

bool dr_serve_blueprint(const struct call *call)
{
    struct qm qm;
    struct dr_state own;
    if (!definition_find(json_text(call->request, "name"), &qm, NULL) || !dr_enrolled(&qm))
        return FAIL(call->err, FAULT_NOT_FOUND,
                    "no queue manager of that name has DR; run crtdrprimary there");
    return copy_describe(&qm, &own, call->err) &&
           (own.role == DR_PRIMARY || FAIL(call->err, FAULT_REFUSED, "%s is not primary", qm.name)) &&
           draw_blueprint(&qm, call->reply, call->err);
}

struct beginning {
    int64_t epoch;
    const json_t *request;
};

static bool check_not_secondary(const struct dr_state *own, struct error *err)
{
    return own->role == DR_ROLE_NONE || own->role == DR_PRIMARY ||
           FAIL(err, FAULT_REFUSED, "this site is not its DR primary; run this at the other");
}

static bool begin(struct dr_state *state, const void *context, struct error *err)
{
    const struct beginning *beginning = context;
    if (!check_not_secondary(state, err))
        return false;
    if (state->role == DR_ROLE_NONE)
        *state = (struct dr_state){DR_PRIMARY, beginning->epoch, .target_s = DR_TARGET_DEFAULT_S};
    if (json_object_get(beginning->request, "target_seconds") != NULL)
        state->target_s = json_int(beginning->request, "target_seconds");
    if (json_object_get(beginning->request, "rate_kb") != NULL)
        state->rate_kb = json_int(beginning->request, "rate_kb");
    return true;
}

bool dr_serve_begin(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct dr_state own;
    AUTO_CLOSE int lock = dr_begin_work(qm, &own, call->err);
    /* At the secondary, the command only gives a new appliance its tap. */
    if (lock >= 0 && own.role == DR_SECONDARY && json_flag(call->request, "mending"))
        return true;
    if (lock < 0 || !check_not_secondary(&own, call->err))
        return false;
    json_auto_t *made = NULL;
    if (!json_flag(call->request, "alone")) {
        json_auto_t *request = site_request(SITE_CREATE, NULL);
        say("Making room for %s at the other site.", qm->name);
        if (!draw_blueprint(qm, request, call->err) ||
            (made = site_ask(json_incref(request), call->err)) == NULL)
            return false;
    }
    struct dr_state other = dr_state_from_json(json_object_get(made, "state"));
    dr_note_asked(qm, true);
    return dr_state_change(qm, begin, &(struct beginning){dr_next_epoch(&other, dr_rival(qm)), call->request},
                           call->err);
}

static bool make_secondary(struct dr_state *state, const void *context, struct error *err)
{
    (void)context, (void)err;
    *state = (struct dr_state){DR_SECONDARY, .target_s = DR_TARGET_DEFAULT_S};
    return true;
}

static bool fill_as_secondary(const struct qm *qm, const struct filling *filling, struct error *err)
{
    (void)filling;
    return dr_state_change(qm, make_secondary, NULL, err);
}

/* A profile that is here already may serve other queue managers, so it is never replaced. */
static bool choose_profile(const struct qm *qm, const char *carried, struct profile *profile,
                           struct error *err)
{
    if (profile_path(qm->profile).s[0] == '\0' && carried[0] != '\0') {
        json_auto_t *offered =
            must(json_pack("{ss ss si}", "name", qm->profile, "text", carried, "generation", 1));
        if (!profile_parse("the other site's profile", carried, profile, err) ||
            !profile_sync_take(offered, err))
            return false;
    }
    return profile_load(qm->profile, profile, err);
}

static bool enrol_both(struct session *session, const struct qm *qm, struct error *err)
{
    json_t *enrolment = dr_enrolment(err);
    return enrolment != NULL && session_do_both(session, REQUEST_DR_ENROL, qm, enrolment, err);
}

/* It has the same uid as the original, which is what entitles the other site to write it. */
static bool make_far_copy(const struct qm *sent, const json_t *blueprint, struct error *err)
{
    struct qm qm = {.size_mb = sent->size_mb, .port = sent->port};
    struct profile profile;
    TEXT_COPY(qm.uid, sent->uid);
    TEXT_COPY(qm.profile, sent->profile);
    struct filling filling = {&profile, json_object_get(blueprint, "setup"), fill_as_secondary,
                              .ended = true};
    SESSION(session);
    if (!json_is_object(filling.setup))
        return FAIL(err, FAULT_FAILED, "the other site sent no configuration");
    /* Volumes are found by their uid, so deleting this copy would delete the other's. */
    FOR_EACH_DEFINITION (other)
        if (text_is(other->uid + 1, sent->uid + 1) && !text_is(other->name, sent->name))
            return FAIL(err, FAULT_REFUSED, "%s has the same identity as %s", sent->name, other->name);
    qm_copy_name(&qm, sent);
    if (!choose_profile(&qm, json_text(blueprint, "site_profile"), &profile, err) ||
        !create_define(&session, &qm, &profile, !group_exists(), err) ||
        !session_do_both(&session, REQUEST_CHECK, &qm, NULL, err))
        return false;
    if (enrol_both(&session, &qm, err) && create_build(&session, &qm, &filling, err))
        return true;
    struct qm left;
    if (!load_same(&qm, &left))
        session_do_both(&session, REQUEST_DR_WITHDRAW, &qm, NULL, NULL);
    return false;
}

bool dr_serve_create(const struct call *call)
{
    struct qm qm;
    struct dr_state own;
    struct error *err = call->err;
    if ((!load_same(call->qm, &qm) || qm.phase != PHASE_READY) &&
        (!make_far_copy(call->qm, call->request, err) || !definition_load(call->qm->id, &qm, err)))
        return false;
    if (!dr_enrolled(&qm))
        return FAIL(err, FAULT_REFUSED, "%s exists outside DR; delete it, if it is the one to lose", qm.name);
    if (!tap_mount_standalone(&qm, err) || !copy_describe(&qm, &own, err))
        return false;
    if (own.role != DR_SECONDARY)
        return FAIL(err, FAULT_REFUSED, "%s is not the DR secondary; run 'mqha dr demote %s' at one site",
                    qm.name, qm.name);
    json_object_set_new(call->reply, "state", dr_state_to_json(&own, false));
    SESSION(session);
    return session_open(&session, err) && enrol_both(&session, &qm, err);
}

/* Its enrolment goes with it, last of all. */
static bool delete_far_copy(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int no_round = copy_claim(qm, NULL, err);
    return no_round >= 0 && dr_enforce(qm, err) && delete_ended(OPTIONS_FOR(qm), err);
}

bool dr_serve_forget(const struct call *call)
{
    struct qm qm;
    struct dr_state own;
    if (!load_same(call->qm, &qm) || !dr_enrolled(&qm))
        return true;
    if (qm.phase != PHASE_READY) {
        SESSION(session);
        return recovery_open(&session, call->err) &&
               (!load_same(call->qm, &qm) ||
                FAIL(call->err, FAULT_FAILED, "%s is half made or half deleted; this needs both appliances",
                     call->qm->name));
    }
    AUTO_CLOSE int lock = dr_begin_work(&qm, &own, call->err);
    return lock >= 0 &&
           (own.role == DR_SECONDARY ||
            FAIL(call->err, FAULT_REFUSED, "%s is not the DR secondary; run 'mqha dr demote %s' at one site",
                 qm.name, qm.name)) &&
           delete_far_copy(&qm, call->err);
}

/* The request has "force", and "as": the role that the caller takes this site for, or nothing. With "as", the
 * other site is left alone. */
bool dr_serve_leave(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct error *err = call->err;
    struct dr_state own = {0};
    const char *as = json_text(call->request, "as");
    bool force = json_flag(call->request, "force");
    AUTO_CLOSE int lock = dr_begin_work(qm, &own, err);
    bool damaged = lock < 0 && dr_mounted(qm) && !dr_state_load(qm, &own, NULL);
    if (lock < 0 && !(damaged && force && file_missing(copy_path(qm, "").s)))
        return false;
    if (as[0] != '\0' && own.role != DR_ROLE_NONE && !text_is(as, dr_role_name(own.role)))
        return FAIL(err, FAULT_REFUSED, "the DR role of %s here is %s", qm->name, dr_role_name(own.role));
    if (own.role == DR_SECONDARY) {
        json_put_flag(call->reply, "deleted", true);
        return force ? delete_far_copy(qm, err)
                     : FAIL(err, FAULT_REFUSED,
                            "run this at the primary site, or add --force to delete the copy here");
    }
    if (own.role == DR_SUPERSEDED)
        return FAIL(err, FAULT_REFUSED, "%s is Partitioned; run 'mqha dr demote %s' first", qm->name,
                    qm->name);
    struct error why;
    json_auto_t *forgotten = as[0] == '\0' ? site_ask(site_request(SITE_FORGET, qm), &why) : NULL;
    if (as[0] == '\0' && forgotten == NULL && !force)
        return FAIL(err, why.kind, "%s; add --force to leave the far copy where it is", why.text);
    json_put_flag(call->reply, "far_deleted", forgotten != NULL);
    AUTO_CLOSE int steady = dr_lock(qm, DR_LOCK_STATE, ROUND_END_MS, err);
    return steady >= 0 && file_remove(text_of("%s/" DR_STATE_FILE, path_mount(qm).s).s, err);
}
