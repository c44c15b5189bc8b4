#include "ops/dr/round.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ops/dr/changes.h"
#include "ops/dr/patch.h"
#include "ops/dr/site.h"
#include "ops/dr/transfer.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"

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

static void forget(struct round_sent *sent)
{
    if (sent->id[0] != '\0')
        close(sent->listing);
    *sent = (struct round_sent){0};
}

void round_forget(struct round_memory *memory)
{
    forget(&memory->held);
    forget(&memory->offered);
}

static bool remember(struct round_memory *memory, const json_t *ticket, struct error *err)
{
    const char *holds = json_text(ticket, "holds"), *id = json_text(ticket, "id");
    if (text_is(memory->offered.id, holds)) {
        forget(&memory->held);
        memory->held = memory->offered;
        memory->offered.id[0] = '\0';
    } else if (!text_is(memory->held.id, holds)) {
        forget(&memory->held);
    }
    forget(&memory->offered);
    if (id[0] == '\0' || strlen(id) >= sizeof memory->offered.id)
        return FAIL(err, FAULT_FAILED, "the far site's ticket makes no sense");
    memory->offered.listing = memfd_create("listing", MFD_CLOEXEC);
    return memory->offered.listing >= 0 ? TEXT_COPY(memory->offered.id, id)
                                        : FAIL_ERRNO(err, "cannot keep a listing");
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

/* The counts lie on both sides of the snapshot, so a write that is near it is looked at twice, never missed.
 */
static bool send_changes(struct link *link, const struct qm *qm, const struct round_source *source,
                         struct round_memory *memory, const struct dr_state *first, struct error *err)
{
    struct text snapshot;
    struct writes after;
    struct usage usage = {0};
    int64_t lag_ms = 0, began = clock_now();
    if (!source->count(qm, &memory->offered.before, err) || !source->take(qm, &snapshot, &lag_ms, err) ||
        !source->count(qm, &after, err) || !volume_layout_check_at(qm, snapshot.s, err))
        return false;
    memory->work_ms = clock_now() - began;
    if (first != NULL)
        filesystem_usage(snapshot.s, &usage);
    struct sending sending = {qm, (int64_t)usage.used, clock_now() + LOOK_EVERY_MS};
    struct changes_order order = {.snapshot = snapshot.s,
                                  .held = memory->held.id[0] != '\0' ? memory->held.listing : -1,
                                  .before = &memory->held.before,
                                  .after = &after,
                                  .listing = memory->offered.listing,
                                  .first = first != NULL,
                                  .rate_kb = first != NULL ? first->rate_kb : 0};
    bool intact = false;
    json_auto_t *files = site_request(SITE_FILES, NULL);
    if (!link_send(link, files, err) ||
        !transfer_run(link, changes_send, &order, watch_sending, &sending, &intact, err)) {
        /* The answer is why the far site stopped. */
        json_auto_t *abandon = site_request(SITE_ABANDON, NULL);
        if (intact && err->kind == FAULT_UNAVAILABLE)
            json_decref(link_call(link, abandon, DR_SILENCE_MS, err));
        return false;
    }
    json_auto_t *commit = site_request(SITE_COMMIT, NULL);
    json_put_int(commit, "lag_ms", lag_ms);
    json_auto_t *reply = source->sound(qm, err) ? link_call(link, commit, STEP_WAIT_MS, err) : NULL;
    return reply != NULL;
}

bool round_send(struct link *link, const struct qm *qm, const struct round_source *source,
                struct round_memory *memory, struct error *err)
{
    struct dr_state own;
    memory->work_ms = 0;
    if (!copy_describe(qm, &own, err))
        return false;
    if (own.role != DR_PRIMARY || own.moving)
        return FAIL(err, FAULT_REFUSED, "%s is not primary at this site", qm->name);
    json_auto_t *request = site_request(SITE_TICKET, qm);
    json_object_set_new(request, "state", dr_state_to_json(&own, false));
    json_auto_t *ticket = link_call(link, request, STEP_WAIT_MS, err);
    if (ticket == NULL || !remember(memory, ticket, err))
        return false;
    bool first = json_text(ticket, "holds")[0] == '\0';
    bool sent = send_changes(link, qm, source, memory, first ? &own : NULL, err);
    int64_t ended = clock_now();
    source->drop(qm, NULL); /* or the next round does */
    memory->work_ms += clock_now() - ended;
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

static bool receive_changes(struct link *link, struct receiving *receiving, struct error *err)
{
    const struct qm *qm = receiving->qm;
    struct text current = copy_path(qm, "current"), incoming = copy_path(qm, "incoming");
    struct patch_order order = {current.s,
                                file_missing(copy_path(qm, "current/" RECORD_STAMP).s) ? NULL : incoming.s};
    json_auto_t *reply = must(json_object());
    json_put_text(reply, "id", receiving->ticket.id);
    json_put_text(reply, "holds", copy_ticket(qm).id);
    json_auto_t *files = link_send(link, reply, err) ? await_step(link, receiving, SITE_FILES, err) : NULL;
    bool intact = false;
    bool whole =
        files != NULL && transfer_run(link, patch_receive, &order, watch_receiving, receiving, &intact, err);
    /* After a failure too, since the sender reads the reason only as its answer. */
    json_auto_t *commit = intact ? await_step(link, receiving, SITE_COMMIT, whole ? err : NULL) : NULL;
    if (!whole || commit == NULL || !check_claimed(receiving, err))
        return false;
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
    if (lock < 0 || !check_claimed(&receiving, err) || !dr_state_change(qm, follow, &sender, err) ||
        !copy_open_incoming(qm, err))
        return false;
    json_auto_t *done = must(json_object());
    bool answered = receive_changes(link, &receiving, err) && link_send(link, done, err);
    /* After the answer, so that the sender's snapshot need not wait. The next round reports a failure. */
    copy_settle(qm, NULL);
    return answered;
}
