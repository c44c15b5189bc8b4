/* Talking to the operator. */
#pragma once

#include "base/json.h"
#include "programs/cli/command.h"
#include "system/broker/run_settings.h"

/* One line on standard output, at once. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A label padded to 41 columns, then the value. */
void say_field(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Always true, so that an operation can end with it. */
bool say_json(const json_t *value);

/* Prints the array as JSON if --json was given, and otherwise item by item. if_empty may be NULL. Always
 * true. */
bool say_list(const struct options *options, const json_t *list, void (*say_one)(const json_t *item),
              const char *if_empty);

/* Says what will be lost, and asks unless --yes was given. */
bool confirm(const struct options *options, const char *loss, struct error *err);

/* From -s, from a file ("-" is standard input), or else typed without echo. For the caller to free. */
char *read_secret(const struct options *options, struct error *err);

/* For a command that waits for another machine: the secret that was given or else a new one, and --timeout.
 */
char *offer_secret(const struct options *options, int *wait_s, struct error *err);

/* Adds the variables of --env-file, if it is given, and warns of what looks like a secret in --env. */
bool read_environment(const struct options *options, struct run_settings *settings, struct error *err);
