/* mqhad's parts: sources turn the world into events, the core turns events into effects, and effects change
 * the world. All run on one libqb loop. What may wait goes to a child process, or to writer.h. */
#pragma once

#include <qb/qbloop.h>

#include "core/report.h"
#include "ops/doctor/schedule.h"
#include "programs/mqhad/child_pipe.h"
#include "programs/mqhad/writer.h"
#include "system/corosync/membership.h"

#define SILENT_WORKERS 4

struct queued_job {
    struct qm qm;
    int value;
    int64_t since;
};

/* Runs of one program, one at a time and in order, so that those that hang do not pile up. */
struct queue {
    pid_t running;
    int64_t deadline;
    int count;
    struct queued_job jobs[2 * QM_MAX];
};

enum {
    QUEUE_SCORES,
    QUEUE_LOADING,
    QUEUE_REWRITES,
    QUEUE_CLEANUPS,
    QUEUE_HANG_UP,
    QUEUE_FENCING,
    QUEUE_FOLLOW,
    QUEUE_TAKEOVERS,
    QUEUE_JOBS, /* the first of JOB_KINDS */
    QUEUES = QUEUE_JOBS + JOB_KINDS
};

struct checkups {
    struct schedule rounds;
    json_t *last; /* or NULL */
    uint64_t last_stamp;
    uint64_t files;
    int64_t files_at;
    pid_t running; /* a process group */
    int64_t deadline;
};

struct daemon {
    qb_loop_t *loop;
    struct core core;
    struct journal *journal;
    struct writer *writer;
    struct membership_watch *membership;
    bool eager; /* a timer of its own reads the membership */
    struct child_pipe drbd;
    struct child_pipe cib;
    int64_t cib_known_at;  /* when it last was, or when mqhad started */
    int64_t fencing_after; /* no job for it is ordered sooner */
    int64_t follow_after;
    struct child_pipe progress;
    struct child_pipe workers[SILENT_WORKERS];
    struct child_pipe witness;
    struct child_pipe vitals[2]; /* by side */
    json_t *witness_news;        /* its last line */
    struct child_pipe keys;
    struct encryption_report encryption; /* its last line */
    int inotify;
    int64_t usage_at;
    struct checkups checkups;
    struct queue queues[QUEUES];
    pid_t takeovers[QM_MAX]; /* by slot; each is left to run, also when mqhad ends */
    int64_t raised_until;    /* mqhad's own priority, or 0 */
    int exit_status;
};

/* Stamps the event with the time and gives it to the core. Only EVENT_NOTICE waits for the disk, because
 * the command that sent it is then told that it is stored. */
void daemon_step(struct daemon *daemon, struct event event);

/* For effect_fn; context is the daemon. */
void effects_perform(void *context, const struct effect *effect);

/* For writer_mark_fn. */
void effects_store_mark(const struct qm *qm, enum mark mark, int64_t value);

/* Orders the job that brings the record of fencing, and the fence delay, into line with the CIB. */
void effects_tend_fencing(struct daemon *daemon);
void effects_follow_definitions(struct daemon *daemon);

/* Reaps children, starts the next jobs and wakes the writer. */
void effects_advance(struct daemon *daemon);

/* A takeover ahead of Pacemaker gets a worker of its own at once. The tick reaps those that have ended. */
void takeovers_begin(struct daemon *daemon, const struct qm *qm);
void takeovers_tick(struct daemon *daemon);

/* The sources of events. Each one's tick connects it if necessary, and polls what has no event. */
bool sources_open(struct daemon *daemon, struct error *err);
void sources_tick(struct daemon *daemon);
void sources_close(struct daemon *daemon);

/* Reads this node's files and the membership. They cause what DRBD and the CIB report, so they come first. */
void sources_read_causes(struct daemon *daemon);

bool source_store_open(struct daemon *daemon, struct error *err);
void source_store_drain(struct daemon *daemon);
void source_membership_tick(struct daemon *daemon);
void source_membership_drain(struct daemon *daemon);
void source_drbd_tick(struct daemon *daemon);
void source_cib_tick(struct daemon *daemon);
void source_doctor_tick(struct daemon *daemon);
void source_doctor_stop(struct daemon *daemon);
void source_encryption_tick(struct daemon *daemon);
void source_vitals_tick(struct daemon *daemon);
void source_witness_tick(struct daemon *daemon);
void source_witness_tell_records(struct daemon *daemon);

bool server_open(struct daemon *daemon, struct error *err);
void server_close(void);

/* The reply to a status request. */
json_t *report_build(const struct daemon *daemon);

/* The reply to the peer's question: by each queue manager's uid, its struct peer_vitals. */
json_t *report_vitals(const struct daemon *daemon);

/* report_build without what ops/doctor/live_rules.h makes of it. */
struct pair_report *report_pair(const struct daemon *daemon);
