/* SNMP's object identifiers, and the one under which all of mqha's lie. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* A placeholder: net-snmp's playpen, since mqha has no enterprise number. */
#ifndef SNMP_DEFAULT_ROOT
#define SNMP_DEFAULT_ROOT "1.3.6.1.4.1.8072.9999.9999"
#endif

#define ENTERPRISES "1.3.6.1.4.1"
#define ENTERPRISES_LENGTH 6
#define ROOT_LENGTH_MAX 22

struct object_id {
    size_t length;
    uint32_t arcs[80]; /* the longest root, a column, and a queue manager's name */
};

/* Numbers and dots, below ENTERPRISES. A leading dot is allowed, and "" stands for the default. */
bool oid_parse_root(const char *text, struct object_id *root, struct error *err);

struct object_id oid_child(struct object_id parent, uint32_t arc);

/* In the order of a walk. */
int oid_compare(const struct object_id *a, const struct object_id *b);

struct text oid_text(const struct object_id *id);
