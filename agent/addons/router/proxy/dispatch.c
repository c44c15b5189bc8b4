#include <string.h>

#include "addons/router/proxy/producer.h"

#define BEAT_MIN_MS 1000

/* ActiveMQ keeps reading frames that ask for a receipt when its memory is full, so it must not get too many.
 */
#define AWAITED_BYTES_MAX ((size_t)4 << 20)

/* The frame is dealt with. */
#define REFUSE(kind, ...) (receipts_refuse(producer, frame, kind, __VA_ARGS__), true)

static bool was_tried(const struct producer *producer, const struct channel *channel)
{
    for (int i = 0; i < producer->attempts; i++)
        if (producer->tried[i] == channel->id)
            return true;
    return producer->attempts == PRODUCER_ATTEMPTS_MAX;
}

/* A channel that is retrying is tried too, since the algorithm found none better and it may be back. */
static void pick(struct producer *producer, const struct frame *frame, struct channel *channel)
{
    if (channel == NULL || was_tried(producer, channel))
        receipts_refuse(producer, frame, REFUSAL_UNREACHABLE, "%s", producer->problem.s);
    else if ((producer->picked = upstream_find(producer, channel->id)) == NULL)
        producer->picked = upstream_open(producer, channel);
}

static bool picking(const struct producer *producer)
{
    return producer->picked == NULL && producer->state < PRODUCER_ENDING;
}

static bool has_room(const struct upstream *upstream)
{
    return upstream != NULL && upstream->state == UPSTREAM_READY && upstream->out.size < BUFFER_STEP &&
           upstream->awaited_bytes < AWAITED_BYTES_MAX;
}

/* Any broker can check a login. They are used round-robin, the available ones first. */
static struct channel *login_channel(const struct producer *producer)
{
    const struct router *router = producer->router;
    const struct routing *rules = router->rules;
    struct channel *best = NULL;
    int best_score = -1;
    for (int i = 0; i < rules->channel_count; i++) {
        int index = (int)((router->accepted + (uint64_t)i) % (uint64_t)rules->channel_count);
        const struct routing_qmgr *qmgr = &rules->qmgrs[rules->channels[index].qmgr];
        struct channel *channel = router->channels[index];
        int score = 2 * (channel->state == CHANNEL_RUNNING) + !qmgr->suspended;
        if (!qmgr->drained && !was_tried(producer, channel) && score > best_score) {
            best = channel;
            best_score = score;
        }
    }
    return best;
}

/* All but the version and the heart-beats, which are between the producer and the router. */
static void prepare_greeting(struct producer *producer, const struct frame *frame, const char *version)
{
    buffer_add_text(&producer->greeting, text_of("CONNECT\naccept-version:%s\nheart-beat:0,0\n", version).s);
    const char *line = rawmemchr(frame->whole.at, '\n');
    for (const char *end; ++line < frame->body.at; line = end) {
        end = rawmemchr(line, '\n');
        if (!text_starts(line, "accept-version:") && !text_starts(line, "heart-beat:") &&
            !text_starts(line, "content-length:") && !text_starts(line, "receipt:")) {
            buffer_add(&producer->greeting, line, (size_t)(end - line) - (end > line && end[-1] == '\r'));
            buffer_add_text(&producer->greeting, "\n");
        }
    }
    buffer_add(&producer->greeting, "", 1);
}

static int beat_of(int asked)
{
    return asked > 0 && asked < BEAT_MIN_MS ? BEAT_MIN_MS : asked;
}

static bool take_connect(struct producer *producer, const struct frame *frame)
{
    struct span versions = frame->headers[STOMP_ACCEPT_VERSION];
    const char *version = stomp_lists(versions, "1.2") ? "1.2" : stomp_lists(versions, "1.1") ? "1.1" : NULL;
    int sends, wants;
    if (!span_is(frame->command, "CONNECT") && !span_is(frame->command, "STOMP"))
        return REFUSE(REFUSAL_PROTOCOL, "the first frame must be CONNECT");
    if (version == NULL)
        return REFUSE(REFUSAL_PROTOCOL, "this router speaks STOMP 1.2 and 1.1; give one in accept-version");
    if (!stomp_heart_beat(frame->headers[STOMP_HEART_BEAT], &sends, &wants))
        return REFUSE(REFUSAL_PROTOCOL, "heart-beat takes two numbers of milliseconds, such as 5000,5000");
    if (producer->greeting.size == 0) {
        prepare_greeting(producer, frame, version);
        producer->problem = text_of("every queue manager of this router is drained");
    }
    while (picking(producer))
        pick(producer, frame, login_channel(producer));
    if (!has_room(producer->picked))
        return false;
    if (!producer_check_room(producer))
        return true;
    producer->logged_in = true;
    producer->router->logged_in_count++;
    producer->state = PRODUCER_OPEN;
    producer->send_beat_ms = beat_of(wants);
    producer->expect_beat_ms = beat_of(sends);
    struct text reply =
        text_of("CONNECTED\nversion:%s\nheart-beat:%d,%d\nserver:mqha-router/" MQHA_VERSION "\n\n", version,
                producer->send_beat_ms, producer->expect_beat_ms);
    buffer_add(&producer->out, reply.s, strlen(reply.s) + 1);
    return true;
}

/* The id of a frame's transaction, or "" for none. False if it is not a usable one. */
static bool transaction_of(const struct frame *frame, char id[PRODUCER_ID_MAX + 1])
{
    struct span given = frame->headers[STOMP_TRANSACTION];
    return stomp_decode(given, id, PRODUCER_ID_MAX + 1) && (given.at == NULL || id[0] != '\0');
}

static void remember(json_t **table, const char *key, uint64_t channel_id)
{
    if (*table == NULL)
        *table = must(json_object());
    json_object_set_new_nocheck(*table, key, json_integer((json_int_t)channel_id));
}

static bool binds_on_open(const struct routing *rules, const struct routing_instance *instance)
{
    return (instance->binding == BIND_AS_ROUTER ? rules->binding : instance->binding) == BIND_ON_OPEN;
}

/* The channel that a put must follow, because of its transaction or its binding. */
static struct channel *follow(struct producer *producer, const char *queue, uint64_t id, const char *tie,
                              struct error *err)
{
    const struct router *router = producer->router;
    for (int i = 0; i < router->rules->channel_count; i++) {
        if (router->channels[i]->id != id)
            continue;
        if (balance_allows(router->rules, queue, i, err))
            return router->channels[i];
        return FAIL_NULL(err, err->kind, "%s, and %s that queue manager", err->text, tie);
    }
    return FAIL_NULL(err, FAULT_REFUSED, "%s a channel that has been removed; connect again", tie);
}

static struct channel *choose(struct producer *producer, const char *queue, const char *transaction,
                              struct error *err)
{
    struct router *router = producer->router;
    uint64_t bound = (uint64_t)json_int(producer->bindings, queue);
    uint64_t begun = (uint64_t)json_int(producer->transactions, transaction);
    struct choice choice;
    if (bound != 0 && begun != 0 && bound != begun)
        return FAIL_NULL(err, FAULT_REFUSED,
                         "%s is bound to another queue manager than the transaction, which cannot span two",
                         text_printable(queue).s);
    if (bound != 0 || begun != 0)
        return follow(producer, queue, bound | begun,
                      begun != 0 ? "the transaction stays with" : "the queue is bound to", err);
    struct workload own;
    if (producer->attempts > 0) {
        own = router->load;
        for (int i = 0; i < router->rules->channel_count; i++)
            own.states[i] = was_tried(producer, router->channels[i]) ? CHANNEL_RETRYING : own.states[i];
    }
    return balance_choose(router->rules, producer->attempts > 0 ? &own : &router->load, queue, &choice, err)
               ? router->channels[choice.chosen->channel]
               : NULL;
}

/* False if it cannot be noted. */
static bool note_binding(struct producer *producer, struct upstream *upstream, const char *queue)
{
    const struct routing *rules = producer->router->rules;
    int count;
    const struct routing_instance *instance = routing_find_queue(rules, queue, &count);
    for (; count > 0; count--, instance++) {
        if (!binds_on_open(rules, instance) ||
            !text_is(rules->qmgrs[instance->qmgr].name, upstream->channel->qmgr))
            continue;
        upstream->bound = true;
        if (json_object_get(producer->bindings, queue) == NULL)
            remember(&producer->bindings, queue, upstream->channel->id);
    }
    return json_object_size(producer->bindings) <= PRODUCER_BINDINGS_MAX;
}

/* A broker hears of a transaction with its first SEND. */
static void begin_on(struct upstream *upstream, const struct frame *frame, const char *transaction)
{
    struct span id = frame->headers[STOMP_TRANSACTION];
    buffer_add_text(&upstream->out, "BEGIN\ntransaction:");
    buffer_add(&upstream->out, id.at, id.size);
    buffer_add(&upstream->out, "\n\n", 3);
    upstream->transactions++;
    remember(&upstream->producer->transactions, transaction, upstream->channel->id);
}

static bool take_send(struct producer *producer, const struct frame *frame, const char *transaction)
{
    char destination[1024];
    if (!stomp_decode(frame->headers[STOMP_DESTINATION], destination, sizeof destination) ||
        destination[0] == '\0')
        return REFUSE(REFUSAL_PROTOCOL, "SEND needs a destination of under %zu bytes, with no unknown escape",
                      sizeof destination);
    if (transaction[0] != '\0' && producer->uncommitted == PRODUCER_UNCOMMITTED_MAX)
        return REFUSE(REFUSAL_LIMIT,
                      "the open transactions of one connection can hold at most %d messages; commit sooner",
                      PRODUCER_UNCOMMITTED_MAX);
    const char *queue = routing_queue_name(destination);
    /* New rules may have come while the frame waited. */
    if (producer->picked != NULL && producer->picked_under != producer->router->generation)
        producer->picked = NULL;
    producer->picked_under = producer->router->generation;
    while (picking(producer)) {
        struct error why;
        struct channel *channel = choose(producer, queue, transaction, &why);
        if (channel == NULL)
            return REFUSE(REFUSAL_RULES, "%s", why.text);
        pick(producer, frame, channel);
        /* Counted now, or all who send while a channel is being opened would choose that one. */
        if (producer->picked != NULL)
            balance_use(&producer->router->load, channel->index);
    }
    struct upstream *upstream = producer->picked;
    if (!has_room(upstream))
        return false;
    if (!note_binding(producer, upstream, queue))
        return REFUSE(REFUSAL_LIMIT, "one connection can bind at most %d queues", PRODUCER_BINDINGS_MAX);
    upstream_note_message(upstream, frame->whole.size);
    if (transaction[0] != '\0' && json_int(producer->transactions, transaction) == 0)
        begin_on(upstream, frame, transaction);
    upstream->channel->routed++;
    if (transaction[0] != '\0')
        receipts_forward_uncommitted(upstream, frame, transaction);
    else
        receipts_forward(producer, upstream, frame);
    return true;
}

static bool take_begin(struct producer *producer, const struct frame *frame, const char *transaction)
{
    if (json_object_get(producer->transactions, transaction) != NULL)
        return REFUSE(REFUSAL_PROTOCOL, "that transaction has begun already");
    if (json_object_size(producer->transactions) == PRODUCER_TRANSACTIONS_MAX)
        return REFUSE(REFUSAL_LIMIT, "one connection can have at most %d open transactions",
                      PRODUCER_TRANSACTIONS_MAX);
    remember(&producer->transactions, transaction, 0);
    receipts_forward(producer, NULL, frame);
    return true;
}

/* An upstream with a transaction is never closed without ending its producer. */
static bool take_end(struct producer *producer, const struct frame *frame, const char *transaction)
{
    struct upstream *upstream =
        upstream_find(producer, (uint64_t)json_int(producer->transactions, transaction));
    if (upstream != NULL) {
        upstream->transactions--;
        receipts_end_transaction(upstream, transaction, span_is(frame->command, "COMMIT"));
    }
    json_object_del(producer->transactions, transaction);
    receipts_forward(producer, upstream, frame);
    return true;
}

bool dispatch_frame(struct producer *producer, const struct frame *frame)
{
    struct span command = frame->command;
    char transaction[PRODUCER_ID_MAX + 1];
    if (producer->state == PRODUCER_NEW)
        return take_connect(producer, frame);
    if (frame->headers[STOMP_RECEIPT].size > PRODUCER_ID_MAX || !transaction_of(frame, transaction))
        return REFUSE(REFUSAL_LIMIT,
                      "the id of a receipt or a transaction has 1 to %d bytes, and no unknown escape",
                      PRODUCER_ID_MAX);
    if (span_is(command, "DISCONNECT")) {
        receipts_forward(producer, NULL, frame);
        producer->state = PRODUCER_ENDING;
        return true;
    }
    bool sends = span_is(command, "SEND"), begins = span_is(command, "BEGIN");
    if (!sends && !begins && !span_is(command, "COMMIT") && !span_is(command, "ABORT"))
        return REFUSE(
            REFUSAL_PROTOCOL,
            "%.*s is not for this router, which takes producers only; a consumer connects to a queue manager",
            (int)command.size, command.at);
    if (!sends && transaction[0] == '\0')
        return REFUSE(REFUSAL_PROTOCOL, "%.*s needs a transaction", (int)command.size, command.at);
    if (begins)
        return take_begin(producer, frame, transaction);
    if (transaction[0] != '\0' && json_object_get(producer->transactions, transaction) == NULL)
        return REFUSE(REFUSAL_PROTOCOL, "that transaction has not begun");
    return (sends ? take_send : take_end)(producer, frame, transaction);
}
