#include "tests/fuzz/forge.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "ops/backup/tarball.h"

#define ROOM (32 << 20)
#define SEAL_BYTES 65

int forge_sealed(const void *data, size_t size)
{
    struct tarball_digest *digest = tarball_digest_begin();
    tarball_digest_add(digest, data, size);
    char tail[TARBALL_TAIL] = "";
    TEXT_COPY(tail, tarball_digest_end(digest).s);
    int fd = memfd_create("forged", MFD_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, data, size) || !file_write_all(fd, tail, sizeof tail))
        abort();
    return fd;
}

static void put(struct archive *tar, char kind, const char *path, const char *rest, size_t size)
{
    struct archive_entry *entry = must(archive_entry_new());
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, kind == 'd'   ? AE_IFDIR | 0755
                                  : kind == 'l' ? AE_IFLNK | 0777
                                  : kind == 'p' ? AE_IFIFO | 0644
                                  : kind == 's' ? AE_IFREG | 06755
                                                : AE_IFREG | 0644);
    if (kind == 'l')
        archive_entry_copy_symlink(entry, rest);
    else if (kind == 'h')
        archive_entry_copy_hardlink(entry, rest);
    else
        archive_entry_set_size(entry, (la_int64_t)size);
    if (archive_write_header(tar, entry) >= ARCHIVE_WARN)
        archive_write_data(tar, rest, strlen(rest));
    archive_entry_free(entry);
}

int forge_tarball(const char *script)
{
    static char made[ROOM];
    size_t size = 0;
    struct archive *tar = must(archive_write_new());
    archive_write_set_format_pax_restricted(tar);
    archive_write_set_bytes_per_block(tar, 0);
    archive_write_open_memory(tar, made, sizeof made, &size);
    AUTO_FREE char *lines = must(strdup(script));
    for (char *rest = lines; rest != NULL;) {
        char *line = strsep(&rest, "\n");
        char kind = *strsep(&line, " ");
        const char *path = strsep(&line, " ");
        if (path != NULL)
            put(tar, kind, path, line != NULL ? line : "", line != NULL ? strlen(line) : 0);
    }
    put(tar, 'f', "Q/" TARBALL_SEAL, "", SEAL_BYTES);
    int fd = forge_sealed(made, size);
    archive_write_free(tar);
    return fd;
}
