#include "ops/doctor/finding.h"

#include "base/text.h"

static const struct {
    const char *name;
    int traits;
} CHECKS[CHECK_KINDS] = {
    [CHECK_MODULE] = {"module", TRAIT_FATAL},
    [CHECK_NEXT_KERNEL] = {"next-kernel", 0},
    [CHECK_PROGRAMS] = {"programs", TRAIT_FATAL},
    [CHECK_BROKER] = {"broker", TRAIT_FATAL},
    [CHECK_BROKER_VERSION] = {"broker-version", TRAIT_FATAL},
    [CHECK_BROKER_USER] = {"broker-user", TRAIT_FATAL},
    [CHECK_PORT] = {"port", TRAIT_FATAL},
    [CHECK_VOLUME_GROUP] = {"volume-group", 0},
    [CHECK_VOLUME] = {"volume", TRAIT_FATAL},
    [CHECK_SNAPSHOT_ROOM] = {"snapshot-room", 0},
    [CHECK_STATE_SPACE] = {"state-space", 0},
    [CHECK_ADDRESS] = {"address", TRAIT_FATAL},
    [CHECK_PEER] = {"peer", TRAIT_PASSING},
    [CHECK_PEER_LINK] = {"peer-link", TRAIT_PASSING},
    [CHECK_CLOCK] = {"clock", 0},
    [CHECK_SERVICE] = {"service", TRAIT_PASSING},
    [CHECK_BOOT] = {"boot", 0},
    [CHECK_MQHA_VERSION] = {"mqha-version", 0},
    [CHECK_SETTINGS] = {"settings", 0},
    [CHECK_DRBD_CONFIG] = {"drbd-config", TRAIT_FATAL},
    [CHECK_COROSYNC_CONFIG] = {"corosync-config", 0},
    [CHECK_CIB] = {"cib", 0},
    [CHECK_FENCING] = {"fencing", TRAIT_FATAL},
    [CHECK_CONSTRAINT] = {"constraint", 0},
    [CHECK_ONLINE] = {"online", TRAIT_NOTICED},
    [CHECK_SUSPENDED] = {"suspended", TRAIT_NOTICED},
    [CHECK_HEARTBEAT] = {"heartbeat", TRAIT_NOTICED},
    [CHECK_REPLICATION] = {"replication", TRAIT_NOTICED},
    [CHECK_WITNESS] = {"witness", TRAIT_NOTICED | TRAIT_PASSING},
    [CHECK_CABLE] = {"cable", TRAIT_NOTICED},
    [CHECK_COPY] = {"copy", TRAIT_NOTICED},
    [CHECK_VOLUME_USAGE] = {"volume-usage", TRAIT_NOTICED},
    [CHECK_FAILURES] = {"failures", TRAIT_NOTICED},
    [CHECK_MAINTENANCE] = {"maintenance", TRAIT_NOTICED},
    [CHECK_ENDED] = {"ended", TRAIT_NOTICED},
};

void finding_add(const struct findings *to, enum check check, enum weight weight, const char *problem,
                 const char *fix)
{
    json_t *finding = must(json_pack("{ss ss ss ss? sb}", "check", CHECKS[check].name, "severity",
                                     weight == WEIGHT_WARNING ? "warning" : "error", "node", to->node, "qm",
                                     to->qm, "bars_both", weight == WEIGHT_BARS_BOTH));
    json_put_text(finding, "problem", problem);
    json_put_text(finding, "fix", fix);
    json_array_append_new(to->list, finding);
}

enum weight finding_weight(const json_t *finding)
{
    return !text_is(json_text(finding, "severity"), "error") ? WEIGHT_WARNING
           : json_flag(finding, "bars_both")                 ? WEIGHT_BARS_BOTH
                                                             : WEIGHT_BARS_NODE;
}

bool finding_concerns(const json_t *finding, const char *name)
{
    return name == NULL || json_text(finding, "qm")[0] == '\0' || text_is(json_text(finding, "qm"), name);
}

bool finding_has(const json_t *finding, enum trait trait)
{
    for (int check = 0; check < CHECK_KINDS; check++)
        if (text_is(CHECKS[check].name, json_text(finding, "check")))
            return (CHECKS[check].traits & trait) != 0;
    return false;
}
