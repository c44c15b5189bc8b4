#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "core/chores.h"
#include "daemon/daemon.h"
#include "pacemaker/tools.h"
#include "store/marks.h"

#define JOB_DEADLINE_MS 30000

void daemon_step(struct daemon *daemon, struct event event)
{
    event.now = clock_now();
    event.wall = clock_wall();
    core_step(&daemon->core, &event);
    effects_advance(daemon);
}

static void record(struct daemon *daemon, const struct notice *notice)
{
    const char *id = catalogue_entry(notice->kind)->id;
    int priority = text_ends(id, "S")   ? LOG_CRIT
                   : text_ends(id, "E") ? LOG_ERR
                   : text_ends(id, "W") ? LOG_WARNING
                                        : LOG_NOTICE;
    journal_add(daemon->journal, notice, daemon->core.wall);
    syslog(priority, "%s: %s", id, notice->text);
}

/* A waiting job for the same queue manager is updated if `replace`, and otherwise not queued twice. */
static void enqueue(struct lane *lane, const struct qm *qm, int value, bool replace)
{
    int at = 0;
    while (at < lane->count &&
           !(text_is(lane->jobs[at].qm.id, qm->id) && (replace || lane->jobs[at].value == value)))
        at++;
    if (at == (int)COUNT(lane->jobs))
        return;
    lane->jobs[at] = (struct job){*qm, value};
    lane->count += at == lane->count;
}

static void set_mark(const struct effect *effect, enum mark mark)
{
    struct error err;
    if (!mark_set(effect->qm, mark, effect->value, &err))
        log_error("%s", err.text);
}

static void store_fencing(bool enabled)
{
    struct error err;
    if (enabled ? !file_write(FENCING_FILE, "", 0644, &err) : !file_remove(FENCING_FILE, &err))
        log_error("%s", err.text);
}

void effects_perform(void *context, const struct effect *effect)
{
    struct daemon *daemon = context;
    switch (effect->kind) {
    case EFFECT_NOTICE:
        record(daemon, effect->notice);
        break;
    case EFFECT_SCORE:
        log_info("%s: promotion score %" PRId64, effect->qm->name, effect->value);
        enqueue(&daemon->scores, effect->qm, (int)effect->value, true);
        break;
    case EFFECT_REWRITE_SCORES:
        enqueue(&daemon->rewrites, &(struct qm){0}, 0, true);
        break;
    case EFFECT_CLEAR_FAILURES:
        log_info("%s: clearing failed actions that need no operator", effect->qm->name);
        enqueue(&daemon->cleanups, effect->qm, false, false);
        enqueue(&daemon->cleanups, effect->qm, true, false);
        break;
    case EFFECT_FORGET_REFUSAL:
        set_mark(effect, MARK_REFUSED);
        break;
    case EFFECT_MARK_SETTLED:
        set_mark(effect, MARK_SETTLED);
        break;
    case EFFECT_MARK_IN_SYNC:
        set_mark(effect, MARK_LAST_IN_SYNC);
        break;
    case EFFECT_STORE_PREFERRED:
        set_mark(effect, MARK_PREFERRED);
        break;
    case EFFECT_STORE_FENCING:
        store_fencing(effect->value != 0);
        break;
    case EFFECT_CHORE:
        enqueue(&daemon->chores[effect->value], effect->qm, (int)effect->value, true);
        break;
    }
}

static pid_t begin(const struct daemon *daemon, const struct lane *lane, struct error *err)
{
    const struct job *job = &lane->jobs[0];
    if (lane == &daemon->scores)
        return pacemaker_begin_set_score(&job->qm, job->value, err);
    if (lane == &daemon->rewrites)
        return pacemaker_begin_rewrite_attributes(err);
    if (lane == &daemon->cleanups)
        return pacemaker_begin_clear_failures(&job->qm, job->value, daemon->core.cib.nodes[SELF].name, err);
    return spawn_start(ARGV(CHORE_PROGRAM, chore_name((enum chore)job->value), job->qm.id), -1, -1, -1, err);
}

/* A job that fails is not tried again here: the core repeats its effect until it sees the result. */
static void advance(struct daemon *daemon, struct lane *lane)
{
    if (lane->running > 0 && clock_left(lane->deadline) == 0)
        kill(lane->running, SIGKILL);
    if (lane->running > 0 && waitpid(lane->running, NULL, WNOHANG) != 0)
        lane->running = 0;
    if (lane->running > 0 || lane->count == 0)
        return;

    struct error err;
    lane->running = begin(daemon, lane, &err);
    if (lane->running < 0)
        log_error("%s", err.text);
    lane->deadline = clock_now() + JOB_DEADLINE_MS;
    memmove(lane->jobs, lane->jobs + 1, (size_t)--lane->count * sizeof lane->jobs[0]);
}

void effects_advance(struct daemon *daemon)
{
    advance(daemon, &daemon->scores);
    advance(daemon, &daemon->rewrites);
    advance(daemon, &daemon->cleanups);
    for (int chore = 0; chore < CHORE_KINDS; chore++)
        advance(daemon, &daemon->chores[chore]);
    struct error err;
    bool failing = !journal_flush(daemon->journal, &err);
    if (failing && !daemon->journal_failing)
        log_error("notices are kept in memory until the journal can be written: %s", err.text);
    daemon->journal_failing = failing;
}
