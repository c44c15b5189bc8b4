#include "ops/doctor/suspend_check.h"

#include "core/facts.h"
#include "ops/doctor/finding.h"

static bool is(const json_t *side, const char *key, const char *value)
{
    return text_is(json_text(side, key), value);
}

static bool current(const json_t *side)
{
    return is(side, "disk", disk_name(DISK_UP_TO_DATE));
}

static bool primary(const json_t *side)
{
    return is(side, "role", role_name(ROLE_PRIMARY));
}

static bool depends_on_us(const json_t *qm)
{
    const json_t *here = json_object_get(qm, "local");
    const json_t *there = json_object_get(qm, "remote");
    if (!is(qm, "control", "Enabled") || (!current(here) && !current(there)))
        return false;
    if (primary(here))
        return true;
    if (primary(there) || json_flag(there, "running"))
        return json_flag(qm, "replicating") && !current(there);
    return json_flag(here, "eligible") && !json_flag(here, "blocked");
}

static struct text state_obstacle(const json_t *peer, const json_t *qm)
{
    const json_t *here = json_object_get(qm, "local");
    const json_t *there = json_object_get(qm, "remote");
    const char *name = json_text(qm, "name");
    if (is(peer, "state", "Standby"))
        return text_of("it is suspended; run 'mqha resume' there");
    if (!is(peer, "state", "Online"))
        return text_of("it is not in the cluster; check its power, its Pacemaker and the heartbeat links");
    if (primary(there) && !current(there))
        return text_of("it serves from this appliance's disk; wait until the status is Normal");
    if (json_flag(there, "blocked_by_failures"))
        return text_of("failed actions bar it; mend the cause, then run 'mqha clean %s'", name);
    if (json_flag(there, "blocked"))
        return text_of("an operator's constraint bars it; 'mqha status %s' says how to clear that", name);
    if (!json_flag(there, "eligible") || (primary(here) && !(json_flag(qm, "replicating") && current(there))))
        return text_of("its copy may not be promoted, and the status is '%s'; see 'mqha status %s'",
                       json_text(qm, "status"), name);
    if (json_flag(there, "clients_cut_off") && !json_flag(here, "clients_cut_off"))
        return text_of("its interface to the clients has no link; check the cable");
    return (struct text){""};
}

static struct text found_obstacle(const json_t *peer, const json_t *qm, const json_t *checkup)
{
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(checkup, "findings"), index, each)
        if (finding_fatal(each) && (is(each, "qm", "") || is(each, "qm", json_text(qm, "name"))) &&
            (finding_weight(each) == WEIGHT_BARS_BOTH || is(each, "node", json_text(peer, "name"))))
            return text_of("%s; %s", json_text(each, "problem"), json_text(each, "fix"));
    return (struct text){""};
}

bool suspend_check_needed(const json_t *status)
{
    const char *name;
    json_t *qm;
    json_object_foreach (json_object_get(status, "qms"), name, qm)
        if (depends_on_us(qm))
            return true;
    return false;
}

struct text suspend_check_obstacle(const json_t *status, const json_t *checkup)
{
    const json_t *peer = json_array_get(json_object_get(status, "nodes"), PEER);
    const char *name;
    json_t *qm;
    json_object_foreach (json_object_get(status, "qms"), name, qm) {
        if (!depends_on_us(qm))
            continue;
        struct text why = state_obstacle(peer, qm);
        if (why.s[0] == '\0')
            why = found_obstacle(peer, qm, checkup);
        if (why.s[0] != '\0')
            return text_of("%s could not take over %s: %s", json_text(peer, "name"), name, why.s);
    }
    return (struct text){""};
}
