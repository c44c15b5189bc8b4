#include "state/journal/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "core/last_notice.h"

#define RECORD_START "{\"seq\":"

struct journal {
    struct text current;
    struct text previous;
    size_t file_bytes;
    int fd;           /* -1 until there is a current file */
    size_t size;      /* of its whole lines */
    size_t header;    /* of its first line */
    int64_t numbered; /* the last number given */
    int64_t stored;   /* the last number on disk */
    json_t *latest;   /* of the stored records */
    json_t *backlog;
    pthread_mutex_t backlog_lock; /* never held while the disk is used */
};

struct text journal_file(const char *directory)
{
    return text_of("%s/notices.jsonl", directory);
}

static struct text previous_file(const char *directory)
{
    return text_of("%s/notices.1.jsonl", directory);
}

static bool plausible(json_t *line)
{
    const int64_t limit = INT64_C(1) << 53;
    bool sound = json_int(line, "seq") < limit && json_int(line, "after") < limit;
    FOR_EACH_MEMBER (json_object_get(line, "latest"), subject, record)
        sound = sound && json_int(record, "seq") < limit;
    return sound;
}

/* Appends every whole line that parses to `lines`, but spares itself those that plainly are not above
 * `after`. *size ends the last whole line. A missing file is empty. */
static bool scan(const char *path, int64_t after, json_t *lines, size_t *size, struct error *err)
{
    *size = 0;
    FILE *in = fopen(path, "re");
    if (in == NULL)
        return errno == ENOENT || FAIL_ERRNO(err, "cannot read %s", path);
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    ssize_t length;
    bool readable = true;
    while (readable && (length = getline(&line, &room, in)) > 0 && line[length - 1] == '\n') {
        *size += (size_t)length;
        if (after > 0 && text_starts(line, RECORD_START) &&
            strtoll(line + strlen(RECORD_START), NULL, 10) <= after)
            continue;
        json_auto_t *record = json_loadb(line, (size_t)length, 0, NULL);
        if (json_object_get(record, "format") != NULL)
            readable = json_check_format(record, path, err);
        if (json_is_object(record) && plausible(record))
            json_array_append(lines, record);
    }
    fclose(in);
    return readable;
}

static void note_stored(struct journal *journal, json_t *record)
{
    /* Removing first keeps the object in the order of the numbers. */
    const char *subject = json_text(record, "subject");
    json_object_del(journal->latest, subject);
    json_object_set(journal->latest, subject, record);
    if (json_object_size(journal->latest) > LAST_NOTICES_MAX)
        json_object_del(journal->latest,
                        text_of("%s", json_object_iter_key(json_object_iter(journal->latest))).s);
    if (json_int(record, "seq") > journal->stored)
        journal->stored = json_int(record, "seq");
}

static bool recover(struct journal *journal, const char *path, struct error *err)
{
    json_auto_t *lines = must(json_array());
    if (!scan(path, 0, lines, &journal->size, err))
        return false;
    FOR_EACH_ITEM (lines, index, line) {
        FOR_EACH_MEMBER (json_object_get(line, "latest"), subject, record)
            note_stored(journal, record);
        if (json_int(line, "seq") > 0)
            note_stored(journal, line);
        else if (json_int(line, "after") > journal->stored)
            journal->stored = json_int(line, "after");
    }
    return true;
}

static char *header_line(const struct journal *journal)
{
    json_auto_t *header = must(json_pack("{si sI sO}", "format", FORMAT_VERSION, "after",
                                         (json_int_t)journal->stored, "latest", journal->latest));
    AUTO_FREE char *text = must(json_dumps(header, JSON_COMPACT));
    char *line;
    return must(asprintf(&line, "%s\n", text) < 0 ? NULL : line);
}

static bool open_current(struct journal *journal, struct error *err)
{
    AUTO_FREE char *header = header_line(journal);
    journal->header = strlen(header);
    if (journal->size == 0) {
        if (!file_write(journal->current.s, header, 0644, err))
            return false;
        journal->size = journal->header;
    }
    journal->fd = open(journal->current.s, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (journal->fd < 0 || (lseek(journal->fd, 0, SEEK_END) > (off_t)journal->size &&
                            ftruncate(journal->fd, (off_t)journal->size) != 0)) {
        file_close(&journal->fd);
        return FAIL_ERRNO(err, "cannot open %s", journal->current.s);
    }
    /* With its room set aside, the journal carries on when something else fills the disk. */
    (void)fallocate(journal->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)(journal->header + journal->file_bytes));
    return true;
}

struct journal *journal_open(const char *directory, size_t file_bytes, struct error *err)
{
    struct journal *journal = must(malloc(sizeof *journal));
    *journal = (struct journal){.current = journal_file(directory),
                                .previous = previous_file(directory),
                                .file_bytes = file_bytes,
                                .fd = -1,
                                .latest = must(json_object()),
                                .backlog = must(json_array()),
                                .backlog_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!recover(journal, journal->previous.s, err) || !recover(journal, journal->current.s, err)) {
        journal_close(journal);
        return NULL;
    }
    journal->numbered = journal->stored;
    open_current(journal, NULL);
    return journal;
}

void journal_close(struct journal *journal)
{
    file_close(&journal->fd);
    json_decref(journal->latest);
    json_decref(journal->backlog);
    free(journal);
}

json_t *journal_latest(const struct journal *journal)
{
    return journal->latest;
}

json_t *journal_record(const struct notice *notice, int64_t number, int64_t wall)
{
    json_t *record = must(json_object());
    json_put_int(record, "seq", number);
    json_put_text(record, "time", clock_iso(wall).s);
    json_put_text(record, "id", catalogue_entry(notice->kind)->id);
    json_put_text(record, "severity", notice_severity(notice->kind));
    json_put_text(record, "subject", notice->subject);
    json_put_text(record, "text", notice->text);
    if (notice->qm[0] != '\0')
        json_put_text(record, "qm", notice->qm);
    if (notice->node[0] != '\0')
        json_put_text(record, "node", notice->node);
    if (notice->interface[0] != '\0')
        json_put_text(record, "interface", notice->interface);
    return record;
}

int64_t journal_add(struct journal *journal, const struct notice *notice, int64_t wall)
{
    json_t *record = journal_record(notice, ++journal->numbered, wall);
    pthread_mutex_lock(&journal->backlog_lock);
    if (json_array_size(journal->backlog) == JOURNAL_BACKLOG_MAX)
        json_array_remove(journal->backlog, 0);
    json_array_append_new(journal->backlog, record);
    pthread_mutex_unlock(&journal->backlog_lock);
    return journal->numbered;
}

static bool append(struct journal *journal, json_t *record, struct error *err)
{
    AUTO_FREE char *line = must(json_dumps(record, JSON_COMPACT));
    size_t length = strlen(line);
    line[length++] = '\n';

    if (journal->fd >= 0 && journal->size + length > journal->header + journal->file_bytes) {
        if (rename(journal->current.s, journal->previous.s) != 0)
            return FAIL_ERRNO(err, "cannot rotate %s", journal->current.s);
        file_close(&journal->fd);
        journal->size = 0;
    }
    if (journal->fd < 0 && !open_current(journal, err))
        return false;
    if (!file_write_all(journal->fd, line, length) || fdatasync(journal->fd) != 0) {
        file_close(&journal->fd); /* opening it again cuts off what was half written */
        return FAIL_ERRNO(err, "cannot write %s", journal->current.s);
    }
    journal->size += length;
    note_stored(journal, record);
    return true;
}

/* Takes `stored` (may be NULL) off the backlog, unless a full backlog has dropped it, and gives the next. */
static json_t *next_queued(struct journal *journal, json_t *stored)
{
    pthread_mutex_lock(&journal->backlog_lock);
    if (stored != NULL && json_array_get(journal->backlog, 0) == stored)
        json_array_remove(journal->backlog, 0);
    json_decref(stored);
    json_t *next = json_incref(json_array_get(journal->backlog, 0));
    pthread_mutex_unlock(&journal->backlog_lock);
    return next;
}

bool journal_flush(struct journal *journal, struct error *err)
{
    json_auto_t *record = next_queued(journal, NULL);
    while (record != NULL && append(journal, record, err))
        record = next_queued(journal, record);
    return record == NULL;
}

json_t *journal_read(const char *directory, int64_t after, struct error *err)
{
    /* The newer file first: a rotation in between then shows records twice, and never hides one. */
    json_auto_t *newer = must(json_array());
    json_auto_t *lines = must(json_array());
    size_t size;
    if (!scan(journal_file(directory).s, after, newer, &size, err) ||
        !scan(previous_file(directory).s, after, lines, &size, err))
        return NULL;
    json_array_extend(lines, newer);

    json_t *records = must(json_array());
    FOR_EACH_ITEM (lines, index, line) {
        if (json_int(line, "seq") > after) {
            after = json_int(line, "seq");
            json_array_append(records, line);
        }
    }
    return records;
}

json_t *journal_read_latest(const char *directory, struct error *err)
{
    /* The current file's header covers the older file, which counts only in the middle of a rotation. */
    struct journal journal = {.latest = must(json_object())};
    if (recover(&journal, journal_file(directory).s, err) &&
        (journal.stored > 0 || recover(&journal, previous_file(directory).s, err)))
        return journal.latest;
    json_decref(journal.latest);
    return NULL;
}
