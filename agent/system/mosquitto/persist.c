#include "system/mosquitto/persist.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "system/mosquitto/replay.h"
#include "system/mosquitto/save.h"

/* With less free, a write may have failed. */
#define FULL_BELOW (1 << 20)
/* Left for subscriptions, and for what grows a save unseen. */
#define HEADROOM (4 << 20)
/* What a save takes for a message beyond the size of its record. */
#define MESSAGE_OVERHEAD 64
#define RESERVE_SIZE (64 << 10)
/* Bounds a replay. */
#define SAVE_AT_LOG_SIZE (16 << 20)

static struct persist_paths paths_of(const char *save)
{
    struct text copy = text_of("%s", save);
    const char *directory = dirname(copy.s);
    return (struct persist_paths){.directory = text_of("%s", directory),
                                  .save = text_of("%s", save),
                                  .draft = text_of("%s/" PERSIST_DRAFT, directory),
                                  .unfinished_draft = text_of("%s/" PERSIST_DRAFT ".new", directory),
                                  .log = text_of("%s/" PERSIST_LOG, directory),
                                  .shared = text_of("%s/" PERSIST_SHARED, directory),
                                  .reserve = text_of("%s/" PERSIST_RESERVE, directory)};
}

/* Recovery */

static bool survey(struct slice log, const char *path, struct persist_survey *found, struct error *err)
{
    struct redo record;
    *found = (struct persist_survey){0};
    for (enum redo_found next; (next = redo_next(&log, &record)) != REDO_END;) {
        if (next == REDO_NEWER)
            return FAIL(err, FAULT_REFUSED, "a later release of mqha wrote %s; upgrade mqha here", path);
        found->records += next == REDO_RECORD;
        found->damaged += next == REDO_DAMAGED;
    }
    found->torn_bytes = log.size;
    return true;
}

static bool write_draft(const struct replay_input *input, const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot make %s", path);
    FILE *out = must(fdopen(fd, "w"));
    replay_write(input, out);
    bool written = !ferror(out);
    if (fclose(out) == 0 && written)
        return true;
    error_set_errno(
        err, "neither the volume nor %s takes a copy of the save; if they are full, run 'mqha grow'", path);
    unlink(path);
    return false;
}

/* Even a link can need a block, so some are held back for it. A full volume gets them with a later save. */
static void keep_reserve(const struct persist_paths *paths)
{
    if (file_exists(paths->reserve.s))
        return;
    AUTO_FREE char *zeros = must(calloc(1, RESERVE_SIZE));
    file_write_bytes(paths->reserve.s, zeros, RESERVE_SIZE, 0600, NULL);
}

static bool link_draft(const struct persist_paths *paths, const char *target, struct error *err)
{
    if (!file_remove(paths->reserve.s, err))
        return false;
    return symlink(target, paths->draft.s) == 0 || FAIL_ERRNO(err, "cannot make the link %s", paths->draft.s);
}

bool persist_recover(const char *path, const char *spare, struct error *err)
{
    const struct persist_paths all = paths_of(path);
    const struct persist_paths *paths = &all;
    struct persist_survey found;
    AUTO_UNMAP struct slice save = {0};
    AUTO_UNMAP struct slice shared = {0};
    AUTO_UNMAP struct slice log = {0};
    if (!slice_map(paths->save.s, &save, err) || !slice_map(paths->shared.s, &shared, err) ||
        !slice_map(paths->log.s, &log, err) || !survey(shared, paths->shared.s, &found, err) ||
        !survey(log, paths->log.s, &found, err))
        return false;
    if (!file_remove(paths->draft.s, err) || !file_remove(paths->unfinished_draft.s, err))
        return false;
    struct replay_input input = {save, shared, log, time(NULL)};
    if (save.size == 0 || save_well_formed(save))
        return write_draft(&input, paths->draft.s, NULL) ||
               (write_draft(&input, spare, err) && link_draft(paths, spare, err));
    /* An adopted file may be of an earlier format, which Mosquitto reads itself. */
    if (found.records == 0)
        return link_draft(paths, paths->save.s, err);
    return FAIL(err, FAULT_REFUSED,
                "%s is damaged or of an unknown format, so the %zu records of %s cannot be added to it; "
                "restore a backup, or move one of the two files away and lose what it holds",
                paths->save.s, found.records, paths->log.s);
}

/* Running */

static bool breaks(struct persist *store, struct error *err)
{
    store->broken = store->save_wanted = true;
    return FAIL(err, store->cause.kind, "%s", store->cause.text);
}

bool persist_open(struct persist *store, const char *save, struct persist_survey *found, struct error *err)
{
    *store = (struct persist){.paths = paths_of(save), .log = -1};
    const struct persist_paths *paths = &store->paths;
    AUTO_UNMAP struct slice saved = {0};
    AUTO_UNMAP struct slice shared = {0};
    AUTO_UNMAP struct slice log = {0};
    if (!slice_map(save, &saved, err) || !slice_map(paths->shared.s, &shared, err) ||
        !slice_map(paths->log.s, &log, err) || !survey(log, paths->log.s, found, err))
        return false;
    /* Without it Mosquitto has started empty, and its first save would replace everything. */
    if (unlink(paths->draft.s) != 0)
        return FAIL_ERRNO(err, "mqha-mosquitto must run before each start, and make %s", paths->draft.s);
    store->log = open(paths->log.s, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    store->log_size = log.size - found->torn_bytes;
    if (store->log < 0 || ftruncate(store->log, (off_t)store->log_size) != 0 || fsync(store->log) != 0)
        return FAIL_ERRNO(err, "cannot open %s", paths->log.s);
    keep_reserve(paths);
    store->save_size = saved.size;
    store->growth = 2 * store->log_size;
    FILE *copy = must(open_memstream(&store->shared, &store->shared_size));
    slice_put(copy, shared);
    fclose(copy);
    if (saved.size > 0 && !save_well_formed(saved)) {
        error_set(&store->cause, FAULT_UNAVAILABLE, "%s is not yet saved in today's format", save);
        breaks(store, NULL);
    }
    return file_sync_directory(paths->directory.s, err);
}

void persist_close(struct persist *store)
{
    file_close(&store->log);
    free(store->shared);
    store->shared = NULL;
}

static uint64_t free_space(const struct persist *store)
{
    struct statvfs volume;
    return fstatvfs(store->log, &volume) == 0 ? (uint64_t)volume.f_bavail * volume.f_frsize : 0;
}

static bool has_session(struct slice save, struct slice client)
{
    struct chunk chunk;
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);)
        if (chunk.kind == CHUNK_SESSION && slice_is(chunk.client, client))
            return true;
    return false;
}

/* Only the sessions of a save, so that has_session need not pass every message each time. */
static char *sessions_of(struct slice save, size_t *size)
{
    char *data = NULL;
    struct chunk chunk;
    FILE *out = must(open_memstream(&data, size));
    save_put_head(out);
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);)
        if (chunk.kind == CHUNK_SESSION)
            slice_put(out, chunk.whole);
    return must(fclose(out) == 0 ? data : NULL);
}

/* Takes in one change of the shared subscriptions, or drops those whose session is not among `sessions`. */
static bool update_shared(struct persist *store, const struct redo *change, struct slice sessions)
{
    AUTO_FREE char *data = NULL;
    size_t size = 0;
    size_t added_size = 0;
    AUTO_FREE char *added =
        change != NULL && change->kind == REDO_SUBSCRIBE ? redo_encode(change, &added_size) : NULL;
    FILE *out = must(open_memstream(&data, &size));
    struct slice old = {store->shared, store->shared_size};
    struct redo each;
    for (struct slice rest = old, from = old; redo_next(&rest, &each) == REDO_RECORD; from = rest) {
        if (change != NULL && slice_is(each.client, change->client) && slice_is(each.topic, change->topic)) {
            slice_put(out, (struct slice){added, added_size});
            added_size = 0;
        } else if (change != NULL || has_session(sessions, each.client)) {
            slice_put(out, slice_take(&from, from.size - rest.size));
        }
    }
    slice_put(out, (struct slice){added, added_size});
    must(fclose(out) == 0 ? data : NULL);
    if (slice_is(old, (struct slice){data, size}))
        return true;
    if (!file_write_bytes(store->paths.shared.s, data, size, 0600, &store->cause))
        return false;
    free(store->shared);
    store->shared = data;
    store->shared_size = size;
    data = NULL;
    return true;
}

/* Only as the log is emptied: until then its messages need the subscriptions as they were. */
static bool take_shared_from_log(struct persist *store)
{
    AUTO_UNMAP struct slice log = {0};
    bool done = slice_map(store->paths.log.s, &log, &store->cause);
    struct slice rest = log;
    struct redo each;
    for (enum redo_found found;
         done && ((found = redo_next(&rest, &each)) == REDO_RECORD || found == REDO_DAMAGED);)
        if (found == REDO_RECORD && each.kind != REDO_PUBLISH && slice_starts(each.topic, SHARED_PREFIX))
            done = update_shared(store, &each, slice_of(""));
    return done;
}

/* The old save still takes its space, so a volume that filled during this one is still full. */
static bool accept_draft(struct persist *store)
{
    const struct persist_paths *paths = &store->paths;
    struct error *err = &store->cause;
    AUTO_UNMAP struct slice draft = {0};
    if (free_space(store) < FULL_BELOW)
        return FAIL(err, FAULT_UNAVAILABLE, "the volume is too full for a save; run 'mqha grow'");
    AUTO_CLOSE int fd = open(paths->draft.s, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fsync(fd) != 0)
        return FAIL_ERRNO(err, "cannot sync %s", paths->draft.s);
    if (!slice_map(paths->draft.s, &draft, err))
        return false;
    if (!save_well_formed(draft))
        return FAIL(err, FAULT_FAILED, "Mosquitto's save is cut short, or not in the format of Mosquitto 2");
    if (rename(paths->draft.s, paths->save.s) != 0)
        return FAIL_ERRNO(err, "cannot replace %s", paths->save.s);
    store->save_size = draft.size;
    if (!file_sync_directory(paths->directory.s, err) || !take_shared_from_log(store))
        return false;
    if ((store->log_size > 0 || store->broken) && (ftruncate(store->log, 0) != 0 || fsync(store->log) != 0))
        return FAIL_ERRNO(err, "cannot empty %s", paths->log.s);
    store->log_size = store->growth = 0;
    if (store->shared_size == 0)
        return true;
    size_t size = 0;
    AUTO_FREE char *sessions = sessions_of(draft, &size);
    return update_shared(store, NULL, (struct slice){sessions, size});
}

bool persist_settle(struct persist *store, struct error *err)
{
    if (file_exists(store->paths.unfinished_draft.s)) {
        unlink(store->paths.unfinished_draft.s);
        error_set(&store->cause, FAULT_UNAVAILABLE,
                  "Mosquitto could not finish a save; if the volume is full, run 'mqha grow'");
        return breaks(store, err);
    }
    if (file_missing(store->paths.draft.s))
        return true;
    if (!accept_draft(store)) {
        unlink(store->paths.draft.s);
        return breaks(store, err);
    }
    keep_reserve(&store->paths);
    store->broken = store->save_wanted = false;
    return true;
}

static bool check_room(struct persist *store, size_t size, struct error *err)
{
    uint64_t needed = store->save_size + 2 * (store->growth + size + MESSAGE_OVERHEAD) + size + HEADROOM;
    uint64_t available = free_space(store);
    /* A save gives back what has been consumed, so ask for one well before the room runs out. */
    if (needed + 2 * store->growth > available || store->log_size > SAVE_AT_LOG_SIZE)
        store->save_wanted = true;
    return needed <= available ||
           FAIL(err, FAULT_UNAVAILABLE,
                "Mosquitto needs %s free to go on saving, and the volume has %s; let consumers drain it, or "
                "run 'mqha grow'",
                text_bytes(needed).s, text_bytes(available).s);
}

bool persist_append(struct persist *store, const struct redo *record, struct error *err)
{
    persist_settle(store, NULL);
    if (store->broken)
        return breaks(store, err);
    size_t size = 0;
    AUTO_FREE char *data = redo_encode(record, &size);
    bool message = record->kind == REDO_PUBLISH;
    bool clears_retained = record->retain && record->payload.size == 0;
    if (message && !clears_retained && !check_room(store, size, err))
        return false;
    if (!file_write_all(store->log, data, size) || fdatasync(store->log) != 0) {
        error_set_errno(&store->cause, "cannot write to %s", store->paths.log.s);
        return breaks(store, err);
    }
    store->log_size += size;
    store->growth += size + MESSAGE_OVERHEAD;
    return true;
}
