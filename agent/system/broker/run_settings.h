/* What one queue manager may change about how its broker is run, without a profile of its own. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define RUN_SETTINGS_NAME "run.conf"

/* Empty and zero leave it to the profile. */
struct run_settings {
    char home[160];
    char user[33];
    int64_t memory_mb;
    char environment[2048]; /* lines of NAME=pattern */
    bool no_warm_standby;
};

/* One key of [run]. */
bool run_settings_set(struct run_settings *settings, const char *key, const char *value, struct error *err);

bool run_settings_parse(const char *path, const char *text, struct run_settings *settings, struct error *err);

/* The file, with what is unset as comments, for the caller to free. Fails if a value would not be read back
 * as it is. */
char *run_settings_text(const struct run_settings *settings, struct error *err);
