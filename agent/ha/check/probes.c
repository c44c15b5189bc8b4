#include "ha/check/probes.h"

#include <fcntl.h>
#include <stdalign.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "core/vitals.h"
#include "ha/service/pid_files.h"
#include "ha/service/reach.h"
#include "ha/service/volume_layout.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"

#define BLOCK_BYTES 4096

/* A broker that uses this share of a core is at work. */
#define BUSY_PERCENT 2

/* It overwrites one block in place, which needs no free space and no commit of the journal. */
static int write_synced(const char *path)
{
    static const char block[BLOCK_BYTES];
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_DSYNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd >= 0 && file_write_all(fd, block, sizeof block);
}

int probes_write_volume(const struct qm *qm)
{
    return filesystem_mounted(path_device(qm).s, path_mount(qm).s) &&
           write_synced(text_of("%s/" CONTENTS_CHECK, path_mount(qm).s).s);
}

int probes_write_root(const struct qm *qm)
{
    (void)qm;
    return write_synced(STATE_DIR "/" CONTENTS_CHECK);
}

int probes_touch_disk(const struct qm *qm)
{
    alignas(BLOCK_BYTES) static char block[BLOCK_BYTES];
    AUTO_CLOSE int fd = open(path_backing(qm).s, O_RDONLY | O_DIRECT | O_CLOEXEC);
    return fd >= 0 && read(fd, block, sizeof block) > 0 && fdatasync(fd) == 0;
}

struct clients probes_no_clients(int port)
{
    return (struct clients){.port = port, .sent_ms = INT64_MAX};
}

void probes_note_client(void *clients, const struct tcp_ends *ends, struct tcp_activity activity)
{
    struct clients *all = clients;
    if (ends->local_port != all->port)
        return;
    all->count++;
    all->unread = all->unread || activity.unread;
    all->sent_ms = MIN(all->sent_ms, activity.sent_ms);
}

static bool at_work(struct process broker, const struct process_usage *before)
{
    struct process_usage after;
    return process_usage(broker, &after) &&
           (after.cpu_ms - before->cpu_ms) * 100 >= (double)(BUSY_PERCENT * (after.at - before->at));
}

int probes_ask_broker(const struct qm *qm)
{
    struct plan plan;
    struct process broker;
    struct process_usage usage;
    if (service_state(qm, &broker) != SERVICE_SERVING || !process_usage(broker, &usage) ||
        !plan_load(qm, &plan, NULL))
        return BROKER_ABSENT;
    enum reach_result result = reach_broker(&plan);
    if (result == REACHED)
        return plan.answer == PROBE_FULL ? BROKER_TURNS_AWAY : BROKER_ANSWERS;
    /* It may only have been turned away for a moment. */
    if (result == REACH_TURNED_AWAY && plan_answers(&plan, false))
        return plan.answer == PROBE_FULL                  ? BROKER_TURNS_AWAY
               : reach_broker(&plan) == REACH_TURNED_AWAY ? BROKER_UNREACHABLE
                                                          : BROKER_ANSWERS;

    struct clients clients = probes_no_clients(qm->port);
    sockets_each(probes_note_client, &clients, NULL);
    struct process now = {0};
    if (service_state(qm, &now) != SERVICE_SERVING || !process_same(now, broker))
        return BROKER_ABSENT;
    if (result == REACH_TURNED_AWAY)
        return clients.count > 0 && plan.answer == PROBE_NO_REPLY ? BROKER_TURNS_AWAY : BROKER_BUSY;
    /* On a slow volume it answers everyone late, which is no limit of its own. */
    if (mark_get(qm, MARK_VOLUME_STALLED) != 0)
        return BROKER_BUSY;
    /* It has answered others, but perhaps only since a wait that held them up too. */
    if (clients.sent_ms < PROBE_WAIT_MS)
        return reach_broker(&plan) == REACHED && plan.answer != PROBE_FULL ? BROKER_ANSWERS
                                                                           : BROKER_TURNS_AWAY;
    return at_work(broker, &usage) ? BROKER_BUSY : BROKER_SILENT;
}
