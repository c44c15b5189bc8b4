#include "base/file_stamp.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/text.h"

uint64_t file_stamp(const char *path)
{
    const unsigned wanted = STATX_INO | STATX_SIZE | STATX_CTIME;
    struct statx info;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, wanted, &info) != 0 || (info.stx_mask & wanted) != wanted)
        return 0;
    struct text facts = text_of("%ju %ju %jd.%u", (uintmax_t)info.stx_ino, (uintmax_t)info.stx_size,
                                (intmax_t)info.stx_ctime.tv_sec, info.stx_ctime.tv_nsec);
    return text_hash(facts.s);
}

uint64_t file_stamp_all(const char *pattern)
{
    glob_t files = {0};
    uint64_t stamp = 0;
    glob(pattern, GLOB_NOSORT, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        stamp += file_stamp(files.gl_pathv[i]) ^ text_hash(files.gl_pathv[i]);
    globfree(&files);
    return stamp;
}
