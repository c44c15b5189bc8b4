#include "ops/doctor/finding.h"

#include "base/text.h"

enum {
    NOTICED = 1,
    PASSING = 2,
    FATAL = 4
};

static const struct {
    const char *name;
    int traits;
} CHECKS[CHECK_KINDS] = {
    [CHECK_MODULE] = {"module", FATAL},
    [CHECK_NEXT_KERNEL] = {"next-kernel", 0},
    [CHECK_PROGRAMS] = {"programs", FATAL},
    [CHECK_BROKER] = {"broker", FATAL},
    [CHECK_BROKER_VERSION] = {"broker-version", FATAL},
    [CHECK_BROKER_USER] = {"broker-user", FATAL},
    [CHECK_PORT] = {"port", FATAL},
    [CHECK_VOLUME_GROUP] = {"volume-group", 0},
    [CHECK_VOLUME] = {"volume", FATAL},
    [CHECK_SNAPSHOT_ROOM] = {"snapshot-room", 0},
    [CHECK_STATE_SPACE] = {"state-space", 0},
    [CHECK_ADDRESS] = {"address", FATAL},
    [CHECK_PEER] = {"peer", PASSING},
    [CHECK_PEER_LINK] = {"peer-link", PASSING},
    [CHECK_CLOCK] = {"clock", 0},
    [CHECK_SERVICE] = {"service", PASSING},
    [CHECK_BOOT] = {"boot", 0},
    [CHECK_MQHA_VERSION] = {"mqha-version", 0},
    [CHECK_SETTINGS] = {"settings", 0},
    [CHECK_DRBD_CONFIG] = {"drbd-config", FATAL},
    [CHECK_COROSYNC_CONFIG] = {"corosync-config", 0},
    [CHECK_CIB] = {"cib", 0},
    [CHECK_FENCING] = {"fencing", FATAL},
    [CHECK_CONSTRAINT] = {"constraint", 0},
    [CHECK_ONLINE] = {"online", NOTICED},
    [CHECK_SUSPENDED] = {"suspended", NOTICED},
    [CHECK_HEARTBEAT] = {"heartbeat", NOTICED},
    [CHECK_REPLICATION] = {"replication", NOTICED},
    [CHECK_WITNESS] = {"witness", NOTICED | PASSING},
    [CHECK_CABLE] = {"cable", NOTICED},
    [CHECK_COPY] = {"copy", NOTICED},
    [CHECK_VOLUME_USAGE] = {"volume-usage", NOTICED},
    [CHECK_FAILURES] = {"failures", NOTICED},
    [CHECK_MAINTENANCE] = {"maintenance", NOTICED},
    [CHECK_ENDED] = {"ended", NOTICED},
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

/* A newer peer may know more checks. */
static int traits_of(const json_t *finding)
{
    for (int check = 0; check < CHECK_KINDS; check++)
        if (text_is(CHECKS[check].name, json_text(finding, "check")))
            return CHECKS[check].traits;
    return 0;
}

bool finding_noticed(const json_t *finding)
{
    return (traits_of(finding) & NOTICED) != 0;
}

bool finding_passing(const json_t *finding)
{
    return (traits_of(finding) & PASSING) != 0;
}

bool finding_fatal(const json_t *finding)
{
    return (traits_of(finding) & FATAL) != 0 && finding_weight(finding) != WEIGHT_WARNING;
}
