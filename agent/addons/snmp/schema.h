/* Every SNMP object, once: the MIB, the answers and the traps' fields all come from here.
 *
 *   ROOT.0.NUMBER               the trap of the notice whose id has that number
 *   ROOT.1.GROUP.OBJECT.0       a scalar, or a field of a trap
 *   ROOT.1.GROUP.1.OBJECT.INDEX a cell of a table
 *   ROOT.2                      conformance
 *
 * Managers depend on every number, so none may ever change or be used again. */
#pragma once

#include <stdio.h>

#include "base/oid.h"

enum {
    ARC_TRAPS,
    ARC_OBJECTS,
    ARC_CONFORMANCE
};

#define SNMP_TEXT_MAX 1023

enum syntax {
    SYNTAX_TEXT,
    SYNTAX_NUMBER,
    SYNTAX_KILOBYTES, /* from bytes */
    SYNTAX_SEQUENCE,
    SYNTAX_STATUS, /* from a notice's id */
    SYNTAX_FLAG,
    SYNTAX_SEVERITY,
    SYNTAX_ROLE,
    SYNTAX_DISK,
    SYNTAX_CONTROL,
    SYNTAX_PLACE,
    SYNTAX_PRESENCE,
    SYNTAX_NODE_KIND,
    SYNTAX_NODE_STATE,
    SYNTAX_LINK_KIND,
    SYNTAXES
};

struct convention {
    const char *name;
    const char *description;
    const char *base;      /* NULL for an enumeration */
    const char *labels[9]; /* numbered from 0; a row has the number or the label */
};

struct object {
    uint32_t arc;
    const char *name;
    enum syntax syntax;
    const char *member; /* of a row of the view */
    const char *description;
};

enum shape {
    SHAPE_SCALARS,
    SHAPE_TRAP_FIELDS,
    SHAPE_TABLE_BY_NAME,
    SHAPE_TABLE_BY_NUMBER,
};

struct object_group {
    uint32_t arc;
    const char *name; /* "Qm" gives mqhaQmTable, MqhaQmEntry and so on */
    enum shape shape;
    const char *rows; /* for a table, the view's member */
    const char *description;
    const char *index; /* for a table, the description of its index */
    const struct object *objects;
    size_t count;
};

#define OBJECT_GROUPS 6
extern const struct object_group SCHEMA[OBJECT_GROUPS];
extern const struct convention CONVENTIONS[SYNTAXES];

/* 3596 for AMQ3596S; 0 if it is not an id. */
uint32_t schema_notice_number(const char *id);

/* Writes MQHA-MIB, from the schema and the catalogue of notices. */
void mib_print(FILE *out, const struct object_id *root);

/* For `mqha-snmp --reference FILE`; gives the exit code. */
int reference_of_snmp(const char *file, const struct object_id *root);
