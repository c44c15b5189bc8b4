#include "state/marks.h"

#include "base/file.h"
#include "base/paths.h"
#include "base/tenancy.h"
#include "state/witness_file.h"

static struct text mark_path(const struct qm *qm, enum mark mark)
{
    static const char *const names[MARK_KINDS] = {
        "fenced",  "yielded",  "last-in-sync", "preferred",   "provisioned",     "behind",
        "differs", "fallback", "restored",     "captured",    "refused",         "settled",
        "forcing", "muted",    "gave-up",      "may-restart", "fallback-wanted", "fallback-ready"};
    return text_of("%s/%s.%s", mark < MARK_REFUSED ? QM_DIR : tenancy_runtime(), qm->id, names[mark]);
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
    return err.kind != FAULT_NOT_FOUND &&
           (mark == MARK_FENCED || mark == MARK_PROVISIONED || mark == MARK_BEHIND);
}

bool mark_set(const struct qm *qm, enum mark mark, int64_t value, struct error *err)
{
    if (value == 0)
        return file_remove(mark_path(qm, mark).s, err);
    json_auto_t *object = must(json_pack("{sI}", "value", (json_int_t)value));
    return json_write_file(mark_path(qm, mark).s, object, 0644, err);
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
    return (struct marks){.partition = partition_load(qm),
                          .fenced = mark_get(qm, MARK_FENCED) != 0,
                          .yielded = mark_get(qm, MARK_YIELDED) != 0,
                          .behind = mark_get(qm, MARK_BEHIND) != 0 && witness_exists(),
                          .differs = mark_get(qm, MARK_DIFFERS) != 0,
                          .fallback = mark_get(qm, MARK_FALLBACK),
                          .fallback_wanted = mark_get(qm, MARK_FALLBACK_WANTED) != 0,
                          .refused = mark_get(qm, MARK_REFUSED) != 0,
                          .may_restart = mark_get(qm, MARK_MAY_RESTART) != 0,
                          .settled = mark_get(qm, MARK_SETTLED),
                          .last_in_sync = mark_get(qm, MARK_LAST_IN_SYNC)};
}

bool marks_clear_all(const struct qm *qm, struct error *err)
{
    for (int mark = 0; mark < MARK_KINDS; mark++)
        if (!mark_set(qm, (enum mark)mark, 0, err))
            return false;
    return file_remove(partition_path(qm).s, err);
}
