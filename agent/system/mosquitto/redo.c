#include "system/mosquitto/redo.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/text.h"

#define MAGIC "MQL"
#define VERSION 1
#define HEAD_SIZE 16

static uint32_t checksum(const char *data, size_t size)
{
    static uint32_t table[256];
    if (table[1] == 0) {
        for (uint32_t i = 0; i < 256; i++) {
            table[i] = i;
            for (int bit = 0; bit < 8; bit++)
                table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
        }
    }
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        sum = sum >> 8 ^ table[(uint8_t)sum ^ (uint8_t)data[i]];
    return ~sum;
}

static void set_number(char *at, size_t number)
{
    uint32_t ordered = htonl((uint32_t)number);
    memcpy(at, &ordered, sizeof ordered);
}

char *redo_encode(const struct redo *record, size_t *size)
{
    const char head[HEAD_SIZE] = {'M', 'Q', 'L', VERSION};
    const struct slice fields[] = {record->client, record->user, record->topic, record->payload,
                                   record->properties};
    char *data = NULL;
    FILE *out = must(open_memstream(&data, size));
    slice_put(out, (struct slice){head, sizeof head});
    slice_put_number(out, record->kind, 1);
    slice_put_number(out, record->qos, 1);
    slice_put_number(out, record->retain, 1);
    slice_put_number(out, record->port, 2);
    size_t expected = HEAD_SIZE + 5;
    for (size_t i = 0; i < COUNT(fields); i++) {
        slice_put_number(out, fields[i].size, 4);
        slice_put(out, fields[i]);
        expected += 4 + fields[i].size;
    }
    must(fclose(out) == 0 && *size == expected ? data : NULL);
    set_number(data + 4, *size - HEAD_SIZE);
    set_number(data + 8, checksum(data + HEAD_SIZE, *size - HEAD_SIZE));
    set_number(data + 12, checksum(data, 12));
    return data;
}

static bool decode(struct slice body, struct redo *record)
{
    record->kind = slice_take_number(&body, 1);
    record->qos = (uint8_t)slice_take_number(&body, 1);
    record->retain = slice_take_number(&body, 1) != 0;
    record->port = (uint16_t)slice_take_number(&body, 2);
    struct slice *fields[] = {&record->client, &record->user, &record->topic, &record->payload,
                              &record->properties};
    for (size_t i = 0; i < COUNT(fields); i++)
        *fields[i] = slice_take(&body, slice_take_number(&body, 4));
    return body.at != NULL && body.size == 0 && record->kind >= REDO_PUBLISH &&
           record->kind <= REDO_UNSUBSCRIBE && record->qos <= 2 && record->client.size <= UINT16_MAX &&
           record->user.size <= UINT16_MAX && record->topic.size <= UINT16_MAX;
}

/* Nothing is searched for: a payload may itself look like a record. */
static enum redo_found take(struct slice *rest, struct redo *record)
{
    const char *head = rest->at;
    struct slice magic = slice_take(rest, strlen(MAGIC));
    uint32_t version = slice_take_number(rest, 1);
    uint32_t size = slice_take_number(rest, 4);
    uint32_t body_sum = slice_take_number(rest, 4);
    uint32_t head_sum = slice_take_number(rest, 4);
    if (rest->at == NULL || !slice_is(magic, slice_of(MAGIC)) || head_sum != checksum(head, 12))
        return REDO_END;
    if (version != VERSION)
        return REDO_NEWER;
    struct slice body = slice_take(rest, size);
    if (rest->at == NULL)
        return REDO_END;
    return body_sum == checksum(body.at, body.size) && decode(body, record) ? REDO_RECORD : REDO_DAMAGED;
}

enum redo_found redo_next(struct slice *rest, struct redo *record)
{
    struct slice after = *rest;
    enum redo_found found = take(&after, record);
    if (found == REDO_DAMAGED) {
        struct slice beyond = after;
        struct redo next;
        if (take(&beyond, &next) == REDO_END)
            return REDO_END;
    }
    if (found == REDO_RECORD || found == REDO_DAMAGED)
        *rest = after;
    return found;
}
