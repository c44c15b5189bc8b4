/* Conveniences over jansson, and the version check for all that is stored or sent between nodes. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* The "format" member. Adding a member is no new format; changing the meaning of one is. */
#define FORMAT_VERSION 1

/* jansson's loops, declaring their own variables. The outer loop runs once, so break works as usual. */
#define FOR_EACH_ITEM(array, index, item)                                                                    \
    for (size_t(index) = 0, index##_once = 1; index##_once; index##_once = 0)                                \
        for (json_t * (item); ((item) = json_array_get(array, index)) != NULL; (index)++)
#define FOR_EACH_MEMBER(object, key, value)                                                                  \
    for (const char *(key) = json_object_iter_key(json_object_iter(object)), *key##_once = ""; key##_once;   \
         key##_once = NULL)                                                                                  \
        for (json_t * (value); (key) && ((value) = json_object_iter_value(json_object_key_to_iter(key)));    \
             (key) = json_object_iter_key(json_object_iter_next(object, json_object_key_to_iter(key))))

/* A missing or mistyped member, or a NULL object, reads as "", 0 and false. */
const char *json_text(const json_t *object, const char *key);
int64_t json_int(const json_t *object, const char *key);
bool json_flag(const json_t *object, const char *key);

/* Bytes that are not UTF-8 become '?'. */
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_int(json_t *object, const char *key, int64_t value);
void json_put_flag(json_t *object, const char *key, bool value);

/* To standard output, flushed. */
bool json_print_line(const json_t *json);

bool json_check_format(const json_t *object, const char *what, struct error *err);

/* A versioned object in a file, written atomically and durably. */
json_t *json_read_file(const char *path, struct error *err);
bool json_write_file(const char *path, json_t *object, mode_t mode, struct error *err);
