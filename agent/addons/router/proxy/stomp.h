/* STOMP 1.2 frames, found in place: nothing is copied, and a frame can be passed on as it came. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define STOMP_HEAD_MAX 65536 /* the command and the headers */

/* Bytes of a frame, as they are on the wire. `at` is NULL for a header that is missing. */
struct span {
    const char *at;
    size_t size;
};

/* Those that the router reads. Of a repeated header the first counts. */
enum stomp_header {
    STOMP_DESTINATION,
    STOMP_RECEIPT,
    STOMP_RECEIPT_ID,
    STOMP_TRANSACTION,
    STOMP_CONTENT_LENGTH,
    STOMP_MESSAGE,
    STOMP_ACCEPT_VERSION,
    STOMP_HEART_BEAT,
    STOMP_SERVER,
    STOMP_HEADERS
};

struct frame {
    struct span whole; /* with its NUL */
    struct span command;
    struct span headers[STOMP_HEADERS];
    struct span body;
};

enum stomp_result {
    STOMP_PARTIAL,
    STOMP_FRAME,
    STOMP_BAD,
};

/* How many bytes of heart-beats come before the next frame. */
size_t stomp_skip(const char *data, size_t size);

/* The frame that begins at `data`. One of more than `max` bytes is bad (FAULT_REFUSED) as soon as that is
 * certain, and a bad one has the headers that came before the fault. *searched spares the next call on the
 * same frame a search of its body; it starts at 0. An error never quotes a header, which might be a password.
 */
enum stomp_result stomp_parse(const char *data, size_t size, size_t max, size_t *searched,
                              struct frame *frame, struct error *err);

bool span_is(struct span span, const char *text);

/* A header's value without its escapes. False if it has an unknown one, or does not fit. */
bool stomp_decode(struct span value, char *text, size_t size);

/* Text as a header's value, cut to fit. */
void stomp_encode(const char *text, char *value, size_t size);

/* Whether a list with commas, such as accept-version, has that word. */
bool stomp_lists(struct span list, const char *word);

/* The two numbers of a heart-beat header, in milliseconds. A missing one is 0,0. */
bool stomp_heart_beat(struct span value, int *sends, int *wants);
