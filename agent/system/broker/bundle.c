#include "system/broker/bundle.h"

#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"

#define NAME_LONGEST 150

static const char DIGITS[] = "0123456789abcdef";

static void put_bytes(json_t *bundle, const char *name, const char *bytes, size_t size)
{
    AUTO_FREE char *hex = must(malloc(2 * size + 1));
    for (size_t i = 0; i < size; i++) {
        hex[2 * i] = DIGITS[(unsigned char)bytes[i] >> 4];
        hex[2 * i + 1] = DIGITS[bytes[i] & 15];
    }
    json_object_set_new(bundle, name, json_stringn(hex, 2 * size));
}

static char *bytes_of(const char *hex, size_t *size)
{
    *size = strspn(hex, DIGITS) / 2;
    char *bytes = must(calloc(1, *size + 1));
    for (size_t i = 0; i < *size; i++)
        bytes[i] =
            (char)((strchr(DIGITS, hex[2 * i]) - DIGITS) << 4 | (strchr(DIGITS, hex[2 * i + 1]) - DIGITS));
    return bytes;
}

void bundle_put(json_t *bundle, const char *name, const char *text)
{
    put_bytes(bundle, name, text, strlen(text));
}

static bool check_name(const char *name, struct error *err)
{
    bool plain = strlen(name) <= NAME_LONGEST && strchr("./", name[0]) == NULL && strstr(name, "/.") == NULL;
    for (const char *c = name; *c != '\0'; c++)
        plain = plain && *c >= ' ' && *c <= '~';
    return plain || FAIL(err, FAULT_USAGE,
                         "rename '%s': a path in the configuration has at most %d characters of ASCII",
                         text_printable(name).s, NAME_LONGEST);
}

static bool add_file(json_t *bundle, const FTSENT *entry, const char *name, size_t *total, struct error *err)
{
    if (!check_name(name, err))
        return false;
    if (entry->fts_info != FTS_F)
        return FAIL(err, FAULT_USAGE,
                    "%s is not a readable ordinary file, so it could not move; copy the file itself there",
                    entry->fts_path);
    size_t size = (size_t)entry->fts_statp->st_size;
    *total += size;
    if (*total > BUNDLE_BYTES_MAX || json_object_size(bundle) == BUNDLE_FILES_MAX)
        return FAIL(err, FAULT_USAGE,
                    "with %s the configuration is past its limit of %d files and %d MB; remove some",
                    entry->fts_path, BUNDLE_FILES_MAX, BUNDLE_BYTES_MAX >> 20);
    AUTO_CLOSE int fd = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *bytes = must(malloc(size + 1));
    ssize_t got = fd >= 0 ? read(fd, bytes, size) : -1;
    if (got < 0)
        return FAIL_ERRNO(err, "cannot read %s", entry->fts_path);
    put_bytes(bundle, name, bytes, (size_t)got);
    return true;
}

json_t *bundle_read(const char *directory, struct error *err)
{
    json_auto_t *bundle = must(json_object());
    FTS *walk = fts_open((char *const[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool done = walk != NULL || FAIL_ERRNO(err, "cannot list %s", directory);
    size_t total = 0;
    for (FTSENT *entry; done && (entry = fts_read(walk)) != NULL;) {
        bool folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
        if (entry->fts_level == 0)
            done = folder || FAIL(err, FAULT_NOT_FOUND, "%s is not a directory", directory);
        else if (strchr(".#", entry->fts_name[0]) != NULL || text_ends(entry->fts_name, "~"))
            fts_set(walk, entry, FTS_SKIP);
        else if (!folder)
            done = add_file(bundle, entry, entry->fts_path + strlen(directory) + 1, &total, err);
    }
    if (walk != NULL)
        fts_close(walk);
    return done ? json_incref(bundle) : NULL;
}

bool bundle_unpack(json_t *bundle, const char *directory, struct error *err)
{
    if (!file_make_directories(directory, err) ||
        !(chmod(directory, 0700) == 0 || FAIL_ERRNO(err, "cannot protect %s", directory)))
        return false;
    FOR_EACH_MEMBER (bundle, name, hex) {
        size_t size;
        AUTO_FREE char *bytes = bytes_of(json_text(bundle, name), &size);
        if (!check_name(name, err) ||
            !file_write_bytes(text_of("%s/%s", directory, name).s, bytes, size, 0600, err))
            return false;
    }
    return true;
}

char *bundle_text(const json_t *bundle, const char *name, struct error *err)
{
    size_t size;
    char *text = bytes_of(json_text(bundle, name), &size);
    if (!encoding_check(text, size, name, err)) {
        free(text);
        return NULL;
    }
    char *to = text;
    for (const char *from = encoding_skip_bom(text); *from != '\0'; from++)
        if (!text_starts(from, "\r\n"))
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    *to = '\0';
    return text;
}
