#include "ops/dr/round.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ops/dr/rsync.h"
#include "ops/dr/site.h"
#include "state/paths.h"

#define STEP_WAIT_MS (10 * 60 * 1000)
#define LOOK_EVERY_MS 500
#define LAG_MAX_MS (INT64_C(1) << 32)

struct sending {
    const struct qm *qm;
    int64_t total_bytes; /* 0 unless this is the first copy */
    int64_t look_at;
};

static void note(const struct qm *qm, int64_t sent_bytes, int64_t total_bytes, const char *problem)
{
    json_auto_t *json = must(json_object());
    json_put_int(json, "sent_bytes", sent_bytes);
    json_put_int(json, "total_bytes", total_bytes);
    json_put_text(json, "problem", problem);
    json_write_file(dr_runtime(qm, "sending").s, json, 0644, NULL);
}

void round_note_problem(const struct qm *qm, const char *problem)
{
    note(qm, 0, 0, problem);
}

void round_forget(const struct qm *qm)
{
    unlink(dr_runtime(qm, "sent").s);
    unlink(dr_runtime(qm, "sending").s);
}

static struct dr_sent load_sent(const struct qm *qm)
{
    json_auto_t *json = json_read_file(dr_runtime(qm, "sent").s, NULL);
    struct dr_sent sent = {.began = dr_moment_from_json(json), .compared = json_int(json, "compared")};
    TEXT_COPY(sent.round, json_text(json, "round"));
    return sent;
}

static void save_sent(const struct qm *qm, const struct dr_sent *sent)
{
    json_auto_t *json = dr_moment_to_json(&sent->began);
    json_put_text(json, "round", sent->round);
    json_put_int(json, "compared", sent->compared);
    json_write_file(dr_runtime(qm, "sent").s, json, 0644, NULL);
}

/* The live volume is reached by its path each time, so that nothing here keeps it from being unmounted. */
static bool is_hot(const struct qm *qm, const struct dr_sent *sent, const char *relative, ino_t inode)
{
    struct stat live;
    AUTO_FREE char *path = NULL;
    if (asprintf(&path, "%s%s", path_mount(qm).s, relative) < 0)
        path = NULL;
    return lstat(must(path), &live) != 0 || (inode != 0 && live.st_ino != inode) ||
           dr_hot(sent, (int64_t)live.st_ctim.tv_sec * 1000 + live.st_ctim.tv_nsec / 1000000);
}

/* fdatasync does not commit a file's times, so in a snapshot an overwritten file can look unchanged. This
 * gives a new time to each file that may have changed. With `sent` NULL, it only adds up the sizes. */
static bool touch_hot(const struct qm *qm, const char *snapshot, const struct dr_sent *sent, int64_t *bytes,
                      struct error *err)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    struct stat top, live_top;
    clock_gettime(CLOCK_REALTIME, &times[1]);
    if (stat(snapshot, &top) != 0 || stat(path_mount(qm).s, &live_top) != 0)
        return FAIL_ERRNO(err, "cannot find the volume of %s", qm->name);
    bool same_numbers = top.st_ino == live_top.st_ino;
    FTS *walk =
        fts_open((char *const[]){(char *)snapshot, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    bool done = walk != NULL || FAIL_ERRNO(err, "cannot list %s", snapshot);
    for (FTSENT *entry; done && (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            done = FAIL(err, FAULT_FAILED, "cannot read %s: %s", text_printable(entry->fts_path).s,
                        strerror(entry->fts_errno));
        if (entry->fts_info != FTS_F)
            continue;
        *bytes += entry->fts_statp->st_size;
        if (sent != NULL &&
            is_hot(qm, sent, entry->fts_path + strlen(snapshot),
                   same_numbers ? entry->fts_statp->st_ino : 0) &&
            utimensat(AT_FDCWD, entry->fts_path, times, AT_SYMLINK_NOFOLLOW) != 0)
            done = FAIL_ERRNO(err, "cannot mark %s", text_printable(entry->fts_path).s);
    }
    if (walk != NULL)
        fts_close(walk);
    return done;
}

static bool watch_sending(void *context, int64_t sent_bytes, struct error *err)
{
    struct sending *sending = context;
    if (clock_left(sending->look_at) > 0)
        return true;
    sending->look_at = clock_now() + LOOK_EVERY_MS;
    if (sending->total_bytes > 0)
        note(sending->qm, sent_bytes, sending->total_bytes, "");
    struct dr_state state;
    return (dr_state_load(sending->qm, &state, NULL) && state.role == DR_PRIMARY) ||
           FAIL(err, FAULT_UNAVAILABLE, "%s is no longer primary here", sending->qm->name);
}

static bool send_files(struct link *link, const struct qm *qm, const struct round_source *source,
                       struct rsync_order order, const struct dr_sent *sent, struct round_outcome *outcome,
                       struct error *err)
{
    struct text snapshot;
    int64_t lag_ms = 0, bytes = 0, began = clock_now();
    if (!source->take(qm, &snapshot, &lag_ms, err) || !volume_layout_check_at(qm, snapshot.s, err) ||
        !touch_hot(qm, snapshot.s, order.compare ? NULL : sent, &bytes, err))
        return false;
    outcome->work_ms = clock_now() - began;
    order.source = snapshot.s;
    struct sending sending = {qm, order.first ? bytes : 0, clock_now() + LOOK_EVERY_MS};
    bool intact;
    json_auto_t *files = site_request(SITE_FILES, NULL);
    if (!link_send(link, files, err) || !rsync_send(link, &order, watch_sending, &sending, &intact, err) ||
        !source->sound(qm, err))
        return false;
    json_auto_t *commit = site_request(SITE_COMMIT, NULL);
    json_put_int(commit, "lag_ms", lag_ms);
    json_auto_t *reply = link_call(link, commit, STEP_WAIT_MS, err);
    return reply != NULL;
}

bool round_send(struct link *link, const struct qm *qm, const struct round_source *source,
                struct round_outcome *outcome, struct error *err)
{
    struct dr_state own;
    *outcome = (struct round_outcome){0};
    if (!copy_describe(qm, &own, err))
        return false;
    if (own.role != DR_PRIMARY || own.moving)
        return FAIL(err, FAULT_REFUSED, "%s is not primary at this site", qm->name);
    json_auto_t *request = site_request(SITE_TICKET, qm);
    json_object_set_new(request, "state", dr_state_to_json(&own, false));
    json_auto_t *ticket = link_call(link, request, STEP_WAIT_MS, err);
    if (ticket == NULL)
        return false;

    const char *held = json_text(ticket, "holds");
    struct dr_sent last = load_sent(qm), next = {.began = dr_now()};
    struct rsync_order order = {.pipe_program = source->pipe_program,
                                .compare = dr_must_compare(&last, held, &next.began),
                                .first = held[0] == '\0',
                                .rate_kb = held[0] == '\0' ? own.rate_kb : 0};
    bool sent = send_files(link, qm, source, order, &last, outcome, err);
    int64_t ended = clock_now();
    if (sent) {
        TEXT_COPY(next.round, json_text(ticket, "id"));
        TEXT_COPY(outcome->id, next.round);
        next.compared = order.compare ? next.began.uptime : last.compared;
        save_sent(qm, &next);
    }
    source->drop(qm, NULL); /* or the next round does */
    outcome->work_ms += clock_now() - ended;
    return sent;
}

struct receiving {
    const struct qm *qm;
    struct ticket ticket;
    int64_t look_at;
};

static bool check_claimed(const struct receiving *receiving, struct error *err)
{
    return copy_claimed(receiving->qm, &receiving->ticket) ||
           FAIL(err, FAULT_REFUSED, "a newer round or a promotion has replaced this round");
}

static bool watch_receiving(void *context, int64_t sent_bytes, struct error *err)
{
    (void)sent_bytes;
    struct receiving *receiving = context;
    if (clock_left(receiving->look_at) > 0)
        return true;
    receiving->look_at = clock_now() + LOOK_EVERY_MS;
    return check_claimed(receiving, err);
}

/* A sender that has died must not hold up its successor, or a promotion. */
static json_t *await_step(struct link *link, const struct receiving *receiving, const char *step,
                          struct error *err)
{
    for (int64_t deadline = clock_now() + STEP_WAIT_MS;
         !link_readable(link, LOOK_EVERY_MS) && clock_left(deadline) > 0;)
        if (!check_claimed(receiving, err))
            return NULL;
    json_auto_t *request = link_receive(link, DR_SILENCE_MS, err);
    if (request != NULL && !text_is(json_text(request, "operation"), step))
        return FAIL_NULL(err, FAULT_FAILED, "a round's steps came out of order");
    return json_incref(request);
}

static bool follow(struct dr_state *state, const void *context, struct error *err)
{
    const struct dr_state *sender = context;
    if (state->role != DR_SECONDARY || state->moving || sender->role != DR_PRIMARY)
        return FAIL(err, FAULT_REFUSED, "the far site is not the DR secondary");
    state->epoch = MAX(state->epoch, sender->epoch);
    state->target_s = sender->target_s;
    state->resigned = false;
    return true;
}

static bool receive_files(struct link *link, struct receiving *receiving, struct error *err)
{
    const struct qm *qm = receiving->qm;
    json_auto_t *reply = must(json_object());
    json_put_text(reply, "id", receiving->ticket.id);
    json_put_text(reply, "holds", copy_ticket(qm).id);
    json_auto_t *files = link_send(link, reply, err) ? await_step(link, receiving, SITE_FILES, err) : NULL;
    if (files == NULL || !copy_open_incoming(qm, err))
        return false;
    bool intact;
    json_auto_t *commit = rsync_receive(link, qm, watch_receiving, receiving, &intact, err)
                              ? await_step(link, receiving, SITE_COMMIT, err)
                              : NULL;
    if (commit == NULL || !check_claimed(receiving, err)) {
        copy_keep_incoming(qm);
        return false;
    }
    int64_t lag_ms = MIN(MAX(json_int(commit, "lag_ms"), 0), LAG_MAX_MS);
    receiving->ticket.issued.wall -= lag_ms;
    receiving->ticket.issued.uptime = MAX(receiving->ticket.issued.uptime - lag_ms, 0);
    return copy_commit(qm, &receiving->ticket, err);
}

bool round_receive(struct link *link, const struct qm *qm, const json_t *request, struct error *err)
{
    struct dr_state own, sender = dr_state_from_json(json_object_get(request, "state"));
    dr_hear(qm, &sender);
    /* An unmount must end this process, or the round would go on in the bare mount point. */
    AUTO_CLOSE int volume = open(path_mount(qm).s, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!copy_describe(qm, &own, err) || !follow(&own, &sender, err))
        return false;
    struct receiving receiving = {qm, ticket_issue(), 0};
    AUTO_CLOSE int lock = copy_claim(qm, &receiving.ticket, err);
    if (lock < 0 || !check_claimed(&receiving, err) || !dr_state_change(qm, follow, &sender, err))
        return false;
    /* rsync inherits the lock, so that no other round begins while one that has lost us still writes. */
    fcntl(lock, F_SETFD, 0);
    json_auto_t *done = must(json_object());
    if (!receive_files(link, &receiving, err) || !link_send(link, done, err))
        return false;
    file_remove_tree(copy_path(qm, "incoming").s, NULL);
    return true;
}
