/* A queue of bytes. It holds no memory while it is empty; its users bound it. All zeros is empty. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* One read takes about this much, and a buffer with this much to write takes no more frames. */
#define BUFFER_STEP ((size_t)32 << 10)

struct buffer {
    char *data;
    size_t size;
    size_t skipped; /* before data, in its allocation */
    size_t room;
};

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_drop(struct buffer *buffer, size_t size);

/* One read, or one write. False at the end of the stream, with errno 0, or on an error. */
bool buffer_read(struct buffer *buffer, int fd);
bool buffer_write(struct buffer *buffer, int fd);

/* The memory of all buffers. */
size_t buffers_held(void);
