#include "addons/router/proxy/stomp.h"

#include <string.h>

static const char *const HEADER_NAMES[STOMP_HEADERS] = {
    [STOMP_DESTINATION] = "destination",
    [STOMP_RECEIPT] = "receipt",
    [STOMP_RECEIPT_ID] = "receipt-id",
    [STOMP_TRANSACTION] = "transaction",
    [STOMP_CONTENT_LENGTH] = "content-length",
    [STOMP_MESSAGE] = "message",
    [STOMP_ACCEPT_VERSION] = "accept-version",
    [STOMP_HEART_BEAT] = "heart-beat",
    [STOMP_SERVER] = "server",
};

#define COMMAND_MAX 16
#define BAD(...) (error_set(err, FAULT_USAGE, __VA_ARGS__), STOMP_BAD)
#define TOO_LARGE(what, limit)                                                                               \
    (error_set(err, FAULT_REFUSED, what " over the limit of %zu bytes", limit), STOMP_BAD)

bool span_is(struct span span, const char *text)
{
    return span.at != NULL && span.size == strlen(text) && memcmp(span.at, text, span.size) == 0;
}

size_t stomp_skip(const char *data, size_t size)
{
    size_t count = 0;
    while (count < size && (data[count] == '\n' || data[count] == '\r'))
        count++;
    return count;
}

static bool to_number(struct span span, int64_t max, int64_t *number)
{
    char digits[24];
    if (span.size >= sizeof digits)
        return false;
    memcpy(digits, span.at, span.size);
    digits[span.size] = '\0';
    const char *bare = text_trim(digits);
    return bare[strspn(bare, "0123456789")] == '\0' && text_to_int(bare, 0, max, number);
}

/* Looks no further than a command can go, so that a client of another protocol hears so at once. */
static bool may_be_command(const char *data, size_t size)
{
    size_t length = 0;
    while (length < size && length < COMMAND_MAX && data[length] >= 'A' && data[length] <= 'Z')
        length++;
    size_t end = length + (length < size && data[length] == '\r');
    return size == 0 || (length > 0 && length < COMMAND_MAX && (end == size || data[end] == '\n'));
}

static bool take_header(struct span line, struct frame *frame)
{
    const char *colon = memchr(line.at, ':', line.size);
    if (colon == NULL || colon == line.at)
        return false;
    struct span name = {line.at, (size_t)(colon - line.at)};
    for (int i = 0; i < STOMP_HEADERS; i++)
        if (frame->headers[i].at == NULL && span_is(name, HEADER_NAMES[i]))
            frame->headers[i] = (struct span){colon + 1, line.size - name.size - 1};
    return true;
}

/* Leaves the body's start in the frame. */
static enum stomp_result parse_head(const char *data, size_t size, size_t max, struct frame *frame,
                                    struct error *err)
{
    if (!may_be_command(data, size))
        return BAD("this is not STOMP: a frame begins with a command in capitals, on a line of its own");
    size_t limit = max < STOMP_HEAD_MAX ? max : STOMP_HEAD_MAX;
    const char *end = data + (size < limit ? size : limit);
    for (const char *next = data;;) {
        const char *newline = memchr(next, '\n', (size_t)(end - next));
        struct span line = {next, (size_t)((newline != NULL ? newline : end) - next)};
        if (memchr(line.at, '\0', line.size) != NULL)
            return BAD("the frame ends within its headers; an empty line must follow them");
        if (newline == NULL)
            return size < limit ? STOMP_PARTIAL : TOO_LARGE("the frame's headers are", limit);
        next = newline + 1;
        line.size -= line.size > 0 && newline[-1] == '\r';
        if (line.at == data) {
            frame->command = line;
        } else if (line.size == 0) {
            frame->body.at = next;
            return STOMP_FRAME;
        } else if (!take_header(line, frame)) {
            return BAD("a header is not NAME:VALUE");
        }
    }
}

enum stomp_result stomp_parse(const char *data, size_t size, size_t max, size_t *searched,
                              struct frame *frame, struct error *err)
{
    *frame = (struct frame){0};
    enum stomp_result head = size > 0 ? parse_head(data, size, max, frame, err) : STOMP_PARTIAL;
    if (head != STOMP_FRAME)
        return head;
    size_t start = (size_t)(frame->body.at - data);
    const char *nul;
    if (frame->headers[STOMP_CONTENT_LENGTH].at != NULL) {
        int64_t length;
        if (!to_number(frame->headers[STOMP_CONTENT_LENGTH], INT64_MAX, &length))
            return BAD("content-length is not a number of bytes");
        if ((uint64_t)length >= max - start)
            return TOO_LARGE("the frame is", max);
        if ((size_t)length >= size - start)
            return STOMP_PARTIAL;
        nul = frame->body.at + length;
        if (*nul != '\0')
            return BAD("the body is not as long as content-length says");
    } else {
        size_t to = size < max ? size : max;
        size_t from = *searched > to ? to : *searched > start ? *searched : start;
        nul = memchr(data + from, '\0', to - from);
        *searched = nul != NULL ? (size_t)(nul - data) : to;
        if (nul == NULL)
            return size < max ? STOMP_PARTIAL : TOO_LARGE("the frame is", max);
    }
    frame->body.size = (size_t)(nul - frame->body.at);
    frame->whole = (struct span){data, (size_t)(nul - data) + 1};
    return STOMP_FRAME;
}

static const char ESCAPED[] = "\r\n:\\";
static const char ESCAPES[] = "rnc\\";

bool stomp_decode(struct span value, char *text, size_t size)
{
    size_t length = 0, i = 0;
    for (; i < value.size && length + 1 < size; i++) {
        const char *escape = NULL;
        if (value.at[i] == '\\' &&
            (i + 1 == value.size || (escape = memchr(ESCAPES, value.at[i + 1], sizeof ESCAPES - 1)) == NULL))
            break;
        text[length++] = (char)(escape != NULL ? ESCAPED[escape - ESCAPES] : value.at[i]);
        i += escape != NULL;
    }
    text[length] = '\0';
    return i == value.size;
}

void stomp_encode(const char *text, char *value, size_t size)
{
    size_t length = 0;
    for (; *text != '\0' && length + 2 < size; text++) {
        const char *special = strchr(ESCAPED, *text);
        if (special != NULL)
            value[length++] = '\\';
        value[length++] = (char)(special != NULL ? ESCAPES[special - ESCAPED] : *text);
    }
    value[length] = '\0';
}

bool stomp_lists(struct span list, const char *word)
{
    struct text copy = text_of("%.*s", (int)list.size, list.at != NULL ? list.at : "");
    char *rest;
    for (char *each = strtok_r(copy.s, ", ", &rest); each != NULL; each = strtok_r(NULL, ", ", &rest))
        if (text_is(each, word))
            return true;
    return false;
}

bool stomp_heart_beat(struct span value, int *sends, int *wants)
{
    int64_t first = 0, second = 0;
    const char *comma = value.at != NULL ? memchr(value.at, ',', value.size) : NULL;
    size_t before = comma != NULL ? (size_t)(comma - value.at) : 0;
    bool valid = value.at == NULL ||
                 (comma != NULL && to_number((struct span){value.at, before}, INT32_MAX, &first) &&
                  to_number((struct span){comma + 1, value.size - before - 1}, INT32_MAX, &second));
    *sends = (int)first;
    *wants = (int)second;
    return valid;
}
