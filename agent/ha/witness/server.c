#include "ha/witness/server.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/witness/keys.h"

struct call {
    struct witness_caller *caller;
    struct records_pair pair;
    int node;
    const json_t *request;
    json_t *reply;
    struct error *err;
};

static struct text heard_path(const char *runtime_directory, const char *pair, int node)
{
    return text_of("%s/%s.%d", runtime_directory, pair, node);
}

int64_t witness_quiet_ms(const char *runtime_directory, const char *pair, int node)
{
    int64_t when;
    AUTO_CLOSE int fd = open(heard_path(runtime_directory, pair, node).s, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, &when, sizeof when) == sizeof when ? clock_now() - when : -1;
}

static void note_heard(const struct call *call)
{
    int64_t now = clock_now();
    AUTO_CLOSE int fd = open(heard_path(call->caller->runtime_directory, call->pair.id, call->node).s,
                             O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd >= 0)
        file_write_all(fd, &now, sizeof now);
}

static bool read_records(const struct call *call)
{
    if (!records_check_disk(call->caller->directory, call->err))
        return false;
    json_t *records = records_load(call->caller->directory, call->pair.id, call->err);
    if (records == NULL)
        return false;
    note_heard(call);
    json_object_set_new(call->reply, "records", records);
    json_put_int(call->reply, "peer_quiet_ms",
                 witness_quiet_ms(call->caller->runtime_directory, call->pair.id, 3 - call->node));
    json_put_flag(call->reply, "starting", clock_now() - call->caller->started < WITNESS_STARTING_MS);
    json_put_int(call->reply, "generation", call->pair.key.generation);
    return true;
}

static const char *uid_of(const struct call *call)
{
    const char *uid = json_text(call->request, "uid");
    if (pair_id_valid(uid))
        return uid;
    return FAIL_NULL(call->err, FAULT_USAGE, "'%s' is not the uid of a queue manager", text_printable(uid).s);
}

static bool swap(const struct call *call)
{
    const char *uid = uid_of(call);
    const json_t *claim = json_object_get(call->request, "claim");
    const json_t *epoch = json_object_get(call->request, "epoch");
    if (uid == NULL)
        return false;
    if (!json_is_boolean(claim) || !json_is_integer(epoch))
        return FAIL(call->err, FAULT_USAGE, "a swap needs an epoch, and to say whether it is a claim");
    int64_t above = json_int(call->request, "above");
    if (above > INT64_MAX / 2)
        return FAIL(call->err, FAULT_USAGE, "a swap asks for an epoch that is too high");
    json_auto_t *records = records_load(call->caller->directory, call->pair.id, NULL);
    struct witness_record before = records_find(records, uid);
    if (!records_swap(call->caller->directory, call->pair.id, uid, json_integer_value(epoch), above,
                      json_is_true(claim) ? call->node : 0, call->err))
        return false;
    if (!json_is_true(claim) && before.owner == 0 && before.epoch != 0 && before.epoch >= above)
        return true; /* a renewal */
    log_info("%s: %s %s", text_printable(json_text(call->request, "qm")).s, call->pair.nodes[call->node - 1],
             json_is_true(claim) ? "is the sole owner" : "reports that both copies are current");
    return true;
}

static bool forget(const struct call *call)
{
    const char *uid = uid_of(call);
    return uid != NULL && records_forget(call->caller->directory, call->pair.id, uid, call->err);
}

static bool renew(const struct call *call)
{
    struct records_pair fresh;
    if (!records_pair_from_json(json_object_get(call->request, "pair"), &fresh, call->err))
        return false;
    if (!text_is(fresh.id, call->pair.id) || fresh.key.generation <= call->pair.key.generation)
        return FAIL(call->err, FAULT_REFUSED, "the witness has a newer key");
    if (!records_save_pair(call->caller->directory, &fresh, call->err))
        return false;
    call->caller->key = fresh.key;
    return true;
}

static bool leave(const struct call *call)
{
    log_info("the pair of %s and %s has left", call->pair.nodes[0], call->pair.nodes[1]);
    return records_remove_pair(call->caller->directory, call->pair.id, call->err);
}

static bool enrol(struct call *call)
{
    const char *directory = call->caller->directory;
    struct group_key invitation;
    struct records_pair pairs[RECORDS_PAIR_MAX];
    struct utsname host;
    if (!text_is(json_text(call->request, "operation"), "enrol") ||
        !records_invitation(directory, &invitation) || !text_is(invitation.hex, call->caller->key.hex))
        return FAIL(call->err, FAULT_DENIED, "the witness is not waiting; run 'mqha witness prepare' there");
    if (!records_pair_from_json(json_object_get(call->request, "pair"), &call->pair, call->err) ||
        uname(&host) != 0)
        return false;
    if (records_load_pair(directory, call->pair.id, &pairs[0], NULL))
        return FAIL(call->err, FAULT_REFUSED, "the witness already serves a pair of that id");
    /* Only the same pair has the same key: its earlier enrolment was interrupted, or it left unheard. */
    for (int i = records_pairs(directory, pairs) - 1; i >= 0; i--)
        if (text_is(pairs[i].key.hex, call->pair.key.hex) &&
            !records_remove_pair(directory, pairs[i].id, call->err))
            return false;
    if (!records_check_room(directory, call->err))
        return false;
    log_info("the pair of %s and %s has enrolled", call->pair.nodes[0], call->pair.nodes[1]);
    json_put_text(call->reply, "name", host.nodename);
    return records_save_pair(directory, &call->pair, call->err) &&
           records_end_invitation(directory, call->err);
}

static bool serve_member(struct call *call)
{
    static const struct {
        const char *operation;
        bool (*handle)(const struct call *call);
    } table[] = {
        {"read", read_records}, {"swap", swap}, {"forget", forget}, {"renew", renew}, {"leave", leave}};

    if (!records_load_pair(call->caller->directory, call->caller->name, &call->pair, NULL) ||
        !text_is(call->pair.key.hex, call->caller->key.hex))
        return FAIL(call->err, FAULT_DENIED, "the witness no longer holds this key");
    int64_t node = json_int(call->request, "node");
    if (node != 1 && node != 2)
        return FAIL(call->err, FAULT_USAGE, "a request must name its node, 1 or 2");
    call->node = (int)node;
    const char *operation = json_text(call->request, "operation");
    for (size_t i = 0; i < COUNT(table); i++)
        if (text_is(table[i].operation, operation))
            return table[i].handle(call);
    return FAIL(call->err, FAULT_FAILED, "the witness does not know the request '%s'; upgrade it",
                text_printable(operation).s);
}

json_t *witness_serve(struct witness_caller *caller, const json_t *request, struct error *err)
{
    json_auto_t *reply = must(json_object());
    struct call call = {.caller = caller, .request = request, .reply = reply, .err = err};
    /* A read takes the lock too, so that nobody learns of a record before it is on disk. */
    AUTO_CLOSE int lock = records_lock(caller->directory, err);
    bool done = lock >= 0 && (text_is(caller->name, INVITED) ? enrol(&call) : serve_member(&call));
    return done ? json_incref(reply) : NULL;
}
