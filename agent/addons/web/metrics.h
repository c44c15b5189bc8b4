/* The metrics. What is unknown has no sample, so nothing is ever stale. */
#pragma once

#include "core/health.h"

#define METRICS_FILE_MAX 64
#define METRICS_FILE_BYTES (512 * 1024)
#define METRICS_FILE_AGE_S 15

/* A JSON string, from the pair's health, the journals' counts (state/journal/recent.h) and the *.prom files
 * in a directory. */
json_t *metrics_text(const struct health *health, json_t *counts, const char *directory);
