#include "ops/doctor/finding.h"

#include "base/page.h"
#include "base/text.h"

#define AS_ROW(check, name, traits) {name, traits},
static const struct {
    const char *name;
    int traits;
} CHECKS[CHECK_KINDS] = {EACH_CHECK(AS_ROW)};

static const struct {
    const char *error, *warning;
} MEANINGS[CHECK_KINDS] = {
    [CHECK_MODULE] = {"DRBD's module is not loaded, or the running kernel has none",
                      "Its major version is below the peer's"},
    [CHECK_NEXT_KERNEL] = {"The kernel that boots next has no module, or one of another major version", ""},
    [CHECK_PROGRAMS] = {"One of DRBD's, LVM's or Pacemaker's tools, the hook or an agent is missing; or "
                        "mqha-router, on a pair with a router",
                        ""},
    [CHECK_BROKER] = {"The broker, the major version that its store needs, or its profile is missing, by the "
                      "queue manager's own `run.conf`",
                      ""},
    [CHECK_BROKER_VERSION] = {"Its first two numbers are below the peer's, so it may not read the data",
                              "It is older in a later number, another file of unknown version, below its "
                              "profile's `min_version`, or not the program that wrote the store"},
    [CHECK_BROKER_USER] = {"The user is missing", "Its id differs from the peer's, which slows a takeover"},
    [CHECK_PORT] = {"Another program listens on the broker's port", ""},
    [CHECK_VOLUME_GROUP] = {"It is not available", ""},
    [CHECK_VOLUME] = {"The volume or the definition is missing", ""},
    [CHECK_SNAPSHOT_ROOM] = {"", "The volume group could not hold a full snapshot of the copy"},
    [CHECK_STATE_SPACE] =
        {"`/var/lib/mqha` is read-only or has under 32 MB free; or `/run`, `/run/mqha`, `/run/lock`, "
         "`/dev/shm` or a directory of Corosync, Pacemaker or DRBD has under 1 MB",
         "It has under 200 MB"},
    [CHECK_ADDRESS] = {"The interface of a floating address is missing, or not in its subnet", ""},
    [CHECK_PEER] = {"mqha-peer gives no answer", ""},
    [CHECK_PEER_LINK] = {"", "It cannot be reached on one of the links"},
    [CHECK_CLOCK] = {"", "The clocks differ by over 5 s"},
    [CHECK_SERVICE] = {"Corosync or Pacemaker is stopped", "mqhad or mqha-peer is"},
    [CHECK_BOOT] = {"", "One of those four is not enabled"},
    [CHECK_MQHA_VERSION] = {"", "It is older than the peer's"},
    [CHECK_SETTINGS] = {"", "`mqha.conf` has a mistake, or `allow_anonymous` or the timing profile differs; "
                            "or a client has left a setting in the store that breaks durability"},
    [CHECK_DRBD_CONFIG] = {"A running replica's file is missing", "It is not as mqha writes it"},
    [CHECK_COROSYNC_CONFIG] = {"", "`corosync.conf` or `authkey` is not as mqha writes it"},
    [CHECK_CIB] =
        {"One of mqha's resources or constraints is missing or broken, or a property stops everything",
         "A property, attribute or operation is not as mqha sets it"},
    [CHECK_FENCING] = {"It is enabled, with no device", ""},
    [CHECK_CONSTRAINT] = {"An operator's constraint keeps the queue manager off the standby",
                          "Any other refers to mqha's resources"},
    [CHECK_SERVED] = {"Clients are not served, and no operator asked for that",
                      "The broker takes no new client"},
    [CHECK_DISK] = {"Either node's disk hangs or is very slow, or this node's checks did not end", ""},
    [CHECK_ONLINE] = {"A node is not in the cluster, or the group is shut down", ""},
    [CHECK_SUSPENDED] = {"A node is in standby", ""},
    [CHECK_HEARTBEAT] = {"", "A heartbeat link is down"},
    [CHECK_REPLICATION] = {"The replication link is down", ""},
    [CHECK_ENCRYPTION] =
        {"Replication is down for lack of keys, or because a firewall drops ESP",
         "Encryption has yet to start, or its setting differs; or such a fault has not stopped replication"},
    [CHECK_WITNESS] = {"It cannot be reached, or has no record", "Only one node knows of it"},
    [CHECK_CABLE] = {"The clients' interface has no link", ""},
    [CHECK_COPY] = {"The status is not Normal, or the standby has no score", ""},
    [CHECK_VOLUME_USAGE] = {"", "The volume is 85% full"},
    [CHECK_DR] = {"", "Its disaster recovery has a problem"},
    [CHECK_FAILURES] = {"The queue manager cannot run on the node after repeated failures", ""},
    [CHECK_MAINTENANCE] = {"Pacemaker does not manage the queue manager", ""},
    [CHECK_ENDED] = {"It has been ended", ""},
};

void finding_describe(struct page *page, bool noticed)
{
    page_table(page, CELLS("Check", "An error", "A warning"));
    for (int check = 0; check < CHECK_KINDS; check++)
        if (((CHECKS[check].traits & TRAIT_NOTICED) != 0) == noticed)
            page_row(page, CELLS(CHECKS[check].name, MEANINGS[check].error, MEANINGS[check].warning));
}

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
