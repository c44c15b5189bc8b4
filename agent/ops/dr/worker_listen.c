/* mqha-dr's port: answers the other site, in a process for each connection. That site can make a far copy,
 * and can touch no queue manager but one that is enrolled here under the uid that it gives. */
#include "base/log.h"
#include "ops/dr/cmd_dr.h"
#include "ops/dr/round.h"
#include "ops/qm/cmd_qm.h"
#include "state/definitions.h"
#include "system/tls/tcp_server.h"

/* Each queue manager has two watchers there and a sender, and a dead connection stays for a while. */
#define CONNECTION_MAX (12 * QM_MAX)
#define HANDSHAKE_DEADLINE_MS 5000
#define IDLE_DEADLINE_MS (60 * 60 * 1000)

/* A node that does not have the volume still notes what it hears, for when it gets it. */
static bool greet(const struct call *call)
{
    site_hear(call->qm, call->request);
    return site_tell(call->qm, call->reply, call->err) || call->err->kind == FAULT_UNAVAILABLE;
}

static bool tell_addresses(const struct call *call)
{
    struct other_site site;
    if (!site_load(&site, call->err))
        return false;
    json_put_text(call->reply, "addresses", site_addresses_text(&site).s);
    return true;
}

static const struct request_handler ABOUT_ANY[] = {
    {SITE_ADDRESSES, NO_QM, tell_addresses, NULL},
    {SITE_BLUEPRINT, NO_QM, dr_serve_blueprint, NULL},
    {SITE_CREATE, SENT_QM, dr_serve_create, NULL},
    {SITE_FORGET, SENT_QM, dr_serve_forget, NULL},
    {0},
};

static const struct request_handler ABOUT_ENROLLED[] = {
    {SITE_HELLO, OWN_QM, greet, NULL},
    {SITE_READY, OWN_QM, dr_serve_ready, NULL},
    {SITE_RESIGN, OWN_QM, dr_serve_resign, NULL},
    {SITE_TAKE_OVER, OWN_QM, dr_serve_take_over, NULL},
    {SITE_TEST, OWN_QM, dr_serve_test, NULL},
    {0},
};

static bool find_enrolled(const json_t *request, struct qm *qm, struct error *err)
{
    struct qm sent;
    if (!definition_from_json(json_object_get(request, "qm"), &sent, err))
        return false;
    if (!definition_load(sent.id, qm, NULL) || !text_is(qm->uid, sent.uid) || qm->phase != PHASE_READY)
        return FAIL(err, FAULT_NOT_FOUND, "the other site has no copy of %s", sent.name);
    return dr_enrolled(qm) || FAIL(err, FAULT_REFUSED, "%s is outside DR; delete one of the two", qm->name);
}

/* The far copy's volume grows after the original's. */
static void keep_up_in_size(const json_t *request, const struct qm *qm)
{
    struct qm sent;
    struct dr_state own;
    struct error err;
    if (!definition_from_json(json_object_get(request, "qm"), &sent, NULL) || sent.size_mb <= qm->size_mb ||
        !copy_describe(qm, &own, NULL) || own.role != DR_SECONDARY)
        return;
    struct text size = text_of("%lldM", (long long)sent.size_mb);
    struct options growth = *OPTIONS_FOR(qm);
    growth.value[OPT_SIZE] = size.s;
    if (!op_grow(&growth, &err))
        log_warning("%s: its far copy cannot grow: %s", qm->name, err.text);
}

/* False if the conversation is over. */
static bool answer(struct link *link, const json_t *request)
{
    const char *operation = json_text(request, "operation");
    const struct request_handler *table = ABOUT_ENROLLED;
    for (const struct request_handler *each = ABOUT_ANY; each->name != NULL; each++)
        if (text_is(each->name, operation))
            table = ABOUT_ANY;
    struct qm qm;
    struct error err;
    if (table == ABOUT_ENROLLED && !find_enrolled(request, &qm, &err))
        return link_send_error(link, &err);
    if (table == ABOUT_ENROLLED && text_is(operation, SITE_TICKET)) {
        keep_up_in_size(request, &qm);
        if (round_receive(link, &qm, request, &err))
            return true;
        if (err.kind == FAULT_FAILED)
            log_warning("%s: a round failed: %s", qm.name, err.text);
        link_send_error(link, &err);
        return false;
    }
    if (!text_is(operation, SITE_HELLO))
        log_info("the other site asks for '%s'", text_printable(operation).s);
    json_auto_t *reply =
        requests_dispatch((const struct request_handler *const[]){table, NULL}, request, &err);
    bool sent = reply != NULL ? link_send(link, reply, NULL) : link_send_error(link, &err);
    /* After the answer, so that the other site knows to wait. */
    struct dr_state told = dr_state_from_json(json_object_get(reply, "state"));
    if (table == ABOUT_ENROLLED && told.serving && dr_superseded(&told, dr_rival(&qm)) &&
        !dr_enforce(&qm, &err))
        log_error("%s: %s", qm.name, err.text);
    return sent;
}

static void converse(int fd, const char *from)
{
    struct other_site site;
    struct link_key keys[2];
    struct error err;
    int linked = site_load(&site, NULL);
    if (linked)
        keys[0] = site_key(&site, 3 - site.side);
    int count = linked + dr_invitation(&keys[linked]);
    AUTO_LINK struct link *link = link_accept(fd, keys, count, HANDSHAKE_DEADLINE_MS, &err);
    if (link == NULL)
        return;
    tcp_server_trust();
    for (bool more = true; more;) {
        json_auto_t *request = link_receive(link, IDLE_DEADLINE_MS, NULL);
        if (request == NULL)
            return;
        if (link_key_index(link) == linked) {
            json_auto_t *reply = must(json_object());
            if (dr_accept_link(request, from, reply, &err))
                link_send(link, reply, NULL);
            else
                link_send_error(link, &err);
            return;
        }
        /* A new link shuts out the old one at once. */
        struct other_site now;
        more = site_load(&now, NULL) && text_is(now.key, site.key) && answer(link, request);
    }
}

void dr_listen(struct error *err)
{
    tcp_server_run(&(struct tcp_server){PORT_DR, CONNECTION_MAX, NULL, converse}, err);
}
