/* The sections of a profile that tell how its broker is administered. field.c explains the keys. */
#pragma once

#include "base/error.h"

#define TOOLS_MAX 8

/* One of the broker's own programs, and what it needs to reach the queue manager. */
struct tool {
    char name[64];
    char program[200]; /* if another than its name */
    char arguments[400];
    char tls_arguments[200];
};

/* A question to the running broker: a command with its standard input, or else bytes for its port. */
struct query {
    char command[400];
    char input[2048];
    char expect[200];
    char refused[200];
};

/* Extended regular expressions that find the queues in a query's answer. */
struct queue_rules {
    char name[200];
    char depth[200];
    char consumers[200];
    char incomplete[200];
};

struct admin {
    char user[64]; /* as whom clients log in */
    char tool_environment[1024];
    struct tool tools[TOOLS_MAX];

    struct query queues;
    struct queue_rules queue_rules;

    struct query password_check;
    struct query password_change;
    char password_prepare[400];
    bool password_reloads; /* from its files, at SIGHUP */
    bool password_stored;  /* with its data, so that a restart does not change it */
};

bool query_exists(const struct query *query);

/* NULL if the profile has no section for it. */
const struct tool *admin_tool(const struct admin *admin, const char *name);

bool admin_has_section(const char *section);
bool admin_set(struct admin *admin, const char *section, const char *key, const char *value,
               struct error *err);

/* Once the whole profile has been read. */
bool admin_check(const struct admin *admin, const char *path, struct error *err);
