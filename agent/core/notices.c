#include "core/notices.h"

#include "core/served.h"
#include "core/stall.h"
#include "core/status.h"

void notices_say(struct core *core, const struct notice *notice)
{
    if (last_notice_record(&core->last_notices, notice->kind, notice->subject, notice->text))
        core->emit(core->context, &(struct effect){.kind = EFFECT_NOTICE, .notice = notice});
}

static void say(struct core *core, enum notice_kind kind, struct notice_fields fields)
{
    struct notice notice = notice_make(kind, fields);
    notices_say(core, &notice);
}

/* Only a change of kind is a new notice, so neither a new detail nor a reworded text repeats it. */
static void say_once(struct core *core, enum notice_kind kind, struct notice_fields fields)
{
    struct notice notice = notice_make(kind, fields);
    if (last_notice_last(&core->last_notices, notice.subject) != kind)
        notices_say(core, &notice);
}

/* For the normal state of a subject, which is reported only after another notice on that subject. */
static void say_if_ended(struct core *core, enum notice_kind kind, struct notice_fields fields)
{
    if (last_notice_last(&core->last_notices, notice_make(kind, fields).subject) != NOTICE_NONE)
        say_once(core, kind, fields);
}

static void say_either(struct core *core, bool holds, enum notice_kind kind, enum notice_kind back,
                       struct notice_fields fields)
{
    if (holds)
        say(core, kind, fields);
    else
        say_if_ended(core, back, fields);
}

static void of_witness(struct core *core)
{
    struct notice_fields fields = {.node = core->witness.name};
    if (core->witness.presence == PRESENCE_UP)
        say(core, NOTICE_WITNESS_UP, fields);
    else if (core_lasted(core, &core->witness_down, ALARM_AFTER_MS))
        say(core, NOTICE_WITNESS_DOWN, fields);
    else if (core->witness_known && !core->witness.configured)
        say_if_ended(core, NOTICE_NO_WITNESS, fields);
}

void notices_of_group(struct core *core)
{
    of_witness(core);
    const struct membership *membership = &core->membership;
    struct notice_fields fields = {.node = core->group.peer.name};
    for (int link = 0; link < core->group.heartbeats; link++) {
        fields.interface = core->group.self.heartbeat[link].interface;
        if (membership->links[link] != PRESENCE_UNKNOWN)
            say_either(core, membership->links[link] == PRESENCE_DOWN, NOTICE_HEARTBEAT_DOWN,
                       NOTICE_HEARTBEAT_UP, fields);
    }
    if (membership->peer != PRESENCE_UNKNOWN)
        say_either(core, membership->peer == PRESENCE_DOWN, NOTICE_PEER_DOWN, NOTICE_PEER_UP, fields);
    if (core->cib.known) {
        say_either(core, cib_node_suspended(&core->cib.nodes[SELF]), NOTICE_SUSPENDED, NOTICE_RESUMED,
                   fields);
        say_either(core, cib_node_suspended(&core->cib.nodes[PEER]), NOTICE_PEER_SUSPENDED,
                   NOTICE_PEER_RESUMED, fields);
        say_either(core, core->cib.nodes[SELF].held, NOTICE_HELD, NOTICE_NOT_HELD, fields);
        if (!core->cib.nodes[SELF].shutting_down)
            say_either(core, cib_group_halting(core->cib.nodes), NOTICE_HALTED, NOTICE_NOT_HALTED, fields);
    }
}

static struct notice_fields fields_of(const struct core *core, const struct core_qm *qm)
{
    return (struct notice_fields){.qm = qm->def.name,
                                  .node = core->group.peer.name,
                                  .interface = core->group.self.replication.interface};
}

static void of_replica(struct core *core, const struct core_qm *qm, struct notice_fields fields)
{
    const struct replica *replica = &qm->replica;
    say_either(core, replica_replicating(replica), NOTICE_REPLICATION_UP, NOTICE_REPLICATION_DOWN, fields);

    /* Replication that a command has not set up yet, or is taking down, is no outage. */
    bool expected = qm->def.phase != PHASE_READY && qm->status == STATUS_REPLICATION_UNAVAILABLE;
    if (qm->status != NOTICE_NONE && !expected)
        say(core, qm->status, fields);

    say_either(core, replica->role != ROLE_NONE,
               replica->role == ROLE_PRIMARY ? NOTICE_PRIMARY : NOTICE_SECONDARY, NOTICE_NO_ROLE, fields);
}

static void of_alarms(struct core *core, const struct core_qm *qm, const struct qm_facts *facts,
                      struct notice_fields fields)
{
    if (core_lasted(core, &qm->frozen, ALARM_AFTER_MS) && qm->replica.frozen)
        say(core, NOTICE_FROZEN, fields);
    else if (!qm->replica.frozen)
        say_if_ended(core, NOTICE_THAWED, fields);

    say_either(core, qm->marks.yielded, NOTICE_YIELDED, NOTICE_REJOINED, fields);

    if (core_lasted(core, &qm->unconfirmed, ALARM_AFTER_MS) && facts->cib != NULL && facts->cib->unmanaged)
        say(core, NOTICE_UNCONFIRMED, fields);
    else if (!qm->unconfirmed.holds)
        say_if_ended(core, NOTICE_CONFIRMED, fields);

    say_either(core, qm->stalled, NOTICE_STALLED, NOTICE_NOT_STALLED, fields);
    say_either(core, qm->marks.fallback == FALLBACK_NONE, NOTICE_NO_FALLBACK, NOTICE_FALLBACK_NEEDLESS,
               fields);

    struct notice_fields cable = {.qm = qm->def.name, .interface = qm->dead_interface};
    if (qm->clients_cut_off)
        say(core, NOTICE_CLIENTS_CUT_OFF, cable);
    else if (facts->cib != NULL && !qm->no_carrier.holds)
        say_if_ended(core, NOTICE_CLIENTS_BACK, cable);

    struct notice_fields dns = {.qm = qm->def.name, .detail = qm->dns_problem.s};
    if (core_lasted(core, &qm->dns_failing, ALARM_AFTER_MS))
        say_once(core, NOTICE_DNS_FAILING, dns);
    else if (!qm->dns_failing.holds)
        say_if_ended(core, NOTICE_DNS_NOT_FAILING, dns);

    say_either(core, qm->older_broker.s[0] != '\0', NOTICE_OLDER_BROKER, NOTICE_NO_OLDER_BROKER,
               (struct notice_fields){.qm = qm->def.name, .detail = qm->older_broker.s});

    if (qm->usage_percent >= VOLUME_FULL_PERCENT)
        say(core, NOTICE_VOLUME_FULL, fields);
    else if (qm->usage_percent >= 0 && qm->usage_percent < VOLUME_ROOM_PERCENT)
        say_if_ended(core, NOTICE_VOLUME_ROOM, fields);

    struct text why = status_waiting(facts, qm->def.name);
    fields.detail = why.s;
    if (core_lasted(core, &qm->waiting, ALARM_AFTER_MS))
        say_once(core, NOTICE_WAITING, fields); /* status keeps up with a reason that changes */
    else if (qm->replica.role == ROLE_PRIMARY || qm->replica.peer_role == ROLE_PRIMARY ||
             (facts->cib != NULL && facts->cib->on[PEER].promoted))
        say_if_ended(core, NOTICE_NOT_WAITING, fields);
}

static void of_stalls(struct core *core, const struct core_qm *qm, const struct qm_facts *facts,
                      struct notice_fields fields)
{
    const struct stall *stall = &qm->stall;
    struct timing timing = timing_of(core->group.timing);
    if (stall_stuck(core, qm))
        say(core, NOTICE_STUCK, fields);
    else if (core_lasted(core, &stall->disk_stalled, timing.stall_ms / 2))
        say(core, NOTICE_DISK_STALLED, fields);
    else if (!qm->marks.disk_stalled)
        say_if_ended(core, NOTICE_DISK_ANSWERS, fields);

    if (stall->own.known)
        say_either(core, stall->own.broker == BROKER_TURNS_AWAY, NOTICE_TURNS_AWAY, NOTICE_TAKES_CLIENTS,
                   fields);

    if (qm->marks.dropped) {
        struct text why = served_why_dropped(qm, facts);
        fields.detail = why.s;
        say_once(core, NOTICE_DROPPED, fields);
    } else {
        say_if_ended(core, NOTICE_NOT_DROPPED, fields);
    }

    struct served served = served_judge(core, qm, facts);
    /* Just after either mqhad has started, only the CIB says that they are served. */
    bool checked = (served.side == SELF ? stall->own.known && !qm->no_carrier.holds : stall->peer.known) ||
                   core->now - qm->unserved.since >= timing.stall_limit_ms;
    if (core_lasted(core, &qm->unserved, timing.stall_limit_ms)) {
        struct served_words words = served_words(qm, facts, served);
        struct text detail = text_of("%s; %s", words.reason.s, words.fix.s);
        fields.detail = detail.s;
        /* The start that ends an outage is no news. */
        (served.outage == OUTAGE_STARTING ? say_once : say)(core, NOTICE_UNSERVED, fields);
    } else if (served.outage != OUTAGE_UNKNOWN && !outage_unplanned(served.outage) && checked) {
        say_if_ended(core, NOTICE_SERVED, fields);
    }
}

static void of_configuration(struct core *core, const struct cib_qm *cib, struct notice_fields fields)
{
    fields.node = group_node_name(&core->group, cib->def.preferred);
    say_either(core, cib->def.preferred != 0, NOTICE_PREFERRED, NOTICE_NO_PREFERRED, fields);
    say_either(core, cib_qm_controlled(cib), NOTICE_CONTROL_ENABLED, NOTICE_CONTROL_DISABLED, fields);
}

static void of_failures(struct core *core, const struct core_qm *qm, const struct qm_facts *facts,
                        struct notice_fields fields)
{
    const struct placement *here = &facts->cib->on[SELF];
    if (here->barred_by_failures && facts_refusal_clearable(facts))
        return;
    struct text count = text_of("failure %d of %d%s", here->broker_failures, BROKER_FAILURE_LIMIT,
                                qm->failed_for_memory ? "; the kernel killed it for lack of memory" : "");
    fields.detail = count.s;
    if (here->barred_by_failures)
        say_once(core, NOTICE_BLOCKED, fields);
    else if (here->broker_failures == 0)
        say_if_ended(core, NOTICE_FAILURES_CLEARED, fields);
    else if (!facts->marks->refused)
        say(core, NOTICE_BROKER_FAILED, fields);
}

void notices_of_qm(struct core *core, const struct core_qm *qm, const struct qm_facts *facts)
{
    struct notice_fields fields = fields_of(core, qm);
    if (facts->cib != NULL)
        of_configuration(core, facts->cib, fields);
    of_replica(core, qm, fields);
    of_alarms(core, qm, facts, fields);
    of_stalls(core, qm, facts, fields);
    if (facts->cib != NULL && facts->nodes[SELF].online && !qm->failures_excused)
        of_failures(core, qm, facts, fields);
}

void notices_of_checkup(struct core *core, struct core_qm *qm, const char *fault, uint64_t key)
{
    struct notice_fields fields = {.qm = qm->def.name, .detail = fault};
    bool found = fault != NULL && fault[0] != '\0';
    if (found && qm->fault_key != key) {
        qm->fault_key = key;
        core_track(core, &qm->faulty, false);
    }
    core_track(core, &qm->faulty, found);
    if (core_lasted(core, &qm->faulty, FAULT_STANDS_MS))
        say_once(core, NOTICE_NOT_READY, fields);
    else if (fault != NULL && !found)
        say_if_ended(core, NOTICE_READY, fields);
}

void notices_of_removal(struct core *core, const struct core_qm *qm)
{
    static const enum notice_kind closing[] = {
        NOTICE_REPLICATION_DOWN, NOTICE_NO_ROLE,      NOTICE_NO_PREFERRED,    NOTICE_CONTROL_DISABLED,
        NOTICE_THAWED,           NOTICE_NOT_WAITING,  NOTICE_REJOINED,        NOTICE_FAILURES_CLEARED,
        NOTICE_VOLUME_ROOM,      NOTICE_CLIENTS_BACK, NOTICE_NOT_STALLED,     NOTICE_FALLBACK_NEEDLESS,
        NOTICE_DNS_NOT_FAILING,  NOTICE_READY,        NOTICE_NO_OLDER_BROKER, NOTICE_SERVED,
        NOTICE_NOT_DROPPED,      NOTICE_DISK_ANSWERS, NOTICE_TAKES_CLIENTS,   NOTICE_CONFIRMED,
        NOTICE_REMOVED,
    };
    for (size_t i = 0; i < COUNT(closing); i++)
        say_if_ended(core, closing[i], fields_of(core, qm));
}
