#include "system/storage/holders.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/proc.h"

enum hold {
    HOLDS_NOTHING,
    HOLDS_DEVICE,
    HOLDS_FILES
};

static enum hold hold_through(int directory, const char *link, dev_t device)
{
    /* Without synchronizing, so that somebody's dead network file system cannot block this. */
    struct statx info;
    if (statx(directory, link, AT_STATX_DONT_SYNC, STATX_TYPE, &info) != 0)
        return HOLDS_NOTHING;
    if (makedev(info.stx_dev_major, info.stx_dev_minor) == device)
        return HOLDS_FILES;
    bool raw = S_ISBLK(info.stx_mode) && makedev(info.stx_rdev_major, info.stx_rdev_minor) == device;
    return raw ? HOLDS_DEVICE : HOLDS_NOTHING;
}

static enum hold hold_of(pid_t pid, dev_t device)
{
    if (hold_through(AT_FDCWD, text_of("/proc/%d/cwd", pid).s, device) == HOLDS_FILES ||
        hold_through(AT_FDCWD, text_of("/proc/%d/root", pid).s, device) == HOLDS_FILES)
        return HOLDS_FILES;

    enum hold hold = HOLDS_NOTHING;
    AUTO_DIRECTORY DIR *files = opendir(text_of("/proc/%d/fd", pid).s);
    for (const char *link; hold != HOLDS_FILES && (link = directory_next(files)) != NULL;) {
        enum hold this_one = hold_through(dirfd(files), link, device);
        hold = this_one > hold ? this_one : hold;
    }
    if (hold == HOLDS_FILES)
        return hold;

    /* The device is the fourth column. A file's name could look the same, so it is not searched. */
    AUTO_FREE char *maps = file_read(text_of("/proc/%d/maps", pid).s, NULL);
    struct text wanted = text_of(" %02x:%02x ", major(device), minor(device));
    for (char *line = maps; line != NULL && *line != '\0';
         line += strcspn(line, "\n"), line += *line != '\0') {
        const char *column = line;
        for (int i = 0; i < 3 && column != NULL; i++)
            column = strchr(column + 1, ' ');
        if (text_starts(column, wanted.s))
            return HOLDS_FILES;
    }
    return hold;
}

int holders_signal(dev_t device, int signal_number)
{
    int count = 0;
    PROC_WALK(all);
    for (pid_t pid; (pid = proc_next(all)) != 0;) {
        if (pid == 1 || pid == getpid() || hold_of(pid, device) != HOLDS_FILES)
            continue;
        log_warning("sending %s to %s (%d), which keeps the volume busy",
                    signal_number == SIGKILL ? "SIGKILL" : "SIGTERM", proc_name(pid).s, pid);
        kill(pid, signal_number);
        count++;
    }
    return count;
}

struct text holders_describe(dev_t device)
{
    struct text names = {""};
    PROC_WALK(all);
    for (pid_t pid; (pid = proc_next(all)) != 0;)
        if (pid != getpid() && hold_of(pid, device) != HOLDS_NOTHING)
            names = text_of("%s%s%s (%d)", names.s, names.s[0] != '\0' ? ", " : "", proc_name(pid).s, pid);
    AUTO_DIRECTORY DIR *stacked =
        opendir(text_of("/sys/dev/block/%u:%u/holders", major(device), minor(device)).s);
    for (const char *name; (name = directory_next(stacked)) != NULL;)
        names = text_of("%s%sthe device %s", names.s, names.s[0] != '\0' ? ", " : "", name);
    return names.s[0] != '\0' ? names : text_of("the kernel, or a mount in another namespace");
}
