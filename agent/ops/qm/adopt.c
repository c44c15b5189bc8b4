#include "ops/qm/adopt.h"

#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/proc.h"
#include "base/spawn.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "ops/qm/adopt_rules.h"
#include "system/storage/filesystem.h"

#define COPY_DEADLINE_MS (12 * 60 * 60 * 1000)
#define USABLE_PERCENT 80

struct survey {
    int64_t bytes;
    uint64_t stamp; /* of every name, size and time of change */
};

/* Follows links, as the copy does: a link that was kept would let the new broker change the original. */
static bool scan_tree(const char *source, struct survey *survey, struct error *err)
{
    *survey = (struct survey){0};
    FTS *walk = fts_open((char *const[]){(char *)source, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    bool done = walk != NULL || FAIL_ERRNO(err, "cannot list %s", source);
    for (FTSENT *entry; done && (entry = fts_read(walk)) != NULL;) {
        const struct stat *info = entry->fts_statp;
        bool folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
        if (!folder && (entry->fts_level == 0 || entry->fts_info != FTS_F)) {
            done =
                FAIL(err, FAULT_USAGE, "%s is not a readable directory%s; give the broker's data directory",
                     text_printable(entry->fts_path).s, entry->fts_level > 0 ? " or ordinary file" : "");
        } else if (entry->fts_info != FTS_DP) {
            survey->bytes += (int64_t)info->st_blocks * 512;
            survey->stamp += text_hash(entry->fts_path) * (uint64_t)(info->st_size + 1) +
                             (uint64_t)info->st_mtim.tv_sec * 1000000000 + (uint64_t)info->st_mtim.tv_nsec;
        }
    }
    if (walk != NULL)
        fts_close(walk);
    return done;
}

/* A process with a file open in there, or 0. */
static int user_of(const char *source)
{
    AUTO_FREE char *root = realpath(source, NULL);
    PROC_WALK(all);
    for (pid_t pid; root != NULL && (pid = proc_next(all)) != 0;) {
        AUTO_DIRECTORY DIR *files = opendir(text_of("/proc/%d/fd", pid).s);
        for (const char *link; (link = directory_next(files)) != NULL;) {
            char target[PATH_MAX] = "";
            if (readlinkat(dirfd(files), link, target, sizeof target - 1) > 0 && text_starts(target, root) &&
                target[strlen(root)] == '/')
                return pid;
        }
    }
    return 0;
}

/* A process of one of these programs that is none of our brokers, or 0. */
static int foreign_broker(const char *programs)
{
    PROC_WALK(all);
    for (pid_t pid; (pid = proc_next(all)) != 0;) {
        char program[PATH_MAX] = "";
        char directory[PATH_MAX] = "";
        if (readlink(text_of("/proc/%d/exe", pid).s, program, sizeof program - 1) <= 0 ||
            readlink(text_of("/proc/%d/cwd", pid).s, directory, sizeof directory - 1) <= 0 ||
            text_starts(directory, VOLUME_DIR "/"))
            continue;
        AUTO_FREE char *names = must(strdup(programs));
        for (char *rest = names, *name; (name = strtok_r(rest, ", \t", &rest)) != NULL;)
            if (text_is(basename(name), basename(program)))
                return pid;
    }
    return 0;
}

bool adopt_check(const struct qm *qm, const struct profile *profile, const char *source, struct error *err)
{
    struct survey survey;
    if (!scan_tree(source, &survey, err))
        return false;
    if (survey.bytes > (qm->size_mb << 20) / 100 * USABLE_PERCENT)
        return FAIL(err, FAULT_USAGE, "%s holds %s, which is over %d%% of the volume; give a larger size",
                    source, text_bytes((uint64_t)survey.bytes).s, USABLE_PERCENT);
    /* Such a broker has no file open between its saves. */
    int pid = profile->window[0] != '\0' || profile->adopt_saves_at_intervals
                  ? foreign_broker(profile->programs)
                  : 0;
    if (pid != 0)
        return FAIL(err, FAULT_REFUSED,
                    "process %d may hold messages that it has not saved; stop that broker first", pid);
    pid = user_of(source);
    return pid == 0 ||
           FAIL(err, FAULT_REFUSED, "process %d has files open in %s; stop that broker first", pid, source);
}

static bool copy(const char *from, const char *to, struct error *err)
{
    return spawn_run(ARGV("cp", "--recursive", "--dereference", "--no-target-directory",
                          "--preserve=timestamps", "--", from, to),
                     NULL, COPY_DEADLINE_MS, NULL, err);
}

bool adopt_copy(const struct qm *qm, const struct profile *profile, const char *source, struct error *err)
{
    struct survey before, after;
    struct text data = volume_layout_data(qm);
    struct text target = text_of("%s/%s", data.s, profile->adopt_into);
    AUTO_FREE char *root = realpath(source, NULL);
    if (root == NULL)
        return FAIL_ERRNO(err, "cannot find %s", source);
    AUTO_FREE char *beside = NULL;
    if (asprintf(&beside, "%s%s", root, profile->adopt_beside) < 0)
        return FAIL_ERRNO(err, "cannot copy %s", source);
    if (!scan_tree(root, &before, err) || !copy(root, target.s, err) ||
        (profile->adopt_beside[0] != '\0' &&
         !copy(beside, text_of("%s%s", target.s, profile->adopt_beside).s, err)) ||
        !scan_tree(root, &after, err))
        return false;
    if (before.stamp != after.stamp)
        return FAIL(err, FAULT_REFUSED, "%s changed while it was copied; stop its broker and try again",
                    source);
    struct writer writer = adopt_rules_writer(profile, source);
    return (writer.program[0] == '\0' || version_guard_inherit(qm, writer.program, err)) &&
           filesystem_sync(data.s, err);
}
