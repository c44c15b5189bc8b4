#include "core/catalogue.h"

#include <string.h>
#include <sys/param.h>

#define ENTRY(kind, id, subject, text) [kind] = {id, subject, text, NULL}
#define STATUS(id, name)                                                                                     \
    {                                                                                                        \
        id, "status:{qm}", "HA status for queue manager {qm} is '" name "'", name                            \
    }
#define REPLICATION                                                                                          \
    "HA replication to remote appliance '{node}' for queue manager '{qm}' using interface '{interface}' is "
#define HEARTBEAT "HA heartbeat connection to secondary appliance '{node}' using interface '{interface}' is "

static const struct catalogue_entry CATALOGUE[NOTICE_KINDS] = {
    [NOTICE_NONE] = {"", "", "", "Unknown"},

    [STATUS_PARTITIONED] = STATUS("AMQ3596S", "Partitioned"),
    [STATUS_LOCAL_STANDBY] = STATUS("AMQ3591W", "This appliance in standby mode"),
    [STATUS_PEER_STANDBY] = STATUS("AMQ3590W", "Secondary appliance in standby mode"),
    [STATUS_DISK_FAILED] = STATUS("MQHA1001S", "Disk failed"),
    [STATUS_INCONSISTENT] = STATUS("AMQ3592E", "Inconsistent"),
    [STATUS_PEER_UNAVAILABLE] = STATUS("AMQ3597E", "Secondary appliance unavailable"),
    [STATUS_REPLICATION_UNAVAILABLE] = STATUS("AMQ3594E", "Remote appliance unavailable"),
    [STATUS_PEER_DISK_FAILED] = STATUS("MQHA1002E", "Remote disk failed"),
    [STATUS_SYNCHRONIZING] = STATUS("AMQ3598W", "Synchronization in progress"),
    [STATUS_DIFFERENT] = STATUS("MQHA1006S", "Copies differ"),
    [STATUS_INACTIVE] = STATUS("AMQ3595W", "Inactive"),
    [STATUS_NORMAL] = STATUS("AMQ3599I", "Normal"),

    ENTRY(NOTICE_PRIMARY, "AMQ3902I", "role:{qm}", "HA role for queue manager {qm} is primary"),
    ENTRY(NOTICE_SECONDARY, "AMQ3903I", "role:{qm}", "HA role for queue manager {qm} is secondary"),
    ENTRY(NOTICE_NO_ROLE, "AMQ3569I", "role:{qm}", "HA role for queue manager {qm} is none"),
    ENTRY(NOTICE_REPLICATION_DOWN, "AMQ3576E", "replication:{qm}", REPLICATION "unavailable"),
    ENTRY(NOTICE_REPLICATION_UP, "AMQ3577I", "replication:{qm}", REPLICATION "available"),
    ENTRY(NOTICE_HEARTBEAT_DOWN, "AMQ3904E", "heartbeat:{interface}", HEARTBEAT "unavailable"),
    ENTRY(NOTICE_HEARTBEAT_UP, "AMQ3905I", "heartbeat:{interface}", HEARTBEAT "available"),
    ENTRY(NOTICE_PEER_DOWN, "AMQ3906S", "peer", "HA secondary appliance '{node}' is unavailable"),
    ENTRY(NOTICE_PEER_UP, "AMQ3907I", "peer", "HA secondary appliance '{node}' is available"),
    ENTRY(NOTICE_SUSPENDED, "AMQ3911W", "suspension", "HA group suspended on the local appliance"),
    ENTRY(NOTICE_RESUMED, "AMQ3909I", "suspension", "HA group resumed on the local appliance"),
    ENTRY(NOTICE_PEER_SUSPENDED, "AMQ3910W", "peer-suspension",
          "HA group suspended on remote appliance '{node}'"),
    ENTRY(NOTICE_PEER_RESUMED, "AMQ3908I", "peer-suspension",
          "HA group resumed on remote appliance '{node}'"),
    ENTRY(NOTICE_PREFERRED, "AMQ3912I", "preferred:{qm}",
          "HA preferred appliance for queue manager {qm} is '{node}'"),
    ENTRY(NOTICE_CONTROL_ENABLED, "AMQ3913I", "control:{qm}", "HA control for queue manager {qm} is enabled"),

    ENTRY(NOTICE_REMOVED, "MQHA1003I", "status:{qm}", "Queue manager {qm} is no longer in the HA group"),
    ENTRY(NOTICE_NO_PREFERRED, "MQHA1004I", "preferred:{qm}",
          "Queue manager {qm} has no HA preferred appliance"),
    ENTRY(NOTICE_CONTROL_DISABLED, "MQHA1005I", "control:{qm}",
          "HA control for queue manager {qm} is disabled"),
    ENTRY(NOTICE_FROZEN, "MQHA1010S", "writes:{qm}",
          "Writes of queue manager {qm} are frozen: '{node}' has not confirmed that its copy is outdated"),
    ENTRY(NOTICE_THAWED, "MQHA1011I", "writes:{qm}", "Writes of queue manager {qm} are no longer frozen"),
    ENTRY(NOTICE_WAITING, "MQHA1012S", "waiting:{qm}",
          "Queue manager {qm} has no primary and cannot start here: {detail}"),
    ENTRY(NOTICE_NOT_WAITING, "MQHA1013I", "waiting:{qm}",
          "Queue manager {qm} no longer waits for a primary"),
    ENTRY(NOTICE_YIELDED, "MQHA1014W", "yielded:{qm}",
          "This appliance gave up its own changes to queue manager {qm} in favour of '{node}'"),
    ENTRY(NOTICE_REJOINED, "MQHA1015I", "yielded:{qm}",
          "This appliance's copy of queue manager {qm} no longer has the changes that it gave up"),
    ENTRY(NOTICE_BROKER_FAILED, "MQHA1020E", "failures:{qm}",
          "The broker of queue manager {qm} failed on this appliance ({detail})"),
    ENTRY(NOTICE_BLOCKED, "MQHA1021S", "failures:{qm}",
          "{qm} cannot run here after repeated failures; fix the cause, then run 'mqha clean {qm}'"),
    ENTRY(NOTICE_FAILURES_CLEARED, "MQHA1022I", "failures:{qm}",
          "Queue manager {qm} has no failed actions on this appliance"),
    ENTRY(NOTICE_BROKER_KILLED, "MQHA1023W", "killed:{qm}",
          "The broker of queue manager {qm} did not end when it was asked to, and was killed at {detail}; "
          "check stop_signal and stop_timeout in its profile"),
    ENTRY(NOTICE_VOLUME_FULL, "MQHA1030W", "volume:{qm}",
          "The volume of queue manager {qm} is nearly full; enlarge it with 'mqha grow {qm} SIZE'"),
    ENTRY(NOTICE_VOLUME_ROOM, "MQHA1031I", "volume:{qm}",
          "The volume of queue manager {qm} has enough free space again"),
    ENTRY(NOTICE_CHOSEN, "MQHA1040W", "choice:{qm}",
          "An operator chose this appliance's copy of queue manager {qm} at {detail}"),
    ENTRY(NOTICE_FORCED, "MQHA1041S", "choice:{qm}",
          "An operator forced queue manager {qm} to start here without '{node}' at {detail}"),
    ENTRY(NOTICE_KEYS_RENEWED, "MQHA1042I", "keys", "The keys of the HA group were renewed at {detail}"),
    ENTRY(NOTICE_VERIFIED, "MQHA1043I", "verified:{qm}",
          "Both copies of queue manager {qm} were found identical at {detail}"),
    ENTRY(NOTICE_FELL_BACK, "MQHA1044S", "choice:{qm}",
          "An operator returned queue manager {qm} to its copy from before the synchronization, and started "
          "it without '{node}' at {detail}"),
    ENTRY(NOTICE_WITNESS_DOWN, "MQHA1050E", "witness", "HA witness '{node}' is unavailable"),
    ENTRY(NOTICE_WITNESS_UP, "MQHA1051I", "witness", "HA witness '{node}' is available"),
    ENTRY(NOTICE_NO_WITNESS, "MQHA1052I", "witness", "The HA group no longer has a witness"),
    ENTRY(NOTICE_CLIENTS_CUT_OFF, "MQHA1060E", "clients:{qm}",
          "Interface '{interface}', which the clients of queue manager {qm} use, has no link on this "
          "appliance"),
    ENTRY(NOTICE_CLIENTS_BACK, "MQHA1061I", "clients:{qm}", "All client interfaces of {qm} have link again"),
    ENTRY(NOTICE_STALLED, "MQHA1070E", "stall:{qm}",
          "Synchronization of queue manager {qm} has stalled; check both disks and the replication link"),
    ENTRY(NOTICE_NOT_STALLED, "MQHA1071I", "stall:{qm}",
          "Synchronization of queue manager {qm} is no longer stalled"),
    ENTRY(NOTICE_NO_FALLBACK, "MQHA1072W", "fallback:{qm}",
          "No snapshot of queue manager {qm} could be taken, so this appliance has no usable copy until it "
          "is synchronized"),
    ENTRY(NOTICE_FALLBACK_NEEDLESS, "MQHA1073I", "fallback:{qm}",
          "This appliance has a usable copy of {qm} again"),
    ENTRY(NOTICE_DNS_FAILING, "MQHA1080E", "dns:{qm}",
          "The DNS name of queue manager {qm} cannot be updated: {detail}"),
    ENTRY(NOTICE_DNS_NOT_FAILING, "MQHA1081I", "dns:{qm}",
          "DNS updates for queue manager {qm} no longer fail on this appliance"),
    ENTRY(NOTICE_NOT_READY, "MQHA1090E", "readiness:{qm}",
          "Queue manager {qm} is not ready to fail over: {detail}"),
    ENTRY(NOTICE_READY, "MQHA1091I", "readiness:{qm}",
          "No lasting fault prevents a failover of queue manager {qm}"),
    ENTRY(NOTICE_MISSED, "MQHA1110W", "journal",
          "Notices were lost before they could be delivered: {detail}"),
    ENTRY(NOTICE_JOURNAL_REPLACED, "MQHA1111W", "journal",
          "The journal of {detail} was replaced; its notices are delivered from the first one"),
    ENTRY(NOTICE_SCRIPT_FAILING, "MQHA1112E", "script", "The notice script fails: {detail}"),
    ENTRY(NOTICE_SCRIPT_NOT_FAILING, "MQHA1113I", "script", "The notice script no longer fails"),
    ENTRY(NOTICE_OLDER_BROKER, "MQHA1150W", "release:{qm}",
          "An older broker was started for queue manager {qm}: {detail}"),
    ENTRY(NOTICE_NO_OLDER_BROKER, "MQHA1151I", "release:{qm}",
          "The warning about an older broker for queue manager {qm} is cleared on this appliance"),
    ENTRY(NOTICE_HELD, "MQHA1152I", "hold", "Fail-back to this appliance is held"),
    ENTRY(NOTICE_NOT_HELD, "MQHA1153I", "hold", "Fail-back to this appliance is no longer held"),
    ENTRY(NOTICE_HALTED, "MQHA1160W", "shutdown", "An operator has shut down the HA group"),
    ENTRY(NOTICE_NOT_HALTED, "MQHA1161I", "shutdown", "The HA group is no longer shut down"),
    ENTRY(NOTICE_UNSERVED, "MQHA1170S", "served:{qm}",
          "Clients of queue manager {qm} are not served: {detail}"),
    ENTRY(NOTICE_SERVED, "MQHA1171I", "served:{qm}", "The outage of queue manager {qm} is over"),
    ENTRY(NOTICE_DROPPED, "MQHA1172E", "dropped:{qm}",
          "Queue manager {qm} has only one copy: '{node}' was dropped because {detail}"),
    ENTRY(NOTICE_NOT_DROPPED, "MQHA1173I", "dropped:{qm}", "'{node}' may replicate queue manager {qm} again"),
    ENTRY(NOTICE_DISK_STALLED, "MQHA1174E", "disk:{qm}",
          "The disk of queue manager {qm} on this appliance hangs or is very slow"),
    ENTRY(NOTICE_DISK_ANSWERS, "MQHA1175I", "disk:{qm}",
          "The disk of queue manager {qm} on this appliance answers again"),
    ENTRY(NOTICE_TURNS_AWAY, "MQHA1176W", "connections:{qm}",
          "The broker of queue manager {qm} serves its clients but takes no new one; raise its limit of "
          "connections"),
    ENTRY(NOTICE_TAKES_CLIENTS, "MQHA1177I", "connections:{qm}",
          "The broker of queue manager {qm} no longer turns new clients away"),
    ENTRY(
        NOTICE_REPAIRED, "MQHA1178E", "repair:{qm}",
        "The file system of queue manager {qm} had errors, and was repaired at {detail}; see 'journalctl -t "
        "mqha-agent', and 'mqha snapshot list' for the volume as it was"),
    ENTRY(NOTICE_STUCK, "MQHA1179S", "disk:{qm}",
          "DRBD will never complete a write of queue manager {qm}, so this appliance resets itself once it "
          "serves no other; move or stop those"),
    ENTRY(NOTICE_UNCONFIRMED, "MQHA1190W", "ahead:{qm}",
          "Queue manager {qm} was changing appliances when maintenance began, and Pacemaker shows it where "
          "it was; "
          "end the maintenance"),
    ENTRY(NOTICE_CONFIRMED, "MQHA1191I", "ahead:{qm}",
          "Pacemaker shows queue manager {qm} where it is again"),

    ENTRY(NOTICE_LEASE_TAKEN, "MQHA1200I", "lease:{qm}",
          "This contender holds the lease of queue manager {qm}, in epoch {detail}"),
    ENTRY(NOTICE_LEASE_RELEASED, "MQHA1201I", "lease:{qm}",
          "This contender released the lease of queue manager {qm}: {detail}"),
    ENTRY(NOTICE_LEASE_LOST, "MQHA1202S", "lease:{qm}",
          "This contender gave up the lease of queue manager {qm}, and kills its broker: {detail}"),
    ENTRY(NOTICE_LEASE_AWAITED, "MQHA1203W", "lease:{qm}",
          "This contender waits for the deadline before it starts queue manager {qm}: {detail}"),
    ENTRY(NOTICE_DIRECTORY_FAILING, "MQHA1210E", "directory:{qm}",
          "This contender cannot compete for queue manager {qm}: {detail}"),
    ENTRY(NOTICE_DIRECTORY_BACK, "MQHA1211I", "directory:{qm}",
          "This contender can compete for queue manager {qm} again"),
    ENTRY(NOTICE_DIRECTORY_FULL, "MQHA1212W", "volume:{qm}",
          "The directory {detail} of queue manager {qm} is nearly full; free some space there"),
    ENTRY(NOTICE_DIRECTORY_ROOM, "MQHA1213I", "volume:{qm}",
          "The directory of queue manager {qm} has enough free space again"),

    ENTRY(NOTICE_ROUTER_STARTED, "MQHA1301I", "router", "Router {detail} is running on this appliance"),
    ENTRY(NOTICE_ROUTER_STOPPED, "MQHA1302I", "router", "Router {detail} has stopped on this appliance"),
    ENTRY(NOTICE_CHANNEL_DOWN, "MQHA1310E", "channel",
          "Channel {detail} to queue manager {qm} is unavailable"),
    ENTRY(NOTICE_CHANNEL_UP, "MQHA1311I", "channel", "Channel {detail} to queue manager {qm} is available"),
    ENTRY(NOTICE_CHANNEL_REMOVED, "MQHA1312I", "channel",
          "Channel {detail} to queue manager {qm} is removed"),
    ENTRY(NOTICE_QMGR_SUSPENDED, "MQHA1320W", "routing:{qm}",
          "Queue manager {qm} is suspended in router {detail}"),
    ENTRY(NOTICE_QMGR_DRAINED, "MQHA1321W", "routing:{qm}",
          "Router {detail} sends no new work to queue manager {qm}"),
    ENTRY(NOTICE_QMGR_IN_SERVICE, "MQHA1322I", "routing:{qm}",
          "Queue manager {qm} is in service in router {detail}"),
    ENTRY(NOTICE_RULES_REFUSED, "MQHA1330E", "rules",
          "A router refused the new rules and keeps its old ones: {detail}"),
    ENTRY(NOTICE_RULES_TAKEN, "MQHA1331I", "rules", "A router now uses new rules: {detail}"),

    ENTRY(NOTICE_DR_PRIMARY, "MQHA1340I", "dr-role:{qm}", "DR role for queue manager {qm} is primary"),
    ENTRY(NOTICE_DR_SECONDARY, "MQHA1341I", "dr-role:{qm}", "DR role for queue manager {qm} is secondary"),
    ENTRY(NOTICE_DR_NO_ROLE, "MQHA1342I", "dr-role:{qm}", "DR role for queue manager {qm} is none"),
    ENTRY(NOTICE_DR_NORMAL, "MQHA1350I", "dr-status:{qm}", "DR status for queue manager {qm} is 'Normal'"),
    ENTRY(NOTICE_DR_SYNCHRONIZING, "MQHA1351W", "dr-status:{qm}",
          "DR status for queue manager {qm} is 'Synchronization in progress'"),
    ENTRY(NOTICE_DR_UNAVAILABLE, "MQHA1352E", "dr-status:{qm}",
          "DR status for queue manager {qm} is 'Remote appliance(s) unavailable'"),
    ENTRY(NOTICE_DR_INACTIVE, "MQHA1353W", "dr-status:{qm}",
          "DR status for queue manager {qm} is 'Inactive'"),
    ENTRY(NOTICE_DR_INCONSISTENT, "MQHA1354E", "dr-status:{qm}",
          "DR status for queue manager {qm} is 'Inconsistent'"),
    ENTRY(NOTICE_DR_PARTITIONED, "MQHA1355S", "dr-status:{qm}",
          "DR status for queue manager {qm} is 'Partitioned'"),
    ENTRY(NOTICE_DR_NO_STATUS, "MQHA1356I", "dr-status:{qm}",
          "Queue manager {qm} no longer has disaster recovery"),
    ENTRY(NOTICE_DR_LATE, "MQHA1360E", "dr-point:{qm}",
          "The recovery point of queue manager {qm} is beyond its target of {detail} s"),
    ENTRY(NOTICE_DR_NOT_LATE, "MQHA1361I", "dr-point:{qm}",
          "The recovery point of queue manager {qm} is no longer beyond its target"),
    ENTRY(NOTICE_DR_UNCONFIRMED, "MQHA1362S", "dr-asked:{qm}",
          "Queue manager {qm} serves although the other site could not be asked whether it was promoted"),
    ENTRY(NOTICE_DR_CONFIRMED, "MQHA1363I", "dr-asked:{qm}",
          "Queue manager {qm} no longer serves without an answer from the other site"),
};

const struct catalogue_entry *catalogue_entry(enum notice_kind kind)
{
    return &CATALOGUE[kind];
}

enum notice_kind catalogue_find(const char *id)
{
    for (int kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++)
        if (text_is(CATALOGUE[kind].id, id))
            return (enum notice_kind)kind;
    return NOTICE_NONE;
}

/* Every step of the core makes many notices and tells few, so this avoids printf. */
static void fill(char *out, size_t size, const char *pattern, const struct notice_fields *fields)
{
    static const char *const names[] = {"{qm}", "{node}", "{interface}", "{detail}"};
    const char *const values[] = {fields->qm, fields->node, fields->interface, fields->detail};
    const char *end = out + size - 1;
    while (*pattern != '\0') {
        size_t plain = strcspn(pattern, "{");
        out = mempcpy(out, pattern, MIN(plain, (size_t)(end - out)));
        pattern += plain;
        for (size_t i = 0; *pattern == '{' && i < COUNT(names); i++) {
            if (text_starts(pattern, names[i])) {
                const char *value = values[i] != NULL ? values[i] : "";
                out = mempcpy(out, value, strnlen(value, (size_t)(end - out)));
                pattern += strlen(names[i]);
            }
        }
    }
    *out = '\0';
}

struct notice notice_make(enum notice_kind kind, struct notice_fields fields)
{
    struct notice notice = {.kind = kind};
    const struct catalogue_entry *entry = &CATALOGUE[kind];
    fill(notice.subject, sizeof notice.subject, entry->subject, &fields);
    fill(notice.text, sizeof notice.text, entry->text, &fields);
    if (strstr(entry->text, "{qm}") != NULL)
        fill(notice.qm, sizeof notice.qm, "{qm}", &fields);
    if (strstr(entry->text, "{node}") != NULL)
        fill(notice.node, sizeof notice.node, "{node}", &fields);
    if (strstr(entry->text, "{interface}") != NULL)
        fill(notice.interface, sizeof notice.interface, "{interface}", &fields);
    return notice;
}

struct text catalogue_fill(const char *pattern, struct notice_fields fields)
{
    struct text text;
    fill(text.s, sizeof text.s, pattern, &fields);
    return text;
}

const char *notice_severity(enum notice_kind kind)
{
    const char *id = CATALOGUE[kind].id;
    return text_ends(id, "S")   ? "severe"
           : text_ends(id, "E") ? "error"
           : text_ends(id, "W") ? "warning"
                                : "info";
}
