#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "addons/router/proxy/producer.h"

#define DIAL_DEADLINE_MS 4000
#define GREETING_DEADLINE_MS 30000
#define STALL_DEADLINE_MS 300000 /* a broker may hold a producer back, but not for ever */
#define BROKER_FRAME_MAX (1 << 20)
#define LARGE_MESSAGE (1 << 20)

struct upstream *upstream_find(const struct producer *producer, uint64_t channel_id)
{
    struct upstream *upstream = producer->upstreams;
    while (upstream != NULL && upstream->channel->id != channel_id)
        upstream = upstream->next;
    return upstream;
}

void upstream_close(struct upstream *upstream)
{
    static const char disconnect[] = "DISCONNECT\n\n";
    struct producer *producer = upstream->producer;
    if (upstream->state == UPSTREAM_READY && upstream->out.size == 0) {
        buffer_add(&upstream->out, disconnect, sizeof disconnect);
        buffer_write(&upstream->out, upstream->watch.fd);
    }
    loop_close(&producer->router->loop, &upstream->watch);
    buffer_drop(&upstream->in, SIZE_MAX);
    buffer_drop(&upstream->out, SIZE_MAX);
    struct upstream **link = &producer->upstreams;
    while (*link != upstream)
        link = &(*link)->next;
    *link = upstream->next;
    if (producer->picked == upstream)
        producer->picked = NULL;
    upstream->channel->connections--;
    free(upstream);
}

static void note_attempt(struct producer *producer, const struct channel *channel, const char *problem)
{
    if (producer->attempts < PRODUCER_ATTEMPTS_MAX)
        producer->tried[producer->attempts++] = channel->id;
    producer->problem = text_of("queue manager %s cannot be reached over channel %s: %s", channel->qmgr,
                                channel->name, problem);
}

static bool idle(const struct upstream *upstream)
{
    return upstream->awaited == 0 && upstream->transactions == 0;
}

void upstream_note_message(struct upstream *upstream, size_t size)
{
    if (idle(upstream) || size > upstream->largest)
        upstream->largest = size;
}

/* RabbitMQ refuses a frame that is too large by hanging up, and would do so each time that it is sent. */
static struct text size_warning(const struct upstream *upstream)
{
    return upstream->largest < LARGE_MESSAGE
               ? (struct text){""}
               : text_of(". If this recurs, a frame of %zu bytes is over that broker's own limit",
                         upstream->largest);
}

/* The producer hears of it only if something of its own is in doubt. */
static void lose(struct upstream *upstream, const char *problem)
{
    struct channel *channel = upstream->channel;
    if (upstream->state != UPSTREAM_READY) {
        note_attempt(upstream->producer, channel, problem);
        /* A hang-up may be the answer to this producer's CONNECT alone, so a probe judges that. */
        if (upstream->state == UPSTREAM_DIALING)
            channel_set_state(channel, CHANNEL_RETRYING, problem);
    } else if (!idle(upstream)) {
        receipts_fail(upstream, REFUSAL_UNREACHABLE,
                      text_of("the connection to queue manager %s over channel %s was lost: %s; send again "
                              "whatever has no receipt%s",
                              channel->qmgr, channel->name, problem, size_warning(upstream).s)
                          .s,
                      (struct span){0});
    }
    channel->heard_at = 0;
    if (channel->probe.fd < 0)
        channel->probe_at = 0;
    upstream_close(upstream);
}

/* False if that ended the upstream. */
static bool take_frame(struct upstream *upstream, const struct frame *frame)
{
    struct channel *channel = upstream->channel;
    upstream->moved_at = channel->heard_at = channel->router->loop.now;
    if (upstream->state == UPSTREAM_GREETING && span_is(frame->command, "CONNECTED")) {
        upstream->state = UPSTREAM_READY;
        upstream->silences = channel->silences;
        struct span server = frame->headers[STOMP_SERVER];
        upstream->commit_is_proof = text_starts(server.at, "ActiveMQ/");
        return true;
    }
    if (span_is(frame->command, "RECEIPT") && receipts_take(upstream, frame->headers[STOMP_RECEIPT_ID]))
        return true;
    bool refusal = span_is(frame->command, "ERROR");
    /* A broker that ends may say so to all its clients. */
    if (!refusal || upstream->state != UPSTREAM_READY || !idle(upstream)) {
        char said[200] = "it sent a frame that a producer does not expect";
        if (refusal)
            stomp_decode(frame->headers[STOMP_MESSAGE], said, sizeof said);
        receipts_fail(
            upstream, REFUSAL_BROKER,
            text_of("queue manager %s %s: %s", channel->qmgr,
                    upstream->state == UPSTREAM_READY ? "reports an error" : "refuses the connection", said)
                .s,
            refusal ? frame->body : (struct span){0});
    }
    upstream_close(upstream);
    return false;
}

static void receive(struct upstream *upstream)
{
    struct buffer *in = &upstream->in;
    if (!buffer_read(in, upstream->watch.fd)) {
        lose(upstream, errno != 0 ? strerror(errno) : "its broker hung up");
        return;
    }
    for (;;) {
        struct frame frame;
        buffer_drop(in, stomp_skip(in->data, in->size));
        enum stomp_result result =
            stomp_parse(in->data, in->size, BROKER_FRAME_MAX, &upstream->searched, &frame, NULL);
        if (result == STOMP_BAD)
            lose(upstream, "its broker does not answer in STOMP");
        if (result != STOMP_FRAME || !take_frame(upstream, &frame))
            return;
        buffer_drop(in, frame.whole.size);
        upstream->searched = 0;
    }
}

static void on_event(void *owner, uint32_t events)
{
    struct upstream *upstream = owner;
    struct producer *producer = upstream->producer;
    if (upstream->state == UPSTREAM_DIALING) {
        int cause = socket_outcome(upstream->watch.fd);
        if (cause == 0)
            upstream->state = UPSTREAM_GREETING;
        else
            lose(upstream, strerror(cause));
    } else if ((events & ~(uint32_t)EPOLLOUT) != 0) {
        receive(upstream);
    }
    producer_advance(producer);
}

struct upstream *upstream_open(struct producer *producer, struct channel *channel)
{
    struct loop *loop = &producer->router->loop;
    int fd = socket_dial(&channel->address), cause = errno;
    if (fd < 0) {
        note_attempt(producer, channel, strerror(cause));
        if (!socket_own_fault(cause))
            channel_set_state(channel, CHANNEL_RETRYING, strerror(cause));
        return NULL;
    }
    struct upstream *upstream = must(malloc(sizeof *upstream));
    *upstream = (struct upstream){.producer = producer,
                                  .channel = channel,
                                  .next = producer->upstreams,
                                  .watch = {fd, 0, on_event, upstream},
                                  .moved_at = loop->now,
                                  .losses = channel->losses};
    producer->upstreams = upstream;
    channel->connections++;
    buffer_add(&upstream->out, producer->greeting.data, producer->greeting.size);
    loop_want(loop, &upstream->watch, EPOLLOUT);
    return upstream;
}

bool upstream_flush(struct upstream *upstream)
{
    struct loop *loop = &upstream->producer->router->loop;
    size_t before = upstream->out.size;
    if (upstream->state == UPSTREAM_DIALING)
        return false;
    /* After a failure the broker's last frames are still to be read, and reading reports it too. */
    bool failed = !buffer_write(&upstream->out, upstream->watch.fd);
    if (upstream->out.size < before)
        upstream->moved_at = loop->now;
    loop_want(loop, &upstream->watch, upstream->out.size > 0 && !failed ? EPOLLIN | EPOLLOUT : EPOLLIN);
    return before >= BUFFER_STEP && upstream->out.size < BUFFER_STEP;
}

static bool unwanted(const struct upstream *upstream)
{
    const struct routing *rules = upstream->producer->router->rules;
    int index = upstream->channel->index;
    return index < 0 || (rules->qmgrs[rules->channels[index].qmgr].drained && !upstream->bound);
}

void upstream_tick(struct upstream *upstream)
{
    const struct channel *channel = upstream->channel;
    int64_t waited = channel->router->loop.now - upstream->moved_at;
    if (upstream->state != UPSTREAM_READY) {
        if (upstream->losses != channel->losses && channel->state == CHANNEL_RETRYING)
            lose(upstream, text_of("%s", channel->problem.s).s);
        else if (waited > (upstream->state == UPSTREAM_DIALING ? DIAL_DEADLINE_MS : GREETING_DEADLINE_MS))
            lose(upstream, "it does not answer");
    } else if (upstream->silences != channel->silences) {
        lose(upstream, "its machine does not answer");
    } else if ((upstream->awaited > 0 || upstream->out.size > 0) && waited > STALL_DEADLINE_MS) {
        lose(upstream, "its broker has taken nothing for 5 minutes");
    } else if (idle(upstream) && unwanted(upstream) && upstream->producer->picked != upstream) {
        upstream_close(upstream);
    }
}
