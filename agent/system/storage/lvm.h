/* Running LVM's tools. Every call goes through here, since none may read a DRBD device: a frozen one would
 * hold it, and LVM's locks, until the thaw. */
#pragma once

#include "base/json.h"
#include "base/spawn.h"
#include "base/text.h"

/* The value of --config, for a caller that starts the tool itself and then frees this. */
char *lvm_configuration(bool discard);

/* As spawn_run. A volume that is removed gives its space back to the device if `discard`. */
struct lvm_options {
    int deadline_ms; /* 0 for SPAWN_DEADLINE_MS */
    bool discard;
    char **output;
};
bool lvm_run(const char *const *argv, struct lvm_options options, struct error *err);
#define LVM(err, ...) lvm_run(ARGV(__VA_ARGS__), (struct lvm_options){0}, err)

/* The rows of that kind, for a command with LVM_COLUMNS and then the columns' names. */
#define LVM_COLUMNS "--reportformat", "json", "--units", "b", "--nosuffix", "--options"
json_t *lvm_report(const char *const *argv, const char *kind, struct error *err);
int64_t lvm_number(const json_t *row, const char *column);
