/* A STOMP producer, with a connection of its own to each broker that it has sent to, so that each sees its
 * login. A frame stays in the producer's buffer until a broker's has room, and while it stays nothing more is
 * read: that is the back-pressure, and what lets a frame take another channel if the first cannot be opened.
 * A frame that has left is never sent again. */
#pragma once

#include "addons/router/proxy/router.h"
#include "addons/router/proxy/stomp.h"

#define PRODUCER_ID_MAX 256 /* of a receipt or a transaction */
#define PRODUCER_RECEIPTS_MAX 1024
#define PRODUCER_UNCOMMITTED_MAX 100000 /* SENDs whose receipts wait for a COMMIT */
#define PRODUCER_TRANSACTIONS_MAX 16
#define PRODUCER_BINDINGS_MAX 1024
#define PRODUCER_ATTEMPTS_MAX 8 /* channels that are tried for one frame */

struct upstream {
    struct producer *producer;
    struct channel *channel;
    struct upstream *next;
    struct watch watch;
    struct buffer in;
    struct buffer out;
    size_t searched;
    enum {
        UPSTREAM_DIALING,
        UPSTREAM_GREETING,
        UPSTREAM_READY
    } state;
    bool commit_is_proof; /* this broker answers a COMMIT only once the whole transaction is stored */
    bool bound;
    int awaited;          /* receipts, without those that wait for a COMMIT */
    size_t awaited_bytes; /* of their frames */
    size_t largest;       /* of the messages since it was last idle */
    int transactions;
    int64_t moved_at;
    unsigned losses; /* the channel's, as it was opened */
    unsigned silences;
};

struct producer {
    struct router *router;
    struct producer *next;
    struct producer **previous;
    struct watch watch;
    struct buffer in;
    struct buffer out;
    size_t searched;
    enum {
        PRODUCER_NEW,
        PRODUCER_OPEN,
        PRODUCER_ENDING,  /* it is owed receipts, and perhaps an ERROR after them */
        PRODUCER_CLOSING, /* nothing more will be written to `out` */
    } state;
    struct in6_addr source;
    int64_t number; /* in the order of arrival */
    bool logged_in; /* a broker has accepted its login. Until then it may lose its place */
    bool blocked;   /* its next frame is whole, and waits */
    bool ended;     /* it has closed its side */
    bool write_failed;
    int64_t deadline;

    struct buffer greeting; /* its CONNECT, as brokers get it */
    int send_beat_ms;
    int expect_beat_ms;
    int64_t spoke_at;
    int64_t heard_at;

    struct upstream *upstreams;
    struct upstream *picked; /* for the next frame */
    unsigned picked_under;
    int attempts;
    uint64_t tried[PRODUCER_ATTEMPTS_MAX];
    struct text problem; /* of the last attempt */

    struct buffer owed; /* see receipts.c */
    size_t uncommitted; /* of those */
    int64_t last_number;
    json_t *bindings;     /* by queue, a channel's id */
    json_t *transactions; /* by id, a channel's id, or 0 before its first SEND */
};

/* producer.c: does all that can be done without waiting. It may free the producer. */
void producer_advance(struct producer *producer);

/* Refuses it if the router has its limit of clients that are logged in. */
bool producer_check_room(struct producer *producer);

/* dispatch.c: acts on a frame. False if it has to wait, and is to be offered again. */
bool dispatch_frame(struct producer *producer, const struct frame *frame);

/* upstream.c */
struct upstream *upstream_find(const struct producer *producer, uint64_t channel_id);
struct upstream *upstream_open(struct producer *producer, struct channel *channel); /* NULL if it failed */
void upstream_close(struct upstream *upstream);
void upstream_note_message(struct upstream *upstream, size_t size); /* before it is passed on */

/* True if that made room for a waiting frame. */
bool upstream_flush(struct upstream *upstream);
void upstream_tick(struct upstream *upstream); /* may free it */

/* receipts.c: what a producer is owed, in the order of its frames. A broker is asked for a receipt for each
 * frame, whether or not the producer wants one, since nothing else shows that a message is stored. So a
 * receipt that the producer gets also confirms all messages before it, on every broker, except those of a
 * transaction that is still open. */

/* Passes a frame on. With no upstream, the router itself answers. */
void receipts_forward(struct producer *producer, struct upstream *upstream, const struct frame *frame);

/* The same for a SEND of a transaction. RabbitMQ gives its receipt only after the COMMIT's, and never after
 * an ABORT, so it holds back no other until receipts_end_transaction(), which comes before either is passed
 * on. */
void receipts_forward_uncommitted(struct upstream *upstream, const struct frame *frame,
                                  const char *transaction);
void receipts_end_transaction(struct upstream *upstream, const char *transaction, bool committed);

/* False if the broker was never asked for it. */
bool receipts_take(struct upstream *upstream, struct span id);

/* Ends the producer with an ERROR, after the receipts of the frames before. frame may be NULL. */
void receipts_refuse(struct producer *producer, const struct frame *frame, enum refusal kind,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Likewise, in the place of the first receipt that this upstream will now never give. */
void receipts_fail(struct upstream *upstream, enum refusal kind, const char *message, struct span detail);

/* Writes what is due. */
void receipts_release(struct producer *producer);
size_t receipts_count(const struct producer *producer); /* without those that wait for a COMMIT */
void receipts_clear(struct producer *producer);
