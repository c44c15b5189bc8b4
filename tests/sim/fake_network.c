/* The connections to the peer and to the witness, and the witness itself, whose swap is the product's. A
 * request travels in a task of its own, so it can arrive after its sender has given up or died. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "state/last_use.h"
#include "state/neighbours_file.h"
#include "system/corosync/member.h"
#include "system/net/presence.h"
#include "system/tls/link.h"
#include "system/tls/tcp.h"
#include "tests/sim/world.h"

#define RETRANSMIT_MS 200
#define TCP_GIVES_UP_MS 10000

struct link {
    int port;
    int64_t peer_booted_at;
};

/* A request and what came of it. */
struct exchange {
    json_t *request, *reply;
    struct error problem;
};

bool witness_reachable(const struct node *node)
{
    return world.witness.powered && !node->witness_cut;
}

static bool open_to(int port)
{
    return port == PORT_PEER ? reachable() : witness_reachable(here());
}

static bool await_path(int port, int wait_ms)
{
    int64_t deadline = clock_now() + wait_ms;
    while (!open_to(port))
        if (!clock_retry(deadline, RETRANSMIT_MS))
            return false;
    return true;
}

/* The descriptor tells the port. A SYN is not sent again within the wait, so the first moment decides. */
int tcp_dial_with_spares(const char *const *addresses, int count, int spares, int port, int wait_ms)
{
    (void)addresses;
    (void)spares;
    bool replication_only = port == PORT_PEER && count == 1;
    if (!fake_begin(port == PORT_PEER ? CALL_peer_dial : CALL_witness_dial, NULL, NULL)) {
        errno = ENOBUFS;
        return -1;
    }
    if (open_to(port) && (!replication_only || carries(CABLE_REPLICATION)))
        return port - PORT_PEER;
    world.isolated |= port == PORT_PEER && here()->peer->powered && text_is(task_current()->name, "hook");
    clock_sleep(wait_ms);
    fake_end(NULL);
    errno = ETIMEDOUT;
    return -1;
}

int tcp_dial(const char *const *addresses, int count, int port, int wait_ms)
{
    return tcp_dial_with_spares(addresses, count, 0, port, wait_ms);
}

bool neighbours_load(struct neighbours *known, struct error *err)
{
    *known = (struct neighbours){.count = world.has_neighbour};
    return fake_begin(CALL_file_read, NEIGHBOURS_FILE, err);
}

int presence_ask(struct presence_sockets *sockets, const struct endpoint *machines, int count, int wait_ms)
{
    (void)sockets;
    (void)machines;
    (void)count;
    if (!fake_begin(CALL_neighbours, NULL, NULL))
        return -1;
    for (int64_t deadline = clock_now() + wait_ms; here()->cable_out;)
        if (!clock_retry(deadline, RETRANSMIT_MS))
            return -1;
    return 0;
}

int64_t last_use_ms(const struct qm *qm)
{
    (void)qm;
    return here()->ram.used_at != 0 ? world.now - here()->ram.used_at : PARTITION_UNUSED;
}

struct link *link_connect(int fd, const struct link_key *key, int wait_ms, struct error *err)
{
    (void)key;
    int port = PORT_PEER + fd;
    bool dropped = port == PORT_WITNESS && !fake_begin(CALL_witness_handshake, NULL, NULL);
    if (dropped || !await_path(port, wait_ms)) {
        error_set(err, dropped ? FAULT_UNAVAILABLE : FAULT_TIMEOUT, "the handshake did not end");
        return NULL;
    }
    struct link *link = must(malloc(sizeof *link));
    *link = (struct link){port, here()->peer->ram.booted_at};
    return link;
}

void link_close(struct link **link)
{
    free(*link);
    *link = NULL;
}

static int serve_peer(struct task *task)
{
    struct exchange *exchange = task->data;
    if (!await_path(PORT_PEER, TCP_GIVES_UP_MS))
        return KILLED;
    peer_note_heard();
    exchange->reply = requests_dispatch((const struct request_handler *const[]){REPLICA_REQUESTS, NULL},
                                        exchange->request, &exchange->problem);
    if (world.tracing && json_object_get(exchange->reply, "answer") != NULL)
        trace("answers: %s", json_text(exchange->reply, "answer"));
    return await_path(PORT_PEER, TCP_GIVES_UP_MS) ? 0 : KILLED;
}

static int serve_swap(struct task *task)
{
    struct exchange *exchange = task->data;
    struct witness_machine *witness = &world.witness;
    clock_sleep(random_between(0, 3) * STEP_MS);
    if (!fake_begin(CALL_witness_swap, NULL, NULL) || !await_path(PORT_WITNESS, TCP_GIVES_UP_MS))
        return KILLED;
    int64_t seen = json_int(exchange->request, "epoch");
    int owner = json_flag(exchange->request, "claim") ? (int)json_int(exchange->request, "node") : 0;
    if (json_int(exchange->request, "above") > witness->last_epoch)
        witness->last_epoch = json_int(exchange->request, "above");
    bool swapped = witness_swap(&witness->record, seen, owner, ++witness->last_epoch);
    trace("the %s is %s", owner != 0 ? "claim" : "release", swapped ? "recorded" : "refused");
    world.saw[SAW_CLAIM] |= swapped && owner != 0;
    world.saw[SAW_STALE_SWAP] |= !swapped;
    world.saw[SAW_RECORD_REMADE] |= swapped && seen == 0 && witness->last_epoch > 2;
    world.changed_at = world.now;
    exchange->reply = swapped ? json_object() : NULL;
    error_set(&exchange->problem, FAULT_REFUSED, "the record has changed");
    clock_sleep(random_between(0, 20));
    return fake_end(NULL) && await_path(PORT_WITNESS, TCP_GIVES_UP_MS) ? 0 : KILLED;
}

static json_t *read_records(int wait_ms, struct error *err)
{
    const struct witness_record *record = &world.witness.record;
    if (!fake_begin(CALL_witness_read, NULL, err))
        return NULL;
    if (!await_path(PORT_WITNESS, wait_ms)) {
        error_set(err, FAULT_TIMEOUT, "the witness did not answer in time");
        return NULL;
    }
    int64_t peer_heard_at = world.witness.heard_at[here()->peer->id - 1];
    world.witness.heard_at[here()->id - 1] = world.now;
    return json_pack("{s{s{sI si}} sb sI}", "records", world.qm.uid, "epoch", (json_int_t)record->epoch,
                     "owner", record->owner, "starting", world.now < world.witness.starting_until,
                     "peer_quiet_ms", (json_int_t)(peer_heard_at != 0 ? world.now - peer_heard_at : -1));
}

json_t *link_call(struct link *link, json_t *request, int wait_ms, struct error *err)
{
    bool to_peer = link->port == PORT_PEER;
    struct node *peer = here()->peer;
    if (!to_peer && text_is(json_text(request, "operation"), "read"))
        return read_records(wait_ms, err);
    if (!fake_begin(to_peer ? CALL_peer_request : CALL_witness_send_swap, NULL, err))
        return NULL;
    bool too_large = world.choked && json_object_get(request, "padding") != NULL;
    if (to_peer && (too_large || !peer->powered || peer->ram.booted_at != link->peer_booted_at)) {
        clock_sleep(wait_ms);
        error_set(err, FAULT_TIMEOUT, "the other appliance did not answer in time");
        return NULL;
    }
    /* One that gets no answer is never freed, since its task may still use it. */
    struct exchange *exchange = must(calloc(1, sizeof *exchange));
    exchange->request = json_incref(request);
    struct task task = {here(), "witness", serve_swap, .data = exchange, .in_kernel = true};
    if (to_peer)
        task = (struct task){peer, "mqha-peer", serve_peer, .argument = json_text(request, "operation"),
                             .data = exchange};
    if (task_await(task_start(task), wait_ms) != 0 || (to_peer && !fake_begin(CALL_peer_reply, NULL, NULL))) {
        error_set(err, FAULT_TIMEOUT, "no answer came in time");
        return NULL; /* NOLINT(clang-analyzer-unix.Malloc) */
    }
    json_t *reply = exchange->reply;
    if (reply == NULL)
        error_set(err, exchange->problem.kind, "%s", exchange->problem.text);
    json_decref(exchange->request);
    free(exchange);
    return reply;
}

/* A Corosync that does not answer may have the member. */
bool membership_may_include(int node)
{
    (void)node;
    return !fake_begin(CALL_membership, NULL, NULL) || here()->ram.membership.peer == PRESENCE_UP;
}
