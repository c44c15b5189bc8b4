#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "core/jobs.h"
#include "ha/service/pid_files.h"
#include "programs/mqhad/daemon.h"
#include "state/definitions.h"
#include "state/journal/syslog.h"
#include "state/marks.h"
#include "system/pacemaker/tools.h"

#define JOB_DEADLINE_MS 30000

void daemon_step(struct daemon *daemon, struct event event)
{
    event.now = clock_now();
    event.wall = clock_wall();
    core_step(&daemon->core, &event);
    effects_advance(daemon);
}

/* A waiting job for the same queue manager is updated if `replace`, and otherwise not queued twice. */
static void enqueue(struct queue *queue, struct queued_job job, bool replace)
{
    int at = 0;
    while (at < queue->count &&
           !(text_is(queue->jobs[at].qm.id, job.qm.id) && (replace || queue->jobs[at].value == job.value)))
        at++;
    if (at == (int)COUNT(queue->jobs))
        return;
    queue->jobs[at] = job;
    queue->count += at == queue->count;
}

void effects_store_mark(const struct qm *qm, enum mark mark, int64_t value)
{
    struct error err;
    if (!mark_set(qm, mark, value, &err))
        log_error("%s", err.text);
    /* A deletion removes the definition and then the marks, so one of us sees a mark that came late. By then
     * a new queue manager may have the same name. */
    struct qm present;
    if (definition_load(qm->id, &present, &err) ? !text_is(present.uid, qm->uid)
                                                : err.kind == FAULT_NOT_FOUND)
        mark_set(qm, mark, 0, NULL);
}

void effects_tend_fencing(struct daemon *daemon)
{
    enqueue(&daemon->queues[QUEUE_FENCING], (struct queued_job){0}, true);
    effects_advance(daemon);
}

void effects_follow_definitions(struct daemon *daemon)
{
    enqueue(&daemon->queues[QUEUE_FOLLOW], (struct queued_job){0}, true);
    effects_advance(daemon);
}

static void tell_kernel(const char *path, const char *text)
{
    struct error err;
    if (!file_tell_kernel(path, text, &err))
        log_error("%s", err.text);
}

static bool standalone_runs(void)
{
    struct definitions all;
    definitions_load(&all);
    for (const struct qm *qm = all.qms; qm < all.qms + all.count; qm++)
        if (!qm->replicated && service_state(qm, NULL) != SERVICE_STOPPED)
            return true;
    return false;
}

/* reboot(2) would flush the disks first. Only the console can still show the reason. */
static void reset_machine(enum reset cause)
{
    tell_kernel("/dev/kmsg",
                cause == RESET_ROOT_DISK
                    ? "<2>mqhad: the root disk hangs; resetting, so that the other appliance takes over\n"
                    : "<2>mqhad: DRBD holds a write for ever; resetting\n");
    tell_kernel("/proc/sysrq-trigger", "b");
}

/* Files in /run are in memory, so they are written at once. Those on the root disk go to the writer. */
void effects_perform(void *context, const struct effect *effect)
{
    struct daemon *daemon = context;
    struct queue *queues = daemon->queues;
    struct queued_job job = {.value = (int)effect->value, .since = effect->since};
    if (effect->qm != NULL)
        job.qm = *effect->qm;
    switch (effect->kind) {
    case EFFECT_NOTICE:
        notice_log(daemon->journal, effect->notice, daemon->core.wall);
        break;
    case EFFECT_SCORE:
        log_info("%s: promotion score %" PRId64, effect->qm->name, effect->value);
        enqueue(&queues[QUEUE_SCORES], job, true);
        break;
    case EFFECT_REWRITE_ATTRIBUTES:
        enqueue(&queues[QUEUE_REWRITES], (struct queued_job){0}, true);
        break;
    case EFFECT_CLEAR_FAILURES:
        log_info("%s: clearing failed actions that need no operator", effect->qm->name);
        enqueue(&queues[QUEUE_CLEANUPS], (struct queued_job){.qm = job.qm, .value = false}, false);
        enqueue(&queues[QUEUE_CLEANUPS], (struct queued_job){.qm = job.qm, .value = true}, false);
        break;
    case EFFECT_FORGET_REFUSAL:
        effects_store_mark(effect->qm, MARK_REFUSED, effect->value);
        break;
    case EFFECT_MARK_SETTLED:
        effects_store_mark(effect->qm, MARK_SETTLED, effect->value);
        break;
    case EFFECT_MARK_EPOCH:
        writer_queue_mark(daemon->writer, effect->qm, MARK_EPOCH, effect->value);
        break;
    case EFFECT_MARK_IN_SYNC:
        writer_queue_mark(daemon->writer, effect->qm, MARK_LAST_IN_SYNC, effect->value);
        break;
    case EFFECT_STORE_PREFERRED:
        writer_queue_mark(daemon->writer, effect->qm, MARK_PREFERRED, effect->value);
        break;
    case EFFECT_MARK_MAY_RESTART:
        effects_store_mark(effect->qm, MARK_MAY_RESTART, effect->value);
        break;
    case EFFECT_MARK_MAY_HAND_OVER:
        effects_store_mark(effect->qm, MARK_MAY_HAND_OVER, effect->value);
        break;
    case EFFECT_MARK_MAY_GIVE_WAY:
        effects_store_mark(effect->qm, MARK_MAY_GIVE_WAY, effect->value);
        break;
    case EFFECT_LOADING:
        enqueue(&queues[QUEUE_LOADING], job, true);
        break;
    case EFFECT_GO_AHEAD:
        takeovers_begin(daemon, effect->qm);
        break;
    case EFFECT_MARK_DISK_STALLED:
        effects_store_mark(effect->qm, MARK_DISK_STALLED, effect->value);
        break;
    case EFFECT_MARK_VOLUME_STALLED:
        effects_store_mark(effect->qm, MARK_VOLUME_STALLED, effect->value);
        break;
    case EFFECT_RESET:
        if (effect->value == RESET_ROOT_DISK || !standalone_runs())
            reset_machine((enum reset)effect->value);
        break;
    case EFFECT_HANG_UP:
        enqueue(&queues[QUEUE_HANG_UP], job, true);
        break;
    case EFFECT_TAKEOVER:
        enqueue(&queues[QUEUE_TAKEOVERS], job, true);
        break;
    case EFFECT_JOB:
        enqueue(&queues[QUEUE_JOBS + effect->value], job, true);
        break;
    }
}

static pid_t begin(const struct daemon *daemon, int queue, const struct queued_job *job, struct error *err)
{
    switch (queue) {
    case QUEUE_SCORES:
        return pacemaker_begin_set_score(&job->qm, job->value, err);
    case QUEUE_LOADING:
        return pacemaker_begin_set_loading(&job->qm, job->value, err);
    case QUEUE_REWRITES:
        return pacemaker_begin_rewrite_attributes(err);
    case QUEUE_CLEANUPS:
        return pacemaker_begin_clear_failures(&job->qm, job->value, daemon->core.cib.nodes[SELF].name, err);
    case QUEUE_HANG_UP:
        return spawn_start(ARGV(WORKER_PROGRAM, "job", "hang-up"), -1, -1, -1, err);
    case QUEUE_FENCING:
        return spawn_start(ARGV(WORKER_PROGRAM, "job", "fencing"), -1, -1, -1, err);
    case QUEUE_FOLLOW:
        return spawn_start(ARGV(WORKER_PROGRAM, "job", "follow"), -1, -1, -1, err);
    case QUEUE_TAKEOVERS:
        return spawn_start(ARGV(WORKER_PROGRAM, "job", "record-takeover", job->qm.id,
                                cause_name((enum cause)job->value), text_of("%" PRId64, job->since).s),
                           -1, -1, -1, err);
    default:
        return spawn_start(ARGV(WORKER_PROGRAM, "job", job_name((enum job)job->value), job->qm.id), -1, -1,
                           -1, err);
    }
}

/* A job that fails is not tried again here: the core repeats its effect until it sees the result. */
static void advance(struct daemon *daemon, int index)
{
    struct queue *queue = &daemon->queues[index];
    if (queue->running > 0 && clock_left(queue->deadline) == 0)
        kill(queue->running, SIGKILL);
    if (queue->running > 0 && waitpid(queue->running, NULL, WNOHANG) != 0)
        queue->running = 0;
    if (queue->running > 0 || queue->count == 0)
        return;

    struct error err;
    queue->running = begin(daemon, index, &queue->jobs[0], &err);
    if (queue->running < 0)
        log_error("%s", err.text);
    queue->deadline = clock_now() + JOB_DEADLINE_MS;
    memmove(queue->jobs, queue->jobs + 1, (size_t)--queue->count * sizeof queue->jobs[0]);
}

void effects_advance(struct daemon *daemon)
{
    for (int queue = 0; queue < QUEUES; queue++)
        advance(daemon, queue);
    writer_wake(daemon->writer);
}
