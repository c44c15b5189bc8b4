/* mqha-worker check: checks each replicated queue manager from end to end, and prints a line of JSON with the
 * vitals of those that have changed. core/stall.h judges them. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/file_stamp.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/check/subject.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/last_use.h"

#define SAMPLE_MS 500

/* A disk that hung before this process began is first touched after this long, and must not be called well.
 */
#define FIRST_TOUCH_MS 2500

/* Shorter waits are printed as 0, so that a healthy node prints nothing. */
#define WAIT_SHOWN_MS 20

#define MEMORY_SHORT_KB (48 << 10)

struct check {
    struct timing timing;
    uint64_t stamp; /* of the definitions */
    int count;
    struct subject subjects[QM_MAX];
    struct prober root;
    int closed; /* for sockets_each_closed */
    json_t *told;
};

static struct subject *find(struct check *check, const struct qm *qm)
{
    for (int i = 0; i < check->count; i++)
        if (text_is(check->subjects[i].qm.uid, qm->uid))
            return &check->subjects[i];
    return NULL;
}

static void forget_removed(struct check *check, const struct definitions *all)
{
    for (int i = check->count - 1; i >= 0; i--) {
        struct subject *subject = &check->subjects[i];
        bool kept = false;
        for (const struct qm *qm = all->qms; qm < all->qms + all->count; qm++)
            kept =
                kept || (qm->replicated && text_is(qm->uid, subject->qm.uid) && qm->slot == subject->qm.slot);
        if (kept)
            continue;
        for (int each = 0; each < PROBERS; each++)
            file_close(&subject->probers[each].fd);
        json_object_del(check->told, subject->qm.uid);
        *subject = check->subjects[--check->count];
    }
}

static void load(struct check *check)
{
    struct group group;
    struct definitions all;
    uint64_t stamp = file_stamp(QM_DIR) + file_stamp(GROUP_FILE);
    if (stamp == check->stamp || !group_load(&group, NULL))
        return;
    check->stamp = stamp;
    check->timing = timing_of(group.timing);
    definitions_load(&all);
    forget_removed(check, &all);
    for (const struct qm *qm = all.qms; qm < all.qms + all.count; qm++) {
        struct subject fresh = subject_of(qm);
        struct subject *known = find(check, qm);
        if (known != NULL) {
            known->qm = fresh.qm;
            known->backing = fresh.backing;
        } else if (qm->replicated && check->count < QM_MAX) {
            check->subjects[check->count++] = fresh;
        }
    }
    json_object_clear(check->told); /* mqhad may not have known a new one when it was first printed */
}

static void note_use(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    struct check *check = context;
    for (struct subject *subject = check->subjects; subject < check->subjects + check->count; subject++)
        subject->unused_ms = MIN(subject->unused_ms, last_use_of(&subject->qm, ends, activity));
}

static void note_client(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    struct check *check = context;
    for (int i = 0; i < check->count; i++)
        probes_note_client(&check->subjects[i].clients, ends, activity);
    note_use(context, ends, activity);
}

static void survey_clients(struct check *check)
{
    bool serving = false;
    for (struct subject *subject = check->subjects; subject < check->subjects + check->count; subject++) {
        subject->clients = probes_no_clients(subject->qm.port);
        subject->unused_ms = INT64_MAX;
        serving = serving || subject->probers[PROBER_WRITE].fd >= 0;
    }
    if (serving)
        sockets_each(note_client, check, NULL);
    sockets_each_closed(check->closed, note_use, check);
    for (struct subject *subject = check->subjects; subject < check->subjects + check->count; subject++)
        if (subject->unused_ms < PARTITION_TIE_MS)
            last_use_note(&subject->qm, clock_now() - subject->unused_ms);
}

static bool memory_short(void)
{
    static const char label[] = "MemAvailable:";
    AUTO_FREE char *text = file_read("/proc/meminfo", NULL);
    const char *line = text != NULL ? strstr(text, label) : NULL;
    return line != NULL && strtoll(line + strlen(label), NULL, 10) < MEMORY_SHORT_KB;
}

static int shown(int wait_ms)
{
    return wait_ms >= WAIT_SHOWN_MS ? wait_ms : 0;
}

/* Gives the vitals that differ from those that were printed. */
static json_t *sample(struct check *check)
{
    struct vitals all[QM_MAX] = {0};
    bool troubled = false;
    survey_clients(check);
    for (int i = 0; i < check->count; i++) {
        all[i] = subject_sample(&check->subjects[i], &check->timing);
        troubled = troubled || all[i].write_ms >= check->timing.slow_ms ||
                   all[i].disk_ms >= check->timing.slow_ms || all[i].broker >= BROKER_BUSY;
    }
    if (troubled)
        prober_ask(&check->root, NULL, SAMPLE_MS);
    else
        prober_rest(&check->root);

    json_t *news = must(json_object());
    bool short_of_memory = troubled && memory_short();
    for (int i = 0; i < check->count; i++) {
        struct vitals *vitals = &all[i];
        vitals->write_ms = shown(vitals->write_ms);
        vitals->drbd_ms = shown(vitals->drbd_ms);
        vitals->disk_ms = shown(vitals->disk_ms);
        vitals->root_ms = shown(prober_wait_ms(&check->root));
        vitals->memory_short = short_of_memory;
        json_auto_t *json = vitals_to_json(vitals);
        const char *uid = check->subjects[i].qm.uid;
        if (!json_equal(json, json_object_get(check->told, uid)))
            json_object_set(news, uid, json);
    }
    return news;
}

/* Takes the results of probes as they come. False once mqhad has gone. */
static bool wait_until(struct check *check, int64_t deadline)
{
    struct prober *probers[PROBERS * QM_MAX + 1] = {&check->root};
    struct pollfd sources[COUNT(probers) + 1];
    int count = 1;
    for (int i = 0; i < PROBERS * check->count; i++)
        probers[count++] = &check->subjects[i / PROBERS].probers[i % PROBERS];
    do {
        for (int i = 0; i < count; i++)
            sources[i] = (struct pollfd){.fd = probers[i]->fd, .events = POLLIN};
        sources[count] = (struct pollfd){.fd = STDOUT_FILENO};
        poll(sources, (nfds_t)count + 1, clock_left(deadline));
        for (int i = 0; i < count; i++)
            if (sources[i].revents != 0)
                prober_collect(probers[i]);
    } while (sources[count].revents == 0 && clock_left(deadline) > 0);
    return sources[count].revents == 0;
}

int worker_check(void)
{
    static struct check check;
    check = (struct check){.root = prober_of(probes_write_root, false),
                           .closed = sockets_watch_closed(),
                           .told = must(json_object())};
    spawn_raise_priority();
    signal(SIGCHLD, SIG_IGN); /* the kernel reaps the probers */
    for (int64_t samples = 1; wait_until(&check, clock_now() + SAMPLE_MS); samples++) {
        load(&check);
        json_auto_t *news = sample(&check);
        if (samples * SAMPLE_MS < FIRST_TOUCH_MS + check.timing.disk_stalled_ms ||
            json_object_size(news) == 0)
            continue;
        if (!json_print_line(news))
            break;
        json_object_update(check.told, news);
    }
    return 0;
}
