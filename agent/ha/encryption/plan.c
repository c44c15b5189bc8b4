#include "ha/encryption/plan.h"

#include "base/paths.h"

static bool declines(const struct view *view)
{
    return view->wanted == ENCRYPTION_OFF || view->wanted == ENCRYPTION_EXTERNAL;
}

static bool reaches(const struct view *from, const struct view *to)
{
    return from->sends != 0 && from->sends == to->takes && from->key_age_s >= 0 &&
           from->key_age_s < KEY_LIFE_S;
}

enum plan plan_choose(const struct view views[2])
{
    const struct view *own = &views[SELF], *peer = &views[PEER];
    if (!own->committed && !peer->committed)
        return own->wanted == ENCRYPTION_ON && peer->wanted == ENCRYPTION_ON ? PLAN_TURN_ON : PLAN_NOTHING;
    if (declines(own) && declines(peer))
        return PLAN_TURN_OFF;
    if (own->committed != peer->committed)
        return PLAN_FINISH;
    return reaches(own, peer) && reaches(peer, own) ? PLAN_NOTHING : PLAN_RENEW;
}

enum encryption plan_state(const struct view *own)
{
    return own->committed ? ENCRYPTION_ON : declines(own) ? own->wanted : ENCRYPTION_PENDING;
}

/* Doctor has a finding of its own for settings that cannot be read. They matter here only while they keep
 * encryption from starting. */
bool plan_check_settings(const struct view views[2], const struct group *group, struct error *err)
{
    const char *const names[] = {group->self.name, group->peer.name};
    for (int side = SELF; side <= PEER; side++)
        if (views[side].wanted == ENCRYPTION_UNKNOWN)
            return views[SELF].committed ||
                   FAIL(err, FAULT_REFUSED,
                        "the settings of %s cannot be read; correct " SETTINGS_FILE " there", names[side]);
    return declines(&views[SELF]) == declines(&views[PEER]) ||
           FAIL(err, FAULT_REFUSED,
                "%s has 'encryption = %s' and %s has 'encryption = %s'; set it alike under [network] "
                "in " SETTINGS_FILE " on both",
                names[SELF], encryption_name(views[SELF].wanted), names[PEER],
                encryption_name(views[PEER].wanted));
}

bool plan_check_pair(const struct pair_report *status, struct error *err)
{
    if (status == NULL)
        return FAIL(err, FAULT_REFUSED, "mqhad does not answer; run 'systemctl restart mqhad'");
    if (status->shut_down)
        return FAIL(err, FAULT_REFUSED, "the group is shut down; run 'mqha startup'");
    for (const struct node_report *node = status->nodes; node < status->nodes + 2; node++)
        if (node->state != NODE_ONLINE)
            return FAIL(err, FAULT_REFUSED,
                        node->state == NODE_STANDBY ? "%s is suspended; run 'mqha resume' there"
                                                    : "%s is not online; see 'mqha group'",
                        node->name);
    for (const struct qm_report *qm = status->qms; qm < status->qms + status->qm_count; qm++)
        if (qm->phase != PHASE_READY ||
            (qm->status != STATUS_NORMAL && !(qm->status == STATUS_INACTIVE && qm->ended && qm->in_sync)))
            return FAIL(err, FAULT_REFUSED, "%s is not Normal; see 'mqha status %s'", qm->name, qm->name);
    return true;
}
