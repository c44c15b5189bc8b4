/* What a command or this site's other node may ask about disaster recovery. */
#include "base/clock.h"
#include "ha/peer/client.h"
#include "ops/dr/cmd_dr.h"

#define DIAL_WAIT_MS 2500

json_t *dr_ask_peer(const char *operation, const struct qm *qm, json_t *extra, struct error *err)
{
    struct group group;
    json_auto_t *request = peer_request(operation, qm);
    json_object_update(request, extra);
    json_decref(extra);
    AUTO_LINK struct link *peer = group_load(&group, err) ? peer_open(&group, DIAL_WAIT_MS, NULL, err) : NULL;
    return peer != NULL ? link_call(peer, request, SITE_WORK_MS, err) : NULL;
}

/* From what mqha-dr last saw, since mqha-peer must never wait for a volume. */
static bool tell_state(const struct call *call)
{
    struct dr_facts facts = dr_facts_load(call->qm);
    int64_t since = clock_now() - facts.own_at;
    if (facts.own.age_ms >= 0)
        facts.own.age_ms += since;
    return since > DR_SILENCE_MS || !dr_mounted(call->qm) ||
           json_object_set_new(call->reply, "state", dr_state_to_json(&facts.own, false)) == 0;
}

const struct request_handler DR_REQUESTS[] = {
    {REQUEST_DR_LINK, NO_QM, dr_serve_link, NULL},
    {REQUEST_DR_ADDRESS, NO_QM, dr_serve_address, NULL},
    {REQUEST_DR_ENROL, SENT_QM, dr_serve_enrol, NULL},
    {REQUEST_DR_WITHDRAW, SENT_QM, NULL, dr_withdraw_node},
    {REQUEST_DR_TAP, OWN_QM, dr_serve_tap, NULL},
    {REQUEST_DR_STATE, OWN_QM, tell_state, NULL},
    {REQUEST_DR_BEGIN, OWN_QM, dr_serve_begin, NULL},
    {REQUEST_DR_LEAVE, OWN_QM, dr_serve_leave, NULL},
    {REQUEST_DR_PROMOTE, OWN_QM, dr_serve_promote, NULL},
    {REQUEST_DR_DEMOTE, OWN_QM, dr_serve_demote, NULL},
    {REQUEST_DR_SWITCH, OWN_QM, dr_serve_switch, NULL},
    {REQUEST_DR_TEST, OWN_QM, dr_serve_test, NULL},
    {0},
};
