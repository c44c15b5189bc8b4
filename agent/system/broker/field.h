/* A key of a profile whose value is kept as text. */
#pragma once

#include "system/broker/pattern.h"

struct field {
    const char *name;
    char *text;
    size_t size;
    bool repeats; /* each value then gets a line */
    bool (*check)(const char *value, struct error *err);
};

#define FIELD(name, member, repeats, check) ((struct field){name, member, sizeof(member), repeats, check})

bool field_set(struct field field, const char *section, const char *key, const char *value,
               struct error *err);

/* The one that is named `key`; it is an error if none is. */
bool field_set_among(const struct field *fields, size_t count, const char *section, const char *key,
                     const char *value, struct error *err);

bool field_set_flag(bool *flag, const char *key, const char *value, struct error *err);

bool field_check_file_name(const char *name, struct error *err);
bool field_check_expression(const char *value, struct error *err);

/* Whether a profile has that key. The error lists those that the section has. */
bool field_is_known(const char *section, const char *name, struct error *err);

struct page;
void field_describe(struct page *page);
