#include "state/marks.h"

#include <assert.h>

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/tenancy.h"
#include "state/paths.h"

enum life {
    UNTIL_REBOOT,
    DURABLE,
};

static const struct {
    const char *name; /* the suffix of its file; part of the stored format */
    enum life life;
    int if_unreadable;
    const char *owner; /* of a safety mark: the one file that changes it */
    const char *meaning;
} MARKS[MARK_KINDS] = {
    [MARK_BEHIND] = {"behind", DURABLE, 1, "ownership.c", "this copy may have missed writes"},
    [MARK_MUST_OUTDATE] = {"fenced", DURABLE, 1, "replica.c",
                           "this copy is outdated when its disk is next attached"},
    [MARK_YIELDED] = {"yielded", DURABLE, 0, "partition.c",
                      "this copy's own writes are discarded when it connects"},
    [MARK_RESTORED] = {"restored", DURABLE, 0, "resync_snapshot.c", "this copy's data comes from a snapshot"},
    [MARK_DIFFERS] = {"differs", DURABLE, 0, "hook.c", "some blocks differ from the peer's"},
    [MARK_THAWED] = {"thawed", UNTIL_REBOOT, 1, "replica.c", "this primary is thawed, and may not serve"},
    [MARK_RESIGNED] = {"resigned", UNTIL_REBOOT, 1, "resignation.c", "this primary serves no more"},
    [MARK_FORCING] = {"forcing", UNTIL_REBOOT, 0, "fencing.c", "a running command forces a promotion"},
    [MARK_MUTED] = {"muted", UNTIL_REBOOT, 0, "service.c", "clients cannot reach the broker"},
    [MARK_PROVISIONED] = {"provisioned", DURABLE, 1, NULL, "the volume has DRBD metadata"},
    [MARK_PREFERRED] = {"preferred", DURABLE, 0, NULL, "the id of the preferred node"},
    [MARK_SETTLED] = {"settled", UNTIL_REBOOT, 0, NULL, "the preference that this node has already honoured"},
    [MARK_LAST_IN_SYNC] = {"last-in-sync", DURABLE, 0, NULL, "when both copies were last current"},
    [MARK_REFUSED] = {"refused", UNTIL_REBOOT, 0, NULL,
                      "a safety rule, not a fault, caused its failed actions"},
    [MARK_DROPPED] = {"dropped", UNTIL_REBOOT, 0, NULL, "the peer held up writes, and is kept disconnected"},
    [MARK_DISK_STALLED] = {"disk-stalled", UNTIL_REBOOT, 0, NULL, "the disk under DRBD hangs"},
    [MARK_VOLUME_STALLED] = {"volume-stalled", UNTIL_REBOOT, 0, NULL, "writes to the volume are slow"},
    [MARK_PARKED] = {"parked", UNTIL_REBOOT, 0, NULL,
                     "the broker has ended, and waits for room or for its DR role"},
    [MARK_OUT_OF_MEMORY] = {"out-of-memory", UNTIL_REBOOT, 0, NULL,
                            "the kernel killed the last broker that failed"},
    [MARK_LACKING] = {"lacking", UNTIL_REBOOT, 0, NULL, "what the last start failed for want of"},
    [MARK_GAVE_UP] = {"gave-up", UNTIL_REBOOT, 0, NULL, "when the hook last gave up on a promotion"},
    [MARK_MAY_RESTART] = {"may-restart", UNTIL_REBOOT, 0, NULL,
                          "the supervisor may restart a broker that ends"},
    [MARK_MAY_HAND_OVER] = {"may-hand-over", UNTIL_REBOOT, 0, NULL, "the broker's stop may also demote"},
    [MARK_MAY_GIVE_WAY] = {"may-give-way", UNTIL_REBOOT, 0, NULL, "Pacemaker need not wait for this start"},
    [MARK_REPLICA_AHEAD] = {"replica-ahead", UNTIL_REBOOT, 0, NULL,
                            "Pacemaker has not ordered this promotion"},
    [MARK_BROKER_AHEAD] = {"broker-ahead", UNTIL_REBOOT, 0, NULL, "Pacemaker has not ordered this start"},
    [MARK_HANDED_OVER] = {"handed-over", UNTIL_REBOOT, 0, NULL, "Pacemaker has not ordered this demotion"},
    [MARK_ZEROING] = {"zeroing", UNTIL_REBOOT, 0, NULL, "the volume as last mounted was not all zeroed yet"},
    [MARK_FALLBACK] = {"fallback", DURABLE, 0, NULL, "when the snapshot before a resync was taken"},
    [MARK_FALLBACK_WANTED] = {"fallback-wanted", UNTIL_REBOOT, 0, NULL,
                              "since when a resync waits for that snapshot"},
    [MARK_FALLBACK_READY] = {"fallback-ready", UNTIL_REBOOT, 0, NULL,
                             "since when the next resync needs no new snapshot"},
    [MARK_EPOCH] = {"epoch", DURABLE, 0, NULL, "the highest epoch seen in the witness's record"},
    /* mqha-sweep.service knows this name too. */
    [MARK_CAPTURED] = {"captured", DURABLE, 0, NULL, "the snapshot of a backup may exist"},
};

static struct text mark_path(const struct qm *qm, enum mark mark)
{
    return text_of("%s/%s.%s", MARKS[mark].life == DURABLE ? QM_DIR : tenancy_runtime(), qm->id,
                   MARKS[mark].name);
}

static struct text partition_path(const struct qm *qm)
{
    return text_of(QM_DIR "/%s.partition", qm->id);
}

int64_t mark_get(const struct qm *qm, enum mark mark)
{
    struct error err;
    json_auto_t *object = json_read_file(mark_path(qm, mark).s, &err);
    if (object != NULL)
        return json_int(object, "value");
    return err.kind == FAULT_NOT_FOUND ? 0 : MARKS[mark].if_unreadable;
}

bool mark_check(const struct qm *qm, enum mark mark, bool *set, struct error *err)
{
    struct error why;
    AUTO_FREE char *text = file_read(mark_path(qm, mark).s, &why);
    *set = text != NULL;
    return *set || why.kind == FAULT_NOT_FOUND || FAIL(err, why.kind, "%s", why.text);
}

static bool store(const struct qm *qm, enum mark mark, int64_t value, struct error *err)
{
    if (value == 0)
        return file_remove(mark_path(qm, mark).s, err);
    json_auto_t *object = must(json_pack("{sI}", "value", (json_int_t)value));
    return json_write_file(mark_path(qm, mark).s, object, 0644, err);
}

bool mark_set(const struct qm *qm, enum mark mark, int64_t value, struct error *err)
{
    assert(MARKS[mark].owner == NULL);
    return store(qm, mark, value, err);
}

bool mark_change(const struct qm *qm, enum mark mark, int64_t value, const char *reason, struct error *err)
{
    struct error why;
    bool changes = mark_get(qm, mark) != value;
    /* An equal value is stored again, because its writer may have died before the sync. */
    if (!store(qm, mark, value, &why)) {
        log_error("%s: cannot %s the mark '%s': %s", qm->name, value != 0 ? "set" : "clear", MARKS[mark].name,
                  why.text);
        return FAIL(err, why.kind, "%s", why.text);
    }
    if (changes)
        log_info("%s: %s the mark '%s' (%s), because %s", qm->name, value != 0 ? "set" : "cleared",
                 MARKS[mark].name, MARKS[mark].meaning, reason);
    return true;
}

json_t *partition_to_json(const struct partition *partition)
{
    return must(json_pack("{sb si sI sI}", "exists", partition->exists, "keeper", partition->keeper,
                          "generation", (json_int_t)partition->generation, "detected",
                          (json_int_t)partition->detected));
}

struct partition partition_from_json(const json_t *object)
{
    return (struct partition){.exists = json_flag(object, "exists"),
                              .keeper = (int)json_int(object, "keeper"),
                              .generation = json_int(object, "generation"),
                              .detected = json_int(object, "detected")};
}

struct partition partition_load(const struct qm *qm)
{
    struct error err;
    json_auto_t *object = json_read_file(partition_path(qm).s, &err);
    if (object == NULL)
        return (struct partition){.exists = err.kind != FAULT_NOT_FOUND};
    return partition_from_json(object);
}

bool partition_save(const struct qm *qm, const struct partition *partition, struct error *err)
{
    if (!partition->exists)
        return file_remove(partition_path(qm).s, err);
    json_auto_t *object = partition_to_json(partition);
    return json_write_file(partition_path(qm).s, object, 0644, err);
}

struct marks marks_load(const struct qm *qm)
{
    int64_t resigned = mark_get(qm, MARK_RESIGNED);
    return (struct marks){.partition = partition_load(qm),
                          .must_outdate = mark_get(qm, MARK_MUST_OUTDATE) != 0,
                          .yielded = mark_get(qm, MARK_YIELDED) != 0,
                          .behind = mark_get(qm, MARK_BEHIND) != 0,
                          .differs = mark_get(qm, MARK_DIFFERS) != 0,
                          .fallback = mark_get(qm, MARK_FALLBACK),
                          .fallback_wanted = mark_get(qm, MARK_FALLBACK_WANTED) != 0,
                          .refused = mark_get(qm, MARK_REFUSED),
                          .resigned = resigned == RESIGNATION_GIVEN,
                          .resigning = resigned != 0,
                          .dropped = mark_get(qm, MARK_DROPPED) != 0,
                          .disk_stalled = mark_get(qm, MARK_DISK_STALLED) != 0,
                          .volume_stalled = mark_get(qm, MARK_VOLUME_STALLED) != 0,
                          .parked = mark_get(qm, MARK_PARKED) != 0,
                          .out_of_memory = mark_get(qm, MARK_OUT_OF_MEMORY) != 0,
                          .lacking = mark_get(qm, MARK_LACKING) != 0,
                          .may_restart = mark_get(qm, MARK_MAY_RESTART) != 0,
                          .may_hand_over = mark_get(qm, MARK_MAY_HAND_OVER) != 0,
                          .may_give_way = mark_get(qm, MARK_MAY_GIVE_WAY) != 0,
                          .replica_ahead = mark_get(qm, MARK_REPLICA_AHEAD) != 0,
                          .broker_ahead = mark_get(qm, MARK_BROKER_AHEAD) != 0,
                          .handed_over = mark_get(qm, MARK_HANDED_OVER) != 0,
                          .starting = file_exists(path_starter(qm).s),
                          .zeroing = mark_get(qm, MARK_ZEROING) != 0,
                          .epoch = mark_get(qm, MARK_EPOCH),
                          .settled = mark_get(qm, MARK_SETTLED),
                          .last_in_sync = mark_get(qm, MARK_LAST_IN_SYNC)};
}

bool marks_clear_all(const struct qm *qm, struct error *err)
{
    for (int mark = 0; mark < MARK_KINDS; mark++)
        if (!store(qm, (enum mark)mark, 0, err))
            return false;
    return file_remove(partition_path(qm).s, err);
}
