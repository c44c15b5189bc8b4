/* What a broker's files make of its profile's promise. */
#pragma once

#include "system/broker/bundle.h"
#include "system/broker/profile.h"

#define DURABILITY_WARNINGS_MAX 4

struct durability {
    int warning_count;
    struct text warnings[DURABILITY_WARNINGS_MAX];
    int64_t window_s; /* of messages that a power cut can lose; 0 if the profile gives none */
};

/* Blanks out whole-line comments and XML's. */
void durability_drop_comments(char *text);

/* files: as rendered. A warning quotes only the words that a rule matched. */
struct durability durability_judge(const struct profile *profile, const struct values *values, json_t *files);
