#include "addons/router/proxy/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"

#define SMALLEST 512

static size_t held;

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    size_t needed = buffer->size + size;
    if (buffer->data == NULL || buffer->skipped + needed > buffer->room) {
        size_t room = needed + needed / 2 + SMALLEST;
        char *fresh = must(malloc(room));
        if (buffer->data != NULL) {
            memcpy(fresh, buffer->data, buffer->size);
            free(buffer->data - buffer->skipped);
        }
        held += room - buffer->room;
        *buffer = (struct buffer){.data = fresh, .size = buffer->size, .room = room};
    }
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size = needed;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_drop(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->data += size;
        buffer->skipped += size;
        buffer->size -= size;
    } else if (buffer->data != NULL) {
        free(buffer->data - buffer->skipped);
        held -= buffer->room;
        *buffer = (struct buffer){0};
    }
}

bool buffer_read(struct buffer *buffer, int fd)
{
    char data[BUFFER_STEP];
    errno = 0;
    ssize_t got = recv(fd, data, sizeof data, 0);
    if (got > 0)
        buffer_add(buffer, data, (size_t)got);
    return got > 0 || errno == EAGAIN || errno == EINTR;
}

bool buffer_write(struct buffer *buffer, int fd)
{
    ssize_t sent = buffer->size > 0 ? send(fd, buffer->data, buffer->size, MSG_NOSIGNAL) : 0;
    if (sent > 0)
        buffer_drop(buffer, (size_t)sent);
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

size_t buffers_held(void)
{
    return held;
}
