#include "addons/snmp/values.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static long number_of(enum syntax syntax, const json_t *row, const char *key)
{
    const json_t *member = json_object_get(row, key);
    double amount = json_number_value(member);
    switch (syntax) {
    case SYNTAX_KILOBYTES:
    case SYNTAX_NUMBER:
        if (!json_is_number(member) || amount < 0)
            return -1;
        amount = syntax == SYNTAX_KILOBYTES ? (amount + 1023) / 1024 : amount;
        return amount < INT32_MAX ? (long)amount : INT32_MAX;
    case SYNTAX_SEQUENCE:
        return (long)(uint32_t)json_integer_value(member);
    case SYNTAX_STATUS:
        return schema_notice_number(json_text(row, key));
    default:
        break;
    }
    if (json_is_integer(member))
        return (long)json_integer_value(member);
    const char *label = json_is_true(member) ? "yes" : json_is_false(member) ? "no" : json_text(row, key);
    for (long i = 0; CONVENTIONS[syntax].labels[i] != NULL; i++)
        if (strcasecmp(CONVENTIONS[syntax].labels[i], label) == 0)
            return i;
    return 0;
}

/* Cut between characters. */
static char *bounded(const char *text)
{
    size_t length = strnlen(text, SNMP_TEXT_MAX);
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return must(strndup(text, length));
}

static struct object_id instance(struct object_id id, const struct object_group *group, const json_t *row)
{
    if (group->shape != SHAPE_TABLE_BY_NAME)
        return oid_child(id, group->rows != NULL ? (uint32_t)json_int(row, "index") : 0);
    const char *name = json_text(row, "index");
    id = oid_child(id, (uint32_t)strlen(name));
    for (; *name != '\0'; name++)
        id = oid_child(id, (unsigned char)*name);
    return id;
}

static void add_row(struct values *values, const struct object_id *root, const struct object_group *group,
                    const json_t *row)
{
    struct object_id parent = oid_child(oid_child(*root, ARC_OBJECTS), group->arc);
    if (group->rows != NULL)
        parent = oid_child(parent, 1);
    values->all = must(reallocarray(values->all, values->count + group->count, sizeof *values->all));
    for (size_t i = 0; i < group->count; i++) {
        const struct object *object = &group->objects[i];
        values->all[values->count++] = (struct value){
            .id = instance(oid_child(parent, object->arc), group, row),
            .object = object,
            .text = object->syntax == SYNTAX_TEXT ? bounded(json_text(row, object->member)) : NULL,
            .number = number_of(object->syntax, row, object->member)};
    }
}

static int compare(const void *a, const void *b)
{
    return oid_compare(&((const struct value *)a)->id, &((const struct value *)b)->id);
}

struct values values_of_view(const struct object_id *root, const json_t *view)
{
    struct values values = {0};
    for (const struct object_group *group = SCHEMA; group < SCHEMA + OBJECT_GROUPS; group++) {
        const json_t *rows = group->rows != NULL ? json_object_get(view, group->rows) : NULL;
        for (size_t i = 0; i < json_array_size(rows); i++)
            add_row(&values, root, group, json_array_get(rows, i));
        if (group->shape == SHAPE_SCALARS)
            add_row(&values, root, group, view);
    }
    if (values.all != NULL)
        qsort(values.all, values.count, sizeof *values.all, compare);
    return values;
}

struct values values_of_notice(const struct object_id *root, const json_t *record)
{
    struct values values = {0};
    for (const struct object_group *group = SCHEMA; group < SCHEMA + OBJECT_GROUPS; group++)
        if (group->shape == SHAPE_TRAP_FIELDS)
            add_row(&values, root, group, record);
    return values;
}

void values_free(struct values *values)
{
    for (size_t i = 0; i < values->count; i++)
        free(values->all[i].text);
    free(values->all);
    *values = (struct values){0};
}

struct object_id values_trap_id(const struct object_id *root, const json_t *record)
{
    return oid_child(oid_child(*root, ARC_TRAPS), schema_notice_number(json_text(record, "id")));
}

const struct value *values_from(const struct values *values, const struct object_id *id, bool inclusive)
{
    for (size_t i = 0; i < values->count; i++)
        if (oid_compare(&values->all[i].id, id) >= (inclusive ? 0 : 1))
            return &values->all[i];
    return NULL;
}
