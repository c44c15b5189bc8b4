#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "addons/router/proxy/producer.h"

#define DETAIL_MAX 2000

/* STOMP has no ping, and an empty transaction changes nothing. */
#define BARRIER "BEGIN\ntransaction:mqha-router-barrier\n\n\0ABORT\ntransaction:mqha-router-barrier\nreceipt:"

/* Brokers know it by its number, since a producer's ids need not differ. */
struct pending {
    struct upstream *upstream; /* NULL once it waits for none */
    char *id;                  /* the producer's, as on the wire; NULL for a barrier */
    char *failure;             /* an ERROR's last headers and its body */
};

size_t receipts_count(const struct producer *producer)
{
    return producer->owed.size / sizeof(struct pending);
}

static struct pending *pending_at(const struct producer *producer, size_t index)
{
    return (struct pending *)(void *)producer->owed.data + index;
}

static struct pending *add_pending(struct producer *producer, struct upstream *upstream, struct span id)
{
    if (upstream != NULL) {
        buffer_add_text(&upstream->out,
                        text_of("%" PRIu64, producer->first_owed + receipts_count(producer)).s);
        upstream->dirty = false;
        if (upstream->awaited++ == 0)
            upstream->moved_at = producer->router->loop.now;
    }
    struct pending pending = {.upstream = upstream,
                              .id = id.at != NULL ? must(strndup(id.at, id.size)) : NULL};
    buffer_add(&producer->owed, &pending, sizeof pending);
    return pending_at(producer, receipts_count(producer) - 1);
}

void receipts_request(struct upstream *upstream)
{
    if (!upstream->dirty)
        return;
    buffer_add(&upstream->out, BARRIER, sizeof BARRIER - 1);
    add_pending(upstream->producer, upstream, (struct span){0});
    buffer_add(&upstream->out, "\n\n", 3);
}

void receipts_request_all(struct producer *producer)
{
    for (struct upstream *each = producer->upstreams; each != NULL; each = each->next)
        receipts_request(each);
}

void receipts_forward(struct producer *producer, struct upstream *upstream, const struct frame *frame)
{
    struct span id = frame->headers[STOMP_RECEIPT], whole = frame->whole;
    if (id.at == NULL) {
        if (upstream != NULL) {
            buffer_add(&upstream->out, whole.at, whole.size);
            upstream->dirty = true;
        }
        return;
    }
    if (upstream != NULL)
        upstream->dirty = false;
    receipts_request_all(producer);
    if (upstream != NULL)
        buffer_add(&upstream->out, whole.at, (size_t)(id.at - whole.at));
    add_pending(producer, upstream, id);
    if (upstream != NULL)
        buffer_add(&upstream->out, id.at + id.size, (size_t)(whole.at + whole.size - (id.at + id.size)));
}

bool receipts_take(struct upstream *upstream, struct span id)
{
    const struct producer *producer = upstream->producer;
    char digits[24];
    int64_t number;
    if (!stomp_decode(id, digits, sizeof digits) || !text_to_int(digits, 0, INT64_MAX, &number))
        return false;
    uint64_t index = (uint64_t)number - producer->first_owed;
    if (index >= receipts_count(producer) || pending_at(producer, index)->upstream != upstream)
        return false;
    pending_at(producer, index)->upstream = NULL;
    upstream->awaited--;
    return true;
}

static void mark_failed(struct producer *producer, struct pending *pending, enum refusal kind,
                        const char *message, struct span detail)
{
    char value[2 * sizeof(struct error)];
    stomp_encode(message, value, sizeof value);
    if (asprintf(&pending->failure, "message:%s\ncontent-type:text/plain\n\n%s\n%.*s", value, message,
                 (int)(detail.size < DETAIL_MAX ? detail.size : DETAIL_MAX),
                 detail.at != NULL ? detail.at : "") < 0)
        must(NULL);
    if (producer->state < PRODUCER_ENDING)
        producer->state = PRODUCER_ENDING;
    producer->router->refusals[kind]++;
}

void receipts_refuse(struct producer *producer, const struct frame *frame, enum refusal kind,
                     const char *format, ...)
{
    char message[sizeof(struct error)];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    receipts_request_all(producer);
    struct span none = {0};
    mark_failed(producer, add_pending(producer, NULL, frame != NULL ? frame->headers[STOMP_RECEIPT] : none),
                kind, message, none);
}

void receipts_fail(struct upstream *upstream, enum refusal kind, const char *message, struct span detail)
{
    struct producer *producer = upstream->producer;
    struct pending *first = NULL;
    for (size_t i = receipts_count(producer); i-- > 0;) {
        if (pending_at(producer, i)->upstream == upstream) {
            first = pending_at(producer, i);
            first->upstream = NULL;
        }
    }
    mark_failed(producer, first != NULL ? first : add_pending(producer, NULL, (struct span){0}), kind,
                message, detail);
}

static void drop_first(struct producer *producer)
{
    free(pending_at(producer, 0)->id);
    free(pending_at(producer, 0)->failure);
    buffer_drop(&producer->owed, sizeof(struct pending));
    producer->first_owed++;
}

void receipts_clear(struct producer *producer)
{
    while (receipts_count(producer) > 0)
        drop_first(producer);
}

/* It names the first receipt that the producer will not get. */
static void write_error(struct producer *producer)
{
    const char *id = NULL;
    for (size_t i = 0; id == NULL && i < receipts_count(producer); i++)
        id = pending_at(producer, i)->id;
    buffer_add_text(&producer->out, "ERROR\n");
    if (id != NULL) {
        buffer_add_text(&producer->out, "receipt-id:");
        buffer_add_text(&producer->out, id);
        buffer_add_text(&producer->out, "\n");
    }
    const char *rest = pending_at(producer, 0)->failure;
    buffer_add(&producer->out, rest, strlen(rest) + 1);
    receipts_clear(producer);
}

void receipts_release(struct producer *producer)
{
    while (receipts_count(producer) > 0 && pending_at(producer, 0)->upstream == NULL) {
        const struct pending *pending = pending_at(producer, 0);
        if (pending->failure != NULL) {
            write_error(producer);
            return;
        }
        if (pending->id != NULL) {
            buffer_add_text(&producer->out, "RECEIPT\nreceipt-id:");
            buffer_add_text(&producer->out, pending->id);
            buffer_add(&producer->out, "\n\n", 3);
        }
        drop_first(producer);
    }
}
