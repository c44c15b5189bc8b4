#include "core/status.h"

static bool in_standby(const struct qm_facts *facts, enum side side)
{
    return facts->cib != NULL && facts->nodes[side].standby && !facts->cib->on[side].replica_active;
}

enum notice_kind status_derive(const struct qm_facts *facts)
{
    const struct replica *replica = facts->replica;
    bool incomplete = replica->disk == DISK_INCONSISTENT && !replica_synchronizing(replica);
    /* The copies are equal, but the witness would still let only one of them serve. That lasts for as long as
     * the owner cannot reach it. */
    bool still_owned = replica_in_sync(replica) && facts->record != NULL && facts->record->owner != 0;
    const struct {
        enum notice_kind status;
        bool holds;
    } rows[] = {
        {STATUS_PARTITIONED, facts_partitioned(facts)},
        {STATUS_LOCAL_STANDBY, in_standby(facts, SELF) && replica->role == ROLE_NONE},
        {STATUS_PEER_STANDBY, in_standby(facts, PEER) && !replica_replicating(replica)},
        {STATUS_DISK_FAILED, facts->disk_failed},
        {STATUS_INCONSISTENT, incomplete || replica->replication == REPLICATION_BEFORE_TARGET},
        {STATUS_PEER_UNAVAILABLE, facts->membership->peer == PRESENCE_DOWN},
        {STATUS_REPLICATION_UNAVAILABLE, !replica_replicating(replica)},
        {STATUS_PEER_DISK_FAILED, disk_lost(replica->peer_disk)},
        {STATUS_SYNCHRONIZING, replica_synchronizing(replica)},
        {STATUS_DIFFERENT, facts->marks->differs},
        /* Both new copies are being zeroed and filled. */
        {STATUS_SYNCHRONIZING, facts->cib != NULL && facts->cib->def.phase == PHASE_CREATING},
        {STATUS_INACTIVE, replica->role == ROLE_SECONDARY && replica->peer_role == ROLE_SECONDARY},
        {STATUS_SYNCHRONIZING, still_owned},
        {STATUS_NORMAL, facts_in_sync(facts) && !facts->marks->must_outdate},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        if (rows[i].holds)
            return rows[i].status;
    return NOTICE_NONE;
}

struct text status_advice(enum notice_kind status, const char *qm)
{
    static const char *const advice[NOTICE_KINDS] = {
        [STATUS_LOCAL_STANDBY] = "run 'mqha resume' here",
        [STATUS_PEER_STANDBY] = "run 'mqha resume' on the other appliance",
        [STATUS_DISK_FAILED] = "fix this appliance's disk, then suspend and resume it",
        [STATUS_INCONSISTENT] = "keep the other appliance running until this copy is synchronized",
        [STATUS_PEER_UNAVAILABLE] = "check the other appliance and the heartbeat links",
        [STATUS_REPLICATION_UNAVAILABLE] =
            "check the replication link, and that Pacemaker runs the replica on both appliances",
        [STATUS_PEER_DISK_FAILED] = "fix the other appliance's disk, then suspend and resume it",
    };
    if (status == STATUS_PARTITIONED)
        return text_of(
            "see both copies with 'mqha compare', then on the node whose copy you want to keep, run "
            "'mqha make-primary %s'",
            qm);
    if (status == STATUS_DIFFERENT)
        return text_of("to overwrite what differs with the primary's data, run 'mqha verify --repair %s'",
                       qm);
    return text_of("%s", advice[status] != NULL ? advice[status] : "");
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
        return text_of(
            "its copy is incomplete and the disk of '%s' has failed; fix the disk, or suspend that "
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

    const char *reason =
        promotion_bar(replica, &facts->marks->partition, facts->marks->must_outdate, facts->group->self.id);
    if (reason == NULL)
        reason = facts_takeover_bar(facts);
    if (reason == NULL && replica->disk != DISK_CONSISTENT)
        return (struct text){""};
    if (reason == NULL)
        reason = "the other appliance may have newer data";
    if (replica->disk == DISK_INCONSISTENT && facts->marks->fallback > 0 && !replica_replicating(replica))
        return text_of(
            "%s; bring '%s' back, or return to the copy from before the synchronization with 'mqha "
            "fall-back %s'",
            reason, facts->group->peer.name, qm);
    if (replica->disk < DISK_OUTDATED)
        return text_of("%s; it needs the copy on '%s'", reason, facts->group->peer.name);
    if (peer_present && there->replica_active)
        return text_of(
            "%s; see both copies with 'mqha compare %s', then run 'mqha make-primary %s' on the node "
            "whose copy you want to keep",
            reason, qm, qm);
    return text_of(
        "%s; bring '%s' back, or run 'mqha make-primary --force %s' and lose the writes that only it has",
        reason, facts->group->peer.name, qm);
}
