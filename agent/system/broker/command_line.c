#include "system/broker/command_line.h"

#include <stdlib.h>
#include <string.h>

void command_line_free(struct command_line *command)
{
    while (command->count > 0)
        free(command->each[--command->count]);
}

bool command_line_add(struct command_line *command, const char *word, struct error *err)
{
    if (command->count == COMMAND_LINE_WORDS_MAX)
        return FAIL(err, FAULT_USAGE, "a command has at most %d words", COMMAND_LINE_WORDS_MAX);
    command->each[command->count++] = must(strdup(word));
    return true;
}

bool command_line_add_words(struct command_line *command, const char *pattern, const struct values *values,
                            struct error *err)
{
    AUTO_FREE char *words = must(strdup(pattern));
    for (char *rest = words, *word; (word = strtok_r(rest, " \t\n", &rest)) != NULL;) {
        if (!pattern_applies(word, values))
            continue;
        AUTO_FREE char *text = pattern_expand(word, values, EXPAND_PLAIN, NULL, err);
        if (text == NULL || !command_line_add(command, text, err))
            return false;
    }
    return true;
}

bool command_line_each(const char *lines,
                       bool (*step)(const void *context, const char *line, struct error *err),
                       const void *context, struct error *err)
{
    AUTO_FREE char *copy = must(strdup(lines));
    for (char *rest = copy, *line; (line = strtok_r(rest, "\n", &rest)) != NULL;)
        if (!step(context, line, err))
            return false;
    return true;
}
