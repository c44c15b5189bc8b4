/* This rates what mqhad's report means for a queue manager and for the pair. The web page, the metrics and
 * 'status --watch' show the ratings. Status, doctor, suspend and the commands that wait ask it the questions
 * below, so that each has one answer. */
#pragma once

#include "core/report.h"

bool health_primary(const struct qm_report *qm, enum side side);

/* Pacemaker would promote that copy if the other were gone. */
bool health_could_run(const struct qm_report *qm, enum side side);

/* The witness answers, and would refuse a takeover because it has no record yet. */
bool health_unrecorded(const struct qm_report *qm);

bool health_volume_full(int64_t percent);

/* A witness counts as online while it answers. */
enum node_state health_of_witness(const struct witness_report *witness);

/* The first of the worst things that were found gives its summary. */
struct rating {
    enum level level;
    struct text summary;
};

struct note {
    enum level level;
    const char *label;
    struct text text;
};

#define HEALTH_NOTES_MAX 16

struct qm_health {
    struct qm def;
    const struct qm_report *report; /* NULL if it is stand-alone, or if mqhad says nothing of it */
    const char *why_not_serving;    /* NULL if it serves on this node */
    const char *copies[2];          /* with a report, each side's part in a few words */
    struct rating rating;
    int note_count;
    struct note notes[HEALTH_NOTES_MAX];
};

struct health {
    bool paired;
    struct pair_report *report; /* NULL if mqhad does not answer */
    struct rating rating;
    int qm_count;
    struct qm_health *qms;
};

/* What this node sees of a queue manager's broker. */
struct broker_health {
    const char *problem; /* why it does not serve, or NULL */
    bool muted;
};

/* Judges `count` queue managers, each with its broker. It takes over the report, which may be NULL. */
struct health health_judge(struct pair_report *report, bool paired, const struct qm *qms,
                           const struct broker_health *brokers, int count);
void health_free(struct health *health);
#define AUTO_HEALTH __attribute__((cleanup(health_free)))

const struct qm_health *health_find(const struct health *health, const char *name);
