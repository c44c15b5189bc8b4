#include "state/definitions.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "state/marks.h"

#define SUFFIX ".json"

static void put(void *object, const char *key, const char *value)
{
    json_put_text(object, key, value);
}

static const char *get(void *object, const char *key)
{
    return json_text(object, key);
}

json_t *definition_to_json(const struct qm *qm)
{
    json_t *object = must(json_object());
    qm_export(qm, put, object);
    return object;
}

bool definition_from_json(json_t *object, struct qm *qm, struct error *err)
{
    return qm_import(qm, get, object, err);
}

static struct text path_of(const char *id)
{
    return text_of(QM_DIR "/%s" SUFFIX, id);
}

bool definition_load(const char *id, struct qm *qm, struct error *err)
{
    json_auto_t *object = json_read_file(path_of(id).s, err);
    if (object == NULL || !definition_from_json(object, qm, err))
        return false;
    qm->preferred = (int)mark_get(qm, MARK_PREFERRED);
    return true;
}

bool definition_save(const struct qm *qm, struct error *err)
{
    json_auto_t *object = definition_to_json(qm);
    return json_write_file(path_of(qm->id).s, object, 0644, err);
}

static struct text pool_path(const struct qm *qm)
{
    return text_of(QM_DIR "/%s.pool", qm->id);
}

bool definition_remove(const struct qm *qm, struct error *err)
{
    return file_remove(pool_path(qm).s, err) && file_remove(path_of(qm->id).s, err) &&
           marks_clear_all(qm, err);
}

struct text definition_pool(const struct qm *qm)
{
    json_auto_t *object = json_read_file(pool_path(qm).s, NULL);
    return text_of("%s", json_text(object, "volume_group"));
}

bool definition_save_pool(const struct qm *qm, const char *pool, struct error *err)
{
    json_auto_t *object = must(json_pack("{ss}", "volume_group", pool));
    return json_write_file(pool_path(qm).s, object, 0644, err);
}

bool standalone_enabled(const struct qm *qm)
{
    return file_exists(text_of("/etc/systemd/system/multi-user.target.wants/mqha-qm@%s.service", qm->id).s);
}

void definitions_load(struct definitions *all)
{
    all->count = 0;
    struct dirent **entries;
    int count = scandir(QM_DIR, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char *name = entries[i]->d_name;
        if (text_ends(name, SUFFIX) && all->count < (int)COUNT(all->qms)) {
            name[strlen(name) - strlen(SUFFIX)] = '\0';
            struct error err;
            if (definition_load(name, &all->qms[all->count], &err))
                all->count++;
            else if (err.kind != FAULT_NOT_FOUND)
                log_error("%s", err.text);
        }
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

bool definition_find(const char *name, struct qm *qm, struct error *err)
{
    struct qm wanted;
    if (!qm_set_name(&wanted, name, err))
        return false;
    struct error why = {.kind = FAULT_NOT_FOUND};
    if (definition_load(wanted.id, qm, &why) && text_is(qm->name, wanted.name))
        return true;
    if (why.kind != FAULT_NOT_FOUND)
        return FAIL(err, why.kind, "%s", why.text);
    FOR_EACH_DEFINITION (renamed) {
        if (text_is(renamed->name, wanted.name)) {
            *qm = *renamed;
            return true;
        }
    }
    return FAIL(err, FAULT_NOT_FOUND,
                "there is no queue manager %s on this appliance; 'mqha list' shows them", wanted.name);
}
