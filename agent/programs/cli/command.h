/* A command line as data. mqha and mqcli are two tables of these over one set of operations. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

enum option {
    OPT_END, /* closes a list of parameters */
    OPT_QM,
    OPT_NODE,
    OPT_ADDRESS,
    OPT_INTERFACE,
    OPT_SIZE,
    OPT_PORT,
    OPT_BROKER,
    OPT_HOME,
    OPT_USER,
    OPT_ENVIRONMENT,
    OPT_ENVIRONMENT_FILE,
    OPT_MEMORY,
    OPT_NO_WARM_STANDBY,
    OPT_ADOPT,
    OPT_SNAPSHOT,
    OPT_SECRET,
    OPT_SECRET_FILE,
    OPT_TIMEOUT,
    OPT_HEARTBEAT,
    OPT_REPLICATION,
    OPT_PEER_HEARTBEAT,
    OPT_PEER_REPLICATION,
    OPT_SINCE,
    OPT_OUTPUT,
    OPT_JOIN,
    OPT_LEAVE,
    OPT_REPLICATED,
    OPT_STANDALONE,
    OPT_ISOLATED,
    OPT_REPLACE,
    OPT_OVERWRITE,
    OPT_SUSPEND,
    OPT_RESUME,
    OPT_HOLD,
    OPT_WITNESS,
    OPT_ADD,
    OPT_DELETE,
    OPT_ALL,
    OPT_NONE,
    OPT_FORCE,
    OPT_NO_SNAPSHOT,
    OPT_REPAIR,
    OPT_SCHEDULED,
    OPT_PROFILE,
    OPT_NAME,
    OPT_SERVER,
    OPT_ZONE,
    OPT_KEY_FILE,
    OPT_FILE,
    OPT_STREAM, /* a file, or "-" for standard input or output */
    OPT_CHECK,
    OPT_LAST,
    OPT_TTL,
    OPT_TARGET,
    OPT_RATE,
    OPT_TYPE,
    OPT_DIRECTORY,
    OPT_DEADLINE,
    OPT_ROUTER,
    OPT_RULES,
    OPT_QUEUE,
    OPT_PUTS,
    OPT_STATE,   /* may repeat */
    OPT_COMMAND, /* takes all that follows it */
    OPT_ROTATE,
    OPT_FAIL_BACK,
    OPT_ACTIVE,
    OPT_BRIEF,
    OPT_ORDERLY,
    OPT_IMMEDIATE,
    OPT_PREEMPTIVE,
    OPT_IGNORED, /* accepted for IBM's scripts; may repeat */
    OPT_WITH_PASSWORD,
    OPT_FOLLOW,
    OPT_JSON,
    OPT_YES,
    OPT_HELP,
    OPT_COUNT
};

/* NULL for what was not given, "" for a flag that was. */
struct options {
    const char *value[OPT_COUNT];
    int state_count;
    const char *states[256]; /* every value of OPT_STATE */
    char *const *rest;       /* from the value of OPT_COMMAND on */
};

#define GIVEN(options, option) ((options)->value[option] != NULL)

struct parameter {
    enum option option;
    const char *flag;  /* NULL for a positional one */
    const char *value; /* what its value is called; NULL if it takes none */
    bool required;
    const char *help;
};

typedef bool operation_fn(const struct options *options, struct error *err);

#define PARAMETER_MAX 16

struct command {
    const char *name; /* one or two words */
    operation_fn *run;
    bool for_anyone; /* it needs no root */
    const char *summary;
    const char *example;
    struct parameter parameters[PARAMETER_MAX];
};

/* Commands that users may know from elsewhere, and what to use for them. The list ends with a row of zeros.
 */
struct absent_command {
    const char *names; /* each between blanks */
    const char *instead;
};

struct command_table {
    const char *program;
    const char *about;
    bool asks; /* before it destroys data */
    const struct command *commands;
    size_t count;
    const struct absent_command *absent; /* may be NULL */
};

/* As the help writes it, such as "--port PORT". */
struct text command_spelling(const struct parameter *parameter);

/* The command with all its parameters, for the caller to free. */
char *command_usage(const struct command_table *table, const struct command *command);

#define WORDS_MAX 32

struct words {
    int count;
    char *each[WORDS_MAX];
};

/* Splits a line of mqcli's prompt in place. Quotes group and # starts a comment; nothing else is special. */
bool command_split(char *line, struct words *words, struct error *err);

/* argv holds what follows the command's name. Where the command has OPT_COMMAND, it ends with NULL. */
bool command_parse(const struct command *command, int argc, char *const *argv, struct options *options,
                   struct error *err);

/* Finds the command that argv starts with and runs it, audited; prints any error. Gives the exit code. */
int command_dispatch(const struct command_table *table, int argc, char **argv);
