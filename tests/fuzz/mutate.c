/* Mutations that mostly leave XML, JSON and INI well formed, and so reach the code behind the libraries. */
#include <ctype.h>

#include "tests/fuzz/property.h"

static const char *const TOKENS[] = {
    "",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "7",
    "8",
    "63",
    "64",
    "127",
    "224",
    "256",
    "1023",
    "7789",
    "7863",
    "65536",
    "2147483648",
    "99999999999999999999",
    "INFINITY",
    "-INFINITY",
    "true",
    "no",
    "null",
    "Primary",
    "Stopped",
    "promote",
    "destroy",
    "--help",
    " ",
    "\t",
    "\r\n",
    "\n",
    "#",
    ";",
    "=",
    ":",
    ",",
    "@",
    "'",
    "\"",
    "\\",
    "${",
    "${port}",
    "%s",
    "\xef\xbb\xbf",
    "a_word_that_is_longer_than_the_name_of_any_node_interface_or_queue_manager"};

/* SplitMix64, so that a seed means the same on every machine. */
size_t random_below(uint64_t *random, size_t limit)
{
    uint64_t mixed = *random += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return limit > 0 ? (mixed ^ (mixed >> 31)) % limit : 0;
}

struct span {
    size_t start, end;
};

static bool inside(char c, bool line)
{
    return line ? c != '\n' : isalnum((unsigned char)c) || c == '_';
}

/* A word, or a line with its end. */
static struct span pick(const char *data, size_t size, bool line, uint64_t *random)
{
    size_t at = random_below(random, size + 1);
    struct span span = {at, at};
    while (span.start > 0 && inside(data[span.start - 1], line))
        span.start--;
    while (span.end < size && inside(data[span.end], line))
        span.end++;
    span.end += line && span.end < size;
    return span;
}

size_t mutate(char *data, size_t size, size_t room, uint64_t *random)
{
    size_t dice = random_below(random, 10);
    bool line = dice < 3;
    struct span old = pick(data, size, line, random);
    char fresh[1024];
    size_t length = 0; /* 0 drops a line */
    if (dice >= 1 && dice < 5) {
        struct span other = pick(data, size, line, random);
        length = other.end - other.start <= sizeof fresh ? other.end - other.start : 0;
        memcpy(fresh, data + other.start, length);
    } else if (dice >= 5 && dice < 9) {
        TEXT_COPY(fresh, TOKENS[random_below(random, COUNT(TOKENS))]);
        length = strlen(fresh);
    } else if (dice == 9) {
        fresh[length++] = (char)random_below(random, 256);
    }
    if (dice == 1 || dice >= 8)
        old.start = old.end;
    size_t result = size - (old.end - old.start) + length;
    if (result > room)
        return size < room ? size : room;
    memmove(data + old.start + length, data + old.end, size - old.end);
    memcpy(data + old.start, fresh, length);
    return result;
}
