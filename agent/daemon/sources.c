#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "daemon/daemon.h"
#include "daemon/systemd.h"
#include "drbd/control.h"
#include "drbd/events.h"
#include "node/places.h"
#include "storage/filesystem.h"
#include "store/definitions.h"
#include "store/marks.h"

#define FEED_RETRY_MS 500
#define NO_MODULE_RETRY_MS 30000
#define USAGE_INTERVAL_MS 2000

/* The node's own files */

static bool defined(const struct definitions *all, const struct qm *qm)
{
    for (int i = 0; i < all->count; i++)
        if (all->qms[i].replicated && text_is(all->qms[i].uid, qm->uid))
            return true;
    return false;
}

static void load_store(struct daemon *daemon)
{
    struct definitions all;
    definitions_load(&all);
    for (int i = daemon->core.qm_count - 1; i >= 0; i--) {
        struct qm known = daemon->core.qms[i].def;
        if (!defined(&all, &known))
            daemon_step(daemon, (struct event){.kind = EVENT_QM_GONE, .id = known.id});
    }
    for (int i = 0; i < all.count; i++) {
        struct marks marks = marks_load(&all.qms[i]);
        if (all.qms[i].replicated)
            daemon_step(daemon, (struct event){.kind = EVENT_QM, .qm = &all.qms[i], .marks = &marks});
    }
}

static int32_t on_store(int32_t fd, int32_t revents, void *context)
{
    (void)revents;
    alignas(struct inotify_event) char buffer[4096];
    bool changed = false;
    for (ssize_t got; (got = read(fd, buffer, sizeof buffer)) > 0;) {
        for (const char *next = buffer; next < buffer + got;) {
            const struct inotify_event *event = (const struct inotify_event *)next;
            changed = changed || event->len == 0 || event->name[0] != '.'; /* not a draft */
            next += sizeof *event + event->len;
        }
    }
    if (changed)
        load_store(context);
    return 0;
}

/* Corosync */

static void read_membership(struct daemon *daemon)
{
    struct membership membership = {0};
    if (!membership_read(daemon->membership, &membership)) {
        log_warning("lost Corosync; the peer's state is unknown");
        qb_loop_poll_del(daemon->loop, membership_fd(daemon->membership));
        membership_close(daemon->membership);
        daemon->membership = NULL;
    }
    if (memcmp(&membership, &daemon->core.membership, sizeof membership) != 0)
        daemon_step(daemon, (struct event){.kind = EVENT_MEMBERSHIP, .membership = &membership});
}

static int32_t on_membership(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    if (daemon->membership != NULL)
        read_membership(daemon);
    return 0;
}

/* What DRBD and the CIB report follows from files and membership, so those are read first. */
static void read_causes(struct daemon *daemon)
{
    on_store(daemon->inotify, POLLIN, daemon);
    if (daemon->membership != NULL &&
        poll(&(struct pollfd){.fd = membership_fd(daemon->membership), .events = POLLIN}, 1, 0) == 1)
        read_membership(daemon);
}

/* Feeds */

static void feed_start(struct daemon *daemon, struct feed *feed, const char *const *argv,
                       qb_loop_poll_dispatch_fn on_data)
{
    int ends[2];
    struct error err;
    feed->retry_at = clock_now() + FEED_RETRY_MS;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    feed->pid = spawn_start(argv, -1, ends[1], -1, &err);
    close(ends[1]);
    if (feed->pid < 0) {
        log_error("%s", err.text);
        feed->retry_at = clock_now() + NO_MODULE_RETRY_MS;
        close(ends[0]);
        return;
    }
    feed->fd = ends[0];
    feed->used = 0;
    fcntl(feed->fd, F_SETFL, O_NONBLOCK);
    qb_loop_poll_add(daemon->loop, QB_LOOP_MED, feed->fd, POLLIN, daemon, on_data);
}

static void feed_stop(struct daemon *daemon, struct feed *feed)
{
    if (feed->fd < 0)
        return;
    qb_loop_poll_del(daemon->loop, feed->fd);
    file_close(&feed->fd);
    spawn_wait(feed->pid, 0);
    feed->retry_at = clock_now() + FEED_RETRY_MS;
}

/* False at the end of the feed. */
static bool feed_read(struct feed *feed)
{
    ssize_t got = read(feed->fd, feed->buffer + feed->used, sizeof feed->buffer - feed->used);
    if (got > 0)
        feed->used += (size_t)got;
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

static void feed_consume(struct feed *feed, size_t size)
{
    feed->used -= size;
    memmove(feed->buffer, feed->buffer + size, feed->used);
}

/* DRBD */

/* False if the state has to be read afresh. */
static bool take_drbd_line(struct daemon *daemon, char *text)
{
    struct drbd_line line = drbd_parse_line(text);
    if (line.kind == DRBD_LINE_COMPLETE) {
        daemon_step(daemon, (struct event){.kind = EVENT_DRBD_KNOWN});
        systemd_ready(); /* Pacemaker starts after this, so the replicas' first steps are seen */
    }
    for (int i = 0; line.kind == DRBD_LINE_OBJECT && i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        if (text_is(line.resource, drbd_resource(&qm->def).s)) {
            struct replica replica = qm->replica;
            drbd_apply_line(&line, &replica);
            daemon_step(daemon, (struct event){.kind = EVENT_REPLICA, .id = qm->def.id, .replica = &replica});
        }
    }
    return line.kind != DRBD_LINE_SKIPPED;
}

static int32_t on_drbd(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    struct feed *feed = &daemon->drbd;
    bool whole = feed_read(feed);
    read_causes(daemon);
    for (char *end; whole && (end = memchr(feed->buffer, '\n', feed->used)) != NULL;) {
        *end = '\0';
        whole = take_drbd_line(daemon, feed->buffer);
        feed_consume(feed, (size_t)(end - feed->buffer) + 1);
    }
    if (!whole) {
        log_warning("lost DRBD's events; reading its state afresh");
        feed_stop(daemon, feed);
        daemon_step(daemon, (struct event){.kind = EVENT_DRBD_LOST});
        systemd_ready();
    }
    return 0;
}

static void start_drbd(struct daemon *daemon)
{
    struct error err;
    if (drbd_module(&err) != 0) {
        feed_start(daemon, &daemon->drbd, ARGV("drbdsetup", "events2", "all"), on_drbd);
    } else {
        log_error("%s", err.text);
        daemon->drbd.retry_at = clock_now() + NO_MODULE_RETRY_MS;
    }
    if (daemon->drbd.fd < 0)
        systemd_ready();
}

/* The CIB */

static int32_t on_cib(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    struct feed *feed = &daemon->cib;
    struct cib_facts *facts = must(calloc(1, sizeof *facts));
    bool open = feed_read(feed);
    read_causes(daemon);
    for (struct cib_frame frame; open && feed->used >= sizeof frame;) {
        memcpy(&frame, feed->buffer, sizeof frame);
        if (frame.build != CIB_FRAME_BUILD || frame.size > sizeof *facts) {
            log_warning("mqha has been upgraded; ending, so that the new daemon starts");
            daemon->exit_status = 1;
            qb_loop_stop(daemon->loop);
            break;
        }
        if (feed->used < sizeof frame + frame.size)
            break;
        memcpy(facts, feed->buffer + sizeof frame, frame.size);
        feed_consume(feed, sizeof frame + frame.size);
        daemon_step(daemon, (struct event){.kind = EVENT_CIB, .cib = facts});
    }
    if (!open) {
        feed_stop(daemon, feed);
        daemon_step(daemon, (struct event){.kind = EVENT_CIB, .cib = facts});
    }
    free(facts);
    return 0;
}

/* Volumes */

static void read_usage(struct daemon *daemon)
{
    daemon->usage_at = clock_now() + USAGE_INTERVAL_MS;
    for (int i = 0; i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        struct usage usage;
        if (qm->replica.role == ROLE_PRIMARY && !qm->replica.frozen &&
            filesystem_usage(place_mount(&qm->def).s, &usage) && usage.percent != qm->usage_percent)
            daemon_step(daemon,
                        (struct event){.kind = EVENT_USAGE, .id = qm->def.id, .percent = usage.percent});
    }
}

bool sources_open(struct daemon *daemon, struct error *err)
{
    daemon->drbd.fd = -1;
    daemon->cib.fd = -1;
    daemon->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (!file_make_directories(QM_DIR, err))
        return false;
    if (daemon->inotify < 0 || inotify_add_watch(daemon->inotify, QM_DIR, IN_MOVED_TO | IN_DELETE) < 0 ||
        inotify_add_watch(daemon->inotify, RUN_DIR, IN_MOVED_TO | IN_DELETE) < 0)
        return FAIL_ERRNO(err, "cannot watch " QM_DIR);
    qb_loop_poll_add(daemon->loop, QB_LOOP_MED, daemon->inotify, POLLIN, daemon, on_store);
    load_store(daemon);
    return true;
}

void sources_tick(struct daemon *daemon)
{
    if (daemon->membership == NULL && (daemon->membership = membership_open(&daemon->core.group)) != NULL)
        qb_loop_poll_add(daemon->loop, QB_LOOP_HIGH, membership_fd(daemon->membership), POLLIN, daemon,
                         on_membership);
    if (daemon->membership != NULL)
        read_membership(daemon);
    if (daemon->drbd.fd < 0 && clock_left(daemon->drbd.retry_at) == 0)
        start_drbd(daemon);
    if (daemon->cib.fd < 0 && clock_left(daemon->cib.retry_at) == 0)
        feed_start(daemon, &daemon->cib, ARGV(CIB_WATCH_PROGRAM, text_of("%d", daemon->core.group.self.id).s),
                   on_cib);
    if (clock_left(daemon->usage_at) == 0)
        read_usage(daemon);
}

void sources_close(struct daemon *daemon)
{
    feed_stop(daemon, &daemon->drbd);
    feed_stop(daemon, &daemon->cib);
    if (daemon->membership != NULL)
        membership_close(daemon->membership);
}
