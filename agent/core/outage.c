#include "core/outage.h"

#include "core/catalogue.h"

static const struct {
    const char *name, *reason, *fix;
} OUTAGES[OUTAGE_KINDS] = {
    [OUTAGE_UNKNOWN] = {"unknown", "this appliance cannot tell", "run 'mqha status {qm}' on {node}"},
    [OUTAGE_NONE] = {"none", "", ""},
    [OUTAGE_ENDED] = {"ended", "an operator has ended it", "run 'mqha start {qm}'"},
    [OUTAGE_SHUT_DOWN] = {"shut-down", "an operator has shut down the group", "run 'mqha startup'"},
    [OUTAGE_STARTING] = {"starting", "it is starting or moving", "if that lasts, run 'mqha doctor'"},
    [OUTAGE_NO_COPY] = {"no-current-copy", "no copy is known to be current", "run 'mqha compare {qm}'"},
    [OUTAGE_FAILURES] = {"failures", "it has failed too often on {node}",
                         "fix the cause, then run 'mqha clean {qm}'"},
    [OUTAGE_NO_NODE] = {"no-appliance",
                        "a suspension, a constraint or maintenance mode keeps it from starting",
                        "run 'mqha doctor'"},
    [OUTAGE_CLIENT_LINK] = {"client-link", "the clients' interface on {node} has no link",
                            "check its cable; 'mqha status {qm}' on {node} names it"},
    [OUTAGE_DISK_FAILED] = {"disk-failed", "the disk of {node} has failed",
                            "run 'mqha suspend' there, fix the disk, and run 'mqha resume'"},
    [OUTAGE_CUT_OFF] =
        {"cut-off", "neither the other appliance nor any other machine answers {node}",
         "fix the network; if the other appliance is off, run 'mqha make-primary --force {qm}'"},
    [OUTAGE_FROZEN] = {"frozen",
                       "writes on {node} are frozen until the other appliance or the witness answers",
                       "check the other appliance and the links, and run 'mqha doctor'"},
    [OUTAGE_DISK] = {"disk", "the disk of {node} hangs or is very slow",
                     "fix that disk; 'journalctl -k' on {node} may say what is wrong"},
    [OUTAGE_PEER_DISK] = {"peer-disk", "the disk of {node} hangs or is very slow",
                          "fix that disk; 'journalctl -k' on {node} may say what is wrong"},
    [OUTAGE_BOTH_DISKS] = {"both-disks", "the disks of both appliances are slow or overloaded",
                           "reduce the load, or fix the storage; 'journalctl -k' may say what is wrong"},
    [OUTAGE_LINK] = {"link", "writes do not get through the replication link to {node}",
                     "check the link, and that all its parts have the same MTU; 'mqha group' names it"},
    [OUTAGE_ROOT_DISK] = {"root-disk", "the root disk of {node} hangs", "fix that disk, and reset {node}"},
    [OUTAGE_FILESYSTEM] = {"file-system", "its file system on {node} completes no write",
                           "if it was frozen, thaw it with 'fsfreeze --unfreeze'; otherwise reboot {node}"},
    [OUTAGE_DAMAGE] = {"file-system-errors", "its file system has errors, and is being checked",
                       "'journalctl -t mqha-agent' on {node} shows the result"},
    [OUTAGE_SPACE] = {"space", "its volume is full", "run 'mqha grow {qm} SIZE'"},
    [OUTAGE_MEMORY] = {"memory", "{node} is out of memory",
                       "free some there; 'systemd-cgtop -m' shows what uses it"},
    [OUTAGE_BROKER] = {"broker", "its broker on {node} does not answer",
                       "it is restarted unless Pacemaker is in maintenance mode; 'mqha doctor' shows that"},
    [OUTAGE_UNREACHABLE] = {"loopback-only", "its broker answers on loopback, but not where clients connect",
                            "make its configuration listen on every address, then run 'mqha apply {qm}'"},
};

const char *outage_name(enum outage outage)
{
    return OUTAGES[outage].name;
}

enum outage outage_find(const char *name)
{
    for (int outage = 0; outage < OUTAGE_KINDS; outage++)
        if (text_is(OUTAGES[outage].name, name))
            return (enum outage)outage;
    return OUTAGE_UNKNOWN;
}

bool outage_unplanned(enum outage outage)
{
    return outage > OUTAGE_SHUT_DOWN;
}

struct text outage_reason(enum outage outage, const char *qm, const char *node)
{
    return catalogue_fill(OUTAGES[outage].reason, (struct notice_fields){.qm = qm, .node = node});
}

struct text outage_fix(enum outage outage, const char *qm, const char *node)
{
    return catalogue_fill(OUTAGES[outage].fix, (struct notice_fields){.qm = qm, .node = node});
}
