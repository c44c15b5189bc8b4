#include "ha/witness/records.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#define LOCK_WAIT_MS 5000
#define CHECK_DISK_EVERY_S 60

static struct text path_of(const char *directory, const char *id, const char *kind)
{
    return text_of("%s/%s.%s", directory, id, kind);
}

json_t *records_pair_to_json(const struct records_pair *pair)
{
    return must(json_pack("{ss ss ss so}", "id", pair->id, "node1", pair->nodes[0], "node2", pair->nodes[1],
                          "key", key_to_json(&pair->key)));
}

bool records_pair_from_json(const json_t *object, struct records_pair *pair, struct error *err)
{
    return (TEXT_COPY(pair->id, json_text(object, "id")) && pair_id_valid(pair->id) &&
            TEXT_COPY(pair->nodes[0], json_text(object, "node1")) && name_is_plain(pair->nodes[0]) &&
            TEXT_COPY(pair->nodes[1], json_text(object, "node2")) && name_is_plain(pair->nodes[1]) &&
            key_from_json(json_object_get(object, "key"), &pair->key, NULL)) ||
           FAIL(err, FAULT_FAILED, "the description of a pair is damaged");
}

static bool read_pair(const char *path, struct records_pair *pair, struct error *err)
{
    json_auto_t *object = json_read_file(path, err);
    return object != NULL && records_pair_from_json(object, pair, err);
}

int records_pairs(const char *directory, struct records_pair pairs[RECORDS_PAIR_MAX])
{
    glob_t found;
    int count = 0;
    if (glob(path_of(directory, "*", "pair").s, 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc && count < RECORDS_PAIR_MAX; i++) {
        struct error err;
        if (read_pair(found.gl_pathv[i], &pairs[count], &err))
            count++;
        else
            log_error("%s: %s", found.gl_pathv[i], err.text);
    }
    globfree(&found);
    return count;
}

bool records_check_room(const char *directory, struct error *err)
{
    struct records_pair pairs[RECORDS_PAIR_MAX];
    return records_pairs(directory, pairs) < RECORDS_PAIR_MAX ||
           FAIL(err, FAULT_REFUSED, "a witness serves at most %d pairs; 'mqha witness forget' drops one",
                RECORDS_PAIR_MAX);
}

int records_lock(const char *directory, struct error *err)
{
    return file_lock(text_of("%s/lock", directory).s, LOCK_WAIT_MS, err);
}

bool records_load_pair(const char *directory, const char *id, struct records_pair *pair, struct error *err)
{
    return read_pair(path_of(directory, id, "pair").s, pair, err);
}

bool records_save_pair(const char *directory, const struct records_pair *pair, struct error *err)
{
    json_auto_t *object = records_pair_to_json(pair);
    return json_write_file(path_of(directory, pair->id, "pair").s, object, 0600, err);
}

bool records_remove_pair(const char *directory, const char *id, struct error *err)
{
    return file_remove(path_of(directory, id, "records").s, err) &&
           file_remove(path_of(directory, id, "pair").s, err);
}

/* Otherwise an epoch would be given twice. */
static bool epochs_sound(json_t *book)
{
    FOR_EACH_MEMBER (json_object_get(book, "records"), uid, record)
        if (json_int(record, "epoch") > json_int(book, "epoch"))
            return false;
    return json_int(book, "epoch") > 0 && json_int(book, "epoch") < INT64_MAX;
}

/* The file: the records, and the last epoch that any of them was given. */
static json_t *read_book(const char *directory, const char *id, struct error *err)
{
    struct error why = {FAULT_FAILED, "it is damaged"};
    struct text path = path_of(directory, id, "records");
    json_auto_t *book = json_read_file(path.s, &why);
    if (json_is_object(json_object_get(book, "records")) && epochs_sound(book))
        return json_incref(book);
    /* Counting on from the clock repeats no epoch of a file that was lost. */
    if (why.kind == FAULT_NOT_FOUND)
        return must(json_pack("{sI s{}}", "epoch", (json_int_t)clock_wall(), "records"));
    return FAIL_NULL(err, FAULT_FAILED,
                     "the witness cannot read %s (%s); remove it there, and the pair makes it anew", path.s,
                     why.text);
}

json_t *records_load(const char *directory, const char *id, struct error *err)
{
    json_auto_t *book = read_book(directory, id, err);
    return json_incref(json_object_get(book, "records"));
}

struct witness_record records_find(const json_t *records, const char *uid)
{
    const json_t *record = json_object_get(records, uid);
    const json_t *owner = json_object_get(record, "owner");
    if (!json_is_integer(owner) || json_integer_value(owner) < 0 || json_integer_value(owner) > 2 ||
        json_int(record, "epoch") <= 0)
        return (struct witness_record){0};
    return (struct witness_record){json_int(record, "epoch"), (int)json_integer_value(owner)};
}

bool records_swap(const char *directory, const char *id, const char *uid, int64_t seen_epoch, int64_t above,
                  int owner, struct error *err)
{
    json_auto_t *book = read_book(directory, id, err);
    if (book == NULL)
        return false;
    json_t *records = json_object_get(book, "records");
    struct witness_record record = records_find(records, uid);
    if (record.epoch == 0 && json_object_size(records) >= RECORDS_PER_PAIR_MAX)
        return FAIL(err, FAULT_FAILED,
                    "the witness holds at most %d records of a pair; remove it and add it again",
                    RECORDS_PER_PAIR_MAX);
    int64_t last = json_int(book, "epoch");
    if (!witness_swap(&record, seen_epoch, owner, (last > above ? last : above) + 1))
        return FAIL(err, FAULT_REFUSED, "the record has changed");
    json_put_int(book, "epoch", record.epoch);
    json_object_set_new(records, uid,
                        must(json_pack("{sI si}", "epoch", (json_int_t)record.epoch, "owner", record.owner)));
    return json_write_file(path_of(directory, id, "records").s, book, 0600, err);
}

bool records_forget(const char *directory, const char *id, const char *uid, struct error *err)
{
    json_auto_t *book = read_book(directory, id, err);
    return book != NULL && (json_object_del(json_object_get(book, "records"), uid) != 0 ||
                            json_write_file(path_of(directory, id, "records").s, book, 0600, err));
}

bool records_check_disk(const char *directory, struct error *err)
{
    struct stat last;
    struct text path = text_of("%s/probe", directory);
    int64_t age_s = stat(path.s, &last) == 0 ? clock_wall() / 1000 - last.st_mtime : -1;
    return (age_s >= 0 && age_s < CHECK_DISK_EVERY_S) ||
           file_write(path.s, clock_iso(clock_wall()).s, 0600, err);
}

static struct text invitation_path(const char *directory)
{
    return text_of("%s/invitation", directory);
}

bool records_invite(const char *directory, const char *key_hex, int64_t until, struct error *err)
{
    json_auto_t *object =
        must(json_pack("{si ss sI}", "generation", 1, "key", key_hex, "until", (json_int_t)until));
    return json_write_file(invitation_path(directory).s, object, 0600, err);
}

bool records_invitation(const char *directory, struct group_key *key)
{
    json_auto_t *object = json_read_file(invitation_path(directory).s, NULL);
    return json_int(object, "until") > clock_wall() && key_from_json(object, key, NULL);
}

bool records_end_invitation(const char *directory, struct error *err)
{
    return file_remove(invitation_path(directory).s, err);
}
