/* The log of what Mosquitto has acknowledged since its last save. This format is stored data.
 *
 * A log is a row of records, with numbers in network order:
 *
 *   "MQL", version (1)   size of the body (4)   CRC-32 of the body (4)   CRC-32 of these 12 bytes (4)
 *   kind (1)   QoS (1)   retain (1)   port (2)   client, user, topic, payload, properties: size (4), bytes */
#pragma once

#include "system/mosquitto/slice.h"

enum redo_kind {
    REDO_PUBLISH = 1,
    REDO_SUBSCRIBE = 2,
    REDO_UNSUBSCRIBE = 3
};

struct redo {
    enum redo_kind kind;
    uint8_t qos;
    bool retain;
    uint16_t port; /* of the listener, where each has its own access rules; otherwise 0 */
    struct slice client;
    struct slice user;
    struct slice topic;
    struct slice payload;
    struct slice properties; /* as in an MQTT 5 packet, without their total size */
};

/* The caller frees it. */
char *redo_encode(const struct redo *record, size_t *size);

enum redo_found {
    REDO_RECORD,
    REDO_END,     /* all that is left is what a crash leaves of a write, which was never acknowledged */
    REDO_DAMAGED, /* a bad record with another after it; it is skipped */
    REDO_NEWER,   /* a later release wrote this */
};

/* Moves rest on for REDO_RECORD and REDO_DAMAGED only. The record points into the log. */
enum redo_found redo_next(struct slice *rest, struct redo *record);
