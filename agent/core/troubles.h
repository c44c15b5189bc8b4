/* Turns mqhad's report into a list of what is wrong, with the worst first. Status, doctor, the page and
 * 'status --watch' all show this list, and none of them judges the report for itself. */
#pragma once

#include "core/dr_report.h"
#include "core/report.h"

/* From the best to the worst. */
enum rank {
    RANK_NONE,
    RANK_PLANNED, /* an operator asked for it, so it is no fault */
    RANK_UNKNOWN,
    RANK_SPARE, /* both copies are current, but something that the next fault would need is lost */
    RANK_COPY,  /* there is only one current copy */
    RANK_BLIND, /* mqhad does not answer, which may hide an outage */
    RANK_OUTAGE,
};

/* Within a rank they are listed in this order, which puts a cause before its effects. */
enum trouble_kind {
    TROUBLE_UNSERVED,
    TROUBLE_STARTING,
    TROUBLE_DAEMON,
    TROUBLE_SHUT_DOWN,
    TROUBLE_SUSPENDED,
    TROUBLE_OFFLINE,
    TROUBLE_NODE_UNKNOWN,
    TROUBLE_DISK,
    TROUBLE_UNKEYED, /* encryption keeps replication from working */
    TROUBLE_REPLICATION,
    TROUBLE_WITNESS,
    TROUBLE_HEARTBEAT,
    TROUBLE_ENDED,
    TROUBLE_CHANGING,
    TROUBLE_MAINTENANCE,
    TROUBLE_DROPPED,
    TROUBLE_SYNC_STALLED,
    TROUBLE_STATUS,
    TROUBLE_FROZEN,
    TROUBLE_WAITING,
    TROUBLE_ADVICE,
    TROUBLE_SERVED_UNKNOWN,
    TROUBLE_TURNED_AWAY,
    TROUBLE_CLIENT_LINK, /* of this node, which knows the interface */
    TROUBLE_CLIENT_CABLE,
    TROUBLE_BLOCKED,
    TROUBLE_BANNED,
    TROUBLE_VOLUME,
    TROUBLE_DR,
    TROUBLE_ENCRYPTION,
    TROUBLE_FINDING,
    TROUBLE_UNREADY,
    TROUBLE_UNRECORDED,
    TROUBLE_FAILED_ACTION,
    TROUBLE_CONSTRAINT,
    TROUBLE_OLDER_BROKER,
    TROUBLE_HELD,
    TROUBLE_VERIFYING,
    TROUBLE_KINDS
};

struct trouble {
    enum trouble_kind kind;
    enum rank rank;
    char qm[QM_NAME_MAX + 1];  /* "" if it is about the pair */
    char node[NODE_NAME_SIZE]; /* the one that it is about */
    struct text summary;       /* a headline that needs no context */
    struct text text, fix;     /* the fix may be "" */
};

/* Begins as zeros. Each function below adds to it, and keeps it in order. */
struct troubles {
    int count;
    struct trouble *all;
};
void troubles_free(struct troubles *troubles);
#define AUTO_TROUBLES __attribute__((cleanup(troubles_free)))

/* Of the nodes, the links and the witness. `report` is NULL if mqhad does not answer. */
void troubles_of_pair(struct troubles *troubles, const struct pair_report *report);
/* `clients` is the report's, unless this node knows better. */
void troubles_of_qm(struct troubles *troubles, const struct pair_report *report, const struct qm_report *qm,
                    const struct clients_report *clients);
/* Of one that is stand-alone, or of which mqhad says nothing. */
void troubles_of_unreported(struct troubles *troubles, const struct qm *qm,
                            const struct clients_report *clients);
/* Of its disaster recovery, if it has that. */
void troubles_of_dr(struct troubles *troubles, const struct qm *qm, const struct dr_report *dr);
/* What doctor's last checkup found. Its live findings are made from the troubles above, and are left out. */
void troubles_of_checkup(struct troubles *troubles, const struct pair_report *report);

/* An operator has suspended that node or shut the group down, so its silence is no fault. */
bool troubles_node_excused(const struct pair_report *report, enum side side);

/* Where a queue manager's trouble has a line of its own. The rest are shown in another way there. */
enum shown {
    SHOWN_IN_STATUS = 1,
    SHOWN_IN_NOTES = 2,
};
bool trouble_shown(const struct trouble *trouble, enum shown where);
const char *trouble_label(const struct trouble *trouble);
/* Likewise, but it can stand without the text. */
const char *trouble_title(const struct trouble *trouble);

/* Its text and its fix. */
struct trouble_line {
    char s[2 * sizeof(struct text) + 2];
};
struct trouble_line trouble_line(const struct trouble *trouble);
/* What goes beside its summary: the same, without a text that would only repeat the summary. */
struct trouble_line trouble_detail(const struct trouble *trouble);

const char *rank_name(enum rank rank);
enum level rank_level(enum rank rank);
