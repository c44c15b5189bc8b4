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

/* Of a repeated warm_standby or variable the last counts, since an applied file must always start its broker.
 * run_settings_check() refuses those too, and is for a file that is yet to be applied. */
bool run_settings_parse(const char *path, const char *text, struct run_settings *settings, struct error *err);
bool run_settings_check(const char *path, const char *text, struct error *err);

/* What a line of [run] sets, for ini_check_repeats(). */
struct text run_settings_subject(const char *key, const char *value);

/* Adds the variables of a file as it is written for a shell, systemd or Docker: NAME=VALUE on each line, with
 * `export`, quotes and comments. Nothing is expanded. No error quotes a value. */
bool run_settings_add_variables(struct run_settings *settings, const char *path, const char *text,
                                struct error *err);

/* The file, with what is unset as comments, for the caller to free. Fails if a value would not be read back
 * as it is. */
char *run_settings_text(const struct run_settings *settings, struct error *err);
