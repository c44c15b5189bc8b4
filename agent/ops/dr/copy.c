#include "ops/dr/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/file.h"
#include "ha/service/pid_files.h"
#include "ops/dr/patch.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"
#include "system/tls/crypto.h"

#define CLAIM_WAIT_MS 120000

struct ticket ticket_issue(void)
{
    struct ticket ticket = {.issued = dr_now()};
    TEXT_COPY(ticket.id, crypto_random_hex(16).s);
    return ticket;
}

struct text copy_path(const struct qm *qm, const char *name)
{
    return text_of("%s/" DR_COPIES "/%s", path_mount(qm).s, name);
}

static int open_copy(const struct qm *qm, const char *name, struct error *err)
{
    int fd = open(copy_path(qm, name).s, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        error_set_errno(err, "cannot open %s", copy_path(qm, name).s);
    return fd;
}

static struct text stamp_path(const struct qm *qm, const char *name)
{
    return text_of("%s/" RECORD_STAMP, copy_path(qm, name).s);
}

/* A stamp moves from the first of these places to the second, so it is found at any moment. */
struct ticket copy_ticket(const struct qm *qm)
{
    AUTO_FREE char *text = file_read(stamp_path(qm, "committed").s, NULL);
    if (text == NULL)
        text = file_read(stamp_path(qm, "current").s, NULL);
    json_auto_t *json = text != NULL ? json_loads(text, 0, NULL) : NULL;
    struct ticket ticket = {.issued = dr_moment_from_json(json)};
    TEXT_COPY(ticket.id, json_text(json, "id"));
    return ticket;
}

/* The caller syncs it. */
static bool stamp(const struct qm *qm, const char *name, const struct ticket *ticket, struct error *err)
{
    json_auto_t *json = dr_moment_to_json(&ticket->issued);
    json_put_text(json, "id", ticket->id);
    return json_dump_file(json, stamp_path(qm, name).s, 0) == 0 ||
           FAIL_ERRNO(err, "cannot write in %s", copy_path(qm, name).s);
}

bool copy_describe(const struct qm *qm, struct dr_state *state, struct error *err)
{
    *state = dr_state_from_json(NULL);
    if (!dr_mounted(qm))
        return FAIL(err, FAULT_UNAVAILABLE, "the volume of %s is not mounted", qm->name);
    if (!dr_state_load(qm, state, err))
        return false;
    struct usage usage = {0};
    filesystem_usage(path_mount(qm).s, &usage);
    state->serving = service_state(qm, NULL) != SERVICE_STOPPED;
    if (state->role == DR_SECONDARY && !state->moving) {
        struct ticket ticket = copy_ticket(qm);
        struct dr_moment now = dr_now();
        TEXT_COPY(state->round, ticket.id);
        state->age_ms = dr_age_ms(&ticket.issued, &now);
    } else if (state->role == DR_PRIMARY) {
        json_auto_t *sending = json_read_file(dr_runtime(qm, "sending").s, NULL);
        state->sent_bytes = json_int(sending, "sent_bytes");
        state->total_bytes = json_int(sending, "total_bytes");
        state->problem = text_of("%s", json_text(sending, "problem"));
        state->used_percent = usage.percent;
    }
    return true;
}

int copy_claim(const struct qm *qm, const struct ticket *ticket, struct error *err)
{
    return file_write(dr_runtime(qm, "ticket").s, ticket != NULL ? ticket->id : "", 0600, err)
               ? dr_lock(qm, DR_LOCK_COPY, CLAIM_WAIT_MS, err)
               : -1;
}

bool copy_claimed(const struct qm *qm, const struct ticket *ticket)
{
    AUTO_FREE char *newest = file_read(dr_runtime(qm, "ticket").s, NULL);
    return text_is(newest, ticket->id);
}

static bool make_copy_directory(const struct qm *qm, const char *name, struct error *err)
{
    struct text path = copy_path(qm, name);
    return mkdir(path.s, 0700) == 0 || errno == EEXIST || FAIL_ERRNO(err, "cannot make %s", path.s);
}

static bool make_copies(const struct qm *qm, struct error *err)
{
    return make_copy_directory(qm, "", err) && make_copy_directory(qm, "current", err);
}

bool copy_settle(const struct qm *qm, struct error *err)
{
    struct text committed = copy_path(qm, "committed");
    if (!file_remove_tree(copy_path(qm, "incoming").s, err))
        return false;
    return file_missing(committed.s) ||
           (patch_apply(committed.s, copy_path(qm, "current").s, err) &&
            (rename(stamp_path(qm, "committed").s, stamp_path(qm, "current").s) == 0 || errno == ENOENT ||
             FAIL_ERRNO(err, "cannot finish %s", committed.s)) &&
            file_remove_tree(committed.s, err));
}

bool copy_open_incoming(const struct qm *qm, struct error *err)
{
    return make_copies(qm, err) && copy_settle(qm, err) && make_copy_directory(qm, "incoming", err);
}

bool copy_commit(const struct qm *qm, const struct ticket *ticket, struct error *err)
{
    struct text incoming = copy_path(qm, "incoming"), copies = copy_path(qm, "");
    return stamp(qm, "incoming", ticket, err) && filesystem_sync(copies.s, err) &&
           (rename(incoming.s, copy_path(qm, "committed").s) == 0 ||
            FAIL_ERRNO(err, "cannot commit %s", incoming.s)) &&
           file_sync_directory(copies.s, err);
}

/* A link at the top of a volume would send root's writes elsewhere. */
static bool move_entries(int from, int to, struct error *err)
{
    AUTO_DIRECTORY DIR *entries = fdopendir(fcntl(from, F_DUPFD_CLOEXEC, 0));
    if (entries == NULL)
        return FAIL_ERRNO(err, "cannot list the volume");
    struct stat info;
    for (const char *name; (name = directory_next(entries)) != NULL;)
        if (!record_own_name(name) && (fstatat(from, name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
                                       (!S_ISLNK(info.st_mode) && renameat(from, name, to, name) != 0)))
            return FAIL_ERRNO(err, "cannot move %s", text_printable(name).s);
    return true;
}

/* A site keeps its own settings for the same DNS name, since its interfaces and its server may differ. */
static bool choose_dns(const struct qm *qm, struct error *err)
{
    struct text own = text_of("%s/" CONTENTS_DNS, path_mount(qm).s),
                theirs = copy_path(qm, "current/" CONTENTS_DNS);
    json_auto_t *ours = json_read_file(own.s, NULL);
    AUTO_FREE char *text = file_read_foreign(theirs.s, NULL);
    json_auto_t *copied = text != NULL ? json_loads(text, 0, NULL) : NULL;
    if (copied == NULL)
        return file_remove(own.s, err);
    return text_is(json_text(ours, "name"), json_text(copied, "name")) || file_write(own.s, text, 0600, err);
}

static bool clear_root(const struct qm *qm, struct error *err)
{
    struct text root = path_mount(qm);
    AUTO_DIRECTORY DIR *entries = opendir(root.s);
    if (entries == NULL)
        return FAIL_ERRNO(err, "cannot list %s", root.s);
    for (const char *name; (name = directory_next(entries)) != NULL;)
        if (!record_own_name(name) && !text_is(name, CONTENTS_DNS) &&
            !file_remove_tree(text_of("%s/%s", root.s, name).s, err))
            return false;
    return true;
}

static bool end_move(struct dr_state *state, const void *context, struct error *err)
{
    (void)context, (void)err;
    state->moving = false;
    return true;
}

static bool move(const struct qm *qm, enum dr_role role, struct error *err)
{
    struct text volume = path_mount(qm), own_dns = text_of("%s/" CONTENTS_DNS, volume.s);
    AUTO_CLOSE int root = open(volume.s, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int current = make_copies(qm, err) ? open_copy(qm, "current", err) : -1;
    if (current < 0)
        return false;
    if (role == DR_SECONDARY) {
        /* The DNS settings stay at the top too. */
        linkat(root, CONTENTS_DNS, current, CONTENTS_DNS, 0);
        return move_entries(root, current, err) && filesystem_sync(volume.s, err);
    }
    if (file_exists(own_dns.s))
        unlinkat(current, CONTENTS_DNS, 0);
    return move_entries(current, root, err) && filesystem_sync(volume.s, err) &&
           file_remove_tree(copy_path(qm, "").s, err) && filesystem_sync(volume.s, err);
}

static bool finish_locked(const struct qm *qm, struct error *err)
{
    struct dr_state state;
    return dr_state_load(qm, &state, err) &&
           (!state.moving || (move(qm, state.role, err) && dr_state_change(qm, end_move, NULL, err)));
}

bool copy_finish_move(const struct qm *qm, struct error *err)
{
    struct dr_state state;
    if (!dr_state_load(qm, &state, err))
        return false;
    AUTO_CLOSE int lock = state.moving ? copy_claim(qm, NULL, err) : -1;
    return !state.moving || (lock >= 0 && finish_locked(qm, err));
}

static bool become_secondary(struct dr_state *state, const void *context, struct error *err)
{
    (void)context, (void)err;
    state->role = DR_SECONDARY;
    state->moving = state->resigned = true;
    state->errand = DR_NO_ERRAND;
    return true;
}

bool copy_demote(const struct qm *qm, const struct ticket *ticket, struct error *err)
{
    struct dr_state state;
    AUTO_CLOSE int lock = copy_claim(qm, NULL, err);
    if (lock < 0 || !finish_locked(qm, err) || !dr_state_load(qm, &state, err))
        return false;
    if (state.role == DR_ROLE_NONE)
        return FAIL(err, FAULT_UNAVAILABLE, "the volume of %s has left this appliance; try again", qm->name);
    return state.role == DR_SECONDARY ||
           (file_remove_tree(copy_path(qm, "").s, err) && make_copies(qm, err) &&
            stamp(qm, "current", ticket, err) && filesystem_sync(path_mount(qm).s, err) &&
            dr_state_change(qm, become_secondary, NULL, err) && finish_locked(qm, err));
}

struct promotion {
    int64_t rival;
    enum dr_errand errand;
};

static bool become_primary(struct dr_state *state, const void *context, struct error *err)
{
    (void)err;
    const struct promotion *promotion = context;
    state->moving = state->role == DR_SECONDARY;
    state->epoch = dr_next_epoch(state, promotion->rival);
    state->role = DR_PRIMARY;
    state->resigned = false;
    state->errand = promotion->errand;
    return true;
}

bool copy_promote(const struct qm *qm, const char *round, enum dr_errand errand, struct error *err)
{
    struct dr_state state;
    AUTO_CLOSE int lock = copy_claim(qm, NULL, err);
    if (lock < 0 || !finish_locked(qm, err) || !dr_state_load(qm, &state, err))
        return false;
    if (state.role == DR_PRIMARY)
        return true;
    if (state.role != DR_SUPERSEDED) {
        struct ticket held = copy_ticket(qm);
        if (state.role != DR_SECONDARY || held.id[0] == '\0' || (round != NULL && !text_is(round, held.id)))
            return FAIL(err, FAULT_REFUSED, "the copy of %s has just changed; try again", qm->name);
        if (!clear_root(qm, err) || !copy_settle(qm, err) || !choose_dns(qm, err))
            return false;
    }
    return file_remove(dr_runtime(qm, "sending").s, err) &&
           dr_state_change(qm, become_primary, &(struct promotion){dr_rival(qm), errand}, err) &&
           finish_locked(qm, err);
}
