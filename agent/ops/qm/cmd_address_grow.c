/* A queue manager's floating addresses and its size. */
#include "base/clock.h"
#include "base/paths.h"
#include "ha/dr/files.h"
#include "ops/qm/cmd_qm.h"
#include "ops/qm/follow.h"
#include "ops/qm/peer_room.h"
#include "ops/qm/provision.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/net/presence.h"
#include "system/pacemaker/cib_edit.h"
#include "system/storage/volume.h"

static void edit_addresses(xmlNode *cib, const void *context)
{
    const struct cib_qm *qm = context;
    cib_set_addresses(cib, &qm->def, qm->addresses, qm->address_count);
}

static json_t *ask_about(struct session *session, enum side side, const struct endpoint *endpoint, bool check,
                         struct error *err)
{
    return session_ask(session, side, REQUEST_ADDRESS, NULL,
                       json_pack("{ss sb}", "address", endpoints_text(endpoint, 1).s, "check", check), err);
}

static bool await_address(struct session *session, const struct cib_qm *qm, const struct endpoint *endpoint,
                          bool wanted, struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_SHORT_MS;
    bool running = qm->on[SELF].broker_running || (qm->on[PEER].broker_running && session->peer != NULL);
    while (running) {
        json_auto_t *here = ask_about(session, SELF, endpoint, false, NULL);
        json_auto_t *there = ask_about(session, PEER, endpoint, false, NULL);
        if ((json_flag(here, "present") || json_flag(there, "present")) == wanted)
            break;
        if (!clock_retry(deadline, AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "Pacemaker has not applied the change; see 'mqha status %s'",
                        qm->def.name);
    }
    say("%s %s the floating address %s on %s.", qm->def.name, wanted ? "has" : "no longer has",
        endpoint->address, endpoint->interface);
    return true;
}

static int find_address(const struct cib_qm *qm, const char *address)
{
    for (int i = 0; i < qm->address_count; i++)
        if (text_is(qm->addresses[i].address, address))
            return i;
    return -1;
}

bool address_check_free(struct session *session, const struct endpoint *endpoint, struct error *err)
{
    for (int i = 0; i < session->cib->qm_count; i++)
        if (find_address(&session->cib->qms[i], endpoint->address) >= 0)
            return FAIL(err, FAULT_REFUSED, "%s is in use by queue manager %s; choose another address",
                        endpoint->address, session->cib->qms[i].def.name);
    for (int side = SELF; side <= (session->peer != NULL ? PEER : SELF); side++) {
        json_auto_t *reply = ask_about(session, side, endpoint, true, err);
        if (reply == NULL)
            return false;
        if (json_flag(reply, "present"))
            return FAIL(err, FAULT_REFUSED, "%s is in use by appliance %s; choose a free address",
                        endpoint->address, session_name(session, side));
    }
    return !presence_taken(endpoint) ||
           FAIL(err, FAULT_REFUSED, "%s is in use by another machine; choose a free address",
                endpoint->address);
}

bool op_add_address(const struct options *options, struct error *err)
{
    struct endpoint endpoint;
    if (!address_parse_floating(options->value[OPT_ADDRESS], endpoint.address, err))
        return false;
    if (!name_is_plain(options->value[OPT_INTERFACE]) ||
        !TEXT_COPY(endpoint.interface, options->value[OPT_INTERFACE]))
        return FAIL(err, FAULT_USAGE, "'%s' is not the name of an interface",
                    text_printable(options->value[OPT_INTERFACE]).s);

    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
    if (cib == NULL)
        return false;
    struct cib_qm changed = *cib;
    int known = find_address(cib, endpoint.address);
    if (known < 0 || !text_is(cib->addresses[known].interface, endpoint.interface)) {
        if (changed.address_count == QM_ADDRESS_MAX)
            return FAIL(err, FAULT_REFUSED, "a queue manager has at most %d floating addresses; remove one",
                        QM_ADDRESS_MAX);
        changed.addresses[changed.address_count++] = endpoint;
        if (!address_check_free(&session, &endpoint, err) || !pacemaker_change(edit_addresses, &changed, err))
            return false;
    }
    if (session.peer == NULL)
        warn("%s is unreachable; the interface %s was not checked there", session.group.peer.name,
             endpoint.interface);
    return await_address(&session, cib, &endpoint, true, err);
}

bool op_remove_address(const struct options *options, struct error *err)
{
    bool all = options->value[OPT_ADDRESS] == NULL;
    char address[INET6_ADDRSTRLEN] = "";
    if (!all && !address_parse_floating(options->value[OPT_ADDRESS], address, err))
        return false;
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
    if (cib == NULL)
        return false;
    struct cib_qm changed = *cib;
    changed.address_count = 0;
    for (int i = 0; !all && i < cib->address_count; i++)
        if (!text_is(cib->addresses[i].address, address))
            changed.addresses[changed.address_count++] = cib->addresses[i];
    if (changed.address_count == cib->address_count)
        return FAIL(err, FAULT_NOT_FOUND, "%s has no %sfloating address; 'mqha status %s' shows what it has",
                    cib->def.name, all ? "" : "such ", cib->def.name);
    bool done = pacemaker_change(edit_addresses, &changed, err);
    for (int i = 0; done && i < cib->address_count; i++)
        if (find_address(&changed, cib->addresses[i].address) < 0)
            done = await_address(&session, cib, &cib->addresses[i], false, err);
    return done;
}

static bool find_primary(struct session *session, const struct qm *qm, enum side *primary, struct error *err)
{
    struct qm_report report;
    if (!session_need_peer(session, err) || !await_report(qm, &report, err))
        return false;
    *primary = health_primary(&report, SELF) ? SELF : PEER;
    return (report.in_sync && health_primary(&report, *primary)) ||
           FAIL(err, FAULT_REFUSED, "the status of %s is '%s'; it can grow once that is Normal", qm->name,
                report_status_name(&report));
}

static bool check_peer_room(struct session *session, const struct qm *qm, struct error *err)
{
    struct room_claim claims[QM_MAX + 1] = {{qm, dr_enrolled(qm)}};
    int count = 1;
    for (const struct cib_qm *other = session->cib->qms; other < session->cib->qms + session->cib->qm_count;
         other++)
        if (!text_is(other->def.uid, qm->uid) && count < (int)COUNT(claims))
            claims[count++] = (struct room_claim){&other->def, dr_enrolled(&other->def)};
    json_auto_t *room = json_read_file(PEER_ROOM_FILE, NULL);
    return peer_room_check(room, claims, count, pool_extent_kb(definition_pool(qm).s), err);
}

/* Here the cluster's definition changes first, and each node's mqhad finishes what is left. */
static bool grow_alone(struct session *session, struct qm *own, struct qm wanted, struct error *err)
{
    if (!provision_check_growth_alone(&wanted, err) || !check_peer_room(session, &wanted, err))
        return false;
    say("Recording the new size.");
    if (!session_edit(&wanted, cib_put_definition, err))
        return false;
    say("Enlarging the volume and the file system on %s.", session->group.self.name);
    if (!follow_size(own, wanted.size_mb, true, err))
        return false;
    say("%s has %s now. The copy on %s grows when that is back.", own->name,
        text_bytes((uint64_t)own->size_mb << 20).s, session->group.peer.name);
    return true;
}

/* The definition changes last, so a run that was killed is finished by the same command. */
bool op_grow(const struct options *options, struct error *err)
{
    int64_t size_mb;
    struct qm qm;
    const struct cib_qm *cib;
    enum side primary = SELF;
    SESSION(session);
    if (!qm_parse_size(options->value[OPT_SIZE], &size_mb, err) ||
        (definition_find(options->value[OPT_QM], &qm, NULL) && size_mb > qm.size_mb &&
         !await_zeroed(&qm, err)) ||
        !recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err))
        return false;
    struct qm own = qm;
    bool alone = cib != NULL && cib->on[SELF].promoted &&
                 (!session.cib->nodes[PEER].online || !cib->on[PEER].replica_active);
    if (alone && !definition_load(qm.id, &own, err))
        return false;
    if (size_mb < qm.size_mb || size_mb <= own.size_mb)
        return FAIL(err, FAULT_USAGE, "%s already has %s, and a volume can only grow; give a larger size",
                    qm.name, text_bytes((uint64_t)qm.size_mb << 20).s);
    if (alone) {
        qm.size_mb = size_mb;
        return grow_alone(&session, &own, qm, err);
    }
    json_auto_t *size = must(json_pack("{sI}", "size_mb", (json_int_t)size_mb));
    if ((cib != NULL && !find_primary(&session, &qm, &primary, err)) ||
        !session_do_both(&session, REQUEST_CHECK_GROWTH, &qm, json_incref(size), err))
        return false;
    /* DRBD takes up an earlier growth that was cut short, and cannot resize while it synchronizes that. */
    if (!session_step_both(&session, "Enlarging the volume", REQUEST_GROW_VOLUME, &qm, json_incref(size),
                           err) ||
        (cib != NULL && (!await_in_sync(&qm, err) || !session_regain_peer(&session, err))))
        return false;
    say("Enlarging the file system.");
    if (!session_do(&session, primary, REQUEST_GROW_FILESYSTEM, &qm, json_incref(size), err))
        return false;
    say("Recording the new size.");
    qm.size_mb = size_mb;
    if (cib == NULL ? !definition_save(&qm, err)
                    : !session_do_both(&session, REQUEST_DEFINE, &qm, NULL, err) ||
                          !session_edit(&qm, cib_put_definition, err))
        return false;
    session_unlock(&session);
    say("%s has %s now.", qm.name, text_bytes((uint64_t)size_mb << 20).s);
    return cib == NULL || await_in_sync(&qm, err);
}
