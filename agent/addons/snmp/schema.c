#include "addons/snmp/schema.h"

#include <string.h>

const struct convention CONVENTIONS[SYNTAXES] = {
    [SYNTAX_TEXT] = {"MqhaText", "UTF-8 text; empty if it is unknown or does not apply.",
                     .base = "OCTET STRING"},
    [SYNTAX_NUMBER] = {"MqhaNumber", "A number; -1 if it is unknown or does not apply.",
                       .base = "Integer32 (-1..2147483647)"},
    [SYNTAX_KILOBYTES] =
        {"MqhaKilobytes",
         "Units of 1024 bytes, rounded up; -1 if unknown. The largest value stands for any more.",
         .base = "Integer32 (-1..2147483647)"},
    [SYNTAX_SEQUENCE] = {"MqhaSequence", "A notice's number in its journal.", .base = "Unsigned32"},
    [SYNTAX_STATUS] = {"MqhaStatus", "An HA status. Its number is that of its notice and its trap.",
                       .labels = {"unknown"}},
    [SYNTAX_FLAG] = {"MqhaFlag", "Yes, no, or not known at present.", .labels = {"unknown", "yes", "no"}},
    [SYNTAX_SEVERITY] = {"MqhaSeverity", "The last letter of a notice's id.",
                         .labels = {"unknown", "info", "warning", "error", "severe"}},
    [SYNTAX_ROLE] = {"MqhaRole", "DRBD's role; none while the replica is down or unreachable.",
                     .labels = {"unknown", "primary", "secondary", "none"}},
    [SYNTAX_DISK] = {"MqhaDisk", "The state of one copy.",
                     .labels = {"unknown", "upToDate", "consistent", "outdated", "inconsistent", "failed",
                                "diskless", "changing"}},
    [SYNTAX_CONTROL] = {"MqhaControl", "Whether Pacemaker starts and moves a queue manager.",
                        .labels = {"unknown", "enabled", "disabled"}},
    [SYNTAX_PLACE] = {"MqhaPlace", "Nodes, as seen from the one that is asked.",
                      .labels = {"unknown", "local", "remote", "none", "both"}},
    [SYNTAX_PRESENCE] = {"MqhaPresence",
                         "Whether something can be reached. Replication is unused with no queue manager, and "
                         "while a node is suspended or the group is shut down.",
                         .labels = {"unknown", "available", "unavailable", "unused"}},
    [SYNTAX_NODE_KIND] = {"MqhaMachine", "What a machine is to the one that is asked.",
                          .labels = {"unknown", "local", "remote", "witness"}},
    [SYNTAX_NODE_STATE] = {"MqhaMembership", "A machine's part in the group. Standby is suspended.",
                           .labels = {"unknown", "online", "standby", "offline"}},
    [SYNTAX_LINK_KIND] = {"MqhaTraffic", "What a link carries.",
                          .labels = {"unknown", "heartbeat", "replication"}},
};

static const struct object SCALARS[] = {
    {1, "mqhaVersion", SYNTAX_TEXT, "version", "The version of mqha."},
    {2, "mqhaHost", SYNTAX_TEXT, "host", "This machine's name."},
    {3, "mqhaDaemon", SYNTAX_PRESENCE, "daemon",
     "Whether mqhad answers. While it does not, every state and measurement is unknown."},
    {4, "mqhaPeer", SYNTAX_PRESENCE, "peer", "Whether any heartbeat link reaches the other node."},
    {5, "mqhaCanFailOver", SYNTAX_FLAG, "can_fail_over", "Whether the pair could fail over now."},
    {6, "mqhaChecked", SYNTAX_TEXT, "checked", "When the checks of 'mqha doctor' last ran, in ISO 8601."},
    {7, "mqhaErrors", SYNTAX_NUMBER, "errors", "How many errors 'mqha doctor' finds."},
    {8, "mqhaWarnings", SYNTAX_NUMBER, "warnings", "How many warnings it gives."},
    {9, "mqhaProblem", SYNTAX_TEXT, "problem", "The first error, or else the first warning."},
    {10, "mqhaFix", SYNTAX_TEXT, "fix", "How to fix that problem."},
    {11, "mqhaFencing", SYNTAX_FLAG, "fencing", "Whether power fencing (STONITH) is enabled."},
};

static const struct object QM[] = {
    {2, "mqhaQmName", SYNTAX_TEXT, "name", "The queue manager's name."},
    {3, "mqhaQmStatus", SYNTAX_STATUS, "status_id", "Its HA status on this node."},
    {4, "mqhaQmStatusText", SYNTAX_TEXT, "status", "That status as 'mqha status' shows it."},
    {5, "mqhaQmRole", SYNTAX_ROLE, "role", "This node's HA role."},
    {6, "mqhaQmRunning", SYNTAX_PLACE, "running_at", "Where Pacemaker has its broker running."},
    {7, "mqhaQmControl", SYNTAX_CONTROL, "control", "Its HA control."},
    {8, "mqhaQmPreferred", SYNTAX_PLACE, "preferred_at", "Its preferred location."},
    {9, "mqhaQmBlocked", SYNTAX_PLACE, "blocked_at",
     "Where it cannot run, because of failed actions or a constraint."},
    {10, "mqhaQmCanFailOver", SYNTAX_FLAG, "can_fail_over", "Whether the other node could take it over now."},
    {11, "mqhaQmInSync", SYNTAX_FLAG, "in_sync", "Whether both copies are current."},
    {12, "mqhaQmSyncPercent", SYNTAX_NUMBER, "sync_percent", "The progress of a running synchronization."},
    {13, "mqhaQmOutOfSync", SYNTAX_KILOBYTES, "out_of_sync_bytes", "How much data is out of sync."},
    {14, "mqhaQmVolumePercent", SYNTAX_NUMBER, "volume_percent",
     "How full its volume is. Only the node that has it mounted knows."},
    {15, "mqhaQmVolumeMegabytes", SYNTAX_NUMBER, "size_mb", "Its volume's size, in units of 1048576 bytes."},
    {16, "mqhaQmFrozen", SYNTAX_FLAG, "frozen", "Whether its writes are frozen on this node."},
    {17, "mqhaQmLocalDisk", SYNTAX_DISK, "local_disk", "This node's copy."},
    {18, "mqhaQmRemoteDisk", SYNTAX_DISK, "remote_disk", "The other node's copy."},
    {19, "mqhaQmLastInSync", SYNTAX_TEXT, "last_in_sync", "When the copies were last in sync, in ISO 8601."},
    {20, "mqhaQmAdvice", SYNTAX_TEXT, "advice", "The operator's next step, if its status calls for one."},
    {21, "mqhaQmBroker", SYNTAX_TEXT, "broker", "Its broker's profile."},
    {22, "mqhaQmPort", SYNTAX_NUMBER, "port", "Its clients' TCP port."},
    {23, "mqhaQmServed", SYNTAX_FLAG, "served", "Whether its clients are served, by either node."},
    {24, "mqhaQmOutageCause", SYNTAX_TEXT, "cause",
     "Why not, as one word that never changes; 'none' if they are."},
    {25, "mqhaQmOutageReason", SYNTAX_TEXT, "reason", "That cause in a sentence."},
    {26, "mqhaQmOutageFix", SYNTAX_TEXT, "fix", "What to do about it."},
    {27, "mqhaQmTurnsAway", SYNTAX_FLAG, "turned_away",
     "Whether its broker on this node takes no new client."},
    {28, "mqhaQmDropped", SYNTAX_TEXT, "dropped", "Why this node has dropped its peer, if it has."},
    {29, "mqhaQmDiskStalled", SYNTAX_PLACE, "disk_stalled_at", "Where its disk hangs or is very slow."},
};

static const struct object NODE[] = {
    {2, "mqhaNodeName", SYNTAX_TEXT, "name", "The machine's name."},
    {3, "mqhaNodeKind", SYNTAX_NODE_KIND, "kind", "Whether it is this node, the other or the witness."},
    {4, "mqhaNodeState", SYNTAX_NODE_STATE, "state", "Its state. A witness is online while it answers."},
};

static const struct object LINK[] = {
    {2, "mqhaLinkInterface", SYNTAX_TEXT, "interface", "This node's interface."},
    {3, "mqhaLinkKind", SYNTAX_LINK_KIND, "kind", "What the link carries."},
    {4, "mqhaLinkState", SYNTAX_PRESENCE, "state", "Whether it reaches the other node."},
    {5, "mqhaLinkAddress", SYNTAX_TEXT, "address", "This node's address."},
    {6, "mqhaLinkRemoteAddress", SYNTAX_TEXT, "remote_address", "The other node's address."},
};

static const struct object DR[] = {
    {2, "mqhaDrName", SYNTAX_TEXT, "name", "The queue manager's name."},
    {3, "mqhaDrRole", SYNTAX_TEXT, "role", "This site's DR role: Primary, Secondary or Unknown."},
    {4, "mqhaDrStatus", SYNTAX_TEXT, "status", "Its DR status as 'mqha status' shows it."},
    {5, "mqhaDrRecoveryPoint", SYNTAX_NUMBER, "recovery_point_seconds",
     "The age of its far copy, in seconds."},
    {6, "mqhaDrTarget", SYNTAX_NUMBER, "target_seconds", "The target for that age, in seconds."},
    {7, "mqhaDrSyncPercent", SYNTAX_NUMBER, "sync_percent", "The progress of its first copy."},
    {8, "mqhaDrProblem", SYNTAX_TEXT, "problem", "What is wrong with its disaster recovery, if anything."},
};

static const struct object NOTICE[] = {
    {1, "mqhaNoticeId", SYNTAX_TEXT, "id", "The notice's id, such as AMQ3596S."},
    {2, "mqhaNoticeSeverity", SYNTAX_SEVERITY, "severity", "Its severity. All but info are alarms."},
    {3, "mqhaNoticeQm", SYNTAX_TEXT, "qm", "The queue manager that its text names."},
    {4, "mqhaNoticeNode", SYNTAX_TEXT, "node", "The machine that its text names."},
    {5, "mqhaNoticeInterface", SYNTAX_TEXT, "interface", "The interface that its text names."},
    {6, "mqhaNoticeText", SYNTAX_TEXT, "text", "Its text."},
    {7, "mqhaNoticeSequence", SYNTAX_SEQUENCE, "seq",
     "It rises by one in each journal, so it shows a lost or a repeated trap. 0 for a notice in no journal."},
    {8, "mqhaNoticeTime", SYNTAX_TEXT, "time",
     "When it was raised, in ISO 8601. The trap may be much later."},
    {9, "mqhaNoticeSubject", SYNTAX_TEXT, "subject",
     "It replaces the last notice on this subject from the same host and journal."},
    {10, "mqhaNoticeHost", SYNTAX_TEXT, "host", "The machine that raised it."},
    {11, "mqhaNoticeJournal", SYNTAX_TEXT, "journal",
     "The journal that holds it: mqhad, or another program's."},
};

const struct object_group SCHEMA[OBJECT_GROUPS] = {
    {1, "Pair", SHAPE_SCALARS, NULL, "This node, and the pair as a whole.", NULL, SCALARS, COUNT(SCALARS)},
    {2, "Qm", SHAPE_TABLE_BY_NAME, "qms", "The replicated queue managers.", "The queue manager's name.", QM,
     COUNT(QM)},
    {3, "Node", SHAPE_TABLE_BY_NUMBER, "nodes", "The machines of the group.",
     "The node's id, 1 or 2 and the same on both nodes; 3 for the witness.", NODE, COUNT(NODE)},
    {4, "Link", SHAPE_TABLE_BY_NUMBER, "links", "The links between the nodes.",
     "1 and 2 for the heartbeat links, 3 for replication.", LINK, COUNT(LINK)},
    {5, "Notice", SHAPE_TRAP_FIELDS, NULL, "The fields of every trap.", NULL, NOTICE, COUNT(NOTICE)},
    {6, "Dr", SHAPE_TABLE_BY_NAME, "dr", "The queue managers that have disaster recovery.",
     "The queue manager's name.", DR, COUNT(DR)},
};

uint32_t schema_notice_number(const char *id)
{
    const char *digits = id + strspn(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    int64_t number;
    return strspn(digits, "0123456789") == 4 && text_to_int(text_of("%.4s", digits).s, 1, 9999, &number)
               ? (uint32_t)number
               : 0;
}
