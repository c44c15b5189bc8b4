#include "core/troubles.h"

#include <stdlib.h>

#include "core/health.h"

#define EVERYWHERE (SHOWN_IN_STATUS | SHOWN_IN_NOTES)

static const struct {
    const char *label;
    int shown;
    const char *title; /* unless it is the label */
} KINDS[TROUBLE_KINDS] = {
    [TROUBLE_UNSERVED] = {"Not served", SHOWN_IN_NOTES},
    [TROUBLE_STARTING] = {"Not served", SHOWN_IN_NOTES},
    [TROUBLE_DAEMON] = {"mqhad", 0},
    [TROUBLE_SHUT_DOWN] = {"Shut down", 0},
    [TROUBLE_SUSPENDED] = {"Suspended", 0},
    [TROUBLE_OFFLINE] = {"Offline", 0},
    [TROUBLE_NODE_UNKNOWN] = {"Unknown", 0},
    [TROUBLE_DISK] = {"Stalled disk", EVERYWHERE},
    [TROUBLE_UNKEYED] = {"Encryption", 0},
    [TROUBLE_REPLICATION] = {"Replication", 0},
    [TROUBLE_WITNESS] = {"Witness", 0},
    [TROUBLE_HEARTBEAT] = {"Heartbeat", 0},
    [TROUBLE_ENDED] = {"Ended", SHOWN_IN_NOTES},
    [TROUBLE_CHANGING] = {"Being changed", SHOWN_IN_NOTES},
    [TROUBLE_MAINTENANCE] = {"Maintenance", EVERYWHERE},
    [TROUBLE_DROPPED] = {"Dropped peer", EVERYWHERE},
    [TROUBLE_SYNC_STALLED] = {"Synchronization", EVERYWHERE, "Synchronization stalled"},
    [TROUBLE_STATUS] = {"Status", 0},
    [TROUBLE_FROZEN] = {"Writes", EVERYWHERE, "Writes frozen"},
    [TROUBLE_WAITING] = {"Cannot start here", EVERYWHERE},
    [TROUBLE_ADVICE] = {"Next step", EVERYWHERE},
    [TROUBLE_SERVED_UNKNOWN] = {"Unknown", 0},
    [TROUBLE_TURNED_AWAY] = {"Connection limit", EVERYWHERE},
    [TROUBLE_CLIENT_LINK] = {"Client link", EVERYWHERE, "Client link down"},
    [TROUBLE_CLIENT_CABLE] = {"Client cable", EVERYWHERE, "Client link down"},
    [TROUBLE_BLOCKED] = {"Blocked", SHOWN_IN_NOTES},
    [TROUBLE_BANNED] = {"Blocked", SHOWN_IN_NOTES},
    [TROUBLE_VOLUME] = {"Volume nearly full", SHOWN_IN_NOTES},
    [TROUBLE_DR] = {"Disaster recovery", SHOWN_IN_NOTES},
    [TROUBLE_ENCRYPTION] = {"Encryption", 0},
    [TROUBLE_FINDING] = {"Doctor's finding", 0},
    [TROUBLE_UNREADY] = {"Cannot fail over", SHOWN_IN_NOTES},
    [TROUBLE_UNRECORDED] = {"Cannot fail over", SHOWN_IN_NOTES},
    [TROUBLE_FAILED_ACTION] = {"Failed action", EVERYWHERE},
    [TROUBLE_CONSTRAINT] = {"Constraint", SHOWN_IN_NOTES},
    [TROUBLE_OLDER_BROKER] = {"Older broker", SHOWN_IN_NOTES},
    [TROUBLE_HELD] = {"Fail-back", EVERYWHERE, "Fail-back held"},
    [TROUBLE_VERIFYING] = {"Verification", EVERYWHERE},
};

static const struct {
    const char *name;
    enum level level;
} RANKS[] = {
    [RANK_NONE] = {"none", LEVEL_OK},
    [RANK_PLANNED] = {"planned", LEVEL_OK},
    [RANK_UNKNOWN] = {"unknown", LEVEL_UNKNOWN},
    [RANK_SPARE] = {"spare-lost", LEVEL_WARNING},
    [RANK_COPY] = {"copy-lost", LEVEL_WARNING},
    [RANK_BLIND] = {"no-mqhad", LEVEL_ERROR},
    [RANK_OUTAGE] = {"outage", LEVEL_ERROR},
};

const char *rank_name(enum rank rank)
{
    return RANKS[rank].name;
}

enum level rank_level(enum rank rank)
{
    return RANKS[rank].level;
}

const char *trouble_label(const struct trouble *trouble)
{
    return KINDS[trouble->kind].label;
}

const char *trouble_title(const struct trouble *trouble)
{
    return KINDS[trouble->kind].title != NULL ? KINDS[trouble->kind].title : trouble_label(trouble);
}

bool trouble_shown(const struct trouble *trouble, enum shown where)
{
    return (KINDS[trouble->kind].shown & where) != 0;
}

struct trouble_line trouble_line(const struct trouble *trouble)
{
    struct trouble_line line;
    TEXT_FORMAT(line.s, "%s%s%s", trouble->text.s, trouble->fix.s[0] != '\0' ? "; " : "", trouble->fix.s);
    return line;
}

struct trouble_line trouble_detail(const struct trouble *trouble)
{
    struct trouble_line line = trouble_line(trouble);
    bool adds = trouble->rank == RANK_OUTAGE || trouble->kind == TROUBLE_DAEMON ||
                trouble->kind == TROUBLE_FAILED_ACTION;
    if (!adds && trouble->fix.s[0] != '\0')
        TEXT_COPY(line.s, trouble->fix.s);
    return line;
}

void troubles_free(struct troubles *troubles)
{
    free(troubles->all);
    *troubles = (struct troubles){0};
}

/* The list, and what the troubles that are added to it are about. */
struct about {
    struct troubles *list;
    const char *qm, *node;
};

/* A NULL summary stands for the queue manager's name and the title. */
static void add(struct about about, enum trouble_kind kind, enum rank rank, const char *summary,
                const char *text, const char *fix)
{
    struct trouble added = {kind, rank, .text = text_of("%s", text), .fix = text_of("%s", fix)};
    added.summary =
        summary != NULL ? text_of("%s", summary) : text_of("%s: %s", about.qm, trouble_title(&added));
    TEXT_COPY(added.qm, about.qm);
    TEXT_COPY(added.node, about.node);
    struct troubles *list = about.list;
    list->all = must(reallocarray(list->all, (size_t)list->count + 1, sizeof added));
    struct trouble *place = list->all + list->count++;
    for (; place > list->all && (place[-1].rank != rank ? place[-1].rank < rank : place[-1].kind > kind);
         place--)
        *place = place[-1];
    *place = added;
}

bool troubles_node_excused(const struct pair_report *report, enum side side)
{
    /* A suspended node that has been switched off is Offline, but the statuses still tell. */
    bool excused = report->shut_down || report->nodes[side].state == NODE_STANDBY;
    for (int i = 0; i < report->qm_count; i++)
        excused =
            excused || report->qms[i].status == (side == SELF ? STATUS_LOCAL_STANDBY : STATUS_PEER_STANDBY);
    return excused;
}

static void of_node(struct troubles *troubles, const struct pair_report *report, enum side side)
{
    const char *name = report->nodes[side].name;
    enum node_state state = report->nodes[side].state;
    const struct about about = {troubles, "", name};
    if (troubles_node_excused(report, side))
        add(about, TROUBLE_SUSPENDED, RANK_PLANNED, text_of("%s is suspended", name).s, "it is suspended",
            text_of("%srun 'mqha resume' on %s", state == NODE_OFFLINE ? "start it, and " : "", name).s);
    else if (state == NODE_OFFLINE)
        add(about, TROUBLE_OFFLINE, RANK_COPY, text_of("%s is offline", name).s, "it is not in the cluster",
            side == PEER && report->peer != LINK_UP
                ? "check its power and the heartbeat links, and run 'systemctl start pacemaker' there"
                : text_of("run 'systemctl start pacemaker' on %s", name).s);
    else if (state == NODE_UNKNOWN)
        add(about, TROUBLE_NODE_UNKNOWN, RANK_UNKNOWN, text_of("The state of %s is not known", name).s,
            "Pacemaker has not told mqhad yet", "if that lasts, run 'mqha doctor'");
}

static void of_link(struct about about, enum trouble_kind kind, const struct link_report *link)
{
    bool heartbeat = kind == TROUBLE_HEARTBEAT;
    if (link->state == LINK_DOWN)
        add(about, kind, heartbeat ? RANK_SPARE : RANK_COPY,
            text_of("The %s link %s is unavailable", heartbeat ? "heartbeat" : "replication",
                    link->own.interface)
                .s,
            text_of("%s does not reach it at %s", heartbeat ? "a heartbeat" : "replication",
                    link->remote_address)
                .s,
            text_of("check the cable, the addresses%s and the firewall of the link from %s (%s)",
                    heartbeat ? "" : ", the MTU", link->own.address, link->own.interface)
                .s);
}

/* True if it explains why replication does not work. A peer that is away explains missing keys. */
static bool of_encryption(struct about about, const struct pair_report *report)
{
    const struct encryption_report *encryption = &report->encryption;
    if (encryption->problem.s[0] == '\0' || (encryption->blocks && report->peer != LINK_UP))
        return false;
    bool explains = encryption->blocks && report->replication.state == LINK_DOWN;
    bool pending = encryption->state == ENCRYPTION_PENDING;
    add(about, explains ? TROUBLE_UNKEYED : TROUBLE_ENCRYPTION, explains ? RANK_COPY : RANK_NONE,
        explains  ? "Encrypted replication does not work"
        : pending ? "Replication is not encrypted yet"
                  : "Encryption needs attention",
        text_of("%s%s", pending ? "replication is not encrypted yet: " : "", encryption->problem.s).s,
        encryption->fix.s);
    return explains;
}

void troubles_of_pair(struct troubles *troubles, const struct pair_report *report)
{
    if (report == NULL) {
        add((struct about){troubles, "", ""}, TROUBLE_DAEMON, RANK_BLIND,
            "mqhad does not answer, so the state of the pair is unknown", "brokers may still be serving",
            "run 'systemctl restart mqhad' on this node");
        return;
    }
    const struct about here = {troubles, "", report->nodes[SELF].name};
    const struct about there = {troubles, "", report->nodes[PEER].name};
    if (report->shut_down) {
        add(here, TROUBLE_SHUT_DOWN, RANK_PLANNED, "The group is shut down", "the group is shut down",
            "run 'mqha startup', or reboot both appliances");
        return;
    }
    for (int side = SELF; side < report->node_count; side++)
        of_node(troubles, report, side);
    bool explained = of_encryption(here, report);
    if (report->peer == LINK_UP || !troubles_node_excused(report, PEER)) {
        for (int i = 0; i < report->heartbeat_count; i++)
            of_link(there, TROUBLE_HEARTBEAT, &report->heartbeats[i]);
        if (!explained)
            of_link(there, TROUBLE_REPLICATION, &report->replication);
    }
    if (report->witness.state == LINK_DOWN)
        add(here, TROUBLE_WITNESS, RANK_SPARE, "The witness is unavailable",
            text_of("the witness is unavailable: %s", report->witness.problem).s,
            "bring it back, or go on without it with 'mqha witness remove'");
}

static void add_ended(struct about about)
{
    add(about, TROUBLE_ENDED, RANK_PLANNED, NULL, "it has been ended",
        outage_fix(OUTAGE_ENDED, about.qm, "").s);
}

static void of_clients(struct troubles *troubles, const char *qm, enum phase phase,
                       const struct clients_report *clients)
{
    const struct about about = {troubles, qm, clients->node};
    if (phase != PHASE_READY && clients->served != ANSWER_YES)
        add(about, TROUBLE_CHANGING, RANK_PLANNED, NULL, "a command is at work on it, or was interrupted",
            "the next command that changes anything finishes or undoes that");
    else if (outage_unplanned(clients->cause))
        add(about, clients->cause == OUTAGE_STARTING ? TROUBLE_STARTING : TROUBLE_UNSERVED, RANK_OUTAGE,
            text_of("%s is not served", qm).s, clients->reason.s, clients->fix.s);
    else if (clients->served == ANSWER_UNKNOWN)
        add(about, TROUBLE_SERVED_UNKNOWN, RANK_UNKNOWN, text_of("Whether %s is served is not known", qm).s,
            clients->reason.s, clients->fix.s);
    if (clients->turned_away)
        add(about, TROUBLE_TURNED_AWAY, RANK_SPARE, text_of("%s turns new clients away", qm).s,
            "its broker serves its clients, but takes no new one", "raise the broker's limit of connections");
}

void troubles_of_unreported(struct troubles *troubles, const struct qm *qm,
                            const struct clients_report *clients)
{
    of_clients(troubles, qm->name, qm->phase, clients);
    if (clients->cause == OUTAGE_ENDED)
        add_ended((struct about){troubles, qm->name, ""});
}

void troubles_of_dr(struct troubles *troubles, const struct qm *qm, const struct dr_report *dr)
{
    const struct about about = {troubles, qm->name, ""};
    /* At a site that may not serve it, 'mqha start' is no fix. */
    for (int i = 0; i < troubles->count && (dr->role == DR_SECONDARY || dr->role == DR_SUPERSEDED); i++) {
        struct trouble *each = &troubles->all[i];
        if (each->kind == TROUBLE_ENDED && text_is(each->qm, qm->name)) {
            each->text = text_of("this site is not its DR primary");
            each->fix = text_of("%s", "");
        }
    }
    if (dr->problem.s[0] != '\0')
        add(about, TROUBLE_DR, dr->status == DR_UNKNOWN ? RANK_UNKNOWN : RANK_SPARE, NULL, dr->problem.s,
            dr->fix.s);
}

static void of_copy(struct troubles *troubles, const struct qm_report *qm, enum side side)
{
    const struct copy_report *on = &qm->on[side];
    const struct about about = {troubles, qm->name, on->node};
    struct text stalled = outage_reason(OUTAGE_DISK, qm->name, on->node);
    if (on->disk_stalled)
        add(about, TROUBLE_DISK, RANK_COPY, text_of("The disk of %s hangs or is very slow", on->node).s,
            stalled.s, outage_fix(OUTAGE_DISK, qm->name, on->node).s);

    static const char cable[] = "check the clients' cable and switch port";
    struct text no_link = text_of("The clients' interface of %s has no link", on->node);
    if (side == SELF && qm->client_link_down[0] != '\0')
        add(about, TROUBLE_CLIENT_LINK, RANK_SPARE, no_link.s,
            text_of("%s has no link on this appliance", qm->client_link_down).s, cable);
    else if (on->clients_cut_off)
        add(about, TROUBLE_CLIENT_CABLE, RANK_SPARE, no_link.s,
            text_of("an interface of its floating addresses has no link on %s", on->node).s,
            text_of("%s; 'ip -brief link' there shows which", cable).s);

    /* A broker that is cleaned on a full volume only fails again. */
    const char *grow = qm->clients.cause == OUTAGE_SPACE ? qm->clients.fix.s : NULL;
    if (on->blocked_by_failures)
        add(about, TROUBLE_BLOCKED, RANK_SPARE, text_of("%s cannot run on %s", qm->name, on->node).s,
            text_of("it cannot run on %s after repeated failures (%s)", on->node, on->failure.s).s,
            grow != NULL ? grow : text_of("fix the cause, then run 'mqha clean %s'", qm->name).s);
    if (on->failure.s[0] != '\0')
        add(about, TROUBLE_FAILED_ACTION, RANK_SPARE, text_of("%s has failed on %s", qm->name, on->node).s,
            text_of("on %s, %s", on->node, on->failure.s).s,
            grow != NULL ? grow : text_of("clear with 'mqha clean %s'", qm->name).s);
}

static void of_constraints(struct about about, const struct qm_report *qm, enum side secondary)
{
    bool banned = false;
    struct text ids = {""};
    for (int i = 0; i < qm->constraint_count; i++) {
        TEXT_APPEND(ids.s, "%s%s", i > 0 ? ", " : "", qm->constraints[i]);
        /* What 'crm resource move' leaves holds it on a node only while that node is there. */
        if (!text_starts(qm->constraints[i], "cli-prefer-"))
            banned = qm->on[secondary].banned;
    }
    struct text effect =
        banned ? text_of("keeps it off %s", about.node) : text_of("may affect where it runs");
    if (qm->constraint_count > 0)
        add(about, banned ? TROUBLE_BANNED : TROUBLE_CONSTRAINT, banned ? RANK_SPARE : RANK_NONE,
            text_of("%s: a constraint %s", qm->name, effect.s).s,
            text_of("an operator's location constraint %s: %s", effect.s, ids.s).s,
            "remove it with 'pcs constraint delete ID' or 'crm configure delete ID'");
}

/* A status that only says that the other replica is missing, where an operator has stopped that one. */
static bool status_excused(const struct pair_report *report, const struct qm_report *qm)
{
    bool missing = qm->status == STATUS_LOCAL_STANDBY || qm->status == STATUS_PEER_STANDBY ||
                   qm->status == STATUS_PEER_UNAVAILABLE || qm->status == STATUS_REPLICATION_UNAVAILABLE;
    return (missing && (troubles_node_excused(report, SELF) || troubles_node_excused(report, PEER))) ||
           (report->shut_down && (qm->status == STATUS_INACTIVE || qm->status == NOTICE_NONE));
}

static enum rank rank_of_status(const struct qm_report *qm)
{
    if (qm->status == NOTICE_NONE)
        return RANK_UNKNOWN;
    if (qm->phase != PHASE_READY || (qm->status == STATUS_INACTIVE && qm->ended))
        return RANK_PLANNED;
    return qm->status == STATUS_NORMAL ? RANK_NONE : qm->status == STATUS_INACTIVE ? RANK_SPARE : RANK_COPY;
}

static void of_status(struct about about, const struct pair_report *report, const struct qm_report *qm,
                      enum side secondary)
{
    bool excused = status_excused(report, qm);
    enum rank rank = excused ? RANK_PLANNED : rank_of_status(qm);
    struct text summary = text_of("%s: %s", qm->name, report_status_name(qm));
    if (qm->status == STATUS_DISK_FAILED || qm->status == STATUS_PEER_DISK_FAILED)
        summary =
            text_of("The disk of %s has failed", qm->on[qm->status == STATUS_DISK_FAILED ? SELF : PEER].node);

    if (qm->waiting.s[0] != '\0')
        add(about, TROUBLE_WAITING, qm->ended ? RANK_PLANNED : RANK_COPY, NULL, qm->waiting.s, "");
    else if (qm->advice.s[0] != '\0')
        add(about, TROUBLE_ADVICE, rank, summary.s, qm->advice.s, "");

    if (excused)
        return;
    if (qm->status != STATUS_NORMAL)
        add(about, TROUBLE_STATUS, rank, summary.s, text_of("its status is '%s'", report_status_name(qm)).s,
            qm->advice.s[0] != '\0'
                ? qm->advice.s
                : text_of("wait for it to become Normal; 'mqha status %s' shows how far it is", qm->name).s);
    else if (!qm->in_sync || (!qm->on[secondary].eligible && report->nodes[SELF].state != NODE_UNKNOWN))
        add(about, TROUBLE_UNREADY,
            troubles_node_excused(report, secondary) ? RANK_PLANNED
            : qm->control == CONTROL_UNKNOWN         ? RANK_UNKNOWN
                                                     : RANK_SPARE,
            NULL, text_of("the copy on %s may not be promoted yet", about.node).s,
            "wait a moment; if it lasts, see 'mqha status' and 'systemctl status mqhad' there");
    else if (health_unrecorded(qm))
        add(about, TROUBLE_UNRECORDED, RANK_SPARE, NULL, "the witness has no record of it yet",
            "wait a moment; if it lasts, see 'journalctl -t mqha-worker' on the primary");
}

static void of_faults(struct troubles *troubles, const struct qm_report *qm)
{
    const struct about here = {troubles, qm->name, qm->on[SELF].node};
    if (qm->dropped.s[0] != '\0')
        add(here, TROUBLE_DROPPED, RANK_COPY, text_of("%s: %s was dropped", qm->name, qm->on[PEER].node).s,
            text_of("%s, because %s", qm->on[PEER].node, qm->dropped.s).s, "");
    if (qm->stalled)
        add(here, TROUBLE_SYNC_STALLED, RANK_COPY, NULL, "Stalled",
            "check both disks and the replication link");
    if (qm->frozen)
        add(here, TROUBLE_FROZEN, RANK_COPY, NULL,
            qm->witness.configured ? "Frozen until the other appliance or the witness answers"
                                   : "Frozen until the other appliance confirms",
            qm->witness.configured
                ? text_of("if both are lost for good, run 'mqha make-primary --force %s'", qm->name).s
                : "check mqha-peer there");
    if (health_volume_full(qm->volume_percent) && qm->clients.cause != OUTAGE_SPACE)
        add(here, TROUBLE_VOLUME, RANK_SPARE, NULL,
            text_of("its volume is %d%% full", (int)qm->volume_percent).s,
            text_of("enlarge it with 'mqha grow %s SIZE'", qm->name).s);
    if (qm->older_broker.s[0] != '\0')
        add(here, TROUBLE_OLDER_BROKER, RANK_SPARE, NULL, qm->older_broker.s,
            text_of("upgrade it here, or accept that with 'mqha clean %s'", qm->name).s);
}

void troubles_of_qm(struct troubles *troubles, const struct pair_report *report, const struct qm_report *qm,
                    const struct clients_report *clients)
{
    enum side secondary = health_primary(qm, SELF) ? PEER : SELF;
    const struct about about = {troubles, qm->name, qm->on[secondary].node};
    of_clients(troubles, qm->name, qm->phase, clients);
    of_status(about, report, qm, secondary);
    of_faults(troubles, qm);
    of_copy(troubles, qm, SELF);
    of_copy(troubles, qm, PEER);
    of_constraints(about, qm, secondary);
    if (qm->ended)
        add_ended(about);
    if (qm->maintenance)
        add(about, TROUBLE_MAINTENANCE, RANK_PLANNED, NULL,
            "Pacemaker does not manage it, so it will not fail over",
            "end maintenance mode, or manage its resources again, with pcs or crm");
    if (qm->fail_back_held)
        add(about, TROUBLE_HELD, RANK_PLANNED, NULL, "Held",
            text_of("run 'mqha resume' on %s", qm->preferred).s);
    if (qm->verifying)
        add(about, TROUBLE_VERIFYING, RANK_NONE, NULL, "In progress", "");
}

void troubles_of_checkup(struct troubles *troubles, const struct pair_report *report)
{
    for (int i = 0; i < report->finding_count; i++) {
        const struct finding_report *each = &report->findings[i];
        /* Without mqhad the agents take over from a node that dies, but not from one that stalls. */
        bool bars = each->severity == LEVEL_ERROR || text_is(each->check, "service");
        if (!each->live)
            add((struct about){troubles, each->qm, each->node}, TROUBLE_FINDING,
                bars ? RANK_SPARE : RANK_NONE,
                text_of("%s%s%s: %s", each->node, each->qm[0] != '\0' ? ", " : "", each->qm, each->problem).s,
                each->problem, each->fix);
    }
}
