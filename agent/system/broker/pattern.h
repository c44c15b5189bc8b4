/* Text of a profile or of an operator's configuration in which ${name} stands for a value. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* pattern.c explains them. */
enum variable {
    VAR_VOLUME,
    VAR_DATA,
    VAR_CONFIG,
    VAR_FILES,
    VAR_GATE,
    VAR_ID,
    VAR_HOME,
    VAR_MEMORY,
    VAR_LISTEN,
    VAR_LISTEN6,
    VAR_LOOPBACK,
    VAR_BIND,
    VAR_PORT,
    VAR_PRIVATE_PORT,
    VAR_PASSWORD,
    VAR_ANONYMOUS,
    VAR_HOST,
    VAR_HOSTS,
    VAR_LIBEXEC,
    VAR_MAX_MESSAGE,
    VAR_OWN_HOST,
    VAR_PROGRAM,
    VAR_OLD_PASSWORD,
    VAR_LOGIN,
    VARIABLES
};

struct values {
    struct text of[VARIABLES];
};

enum expansion {
    EXPAND_PLAIN,
    EXPAND_ESCAPES, /* also \r, \n, \t, \\ and \xNN */
    EXPAND_LENIENT, /* leaves any other ${...} for the broker, and takes only lower case for ours */
};

/* For the caller to free. size may be NULL. A value is never expanded in its turn. */
char *pattern_expand(const char *pattern, const struct values *values, enum expansion how, size_t *size,
                     struct error *err);

/* What the first '*' of a pattern of file names stands for in a path that it matches; "" without one. */
struct text pattern_starred(const char *pattern, const char *path);

/* With its first '*' replaced. */
struct text pattern_unstar(const char *pattern, const char *text);

bool pattern_uses(const char *pattern, enum variable variable);

/* False for a line or an argument that uses ${memory} while none is set. */
bool pattern_applies(const char *pattern, const struct values *values);

struct page;
void pattern_describe(struct page *page);
