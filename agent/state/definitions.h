/* This node's copies of the queue managers' definitions. For a replicated one the CIB is the source of truth,
 * and the copy lets the agents and the hook work without it; a stand-alone one has only this. */
#pragma once

#include "base/json.h"
#include "core/qm.h"

json_t *definition_to_json(const struct qm *qm);
bool definition_from_json(json_t *object, struct qm *qm, struct error *err);

/* By id and by name. FAULT_NOT_FOUND if this node has none. */
bool definition_load(const char *id, struct qm *qm, struct error *err);
bool definition_find(const char *name, struct qm *qm, struct error *err);
bool definition_save(const struct qm *qm, struct error *err);
bool definition_remove(const struct qm *qm, struct error *err);

/* The volume group that holds its volume on this node, which a later change of the setting does not move.
 * "" if none has been chosen. */
struct text definition_pool(const struct qm *qm);
bool definition_save_pool(const struct qm *qm, const char *pool, struct error *err);

/* Whether a stand-alone queue manager starts at boot, which it does until it is ended. */
bool standalone_enabled(const struct qm *qm);

struct definitions {
    int count;
    struct qm qms[2 * QM_MAX];
};

/* In order of id. One that cannot be read is logged and left out. */
void definitions_load(struct definitions *all);

/* Loads them and loops over them. The outer loop runs once, so break works as usual. */
#define FOR_EACH_DEFINITION(each)                                                                            \
    for (struct definitions each##_all, *each##_once = &each##_all; each##_once; each##_once = NULL)         \
        for (const struct qm *(each) = (definitions_load(&each##_all), each##_all.qms);                      \
             (each) < each##_all.qms + each##_all.count; (each)++)
