#include "state/journal/follow.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "core/alarm.h"
#include "state/journal/journal.h"

#define DAEMON_JOURNAL "mqhad"

struct follow {
    struct text state;
    struct text path;
    int lock;
    int changes;
    bool saving_fails;
    json_t *places; /* stored: for each journal, "seq" and "time" of the last record passed on */
    json_t *owed;   /* stored: records that go before those of any journal */
    json_t *queues; /* for each journal, the records read and not yet passed on */
    json_t *stamps; /* for each journal, what its file was like when it was read */
    json_t *giving; /* `owed` or one of the queues, while its first record is with the caller */
};

static struct text cursor_file(const char *state, const char *name)
{
    return text_of("%s/cursors/%s.json", state, name);
}

static struct text directory_of(const struct follow *follow, const char *journal)
{
    return text_is(journal, DAEMON_JOURNAL) ? text_of("%s/journal", follow->state.s)
                                            : text_of("%s/journals/%s", follow->state.s, journal);
}

static void save(struct follow *follow)
{
    struct error err;
    json_auto_t *cursor = must(json_pack("{sO sO}", "journals", follow->places, "owed", follow->owed));
    bool fails = !json_write_file(follow->path.s, cursor, 0644, &err);
    if (fails && !follow->saving_fails)
        log_error("a restart would repeat notices: %s", err.text);
    follow->saving_fails = fails;
}

static int64_t place_of(const struct follow *follow, const char *journal)
{
    int64_t number = json_int(json_object_get(follow->places, journal), "seq");
    return number > 0 ? number : 0;
}

static void move_to(struct follow *follow, const char *journal, int64_t number, const char *time)
{
    json_object_set_new(follow->places, journal,
                        must(json_pack("{sI ss}", "seq", (json_int_t)number, "time", time)));
}

static void owe(struct follow *follow, const char *journal, json_t *record)
{
    json_put_text(record, "journal", journal);
    json_array_append(follow->owed, record);
}

static void owe_notice(struct follow *follow, const char *journal, enum notice_kind kind, const char *detail)
{
    struct notice notice = notice_make(kind, (struct notice_fields){.detail = detail});
    json_auto_t *record = journal_record(&notice, 0, clock_wall());
    log_warning("%s: %s", catalogue_entry(kind)->id, notice.text);
    owe(follow, journal, record);
}

static void find_journals(struct follow *follow)
{
    glob_t found = {0};
    glob(text_of("%s/journals/*", follow->state.s).s, GLOB_ONLYDIR, NULL, &found);
    for (size_t i = 0; i <= found.gl_pathc; i++) {
        const char *journal = i == 0 ? DAEMON_JOURNAL : strrchr(found.gl_pathv[i - 1], '/') + 1;
        if (json_object_get(follow->queues, journal) == NULL)
            json_object_set_new(follow->queues, journal, must(json_array()));
        inotify_add_watch(follow->changes, directory_of(follow, journal).s, IN_MODIFY | IN_MOVED_TO);
    }
    globfree(&found);
}

/* A queue manager that has left the group still has a last notice on replication, which is no alarm now. */
static bool stands(const json_t *latest, const json_t *record)
{
    struct notice removal =
        notice_make(NOTICE_REMOVED, (struct notice_fields){.qm = json_text(record, "qm")});
    return alarm_cleared_by(catalogue_find(json_text(record, "id"))).s[0] != '\0' &&
           catalogue_find(json_text(json_object_get(latest, removal.subject), "id")) != NOTICE_REMOVED;
}

static void start_at_present(struct follow *follow, const char *journal)
{
    json_auto_t *latest = journal_read_latest(directory_of(follow, journal).s, NULL);
    FOR_EACH_MEMBER (latest, subject, record) {
        if (stands(latest, record))
            owe(follow, journal, record);
        if (json_int(record, "seq") > place_of(follow, journal))
            move_to(follow, journal, json_int(record, "seq"), json_text(record, "time"));
    }
}

static bool load(struct follow *follow, struct error *err)
{
    struct error why = {0};
    AUTO_FREE char *text = file_read(follow->path.s, &why);
    json_auto_t *cursor = text != NULL ? json_loads(text, 0, NULL) : NULL;
    if (json_int(cursor, "format") > FORMAT_VERSION)
        return json_check_format(cursor, follow->path.s, err);
    json_t *places = json_object_get(cursor, "journals");
    json_t *owed = json_object_get(cursor, "owed");
    if (json_is_object(places) && json_is_array(owed)) {
        json_object_update(follow->places, places);
        json_array_extend(follow->owed, owed);
        return true;
    }
    if (why.kind != FAULT_NOT_FOUND)
        log_error("%s is damaged; going on with the alarms that stand", follow->path.s);
    find_journals(follow);
    FOR_EACH_MEMBER (follow->queues, journal, queue)
        start_at_present(follow, journal);
    save(follow);
    return true;
}

struct follow *follow_open(const char *state, const char *name, struct error *err)
{
    struct follow *follow = must(malloc(sizeof *follow));
    *follow = (struct follow){.state = text_of("%s", state),
                              .path = cursor_file(state, name),
                              .lock = file_lock(text_of("%s/cursors/%s.lock", state, name).s, 1000, err),
                              .changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
                              .places = must(json_object()),
                              .owed = must(json_array()),
                              .queues = must(json_object()),
                              .stamps = must(json_object())};
    if (follow->lock >= 0 && load(follow, err))
        return follow;
    follow_close(follow);
    return NULL;
}

void follow_close(struct follow *follow)
{
    file_close(&follow->lock);
    file_close(&follow->changes);
    json_decref(follow->places);
    json_decref(follow->owed);
    json_decref(follow->queues);
    json_decref(follow->stamps);
    free(follow);
}

bool follow_forget(const char *state, const char *name, struct error *err)
{
    return file_remove(cursor_file(state, name).s, err);
}

int follow_fd(const struct follow *follow)
{
    return follow->changes;
}

/* The records after the cursor. It reads the cursor's own as well, to see that this is still the same
 * journal. */
static json_t *read_on(struct follow *follow, const char *journal, struct error *err)
{
    struct text directory = directory_of(follow, journal);
    int64_t place = place_of(follow, journal);
    const char *time = json_text(json_object_get(follow->places, journal), "time");
    json_t *records = journal_read(directory.s, place > 0 ? place - 1 : 0, err);
    const json_t *first = json_array_get(records, 0);
    if (records == NULL || place == 0 || json_int(first, "seq") > place)
        return records;
    if (first != NULL && (time[0] == '\0' || text_is(json_text(first, "time"), time))) {
        json_array_remove(records, 0);
        return records;
    }
    json_decref(records);
    records = journal_read(directory.s, 0, err);
    if (json_array_size(records) > 0) {
        owe_notice(follow, journal, NOTICE_JOURNAL_REPLACED, journal);
        move_to(follow, journal, 0, "");
        save(follow);
    }
    return records;
}

static void refill(struct follow *follow, const char *journal, json_t *queue)
{
    struct text path = journal_file(directory_of(follow, journal).s);
    struct text stamp = text_of("%" PRIx64, file_stamp(path.s));
    if (text_is(json_text(follow->stamps, journal), stamp.s))
        return;
    json_put_text(follow->stamps, journal, stamp.s);

    AUTO_CLOSE int fd = open(path.s, O_RDONLY | O_CLOEXEC);
    struct error err;
    json_auto_t *records = read_on(follow, journal, &err);
    if (records == NULL)
        log_error("%s", err.text);
    /* They may not be synced yet, and a power cut must not leave the cursor beyond the journal. */
    if (json_array_size(records) > 0 && fd >= 0)
        fdatasync(fd);
    json_array_extend(queue, records);
}

static void bridge_gap(struct follow *follow, const char *journal, int64_t next)
{
    int64_t place = place_of(follow, journal);
    owe_notice(follow, journal, NOTICE_MISSED,
               text_of("numbers %" PRId64 " to %" PRId64 " of %s", place + 1, next - 1, journal).s);
    json_auto_t *latest = journal_read_latest(directory_of(follow, journal).s, NULL);
    FOR_EACH_MEMBER (latest, subject, record)
        if (json_int(record, "seq") > place && json_int(record, "seq") < next)
            owe(follow, journal, record);
    move_to(follow, journal, next - 1, "");
    save(follow);
}

static const char *first_time(const json_t *queue)
{
    return json_text(json_array_get(queue, 0), "time");
}

/* The queue whose first record is the oldest, or NULL. */
static json_t *oldest_queue(struct follow *follow)
{
    find_journals(follow);
    json_t *oldest = NULL;
    FOR_EACH_MEMBER (follow->queues, journal, queue) {
        if (json_array_size(queue) == 0)
            refill(follow, journal, queue);
        json_t *first = json_array_get(queue, 0);
        if (first == NULL)
            continue;
        json_put_text(first, "journal", journal);
        if (json_int(first, "seq") - 1 > place_of(follow, journal))
            bridge_gap(follow, journal, json_int(first, "seq"));
        if (oldest == NULL || strcmp(first_time(queue), first_time(oldest)) < 0)
            oldest = queue;
    }
    return oldest;
}

json_t *follow_next(struct follow *follow)
{
    char events[4096];
    while (read(follow->changes, events, sizeof events) > 0)
        continue;
    if (follow->giving == NULL) {
        json_t *queue = oldest_queue(follow);
        follow->giving = json_array_size(follow->owed) > 0 ? follow->owed : queue;
    }
    return json_array_get(follow->giving, 0);
}

void follow_done(struct follow *follow)
{
    const json_t *record = json_array_get(follow->giving, 0);
    if (record != NULL && follow->giving != follow->owed)
        move_to(follow, json_text(record, "journal"), json_int(record, "seq"), json_text(record, "time"));
    json_array_remove(follow->giving, 0);
    follow->giving = NULL;
    save(follow);
}
