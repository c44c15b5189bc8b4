#include "system/mosquitto/save.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/text.h"

#define STATE_QUEUED 11
#define DIRECTION_OUT 1
#define PROPERTY_SUBSCRIPTION_IDENTIFIER 11

static const char HEAD[23] = "\0\xb5\0mosquitto db\0\0\0\0\0\0\0\6";

/* Mosquitto writes structs as they lie in memory, with 64-bit numbers in the machine's own order and the
 * others in network order. These have the same layout. */
union fixed {
    struct {
        uint64_t last;
        uint8_t orderly, number_size;
    } counter;
    struct {
        uint64_t number;
        int64_t expires_at;
        uint32_t payload_size;
        uint16_t packet, client_size, user_size, topic_size, port;
        uint8_t qos, retain;
    } message;
    struct {
        uint64_t message;
        uint16_t packet, client_size;
        uint8_t qos, state, retain_and_dup, direction;
    } queued;
    uint64_t retained;
    struct {
        uint32_t identifier;
        uint16_t client_size, topic_size;
        uint8_t qos, options;
    } subscription;
    struct {
        int64_t expires_at;
        uint32_t expires_after;
        uint16_t packet, client_size, port, user_size;
    } session;
};

static size_t fixed_size(uint32_t kind)
{
    union fixed f;
    const size_t sizes[] = {[CHUNK_COUNTER] = sizeof f.counter,
                            [CHUNK_MESSAGE] = sizeof f.message,
                            [CHUNK_QUEUED] = sizeof f.queued,
                            [CHUNK_RETAINED] = sizeof f.retained,
                            [CHUNK_SUBSCRIPTION] = sizeof f.subscription,
                            [CHUNK_SESSION] = sizeof f.session};
    return kind <= CHUNK_SESSION ? sizes[kind] : 0;
}

struct slice save_chunks(struct slice save)
{
    struct slice head = slice_take(&save, sizeof HEAD);
    return slice_is(head, (struct slice){HEAD, sizeof HEAD}) ? save : (struct slice){NULL, 0};
}

static void decode(const union fixed *f, struct slice *body, struct chunk *chunk)
{
    switch (chunk->kind) {
    case CHUNK_COUNTER:
        chunk->message = f->counter.last;
        break;
    case CHUNK_MESSAGE:
        chunk->message = f->message.number;
        chunk->qos = f->message.qos;
        chunk->retain = f->message.retain != 0;
        chunk->client = slice_take(body, ntohs(f->message.client_size));
        chunk->user = slice_take(body, ntohs(f->message.user_size));
        chunk->topic = slice_take(body, ntohs(f->message.topic_size));
        chunk->payload = slice_take(body, ntohl(f->message.payload_size));
        break;
    case CHUNK_QUEUED:
        chunk->message = f->queued.message;
        chunk->packet = ntohs(f->queued.packet);
        chunk->qos = f->queued.qos;
        chunk->retain = f->queued.retain_and_dup >> 4 != 0;
        chunk->incoming = f->queued.direction != DIRECTION_OUT;
        chunk->client = slice_take(body, ntohs(f->queued.client_size));
        break;
    case CHUNK_RETAINED:
        chunk->message = f->retained;
        break;
    case CHUNK_SUBSCRIPTION:
        chunk->identifier = ntohl(f->subscription.identifier);
        chunk->qos = f->subscription.qos;
        chunk->options = f->subscription.options;
        chunk->client = slice_take(body, ntohs(f->subscription.client_size));
        chunk->topic = slice_take(body, ntohs(f->subscription.topic_size));
        break;
    case CHUNK_SESSION:
        chunk->expires_at = f->session.expires_at;
        chunk->expires_after = ntohl(f->session.expires_after);
        chunk->packet = ntohs(f->session.packet);
        chunk->port = ntohs(f->session.port);
        chunk->client = slice_take(body, ntohs(f->session.client_size));
        chunk->user = slice_take(body, ntohs(f->session.user_size));
        break;
    }
}

bool save_next(struct slice *rest, struct chunk *chunk)
{
    if (rest->size == 0)
        return false;
    const char *start = rest->at;
    uint32_t kind = slice_take_number(rest, 4);
    struct slice body = slice_take(rest, slice_take_number(rest, 4));
    struct slice bytes = slice_take(&body, fixed_size(kind));
    if (rest->at != NULL && bytes.size > 0) {
        union fixed fixed;
        memset(&fixed, 0, sizeof fixed);
        memcpy(&fixed, bytes.at, bytes.size);
        *chunk = (struct chunk){.kind = kind, .whole = {start, (size_t)(rest->at - start)}};
        decode(&fixed, &body, chunk);
        if (body.at != NULL)
            return true;
    }
    *rest = (struct slice){NULL, 0};
    return false;
}

bool save_well_formed(struct slice save)
{
    struct slice rest = save_chunks(save);
    struct chunk chunk;
    bool counted = false;
    while (save_next(&rest, &chunk))
        counted = counted || chunk.kind == CHUNK_COUNTER;
    return counted && rest.at != NULL;
}

void save_put_head(FILE *out)
{
    slice_put(out, (struct slice){HEAD, sizeof HEAD});
}

/* MQTT's variable byte integer. */
static size_t set_varint(char *at, size_t number)
{
    size_t size = 0;
    do {
        at[size++] = (char)((number & 127) | (number > 127 ? 128 : 0));
        number >>= 7;
    } while (number > 0);
    return size;
}

static uint16_t size_of(struct slice text)
{
    return htons((uint16_t)text.size);
}

static void encode(const struct chunk *chunk, union fixed *f)
{
    memset(f, 0, sizeof *f);
    switch (chunk->kind) {
    case CHUNK_COUNTER:
        f->counter.last = chunk->message;
        f->counter.number_size = sizeof f->counter.last;
        break;
    case CHUNK_MESSAGE:
        f->message.number = chunk->message;
        f->message.payload_size = htonl((uint32_t)chunk->payload.size);
        f->message.client_size = size_of(chunk->client);
        f->message.user_size = size_of(chunk->user);
        f->message.topic_size = size_of(chunk->topic);
        f->message.port = htons(chunk->port);
        f->message.qos = chunk->qos;
        f->message.retain = chunk->retain;
        break;
    case CHUNK_QUEUED:
        f->queued.message = chunk->message;
        f->queued.packet = htons(chunk->packet);
        f->queued.client_size = size_of(chunk->client);
        f->queued.qos = chunk->qos;
        f->queued.state = STATE_QUEUED;
        f->queued.retain_and_dup = chunk->retain ? 1 << 4 : 0;
        f->queued.direction = chunk->incoming ? 0 : DIRECTION_OUT;
        break;
    case CHUNK_RETAINED:
        f->retained = chunk->message;
        break;
    case CHUNK_SUBSCRIPTION:
        f->subscription.identifier = htonl(chunk->identifier);
        f->subscription.client_size = size_of(chunk->client);
        f->subscription.topic_size = size_of(chunk->topic);
        f->subscription.qos = chunk->qos;
        f->subscription.options = chunk->options;
        break;
    case CHUNK_SESSION:
        f->session.expires_at = chunk->expires_at;
        f->session.expires_after = htonl(chunk->expires_after);
        f->session.packet = htons(chunk->packet);
        f->session.client_size = size_of(chunk->client);
        f->session.port = htons(chunk->port);
        f->session.user_size = size_of(chunk->user);
        break;
    }
}

void save_put(FILE *out, const struct chunk *chunk)
{
    union fixed fixed;
    encode(chunk, &fixed);
    char identifier[8] = {PROPERTY_SUBSCRIPTION_IDENTIFIER};
    struct slice properties = chunk->properties;
    if (chunk->kind == CHUNK_QUEUED && chunk->identifier != 0)
        properties = (struct slice){identifier, 1 + set_varint(identifier + 1, chunk->identifier)};
    char total[10];
    const struct slice parts[] = {{(const char *)&fixed, fixed_size(chunk->kind)},
                                  chunk->client,
                                  chunk->user,
                                  chunk->topic,
                                  chunk->payload,
                                  {total, properties.size > 0 ? set_varint(total, properties.size) : 0},
                                  properties};
    size_t size = 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        size += parts[i].size;
    slice_put_number(out, chunk->kind, 4);
    slice_put_number(out, size, 4);
    for (size_t i = 0; i < COUNT(parts); i++)
        slice_put(out, parts[i]);
}
