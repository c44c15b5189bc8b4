/* A line at mqcli's prompt as words. Quotes group and # starts a comment; nothing else is special. */
#ifndef MQHA_PROGRAMS_CLI_SPLIT_LINE_H
#define MQHA_PROGRAMS_CLI_SPLIT_LINE_H

#include "base/error.h"

#define WORDS_MAX 32

struct words {
    int count;
    char *each[WORDS_MAX];
};

/* Splits the line in place. */
bool split_line(char *line, struct words *words, struct error *err);

#endif
