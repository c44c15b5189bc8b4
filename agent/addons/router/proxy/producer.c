#include "addons/router/proxy/producer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/crowd.h"

#define GREETING_MAX 8192
#define LOGIN_DEADLINE_MS 10000
#define CLOSING_DEADLINE_MS 5000
#define CLOSING_LONGEST_MS 60000 /* for a producer that is still writing, and so has not read its ERROR */
#define BEATS_MISSED_MAX 3
#define LARGE_FRAMES_MAX ((size_t)512 << 20) /* the memory beyond which no large frame is read */
#define ACCEPTS_MAX 64
#define STRANGER_SPARE 64 /* places beyond max_clients, for those that have not logged in */

static void close_upstreams(struct producer *producer)
{
    while (producer->upstreams != NULL)
        upstream_close(producer->upstreams);
}

static void destroy(struct producer *producer)
{
    close_upstreams(producer);
    receipts_clear(producer);
    loop_close(&producer->router->loop, &producer->watch);
    buffer_drop(&producer->in, SIZE_MAX);
    buffer_drop(&producer->out, SIZE_MAX);
    buffer_drop(&producer->greeting, SIZE_MAX);
    json_decref(producer->bindings);
    json_decref(producer->transactions);
    *producer->previous = producer->next;
    if (producer->next != NULL)
        producer->next->previous = producer->previous;
    producer->router->producer_count--;
    producer->router->logged_in_count -= producer->logged_in;
    free(producer);
}

/* A producer that leaves without DISCONNECT still has its whole frames delivered. */
static void await_rest(struct producer *producer, const struct frame *frame)
{
    if (producer->ended) {
        producer->state = PRODUCER_ENDING;
    } else if (producer->in.size > 2 * BUFFER_STEP && buffers_held() > LARGE_FRAMES_MAX) {
        receipts_refuse(producer, frame, REFUSAL_LIMIT,
                        "the router holds too many large frames now; send this one again later");
    }
}

static void take_frames(struct producer *producer)
{
    struct buffer *in = &producer->in;
    producer->blocked = false;
    while (producer->state < PRODUCER_ENDING && !producer->blocked) {
        struct frame frame;
        struct error why;
        size_t max =
            producer->state == PRODUCER_NEW ? GREETING_MAX : (size_t)producer->router->rules->max_frame;
        buffer_drop(in, stomp_skip(in->data, in->size));
        enum stomp_result result = stomp_parse(in->data, in->size, max, &producer->searched, &frame, &why);
        if (result == STOMP_PARTIAL) {
            await_rest(producer, &frame);
            return;
        }
        if (result == STOMP_BAD) {
            bool too_large = why.kind == FAULT_REFUSED;
            bool by_rules = too_large && producer->state != PRODUCER_NEW && frame.body.at != NULL;
            receipts_refuse(producer, &frame, too_large ? REFUSAL_LIMIT : REFUSAL_PROTOCOL, "%s%s", why.text,
                            by_rules ? "; send smaller messages, or raise the router's max_frame" : "");
            return;
        }
        producer->blocked = receipts_count(producer) >= PRODUCER_RECEIPTS_MAX ||
                            producer->out.size >= BUFFER_STEP || !dispatch_frame(producer, &frame);
        if (!producer->blocked) {
            buffer_drop(in, frame.whole.size);
            producer->searched = 0;
            producer->picked = NULL;
            producer->attempts = 0;
            producer->heard_at = producer->router->loop.now;
        }
    }
}

/* True if that made room. */
static bool flush(struct producer *producer)
{
    size_t before = producer->out.size;
    producer->write_failed = producer->write_failed || !buffer_write(&producer->out, producer->watch.fd);
    if (producer->write_failed)
        buffer_drop(&producer->out, SIZE_MAX);
    if (producer->out.size < before)
        producer->spoke_at = producer->router->loop.now;
    return before >= BUFFER_STEP && producer->out.size < BUFFER_STEP;
}

void producer_advance(struct producer *producer)
{
    struct loop *loop = &producer->router->loop;
    for (bool again = true; again;) {
        take_frames(producer);
        size_t owed = receipts_count(producer);
        receipts_release(producer);
        again = receipts_count(producer) < owed;
        if (producer->state == PRODUCER_ENDING && receipts_count(producer) == 0) {
            receipts_clear(producer);
            close_upstreams(producer);
            producer->state = PRODUCER_CLOSING;
            producer->heard_at = loop->now;
            producer->deadline = loop->now + (producer->logged_in ? CLOSING_LONGEST_MS : CLOSING_DEADLINE_MS);
        }
        for (struct upstream *each = producer->upstreams; each != NULL; each = each->next)
            again = upstream_flush(each) || again;
        again = (flush(producer) || again) && producer->blocked;
    }
    /* Closing with bytes unread would reset the connection, and could take the ERROR with it. */
    bool closing = producer->state == PRODUCER_CLOSING;
    if (closing) {
        buffer_drop(&producer->in, SIZE_MAX);
        if (producer->out.size == 0)
            shutdown(producer->watch.fd, SHUT_WR);
    }
    bool reads = !producer->ended && (closing || (producer->state < PRODUCER_ENDING && !producer->blocked));
    bool overdue = loop->now > producer->deadline || loop->now > producer->heard_at + CLOSING_DEADLINE_MS;
    if (closing && ((producer->ended && producer->out.size == 0) || overdue))
        destroy(producer);
    else
        loop_want(loop, &producer->watch, (reads ? EPOLLIN : 0) | (producer->out.size > 0 ? EPOLLOUT : 0));
}

static void on_event(void *owner, uint32_t events)
{
    struct producer *producer = owner;
    if ((producer->watch.events & EPOLLIN) != 0 && (events & ~(uint32_t)EPOLLOUT) != 0) {
        producer->ended = !buffer_read(&producer->in, producer->watch.fd);
        producer->heard_at = producer->router->loop.now;
    }
    producer_advance(producer);
}

bool producer_check_room(struct producer *producer)
{
    const struct router *router = producer->router;
    if (router->logged_in_count < router->rules->max_clients)
        return true;
    receipts_refuse(producer, NULL, REFUSAL_LIMIT, "the router has its limit of %d clients; try again later",
                    router->rules->max_clients);
    return false;
}

static void evict_stranger(const struct producer *newcomer)
{
    struct router *router = newcomer->router;
    struct crowd_member *members = must(calloc((size_t)router->producer_count, sizeof *members));
    size_t count = 0;
    for (struct producer *each = router->producers; each != NULL; each = each->next)
        if (!each->logged_in && each != newcomer)
            members[count++] = (struct crowd_member){each->source, each->number, each};
    struct producer *loser = crowd_loser(members, count);
    free(members);
    if (loser == NULL)
        return;
    if (loser->state == PRODUCER_NEW)
        receipts_refuse(loser, NULL, REFUSAL_LIMIT, "too many connections have not logged in; try again");
    receipts_release(loser);
    flush(loser);
    destroy(loser);
}

static void admit(struct router *router, int fd, struct in6_addr source)
{
    struct producer *producer = must(malloc(sizeof *producer));
    *producer = (struct producer){.router = router,
                                  .next = router->producers,
                                  .previous = &router->producers,
                                  .watch = {fd, 0, on_event, producer},
                                  .source = source,
                                  .deadline = router->loop.now + LOGIN_DEADLINE_MS};
    if (producer->next != NULL)
        producer->next->previous = &producer->next;
    router->producers = producer;
    router->accepted++;
    producer->number = (int64_t)router->accepted;
    if (++router->producer_count > router->rules->max_clients + STRANGER_SPARE)
        evict_stranger(producer);
    producer_check_room(producer);
    producer_advance(producer);
}

static void on_connection(void *owner, uint32_t events)
{
    (void)events;
    struct router *router = owner;
    int fd = 0;
    for (int i = 0; i < ACCEPTS_MAX && fd >= 0; i++) {
        union ip_socket_address from = {.v6 = {0}};
        fd = accept4(router->listener.fd, &from.any, &(socklen_t){sizeof from}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            admit(router, fd,
                  from.any.sa_family == AF_INET ? ip_from_bytes(AF_INET, &from.v4.sin_addr)
                                                : from.v6.sin6_addr);
    }
    if (fd < 0 && socket_own_fault(errno))
        loop_want(&router->loop, &router->listener, 0); /* until the next tick */
}

bool producers_listen(struct router *router, struct error *err)
{
    router->listener = (struct watch){socket_listen(&router->rules->listen, err), 0, on_connection, router};
    return router->listener.fd >= 0;
}

static void check_deadlines(struct producer *producer)
{
    int64_t now = producer->router->loop.now;
    if (producer->blocked)
        producer->heard_at = now; /* its heart-beats are not being read */
    if (producer->router->stopping)
        receipts_refuse(producer, NULL, REFUSAL_UNREACHABLE,
                        "the router is stopping; connect again, and send whatever has no receipt");
    else if (producer->state == PRODUCER_NEW && !producer->blocked && now > producer->deadline)
        receipts_refuse(producer, NULL, REFUSAL_PROTOCOL, "no CONNECT came within %d s",
                        LOGIN_DEADLINE_MS / 1000);
    else if (producer->expect_beat_ms > 0 &&
             now - producer->heard_at > BEATS_MISSED_MAX * (int64_t)producer->expect_beat_ms)
        receipts_refuse(producer, NULL, REFUSAL_PROTOCOL, "%d heart-beats in a row have not come",
                        BEATS_MISSED_MAX);
}

void producers_tick(struct router *router)
{
    if (router->stopping)
        loop_close(&router->loop, &router->listener);
    else
        loop_want(&router->loop, &router->listener, EPOLLIN);
    for (struct producer *producer = router->producers, *next; producer != NULL; producer = next) {
        next = producer->next;
        for (struct upstream *each = producer->upstreams, *later; each != NULL; each = later) {
            later = each->next;
            upstream_tick(each);
        }
        if (producer->state < PRODUCER_ENDING)
            check_deadlines(producer);
        if (producer->state != PRODUCER_CLOSING && producer->send_beat_ms > 0 && producer->out.size == 0 &&
            router->loop.now - producer->spoke_at >= producer->send_beat_ms - 2 * TICK_MS)
            buffer_add_text(&producer->out, "\n");
        producer_advance(producer);
    }
}
