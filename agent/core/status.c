#include "core/status.h"

static bool in_standby(const struct qm_facts *facts, enum side side)
{
    return facts->cib != NULL && facts->nodes[side].standby && !facts->cib->on[side].replica_active;
}

static bool local_standby(const struct qm_facts *facts)
{
    return in_standby(facts, SELF) && facts->replica->role == ROLE_NONE;
}

static bool peer_standby(const struct qm_facts *facts)
{
    return in_standby(facts, PEER) && !replica_replicating(facts->replica);
}

static bool disk_failed(const struct qm_facts *facts)
{
    return facts->disk_failed;
}

static bool inconsistent(const struct qm_facts *facts)
{
    const struct replica *replica = facts->replica;
    return replica->replication == REPLICATION_BEFORE_TARGET ||
           (replica->disk == DISK_INCONSISTENT && !replica_synchronizing(replica));
}

static bool peer_unavailable(const struct qm_facts *facts)
{
    return facts->membership->peer == PRESENCE_DOWN;
}

static bool replication_unavailable(const struct qm_facts *facts)
{
    return !replica_replicating(facts->replica);
}

static bool peer_disk_failed(const struct qm_facts *facts)
{
    return disk_lost(facts->replica->peer_disk);
}

static bool synchronizing(const struct qm_facts *facts)
{
    return replica_synchronizing(facts->replica);
}

static bool different(const struct qm_facts *facts)
{
    return facts->marks->differs;
}

static bool inactive(const struct qm_facts *facts)
{
    return facts->replica->role == ROLE_SECONDARY && facts->replica->peer_role == ROLE_SECONDARY;
}

/* The copies are equal, but the witness would still let only one of them serve. That lasts for as long as the
 * owner cannot reach it. */
static bool unreleased(const struct qm_facts *facts)
{
    return replica_in_sync(facts->replica) && facts->record != NULL && facts->record->owner != 0;
}

static bool normal(const struct qm_facts *facts)
{
    return facts_in_sync(facts) && !facts->marks->must_outdate;
}

static const struct {
    enum notice_kind status;
    bool (*holds)(const struct qm_facts *facts);
    const char *advice;
    const char *command; /* takes the queue manager's name */
} TABLE[] = {
    {STATUS_PARTITIONED, facts_partitioned,
     "see both copies with 'mqha compare', then on the node whose copy is to win, run", "mqha make-primary"},
    {STATUS_LOCAL_STANDBY, local_standby, "run 'mqha resume' here", NULL},
    {STATUS_PEER_STANDBY, peer_standby, "run 'mqha resume' on the other appliance", NULL},
    {STATUS_DISK_FAILED, disk_failed, "mend this appliance's disk, then suspend and resume it", NULL},
    {STATUS_INCONSISTENT, inconsistent, "keep the other appliance running until this copy is synchronized",
     NULL},
    {STATUS_PEER_UNAVAILABLE, peer_unavailable, "check the other appliance and the heartbeat links", NULL},
    {STATUS_REPLICATION_UNAVAILABLE, replication_unavailable,
     "check the replication link, and that Pacemaker runs the replica on both appliances", NULL},
    {STATUS_PEER_DISK_FAILED, peer_disk_failed, "mend the other appliance's disk, then suspend and resume it",
     NULL},
    {STATUS_SYNCHRONIZING, synchronizing, NULL, NULL},
    {STATUS_DIFFERENT, different, "to overwrite what differs with the primary's data, run",
     "mqha verify --repair"},
    {STATUS_INACTIVE, inactive, NULL, NULL},
    {STATUS_SYNCHRONIZING, unreleased, NULL, NULL},
    {STATUS_NORMAL, normal, NULL, NULL},
};

enum notice_kind status_derive(const struct qm_facts *facts)
{
    for (size_t i = 0; i < COUNT(TABLE); i++)
        if (TABLE[i].holds(facts))
            return TABLE[i].status;
    return NOTICE_NONE;
}

struct text status_advice(enum notice_kind status, const char *qm)
{
    for (size_t i = 0; i < COUNT(TABLE); i++) {
        if (TABLE[i].status != status || TABLE[i].advice == NULL)
            continue;
        if (TABLE[i].command == NULL)
            return text_of("%s", TABLE[i].advice);
        return text_of("%s '%s %s'", TABLE[i].advice, TABLE[i].command, qm);
    }
    return (struct text){""};
}

bool status_fail_back_held(const struct qm_facts *facts)
{
    if (facts->cib == NULL || facts->cib->def.preferred == 0)
        return false;
    enum side home = facts->cib->def.preferred == facts->group->self.id ? SELF : PEER;
    return facts->nodes[home].held && !facts->cib->on[home].promoted;
}

struct text status_waiting(const struct qm_facts *facts, const char *qm)
{
    const struct replica *replica = facts->replica;
    if (replica->disk == DISK_INCONSISTENT && facts->marks->fallback > 0 && disk_lost(replica->peer_disk))
        return text_of("its copy is incomplete and the disk of '%s' has failed; mend that, or suspend that "
                       "appliance and run 'mqha fall-back %s'",
                       facts->group->peer.name, qm);
    if (facts->cib == NULL || !facts->cib->has_resources || replica->role != ROLE_SECONDARY ||
        replica->peer_role == ROLE_PRIMARY)
        return (struct text){""};
    /* A replica that is starting has no disk yet. */
    if (replica->disk < DISK_INCONSISTENT && !facts->disk_failed)
        return (struct text){""};

    bool peer_present = facts->membership->peer != PRESENCE_DOWN;
    const struct placement *there = &facts->cib->on[PEER];
    if (peer_present && (there->promoted || there->score > 0))
        return (struct text){""};

    const char *bar =
        promotion_bar(replica, &facts->marks->partition, facts->marks->must_outdate, facts->group->self.id);
    if (bar == NULL)
        bar = facts_witness_bar(facts);
    if (bar == NULL && replica->disk != DISK_CONSISTENT)
        return (struct text){""};
    if (bar == NULL)
        bar = "the other appliance may have newer data";
    if (replica->disk == DISK_INCONSISTENT && facts->marks->fallback > 0 && !replica_replicating(replica))
        return text_of(
            "%s; bring '%s' back, or return to the copy from before the synchronization with 'mqha "
            "fall-back %s'",
            bar, facts->group->peer.name, qm);
    if (replica->disk < DISK_OUTDATED)
        return text_of("%s; it needs the copy on '%s'", bar, facts->group->peer.name);
    if (peer_present && there->replica_active)
        return text_of(
            "%s; see both copies with 'mqha compare %s', then run 'mqha make-primary %s' on the node "
            "whose copy is to win",
            bar, qm, qm);
    return text_of(
        "%s; bring '%s' back, or accept losing what only it has with 'mqha make-primary --force %s'", bar,
        facts->group->peer.name, qm);
}
