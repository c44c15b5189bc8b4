/* The commands of a profile, as argument vectors. */
#pragma once

#include "system/broker/pattern.h"

#define COMMAND_LINE_WORDS_MAX 128

struct command_line {
    int count;
    char *each[COMMAND_LINE_WORDS_MAX + 1];
};

void command_line_free(struct command_line *command);
#define COMMAND_LINE(name) __attribute__((cleanup(command_line_free))) struct command_line name = {0}

bool command_line_add(struct command_line *command, const char *word, struct error *err);

/* Splits first and expands after, so that a value is always one argument. */
bool command_line_add_words(struct command_line *command, const char *pattern, const struct values *values,
                            struct error *err);

/* Calls `step` for each line, until one fails. */
bool command_line_each(const char *lines,
                       bool (*step)(const void *context, const char *line, struct error *err),
                       const void *context, struct error *err);
