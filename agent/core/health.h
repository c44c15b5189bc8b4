/* Joins mqhad's report with what this node sees of its brokers, and rates the result by core/troubles.h.
 * Doctor, suspend and the commands that wait ask it the questions below, so that each has one answer. */
#pragma once

#include "core/troubles.h"

bool health_primary(const struct qm_report *qm, enum side side);

/* Pacemaker would promote that copy if the other were gone. */
bool health_could_run(const struct qm_report *qm, enum side side);

/* The witness answers, and would refuse a takeover because it has no record yet. */
bool health_unrecorded(const struct qm_report *qm);

bool health_volume_full(int64_t percent);

/* A witness counts as online while it answers. */
enum node_state health_of_witness(const struct witness_report *witness);

struct qm_health {
    struct qm def;
    const struct qm_report *report; /* NULL if it is stand-alone, or if mqhad says nothing of it */
    struct clients_report clients;
    struct dr_report dr;
    struct text why_not_serving; /* "" if it serves on this node */
    const char *copies[2];       /* with a report, each side's part in a few words */
    enum rank rank;              /* of its worst trouble */
    const char *summary;
};

struct health {
    bool paired;
    struct pair_report *report; /* NULL if mqhad does not answer */
    struct troubles troubles;
    enum rank rank; /* these three of the worst trouble */
    const char *summary;
    struct trouble_line detail;
    int qm_count;
    struct qm_health *qms;
};

/* What this node sees of a queue manager's broker. */
struct broker_health {
    const char *problem; /* why it does not serve, or NULL */
    bool muted;
    bool full; /* its volume is */
    /* The rest are only for a stand-alone one, which mqhad does not check. */
    bool ended, failed, damaged, loopback_only;
    struct dr_report dr;
};

/* Judges `count` queue managers, each with its broker. It takes over the report, which may be NULL. */
struct health health_judge(struct pair_report *report, bool paired, const struct qm *qms,
                           const struct broker_health *brokers, int count);
void health_free(struct health *health);
#define AUTO_HEALTH __attribute__((cleanup(health_free)))

bool health_serves_here(const struct qm_health *qm);

/* "Yes", or "No" or "Unknown" with the reason and the fix. */
struct trouble_line health_served(const struct clients_report *clients);

const struct qm_health *health_find(const struct health *health, const char *name);
