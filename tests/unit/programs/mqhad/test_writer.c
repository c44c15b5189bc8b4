#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "programs/mqhad/daemon.h"
#include "tests/unit/check.h"

#define PATIENCE_S 10
#define PATIENCE_MS (PATIENCE_S * 1000)

static const struct qm one = {.id = "ONE", .name = "ONE", .uid = "1"};
static const struct qm two = {.id = "TWO", .name = "TWO", .uid = "2"};

static atomic_bool next_sync_hangs;
static sem_t hanging;
static sem_t released;
static struct text stored_marks;

static bool await(sem_t *semaphore)
{
    return sem_timedwait(semaphore, &(struct timespec){.tv_sec = time(NULL) + PATIENCE_S}) == 0;
}

static void use_disk(void)
{
    if (atomic_exchange(&next_sync_hangs, false)) {
        sem_post(&hanging);
        await(&released);
    }
}

/* Replaces the C library's function in the whole test program. */
int fdatasync(int fildes) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    use_disk();
    return (int)syscall(SYS_fdatasync, fildes);
}

static void store_mark(const struct qm *qm, enum mark mark, int64_t value)
{
    use_disk();
    TEXT_APPEND(stored_marks.s, "[%s %s %d]", qm->id, mark == MARK_PREFERRED ? "preferred" : "sync",
                (int)value);
}

static struct daemon *start_with_a_hanging_disk(void)
{
    struct daemon *daemon = must(calloc(1, sizeof *daemon));
    daemon->journal = must(journal_open("j", JOURNAL_FILE_BYTES, NULL));
    daemon->writer = must(writer_open(daemon->journal, store_mark, NULL));
    stored_marks.s[0] = '\0';
    sem_init(&hanging, 0, 0);
    sem_init(&released, 0, 0);
    next_sync_hangs = true;
    return daemon;
}

static void release_disk_and_stop(struct daemon *daemon)
{
    sem_post(&released);
    if (CHECK(writer_close(daemon->writer, PATIENCE_MS)))
        journal_close(daemon->journal);
    free(daemon);
}

static void add_notices(struct daemon *daemon, int count)
{
    struct notice notice =
        notice_make(NOTICE_HEARTBEAT_DOWN, (struct notice_fields){NULL, "beta", "eth1", NULL});
    while (count-- > 0)
        journal_add(daemon->journal, &notice, 1769851800250);
    effects_advance(daemon);
}

static void order(struct daemon *daemon, enum effect_kind kind, const struct qm *qm, int64_t value)
{
    effects_perform(daemon, &(struct effect){.kind = kind, .qm = qm, .value = value});
    effects_advance(daemon);
}

TEST(a_score_is_set_while_the_journal_waits_for_the_disk)
{
    CHECK_OK(file_write("bin/attrd_updater", "#!/bin/sh\necho \"$@\" >score\n", 0755, &problem));
    struct daemon *daemon = start_with_a_hanging_disk();
    add_notices(daemon, 1);
    CHECK(await(&hanging));
    add_notices(daemon, 2);
    order(daemon, EFFECT_MARK_IN_SYNC, &one, 5);
    setenv("PATH", "bin", 1);
    order(daemon, EFFECT_SCORE, &one, 4321);
    spawn_prepare_process();
    pid_t job = daemon->queues[QUEUE_SCORES].running;
    CHECK(job > 0 && spawn_wait(job, PATIENCE_MS) == 0);
    AUTO_FREE char *score = file_read("score", NULL);
    CHECK_HAS(score, "4321");
    CHECK(!writer_wait(daemon->writer, 0));
    CHECK_TEXT(stored_marks.s, "");

    add_notices(daemon, 1);
    release_disk_and_stop(daemon);
    CHECK_TEXT(stored_marks.s, "[ONE sync 5]");
    AUTO_FREE char *text = file_read("j/notices.jsonl", NULL);
    struct text numbers = {""};
    for (const char *at = text; at != NULL && (at = strstr(at, "\n{\"seq\":")) != NULL; at++)
        TEXT_APPEND(numbers.s, "%.2s", at + strlen("\n{\"seq\":"));
    CHECK_TEXT(numbers.s, "1,2,3,4,");
}

TEST(marks_are_stored_in_order_and_the_newest_value_wins)
{
    struct daemon *daemon = start_with_a_hanging_disk();
    order(daemon, EFFECT_MARK_IN_SYNC, &one, 1);
    CHECK(await(&hanging));
    order(daemon, EFFECT_MARK_IN_SYNC, &one, 2);
    order(daemon, EFFECT_STORE_PREFERRED, &one, 2);
    order(daemon, EFFECT_MARK_IN_SYNC, &two, 7);
    order(daemon, EFFECT_MARK_IN_SYNC, &one, 0);
    int64_t value = -1;
    CHECK(writer_pending_mark(daemon->writer, &one, MARK_LAST_IN_SYNC, &value) && value == 0);
    CHECK(!writer_pending_mark(daemon->writer, &two, MARK_PREFERRED, &value));
    release_disk_and_stop(daemon);
    CHECK_TEXT(stored_marks.s, "[ONE sync 1][ONE preferred 2][TWO sync 7][ONE sync 0]");
}

TEST(a_wait_ends_only_when_the_notice_is_stored)
{
    struct daemon *daemon = start_with_a_hanging_disk();
    add_notices(daemon, 2);
    CHECK(await(&hanging));
    CHECK(!writer_close(daemon->writer, 10));
    sem_post(&released);
    CHECK(writer_wait(daemon->writer, PATIENCE_MS));
    json_auto_t *records = journal_read("j", 0, NULL);
    CHECK_INT(json_array_size(records), 2);
    release_disk_and_stop(daemon);
}
