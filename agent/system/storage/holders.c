#include "system/storage/holders.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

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
    DIR *files = opendir(text_of("/proc/%d/fd", pid).s);
    for (struct dirent *entry; files != NULL && hold != HOLDS_FILES && (entry = readdir(files)) != NULL;) {
        enum hold this_one = hold_through(dirfd(files), entry->d_name, device);
        hold = this_one > hold ? this_one : hold;
    }
    if (files != NULL)
        closedir(files);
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

static struct text name_of(pid_t pid)
{
    AUTO_FREE char *name = file_read(text_of("/proc/%d/comm", pid).s, NULL);
    return text_of("%s (%d)", name != NULL ? text_printable(text_trim(name)).s : "?", pid);
}

static int visit(dev_t device, int signal_number, struct text *names)
{
    int count = 0;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes != NULL && (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)text_int_or(entry->d_name, 0);
        enum hold hold = pid > 0 && pid != getpid() ? hold_of(pid, device) : HOLDS_NOTHING;
        if (hold != HOLDS_NOTHING && names != NULL)
            TEXT_APPEND(names->s, "%s%s", names->s[0] != '\0' ? ", " : "", name_of(pid).s);
        if (hold == HOLDS_FILES && signal_number != 0 && pid != 1) {
            log_warning("sending %s to %s, which keeps the volume busy",
                        signal_number == SIGKILL ? "SIGKILL" : "SIGTERM", name_of(pid).s);
            kill(pid, signal_number);
            count++;
        }
    }
    if (processes != NULL)
        closedir(processes);
    return count;
}

int holders_signal(dev_t device, int signal_number)
{
    return visit(device, signal_number, NULL);
}

struct text holders_describe(dev_t device)
{
    struct text names = {""};
    visit(device, 0, &names);
    DIR *stacked = opendir(text_of("/sys/dev/block/%u:%u/holders", major(device), minor(device)).s);
    for (struct dirent *entry; stacked != NULL && (entry = readdir(stacked)) != NULL;)
        if (entry->d_name[0] != '.')
            TEXT_APPEND(names.s, "%sthe device %s", names.s[0] != '\0' ? ", " : "", entry->d_name);
    if (stacked != NULL)
        closedir(stacked);
    return names.s[0] != '\0' ? names : text_of("the kernel, or a mount in another namespace");
}
