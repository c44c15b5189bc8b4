#include "system/mosquitto/slice.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

struct slice slice_of(const char *text)
{
    return text != NULL ? (struct slice){text, strlen(text)} : (struct slice){"", 0};
}

bool slice_is(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

bool slice_starts(struct slice slice, const char *prefix)
{
    return slice_is(slice_take(&slice, strlen(prefix)), slice_of(prefix));
}

struct slice slice_take(struct slice *rest, size_t size)
{
    if (rest->at == NULL || size > rest->size) {
        *rest = (struct slice){NULL, 0};
        return slice_of("");
    }
    struct slice taken = {rest->at, size};
    *rest = (struct slice){rest->at + size, rest->size - size};
    return taken;
}

uint32_t slice_take_number(struct slice *rest, size_t width)
{
    struct slice bytes = slice_take(rest, width);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (uint8_t)bytes.at[i];
    return number;
}

void slice_put(FILE *out, struct slice slice)
{
    if (slice.size > 0)
        fwrite(slice.at, 1, slice.size, out);
}

void slice_put_number(FILE *out, size_t number, size_t width)
{
    while (width-- > 0)
        fputc((uint8_t)(number >> (8 * width)), out);
}

bool slice_map(const char *path, struct slice *content, struct error *err)
{
    struct stat info;
    *content = slice_of("");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &info) != 0)
        return errno == ENOENT || FAIL_ERRNO(err, "cannot open %s", path);
    if (info.st_size == 0)
        return true;
    const char *at = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (at == MAP_FAILED)
        return FAIL_ERRNO(err, "cannot read %s", path);
    *content = (struct slice){at, (size_t)info.st_size};
    return true;
}

void slice_unmap(struct slice *content)
{
    if (content->size > 0)
        munmap((void *)content->at, content->size);
    *content = slice_of("");
}
