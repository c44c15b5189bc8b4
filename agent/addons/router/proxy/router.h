/* mqha-router's state, and its parts. It is one thread, and stores no message. */
#pragma once

#include "addons/router/balance.h"
#include "addons/router/proxy/buffer.h"
#include "addons/router/proxy/loop.h"
#include "base/json.h"
#include "core/catalogue.h"

#define TICK_MS 250

/* A channel outlives the rules that named it, for as long as a connection uses it. */
struct channel {
    struct router *router;
    struct channel *next;
    uint64_t id;
    int index; /* in the rules, or -1 once it is removed */
    char name[ROUTING_NAME_MAX + 1];
    char qmgr[ROUTING_NAME_MAX + 1];
    struct place address;

    enum channel_state state;
    struct text problem;
    unsigned losses;   /* how often it has become unavailable */
    unsigned silences; /* how often its machine has stopped answering */
    int64_t heard_at;  /* a broker that answers clients needs no probe */

    struct watch probe;
    struct buffer reply;
    bool probe_connected;
    int misses;
    int64_t probe_at; /* the next one's start, or the present one's deadline */

    int connections;
    uint64_t routed; /* messages, or connections */
};

/* Why a producer got an ERROR. */
enum refusal {
    REFUSAL_PROTOCOL,
    REFUSAL_LIMIT,
    REFUSAL_RULES,
    REFUSAL_UNREACHABLE,
    REFUSAL_BROKER,
    REFUSALS
};

struct router {
    const char *name;
    const char *rules_path;
    struct text status_path;
    struct text metrics_path;
    struct loop loop;
    struct journal *journal;
    bool journal_failing;
    bool stopping;
    bool changed; /* since the status was written */
    int64_t reported_at;

    struct routing *rules;
    struct text digest;
    unsigned generation;
    struct error refused; /* why the file is not what runs, or "" */
    json_t *probing;      /* {send, answers} */
    struct workload load;
    json_t *suspended; /* {qms, nodes} that the pair suspends */
    struct watch pair;

    struct channel *channels[ROUTING_CHANNEL_MAX]; /* by the rules' positions */
    struct channel *all_channels;
    uint64_t channel_ids;

    struct watch listener;
    struct producer *producers;
    int producer_count;
    int logged_in_count; /* of those */
    uint64_t accepted;
    uint64_t refusals[REFUSALS];

    struct endpoint endpoint; /* where the kernel routes connections */
    struct error kernel_problem;
};

/* channels.c: the rules in use. Takes the file's rules, or fails and changes nothing. */
bool channels_load(struct router *router, struct error *err);
void channels_note_suspensions(struct router *router);
void channels_tick(struct router *router);
void channel_set_state(struct channel *channel, enum channel_state state, const char *problem);

/* probe.c */
json_t *probe_prepare(const struct routing *rules, struct error *err);
void probe_tick(struct channel *channel);
void probe_cancel(struct channel *channel);

/* producer.c: message routing. */
bool producers_listen(struct router *router, struct error *err);
void producers_tick(struct router *router);

/* connections.c: connection routing. The update also fixes a table that somebody else has changed. */
bool connections_open(struct router *router, struct error *err);
bool connections_update(struct router *router, struct error *err);

/* pair_watch.c: follows mqhad, where there is one, for the appliances that are suspended. */
void pair_watch_start(struct router *router);

/* report.c. A notice is left out if it is the last one on its subject. */
void report_notice(struct router *router, enum notice_kind kind, const char *qm, const char *detail);
void report_start(struct router *router); /* also ends the last run's alarm about its rules */
void report_channel(const struct channel *channel, enum notice_kind kind);
void report_qmgr_states(struct router *router);
void report_write(struct router *router);
