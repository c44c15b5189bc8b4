/* A pair as the file of 'mqha export' and 'mqha ensure' describes it; keys.c explains the keys. The same
 * type holds what a file asks for and what the pair has. Each value has one spelling, so that two can be
 * compared as text. No I/O. */
#pragma once

#include "base/json.h"
#include "core/group.h"

#define SPEC_SECTION_MAX (3 * QM_MAX + 24)
#define SPEC_SECRETS_DIR "/etc/mqha/secrets"

enum spec_kind {
    SPEC_PAIR,
    SPEC_NODE,
    SPEC_WITNESS,
    SPEC_SITE,
    SPEC_QM,
    SPEC_ROUTER,
    SPEC_KINDS
};

/* In the order in which they are written. */
enum spec_key {
    SPEC_WAS,
    SPEC_TIMING,
    SPEC_HEARTBEAT,
    SPEC_REPLICATION,
    SPEC_HOSTS,
    SPEC_SECRET_FILE,
    SPEC_BROKER,
    SPEC_SIZE,
    SPEC_PORT,
    SPEC_STANDALONE,
    SPEC_PREFERRED,
    SPEC_FAIL_BACK,
    SPEC_STATE,
    SPEC_ADDRESS,
    SPEC_HOME,
    SPEC_USER,
    SPEC_MEMORY,
    SPEC_WARM_STANDBY,
    SPEC_ENV_FILE,
    SPEC_DNS_NAME,
    SPEC_DNS_INTERFACE,
    SPEC_DNS_SERVER,
    SPEC_DNS_ZONE,
    SPEC_DNS_TTL,
    SPEC_DNS_KEY_FILE,
    SPEC_DR,
    SPEC_DR_TARGET,
    SPEC_DR_RATE,
    SPEC_INTERFACE,
    SPEC_RULES_FILE,
    SPEC_RULE, /* a routing file; as it is read, each rule has the line number that it had in the file */
    /* What the files of secrets hold. These are never read from the file, or written to it. */
    SPEC_SECRET,
    SPEC_ENVIRONMENT,
    SPEC_DNS_KEY,
    SPEC_KEYS
};

struct section {
    enum spec_kind kind;
    char name[NODE_NAME_SIZE]; /* "" for a kind of which there is one */
    int line;
    char *value[SPEC_KEYS]; /* NULL for what is not set */
    int lines[SPEC_KEYS];
    int address_lines[QM_ADDRESS_MAX];
    /* The rest is only for what the pair has. */
    bool unread;                /* its volume is not mounted, so the settings there are not known */
    bool away;                  /* it runs on the node that it does not prefer */
    bool unfinished[SPEC_KEYS]; /* a command that changed this was cut short */
};

struct spec {
    int count;
    struct section sections[SPEC_SECTION_MAX];
    /* The rest is only for what the pair has. Its nodes are in the order of their ids. */
    char host[NODE_NAME_SIZE];
    int self; /* the position of this node among them */
    bool peer_unread;
};

struct spec *spec_new(void);
void spec_free(struct spec **spec);
#define AUTO_SPEC __attribute__((cleanup(spec_free)))

#define FOR_EACH_SECTION(each, spec, of_kind)                                                                \
    for (__typeof__ (&(spec)->sections[0])(each) = (spec)->sections;                                         \
         (each) < (spec)->sections + (spec)->count; (each)++)                                                \
        if ((each)->kind == (of_kind))

/* There must be room. */
struct section *spec_add(struct spec *spec, enum spec_kind kind, const char *name);
void spec_set(struct section *section, enum spec_key key, const char *value);

/* The first of that kind and name, or NULL. */
const struct section *spec_find(const struct spec *spec, enum spec_kind kind, const char *name);

/* The first or the second node, or NULL. */
const struct section *spec_node(const struct spec *spec, int position);

/* Of the node of that name, in any letter case and with or without its domain; or -1. */
int spec_node_position(const struct spec *spec, const char *name);

/* A list of ADDRESS@INTERFACE. Gives their number. */
int spec_endpoints(const struct section *section, enum spec_key key, struct endpoint all[QM_ADDRESS_MAX]);

/* The line of that key, or else of the heading. */
int spec_line(const struct section *section, enum spec_key key);

/* "10G", "512M". */
struct text spec_size_text(int64_t size_mb);

/* Lines of NAME=VALUE as an environment file, for the caller to free. */
char *spec_environment_text(const char *variables);

/* Adds {line, text} to an array that is in the order of the lines. A line keeps only its first fault. */
void spec_fault(json_t *faults, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Reads all that it can, and adds to `faults` for the rest. */
struct spec *spec_read(const char *content, json_t *faults);

/* For the caller to free. It has no secret. */
char *spec_text(const struct spec *spec);
