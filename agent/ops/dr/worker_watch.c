/* Keeps one queue manager in touch with the other site. It runs on both nodes of a pair, so that the
 * secondary knows whether it may serve before it has to. */
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/dr/tap.h"
#include "ha/peer/client.h"
#include "ops/dns/publish.h"
#include "ops/dns/status.h"
#include "ops/dr/cmd_dr.h"
#include "state/definitions.h"

#define LOOK_EVERY_MS 1000
#define CHORES_EVERY_MS 10000
#define PEER_WAIT_MS 2000

struct watch {
    struct qm qm;
    struct dr_facts facts;
    struct link *far, *peer;
    int64_t chores_at;
    struct process published; /* the broker for which the DNS name was last updated */
    int64_t publish_at;
};

bool dr_refresh(struct qm *qm)
{
    struct qm now;
    if (!definition_load(qm->id, &now, NULL) || !text_is(now.uid, qm->uid) || now.phase != PHASE_READY)
        return false;
    *qm = now;
    return dr_enrolled(qm);
}

static json_t *poll_peer(struct watch *watch, const char *operation)
{
    json_auto_t *request = peer_request(operation, &watch->qm);
    return watch->qm.replicated ? peer_poll(&watch->peer, request, PEER_WAIT_MS) : NULL;
}

/* True if the volume is here. */
static bool look_at_own_site(struct watch *watch)
{
    struct dr_state own;
    int64_t asked = clock_now();
    tap_mount_standalone(&watch->qm, &(struct error){0});
    dr_hear(&watch->qm, &(struct dr_state){0}); /* for what it heard before the volume came */
    bool here = copy_describe(&watch->qm, &own, NULL);
    if (!here) {
        unlink(dr_runtime(&watch->qm, "sending").s);
        watch->facts.concern = (struct text){""};
        json_auto_t *reply = poll_peer(watch, REQUEST_DR_STATE);
        own = dr_state_from_json(json_object_get(reply, "state"));
    }
    if (here || own.role != DR_ROLE_NONE) {
        watch->facts.own = own;
        watch->facts.own_at = asked;
        dr_remember(&watch->qm, &own);
    }
    watch->facts.at = clock_now();
    watch->facts.unconfirmed = dr_unanswered(&watch->qm);
    if (dr_enrolled(&watch->qm))
        dr_facts_save(&watch->qm, &watch->facts, NULL);
    return here;
}

static void ask_other_site(struct watch *watch)
{
    const struct qm *qm = &watch->qm;
    struct dr_facts *facts = &watch->facts;
    struct dr_state other;
    struct error why;
    int64_t asked = clock_now();
    if (watch->far != NULL && !site_hello(watch->far, qm, &other, &why))
        link_close(&watch->far);
    if (watch->far == NULL && (watch->far = site_open(qm, &other, &why)) == NULL) {
        facts->silence = text_of("%s", why.text);
        if (why.kind == FAULT_NOT_FOUND || clock_now() - facts->began >= DR_SILENCE_MS)
            dr_note_asked(qm, why.kind == FAULT_NOT_FOUND);
        return;
    }
    /* It may have served out of touch, and pointed the DNS name at itself. */
    if (other.role == DR_SUPERSEDED && !other.serving &&
        (facts->other.role != DR_SUPERSEDED || facts->other.serving)) {
        watch->published = (struct process){0};
        if (qm->replicated && dns_publish_serves(qm, NULL))
            dns_status_republish(qm, NULL);
    }
    facts->other = other;
    facts->other_at = asked;
    /* A broker that is about to start here waits for one that is being ended there. */
    if (other.role != DR_SUPERSEDED || !other.serving)
        dr_note_asked(qm, true);
}

/* For one under HA, mqha-worker does this. */
static void publish_standalone(struct watch *watch)
{
    const struct qm *qm = &watch->qm;
    struct process broker = {0};
    if (!dns_publish_serves(qm, &broker)) {
        if (watch->published.pid != 0 && dns_status_forget(qm, NULL))
            watch->published = (struct process){0};
    } else if (!process_same(broker, watch->published) && clock_left(watch->publish_at) == 0) {
        if (dns_publish_attempt(qm))
            watch->published = broker;
        else
            watch->publish_at = clock_now() + LOOK_EVERY_MS;
    }
}

/* A node that replaced a dead one has neither the link nor an enrolment. */
static void look_after_peer(struct watch *watch)
{
    const struct qm *qm = &watch->qm;
    struct dr_state own;
    struct error err;
    json_auto_t *there = poll_peer(watch, REQUEST_DR_TAP);
    bool untapped = !tap_exists(qm) || (json_flag(there, "up") && !json_flag(there, "tapped"));
    watch->facts.concern = text_of("%s", untapped ? "an appliance of this site cannot send rounds" : "");
    if (there == NULL || json_flag(there, "enrolled"))
        return;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROLE, 0, NULL);
    if (lock < 0 || !dr_state_load(qm, &own, NULL) || own.role == DR_ROLE_NONE)
        return;
    json_t *enrolment = dr_enrolment(&err);
    json_auto_t *done = enrolment != NULL ? dr_ask_peer(REQUEST_DR_ENROL, qm, enrolment, &err) : NULL;
    if (done == NULL)
        log_warning("%s: the other appliance cannot join its DR: %s", qm->name, err.text);
}

void dr_watch(const struct qm *qm)
{
    struct watch watch = {*qm, .facts = {.began = clock_now()}};
    for (; dr_refresh(&watch.qm); clock_sleep(LOOK_EVERY_MS)) {
        enum dr_role before = watch.facts.own.role;
        look_at_own_site(&watch);
        ask_other_site(&watch);
        if (!look_at_own_site(&watch))
            continue;
        const struct dr_state *own = &watch.facts.own;
        bool chores =
            clock_left(watch.chores_at) == 0 || own->role != before || watch.facts.concern.s[0] != '\0';
        bool barred = own->role == DR_SECONDARY || dr_superseded(own, dr_rival(qm));
        struct error err;
        if (barred && (chores || own->serving || own->role != DR_SECONDARY) && !dr_enforce(&watch.qm, &err))
            log_error("%s: %s", qm->name, err.text);
        if (!watch.qm.replicated)
            publish_standalone(&watch);
        if (chores) {
            look_after_peer(&watch);
            watch.chores_at = clock_now() + CHORES_EVERY_MS;
        }
    }
}
