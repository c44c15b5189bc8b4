#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "addons/router/proxy/producer.h"

#define DETAIL_MAX 2000

struct pending {
    int64_t number;            /* brokers know it by this, since a producer's ids need not differ */
    struct upstream *upstream; /* NULL once it waits for none */
    uint64_t transaction;      /* a hash of its id, while this waits for the COMMIT; otherwise 0 */
    size_t bytes;              /* its part of the upstream's awaited_bytes */
    char *id;                  /* the producer's, as on the wire; NULL if it asked for no receipt */
    char *failure;             /* an ERROR's last headers and its body */
};

static size_t count_all(const struct producer *producer)
{
    return producer->owed.size / sizeof(struct pending);
}

size_t receipts_count(const struct producer *producer)
{
    return count_all(producer) - producer->uncommitted;
}

static struct pending *pending_at(const struct producer *producer, size_t index)
{
    return (struct pending *)(void *)producer->owed.data + index;
}

static struct pending *add_pending(struct producer *producer, struct span id)
{
    struct pending pending = {.number = ++producer->last_number,
                              .id = id.at != NULL ? must(strndup(id.at, id.size)) : NULL};
    buffer_add(&producer->owed, &pending, sizeof pending);
    return pending_at(producer, count_all(producer) - 1);
}

/* Gives the broker the frame, with our number in the place of the producer's id or as its first header. */
static struct pending *pass_on(struct upstream *upstream, const struct frame *frame)
{
    struct span id = frame->headers[STOMP_RECEIPT], whole = frame->whole;
    struct pending *pending = add_pending(upstream->producer, id);
    pending->upstream = upstream;
    const char *cut = id.at != NULL ? id.at : (const char *)rawmemchr(whole.at, '\n') + 1;
    buffer_add(&upstream->out, whole.at, (size_t)(cut - whole.at));
    buffer_add_text(&upstream->out,
                    text_of(id.at != NULL ? "%" PRId64 : "receipt:%" PRId64 "\n", pending->number).s);
    buffer_add(&upstream->out, cut + id.size, (size_t)(whole.at + whole.size - (cut + id.size)));
    return pending;
}

static void await(struct upstream *upstream, struct pending *pending, size_t bytes)
{
    if (upstream->awaited++ == 0)
        upstream->moved_at = upstream->producer->router->loop.now;
    upstream->awaited_bytes += bytes;
    pending->bytes = bytes;
}

static void settle(struct pending *pending)
{
    struct upstream *upstream = pending->upstream;
    if (pending->transaction != 0)
        upstream->producer->uncommitted--;
    else
        upstream->awaited--;
    upstream->awaited_bytes -= pending->bytes;
    pending->upstream = NULL;
    pending->transaction = 0;
}

void receipts_forward(struct producer *producer, struct upstream *upstream, const struct frame *frame)
{
    if (upstream != NULL)
        await(upstream, pass_on(upstream, frame), frame->whole.size);
    else if (frame->headers[STOMP_RECEIPT].at != NULL)
        add_pending(producer, frame->headers[STOMP_RECEIPT]);
}

static uint64_t transaction_hash(const char *transaction)
{
    return text_hash(transaction) | UINT64_C(1) << 63;
}

/* ActiveMQ syncs for each receipt, and commits the rest of a transaction after it has refused a SEND that
 * asked for one. So it is not asked where its COMMIT's receipt will do. */
void receipts_forward_uncommitted(struct upstream *upstream, const struct frame *frame,
                                  const char *transaction)
{
    if (!upstream->commit_is_proof) {
        pass_on(upstream, frame)->transaction = transaction_hash(transaction);
        upstream->producer->uncommitted++;
    } else if (frame->headers[STOMP_RECEIPT].at != NULL) {
        receipts_forward(upstream->producer, upstream, frame);
    } else {
        buffer_add(&upstream->out, frame->whole.at, frame->whole.size);
    }
}

void receipts_end_transaction(struct upstream *upstream, const char *transaction, bool committed)
{
    struct producer *producer = upstream->producer;
    uint64_t hash = transaction_hash(transaction);
    for (size_t i = 0; i < count_all(producer); i++) {
        struct pending *pending = pending_at(producer, i);
        if (pending->upstream != upstream || pending->transaction != hash)
            continue;
        if (committed) {
            pending->transaction = 0;
            producer->uncommitted--;
            await(upstream, pending, 0);
        } else {
            settle(pending);
        }
    }
}

static int by_number(const void *number, const void *pending)
{
    int64_t a = *(const int64_t *)number, b = ((const struct pending *)pending)->number;
    return (a > b) - (a < b);
}

bool receipts_take(struct upstream *upstream, struct span id)
{
    const struct producer *producer = upstream->producer;
    char digits[24];
    int64_t number;
    if (!stomp_decode(id, digits, sizeof digits) || !text_to_int(digits, 1, producer->last_number, &number))
        return false;
    struct pending *pending =
        count_all(producer) > 0
            ? bsearch(&number, producer->owed.data, count_all(producer), sizeof *pending, by_number)
            : NULL;
    if (pending == NULL || pending->upstream == NULL)
        return true; /* an ABORT has settled it */
    if (pending->upstream != upstream)
        return false;
    settle(pending);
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
    struct span none = {0};
    mark_failed(producer, add_pending(producer, frame != NULL ? frame->headers[STOMP_RECEIPT] : none), kind,
                message, none);
}

void receipts_fail(struct upstream *upstream, enum refusal kind, const char *message, struct span detail)
{
    struct producer *producer = upstream->producer;
    struct pending *first = NULL;
    for (size_t i = count_all(producer); i-- > 0;) {
        if (pending_at(producer, i)->upstream == upstream) {
            first = pending_at(producer, i);
            settle(first);
        }
    }
    mark_failed(producer, first != NULL ? first : add_pending(producer, (struct span){0}), kind, message,
                detail);
}

void receipts_clear(struct producer *producer)
{
    for (size_t i = 0; i < count_all(producer); i++) {
        free(pending_at(producer, i)->id);
        free(pending_at(producer, i)->failure);
    }
    buffer_drop(&producer->owed, SIZE_MAX);
    producer->uncommitted = 0;
}

/* It names the first receipt that the producer will not get. */
static void write_error(struct producer *producer, const char *rest)
{
    const char *id = NULL;
    for (size_t i = 0; id == NULL && i < count_all(producer); i++)
        id = pending_at(producer, i)->id;
    buffer_add_text(&producer->out, "ERROR\n");
    if (id != NULL) {
        buffer_add_text(&producer->out, "receipt-id:");
        buffer_add_text(&producer->out, id);
        buffer_add_text(&producer->out, "\n");
    }
    buffer_add(&producer->out, rest, strlen(rest) + 1);
    receipts_clear(producer);
}

static void write_receipt(struct producer *producer, const char *id)
{
    buffer_add_text(&producer->out, "RECEIPT\nreceipt-id:");
    buffer_add_text(&producer->out, id);
    buffer_add(&producer->out, "\n\n", 3);
}

void receipts_release(struct producer *producer)
{
    size_t kept = 0, next = 0; /* those that wait for a COMMIT are passed over, and stay */
    for (; next < count_all(producer); next++) {
        struct pending *pending = pending_at(producer, next);
        if (pending->transaction != 0) {
            *pending_at(producer, kept++) = *pending;
            continue;
        }
        if (pending->upstream != NULL || pending->failure != NULL)
            break;
        if (pending->id != NULL)
            write_receipt(producer, pending->id);
        free(pending->id);
    }
    if (next > kept) {
        memmove(pending_at(producer, next - kept), pending_at(producer, 0), kept * sizeof(struct pending));
        buffer_drop(&producer->owed, (next - kept) * sizeof(struct pending));
    }
    if (kept < count_all(producer) && pending_at(producer, kept)->failure != NULL)
        write_error(producer, pending_at(producer, kept)->failure);
}
