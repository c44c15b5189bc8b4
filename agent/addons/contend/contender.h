/* One contender: what it was started with, and where its things are on its own machine. */
#pragma once

#include "base/json.h"
#include "base/paths.h"
#include "core/group.h"

#define CONTEND_PROGRAM LIBEXEC_DIR "/mqha-contend"
#define CONTEND_PATH_MAX 160
#define CONTEND_INTERVAL_MIN_MS 100
#define CONTEND_DEADLINE_MAX_MS 600000

struct contender {
    struct qm qm; /* only its name and id, until the definition is read */
    struct text directory;
    char node[NODE_NAME_SIZE];
    int interval_ms;
    int deadline_ms;
    bool migrated; /* by the definition; see migration.h */
};

/* As an operator types them. NULL gives the default. */
bool contender_set_directory(struct contender *contender, const char *directory, struct error *err);
bool contender_set_node(struct contender *contender, const char *node, struct error *err);
bool contender_set_timing(struct contender *contender, const char *interval, const char *deadline,
                          struct error *err);

/* As the command hands it to mqha-contend, and as it is kept for the unit. */
json_t *contender_to_json(const struct contender *contender);
bool contender_from_json(const json_t *object, struct contender *contender, struct error *err);
struct text contender_unit_file(const char *id);

/* Root's are under STATE_DIR and RUN_DIR, and a user's where the XDG variables say. */
struct text contender_journal(const struct contender *contender);
struct text contender_runtime(const struct contender *contender);
struct text contender_memory(const struct contender *contender); /* a file that outlasts a reboot */

/* The deadman of one term. */
struct text contender_deadman(const struct contender *contender, const char *token);

/* Sets this process's tenancy. token is "" in one that starts no broker. */
void contender_occupy(const struct contender *contender, const char *token);

/* "0.25", "10". */
struct text contender_seconds(int64_t ms);
