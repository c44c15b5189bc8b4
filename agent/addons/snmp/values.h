/* Variable bindings, from a view or a notice, by the schema. */
#pragma once

#include "addons/snmp/schema.h"
#include "base/json.h"

struct value {
    struct object_id id;
    const struct object *object;
    char *text; /* NULL for a number */
    long number;
};

/* In the order of a walk. */
struct values {
    size_t count;
    struct value *all;
};

struct values values_of_view(const struct object_id *root, const json_t *view);
struct values values_of_notice(const struct object_id *root, const json_t *record);
void values_free(struct values *values);

struct object_id values_trap_id(const struct object_id *root, const json_t *record);

/* The first whose id is above this one, or equal to it if `inclusive`. NULL at the end. */
const struct value *values_from(const struct values *values, const struct object_id *id, bool inclusive);
