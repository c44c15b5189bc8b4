/* What a broker's files make of its profile's promise. */
#pragma once

#include "system/broker/bundle.h"
#include "system/broker/profile.h"

#define DURABILITY_WARNINGS_MAX 4

struct durability {
    int warning_count;
    struct text warnings[DURABILITY_WARNINGS_MAX];
    int64_t window_s; /* of messages that a power cut can lose; 0 if the profile gives none */
    int64_t min_free; /* bytes; with less on its volume the broker stops its clients */
    uint64_t hash;    /* of all that was judged, which includes the files that they include */
};

/* Blanks out whole-line comments and XML's. */
void durability_drop_comments(char *text);

/* The same of the files in the store that the profile names, which clients can change at any time. The first
 * warning, or "". */
struct text durability_judge_store(const struct profile *profile, const char *data);

/* files: as rendered. Those that they include from elsewhere are read too. A warning quotes only the words
 * that a rule matched. */
struct durability durability_judge(const struct profile *profile, const struct values *values, json_t *files);
