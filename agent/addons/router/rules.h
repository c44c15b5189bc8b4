/* A router's rules: queue managers, the channels to them, and the queues that they host. */
#pragma once

#include "core/group.h"

#define ROUTING_CHANNEL_MAX 256 /* and as many queue managers */
#define ROUTING_INSTANCE_MAX 10000
#define ROUTING_NAME_MAX 48
#define ROUTING_QUEUE_MAX 128
#define ROUTING_ANY_QUEUE "*" /* stands for every queue that no section names */
#define ROUTER_NAME_MAX 20

/* Each value that a file sets by a keyword is an int, with the keyword's position. */
enum {
    ORDER_CLASSIC,
    ORDER_RANK_FIRST
};
enum {
    MODE_MESSAGES,
    MODE_CONNECTIONS
};
enum {
    USEQ_LOCAL,
    USEQ_ANY,
    USEQ_QMGR
};
enum {
    BIND_NOT_FIXED,
    BIND_ON_OPEN,
    BIND_AS_ROUTER
};

/* The port is 0 if none was given. */
struct place {
    struct in6_addr ip;
    int port;
};

struct routing_qmgr {
    char name[ROUTING_NAME_MAX + 1];
    char node[NODE_NAME_SIZE]; /* the appliance with which a stand-alone one is suspended */
    int suspended;
    int drained;
    int line;
};

struct routing_channel {
    char name[ROUTING_NAME_MAX + 1];
    char qmgr_name[ROUTING_NAME_MAX + 1];
    int qmgr;
    struct place address;
    int rank;
    int net_priority;
    int priority;
    int weight;
    int line;
};

/* What one queue manager has under one name: a queue, an alias, or both. */
struct routing_instance {
    char name[ROUTING_QUEUE_MAX + 1];
    int qmgr;
    int queue_line; /* 0 if it is no queue */
    int alias_line;
    int put_disabled;
    int alias_disabled;
    int rank;
    int priority;
    int use_queue;
    int binding;
};

struct routing {
    struct place listen;
    char local[ROUTING_NAME_MAX + 1];
    int order;
    int use_queue;
    int recent_channels;
    int mode;
    int binding;
    char queue[ROUTING_QUEUE_MAX + 1]; /* whose rules place connections */
    char probe[33];                    /* a broker profile */
    int probe_interval_s;
    int max_frame;
    int max_clients;
    int line;

    int qmgr_count;
    int channel_count;
    int instance_count;
    struct routing_qmgr qmgrs[ROUTING_CHANNEL_MAX];
    struct routing_channel channels[ROUTING_CHANNEL_MAX];
    struct routing_instance *instances; /* sorted by name */
};

void routing_free(struct routing **rules);
#define AUTO_ROUTING __attribute__((cleanup(routing_free)))

/* A position, or -1. */
int routing_find_qmgr(const struct routing *rules, const char *name);
int routing_find_channel(const struct routing *rules, const char *name);

/* The queue that a STOMP destination, a section of the rules or a command means: the end of that text. */
const char *routing_queue_name(const char *destination);

/* The first of the *count instances of that queue, or else of ROUTING_ANY_QUEUE. */
const struct routing_instance *routing_find_queue(const struct routing *rules, const char *name, int *count);

/* "192.0.2.1:61613" or "[2001:db8::1]:61613". */
bool place_parse(const char *text, struct place *place);
struct text place_text(const struct place *place);
bool place_equal(const struct place *a, const struct place *b);

/* A router of the pair, as the parameters of its resource. The texts belong to whoever filled it in. */
struct router_definition {
    const char *name;
    const char *interface;
    const char *rules;     /* a routing file, with '|' for the end of a line */
    const char *suspended; /* queue managers, by the operator's commands, with blanks between; may be NULL */
    const char *drained;
};

/* Pacemaker passes them in the environment, and in its messages. */
#define ROUTER_RULES_MAX 60000
#define ROUTER_MAX 16

bool router_check_name(const char *name, struct error *err);
