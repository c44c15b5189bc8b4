#include "addons/contend/board.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "addons/contend/slot.h"
#include "addons/contend/store.h"
#include "base/file.h"

#define RECORD_SIZE 512
#define COUNTER_MAX (INT64_C(1) << 53)

static struct text inside(const char *directory, const char *name)
{
    return text_of("%s/%s", directory, name);
}

struct text board_heartbeat_path(const char *directory)
{
    return inside(directory, "mgr_heartbeat");
}

struct text board_member_path(const char *directory, const char *node)
{
    return text_of("%s/contenders/%s", directory, node);
}

/* 0 if it is out of range. */
static int64_t number(const json_t *object, const char *key, int64_t most)
{
    int64_t value = json_int(object, key);
    return value > 0 && value <= most ? value : 0;
}

struct lease_record board_record_from_json(const json_t *object)
{
    struct lease_record record = {.epoch = number(object, "epoch", COUNTER_MAX),
                                  .beat = number(object, "beat", COUNTER_MAX),
                                  .interval_ms = (int)number(object, "interval_ms", CONTEND_DEADLINE_MAX_MS),
                                  .deadline_ms = (int)number(object, "deadline_ms", CONTEND_DEADLINE_MAX_MS),
                                  .unfenced = json_flag(object, "unfenced")};
    bool whole = record.epoch > 0 && record.interval_ms > 0 && record.deadline_ms > 0 &&
                 TEXT_COPY(record.owner, json_text(object, "owner")) && name_is_plain(record.owner) &&
                 TEXT_COPY(record.token, json_text(object, "token")) && name_is_plain(record.token);
    return whole ? record : (struct lease_record){0};
}

json_t *board_record_to_json(const struct lease_record *record)
{
    return must(json_pack("{ss sI sI ss si si sb}", "owner", record->owner, "epoch",
                          (json_int_t)record->epoch, "beat", (json_int_t)record->beat, "token", record->token,
                          "interval_ms", record->interval_ms, "deadline_ms", record->deadline_ms, "unfenced",
                          record->unfenced));
}

bool board_read_record(const char *directory, struct lease_record *record, struct error *err)
{
    json_auto_t *object = slot_read(board_heartbeat_path(directory).s, err);
    *record = board_record_from_json(object);
    return object != NULL;
}

bool board_write_record(const char *directory, int lock, const struct lease_record *record, struct error *err)
{
    json_auto_t *object = board_record_to_json(record);
    return slot_write(lock, board_heartbeat_path(directory).s, object, RECORD_SIZE, err);
}

/* In place, so that it works in a full directory. The first line is right after the one write. */
bool board_name_primary(const char *directory, const char *node, struct error *err)
{
    struct text path = inside(directory, "mgr_primary_node");
    struct text line = text_of("%s\n", node);
    AUTO_FREE char *present = file_read(path.s, NULL);
    if (text_is(present, line.s))
        return true;
    AUTO_CLOSE int fd = open(path.s, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    return (fd >= 0 && file_write_all(fd, line.s, strlen(line.s)) &&
            ftruncate(fd, (off_t)strlen(line.s)) == 0 && fdatasync(fd) == 0) ||
           FAIL_ERRNO(err, "cannot write %s", path.s);
}

int board_join(const char *directory, const char *node, struct error *err)
{
    struct text members = inside(directory, "contenders");
    struct text path = board_member_path(directory, node);
    if (!file_make_directories(members.s, err) || !slot_refresh(members.s, err))
        return -1;
    json_auto_t *known = file_exists(path.s) ? json_object() : board_members(directory, err);
    if (json_object_size(known) >= BOARD_MEMBERS_MAX)
        error_set(err, FAULT_USAGE,
                  "%s has the limit of %d contenders; remove the files of those that are gone", members.s,
                  BOARD_MEMBERS_MAX);
    if (known == NULL || json_object_size(known) >= BOARD_MEMBERS_MAX)
        return -1;
    int fd = slot_lock(path.s, err);
    if (fd < 0 && err->kind == FAULT_REFUSED)
        error_set(err, FAULT_REFUSED, "a contender named %s already runs in %s; give this one another --node",
                  node, directory);
    return fd;
}

json_t *board_members(const char *directory, struct error *err)
{
    struct text path = inside(directory, "contenders");
    json_auto_t *members = must(json_object());
    struct dirent **entries = NULL;
    slot_refresh(path.s, NULL);
    int count = scandir(path.s, &entries, NULL, alphasort);
    bool done = count >= 0 || errno == ENOENT || FAIL_ERRNO(err, "cannot list %s", path.s);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (done && name[0] != '.' && name_is_plain(name) && entries[i]->d_type != DT_DIR)
            done = json_object_set_new(members, name, slot_read(inside(path.s, name).s, err)) == 0;
        free(entries[i]);
    }
    free(entries);
    return done ? json_incref(members) : NULL;
}

bool board_survey(const char *directory, struct lease_look *look, struct error *err)
{
    struct store_survey store;
    if (!store_survey(directory, &store, err))
        return false;
    look->highest_epoch = store.highest;
    json_auto_t *members = board_members(directory, err);
    FOR_EACH_MEMBER (members, name, member) {
        int64_t epoch = number(member, "epoch", COUNTER_MAX);
        int deadline_ms = (int)number(member, "deadline_ms", CONTEND_DEADLINE_MAX_MS);
        if (epoch > look->highest_epoch)
            look->highest_epoch = epoch;
        if (deadline_ms > look->longest_deadline_ms)
            look->longest_deadline_ms = deadline_ms;
        if (text_is(name, look->record.owner))
            look->proof = text_is(json_text(member, "ended"), look->record.token);
    }
    return members != NULL;
}

bool board_ask_handover(const char *directory, int64_t epoch, const char *node, struct error *err)
{
    json_auto_t *request = must(json_pack("{sI ss}", "epoch", (json_int_t)epoch, "to", node));
    return json_write_file(inside(directory, "handover.json").s, request, 0644, err);
}

struct text board_successor(const char *directory, int64_t epoch)
{
    json_auto_t *request = json_read_file(inside(directory, "handover.json").s, NULL);
    const char *node = json_text(request, "to");
    return text_of("%s", json_int(request, "epoch") == epoch && name_is_plain(node) ? node : "");
}

bool board_read_addresses(const char *directory, struct board_addresses *addresses, struct error *err)
{
    json_auto_t *object = json_read_file(inside(directory, "addresses.json").s, err);
    return (object != NULL || err->kind == FAULT_NOT_FOUND) &&
           endpoints_parse(json_text(object, "addresses"), addresses->each, QM_ADDRESS_MAX, &addresses->count,
                           err);
}

bool board_write_addresses(const char *directory, const struct board_addresses *addresses, struct error *err)
{
    json_auto_t *object =
        must(json_pack("{ss}", "addresses", endpoints_text(addresses->each, addresses->count).s));
    return json_write_file(inside(directory, "addresses.json").s, object, 0644, err);
}

int board_percent_used(const char *directory)
{
    struct statvfs info;
    if (statvfs(directory, &info) != 0)
        return 0;
    uint64_t used = info.f_blocks - info.f_bfree;
    return used > 0 ? (int)(used * 100 / (used + info.f_bavail)) : 0;
}
