/* Mosquitto's own file, mosquitto.db, in version 6 of its format: a head, and then chunks. */
#pragma once

#include "system/mosquitto/slice.h"

enum chunk_kind {
    CHUNK_COUNTER = 1,
    CHUNK_MESSAGE = 2,
    CHUNK_QUEUED = 3, /* a message's place in a session */
    CHUNK_RETAINED = 4,
    CHUNK_SUBSCRIPTION = 5,
    CHUNK_SESSION = 6,
};

#define OPTION_NO_LOCAL 4
#define OPTION_RETAIN_AS_PUBLISHED 8
#define SESSION_NEVER_EXPIRES UINT32_MAX

/* Each kind uses the members that it has. */
struct chunk {
    enum chunk_kind kind;
    struct slice whole; /* as it was read */
    uint64_t message;   /* its number; in CHUNK_COUNTER, the last that was given out */
    int64_t expires_at; /* in seconds since the epoch, or 0 */
    uint32_t expires_after;
    uint32_t identifier; /* of a subscription */
    uint16_t packet;     /* in CHUNK_SESSION, the last packet number that was given out */
    uint16_t port;
    uint8_t qos;
    uint8_t options;
    bool retain;
    bool incoming; /* a QoS 2 message that waits for its publisher's PUBREL */
    struct slice client;
    struct slice user;
    struct slice topic;
    struct slice payload;
    struct slice properties; /* only written, and without their total size */
};

/* What follows the head, for save_next. With another head, that is nothing. */
struct slice save_chunks(struct slice save);
/* False at the end. It leaves rest->at NULL if that end is not the end of a chunk. */
bool save_next(struct slice *rest, struct chunk *chunk);
/* Whether it is of this version, and has only whole chunks. */
bool save_well_formed(struct slice save);

void save_put_head(FILE *out);
/* CHUNK_QUEUED is written as waiting to be sent. */
void save_put(FILE *out, const struct chunk *chunk);
