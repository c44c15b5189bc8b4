#include "base/reserve.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/text.h"

static struct text spare_of(const char *directory, int number)
{
    return text_of("%s/%d", directory, number);
}

/* A spare gets its name only once it is whole. It is not synced, so a power cut may leave it empty. */
void reserve_fill(const char *directory)
{
    static const char block[RESERVE_BYTES];
    struct text draft = text_of("%s/new", directory);
    if (!file_make_directories(directory, NULL))
        return;
    for (int number = 0; number < RESERVE_FILES; number++) {
        struct stat info;
        if (stat(spare_of(directory, number).s, &info) == 0 && info.st_size == RESERVE_BYTES)
            continue;
        AUTO_CLOSE int fd = open(draft.s, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0 || !file_write_all(fd, block, sizeof block) ||
            rename(draft.s, spare_of(directory, number).s) != 0)
            return;
    }
}

bool reserve_spend(const char *directory, const char *path, const void *data, size_t size, mode_t mode)
{
    struct text taken = text_of("%s/taken-%d", directory, gettid());
    for (int number = 0; size <= RESERVE_BYTES && number < RESERVE_FILES; number++) {
        if (rename(spare_of(directory, number).s, taken.s) != 0)
            continue;
        AUTO_CLOSE int fd = open(taken.s, O_WRONLY | O_CLOEXEC);
        bool done = fd >= 0 && fchmod(fd, mode) == 0 && file_write_all(fd, data, size) &&
                    ftruncate(fd, (off_t)size) == 0 && draft_commit(fd, taken.s, path, true, NULL) &&
                    file_sync_directory(directory, NULL);
        unlink(taken.s);
        return done;
    }
    return false;
}
