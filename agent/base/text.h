/* Bounded strings and numbers in text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Always terminates the buffer. Returns false if the text was cut. */
bool text_format(char *buffer, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool text_append(char *buffer, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define TEXT_COPY(array, source) text_format(array, sizeof(array), "%s", source)

/* Ends a full buffer with "...", to show that there was more. */
void text_mark_cut(char *buffer, size_t size);

/* A short string by value, for paths and arguments: text_of("%d", n).s lives until the statement ends.
 *
 * What is longer than TEXT_MAX is cut and ends in "...". A cut path must not name another file, so its
 * slashes become backslashes: that makes it one name, longer than NAME_MAX, which the kernel refuses. A text
 * with a blank before its first slash is taken for a sentence, and keeps its slashes. */
#define TEXT_MAX 383
struct text {
    char s[TEXT_MAX + 1];
};
struct text text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* NULL equals nothing and starts with nothing. */
bool text_is(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

/* A whole decimal number within [min, max], with nothing after it. */
bool text_to_int(const char *text, int64_t min, int64_t max, int64_t *value);
int64_t text_int_or(const char *text, int64_t fallback);

/* A size as people write it: 4M, 1.5 GB, 10GiB, in any letter case. Each unit is 1024 of the one before. A
 * number alone counts `bare_unit` bytes, and is no size if that is 0. The caller checks the range. */
bool text_to_bytes(const char *text, int64_t bare_unit, double *bytes);

/* yes/no, true/false, on/off, y/n or 1/0, in any letter case. */
bool text_to_bool(const char *text, bool *value);

/* The position of text among names, or -1. NULL entries are skipped. */
int text_index(const char *text, const char *const *names, size_t count);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* A copy fit to quote in a message: control and non-ASCII bytes become '?', and long text is cut. */
struct text text_printable(const char *text);

/* In place: each control character, also those of UTF-8, becomes a blank. */
void text_blank_controls(char *text);

/* "65MB", "2.0GB". */
struct text text_bytes(uint64_t bytes);

/* FNV-1a. Not for secrets. */
uint64_t text_hash(const char *text);

void text_free(char **text);
#define AUTO_FREE __attribute__((cleanup(text_free)))
