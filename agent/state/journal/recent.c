#include "state/journal/recent.h"

#include <glob.h>
#include <string.h>

#include "base/file_stamp.h"
#include "state/journal/journal.h"

static int64_t last_number(const json_t *records)
{
    return json_int(json_array_get(records, json_array_size(records) - 1), "seq");
}

/* Skips what is too old to show, unless the journal has begun anew since its number was `known`. */
static json_t *read_end(const char *directory, int64_t known, struct error *err)
{
    json_t *records = journal_read(directory, known > RECENT_MAX ? known - RECENT_MAX : 0, err);
    if (last_number(records) >= known)
        return records;
    json_decref(records);
    return journal_read(directory, 0, err);
}

/* Merges by time, from the newest back. Each journal keeps its own order even if the clock was set back. */
static void add_journal(struct recent *recent, const json_t *known, const char *directory, const char *name)
{
    json_auto_t *records = read_end(directory, json_int(known, text_printable(name).s), &recent->problem);
    size_t left = json_array_size(records);
    if (left > 0)
        json_put_int(recent->counts, text_printable(name).s, last_number(records));
    size_t place = json_array_size(recent->notices);
    for (int taken = 0; left > 0 && taken < RECENT_MAX; taken++) {
        json_t *record = json_array_get(records, --left);
        json_put_text(record, "journal", name);
        while (place > 0 && strcmp(json_text(json_array_get(recent->notices, place - 1), "time"),
                                   json_text(record, "time")) > 0)
            place--;
        json_array_insert(recent->notices, place, record);
    }
    while (json_array_size(recent->notices) > RECENT_MAX)
        json_array_remove(recent->notices, 0);
}

void recent_update(struct recent *recent, const char *own, const char *others)
{
    /* The 1 tells an empty directory from one that was never read. */
    uint64_t stamp =
        1 + file_stamp_all(text_of("%s/*.jsonl", own).s) + file_stamp_all(text_of("%s/*/*.jsonl", others).s);
    if (stamp == recent->stamp)
        return;
    json_auto_t *known = json_incref(recent->counts);
    recent_free(recent);
    *recent = (struct recent){stamp, must(json_array()), must(json_object()), {0}};
    add_journal(recent, known, own, "mqhad");
    glob_t directories = {0};
    glob(text_of("%s/*/", others).s, 0, NULL, &directories);
    for (size_t i = 0; i < directories.gl_pathc; i++) {
        char *path = directories.gl_pathv[i];
        path[strlen(path) - 1] = '\0';
        add_journal(recent, known, path, strrchr(path, '/') + 1);
    }
    globfree(&directories);
}

void recent_free(struct recent *recent)
{
    json_decref(recent->notices);
    json_decref(recent->counts);
    *recent = (struct recent){0};
}
