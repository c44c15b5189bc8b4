#include "programs/mqhad/writer.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"

struct queued_mark {
    struct qm qm;
    enum mark mark;
    int64_t value;
    TAILQ_ENTRY(queued_mark) link;
};

struct writer {
    struct journal *journal;
    writer_mark_fn *store;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the fields below, and is never held while the disk is used */
    pthread_cond_t changed;
    TAILQ_HEAD(, queued_mark) marks; /* the first one stays here until it is stored */
    uint64_t asked;                  /* counts the calls of writer_wake */
    uint64_t done;                   /* the last of those that the thread has served */
    bool closing;
};

/* These two are called with the lock held, and release it while they write. */
static void store_marks(struct writer *writer)
{
    for (struct queued_mark *first; (first = TAILQ_FIRST(&writer->marks)) != NULL;) {
        pthread_mutex_unlock(&writer->lock);
        writer->store(&first->qm, first->mark, first->value);
        pthread_mutex_lock(&writer->lock);
        TAILQ_REMOVE(&writer->marks, first, link);
        free(first);
    }
}

static bool store_notices(struct writer *writer, bool was_working)
{
    struct error err;
    pthread_mutex_unlock(&writer->lock);
    bool working = journal_flush(writer->journal, &err);
    if (was_working && !working)
        log_error("notices are kept in memory until the journal can be written: %s", err.text);
    pthread_mutex_lock(&writer->lock);
    return working;
}

static void *run(void *context)
{
    struct writer *writer = context;
    bool working = true;
    pthread_mutex_lock(&writer->lock);
    while (!writer->closing) {
        uint64_t asked = writer->asked;
        if (asked == writer->done) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        store_marks(writer);
        working = store_notices(writer, working);
        writer->done = asked;
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

struct writer *writer_open(struct journal *journal, writer_mark_fn *store, struct error *err)
{
    struct writer *writer = must(malloc(sizeof *writer));
    *writer = (struct writer){.journal = journal,
                              .store = store,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&writer->marks);
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int cause = pthread_create(&writer->thread, NULL, run, writer);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (cause == 0)
        return writer;
    free(writer);
    return FAIL_NULL(err, FAULT_FAILED, "cannot start a thread: %s; check the limit on tasks",
                     strerror(cause));
}

bool writer_close(struct writer *writer, int wait_ms)
{
    if (!writer_wait(writer, wait_ms))
        return false;
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    free(writer);
    return true;
}

static struct queued_mark *find_newest(struct writer *writer, const struct qm *qm, enum mark mark)
{
    struct queued_mark *newest = NULL;
    for (struct queued_mark *each = TAILQ_FIRST(&writer->marks); each != NULL; each = TAILQ_NEXT(each, link))
        if (each->mark == mark && text_is(each->qm.uid, qm->uid))
            newest = each;
    return newest;
}

void writer_queue_mark(struct writer *writer, const struct qm *qm, enum mark mark, int64_t value)
{
    struct queued_mark *added = must(malloc(sizeof *added));
    *added = (struct queued_mark){.qm = *qm, .mark = mark, .value = value};
    pthread_mutex_lock(&writer->lock);
    struct queued_mark *older = find_newest(writer, qm, mark);
    if (older != NULL && older != TAILQ_FIRST(&writer->marks)) {
        TAILQ_REMOVE(&writer->marks, older, link);
        free(older);
    }
    TAILQ_INSERT_TAIL(&writer->marks, added, link);
    pthread_mutex_unlock(&writer->lock);
}

bool writer_pending_mark(struct writer *writer, const struct qm *qm, enum mark mark, int64_t *value)
{
    pthread_mutex_lock(&writer->lock);
    const struct queued_mark *newest = find_newest(writer, qm, mark);
    if (newest != NULL)
        *value = newest->value;
    pthread_mutex_unlock(&writer->lock);
    return newest != NULL;
}

void writer_wake(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->asked++;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

struct writer_progress writer_progress(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct writer_progress progress = {writer->asked, writer->done};
    pthread_mutex_unlock(&writer->lock);
    return progress;
}

bool writer_wait(struct writer *writer, int wait_ms)
{
    int64_t deadline = clock_now() + wait_ms;
    struct timespec until = {.tv_sec = deadline / 1000, .tv_nsec = deadline % 1000 * 1000000};
    writer_wake(writer);
    pthread_mutex_lock(&writer->lock);
    while (writer->done != writer->asked && clock_left(deadline) > 0)
        pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &until);
    bool done = writer->done == writer->asked;
    pthread_mutex_unlock(&writer->lock);
    return done;
}
