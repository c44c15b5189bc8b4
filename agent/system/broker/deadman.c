#include "system/broker/deadman.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

int deadman_hold(const char *path, struct error *err)
{
    int fd = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        error_set_errno(err, "cannot make %s", path);
    return fd;
}

int deadman_tie_group(const char *path, pid_t group, struct error *err)
{
    char byte;
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    /* The read comes last, so a holder's end is either seen by it or signalled. */
    if (fd >= 0 && fcntl(fd, F_SETOWN, -group) == 0 && fcntl(fd, F_SETSIG, SIGKILL) == 0 &&
        fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC) == 0 && read(fd, &byte, 1) < 0 && errno == EAGAIN)
        return fd;
    file_close(&fd);
    error_set(err, FAULT_REFUSED, "the process that holds %s has ended", path);
    return -1;
}

bool deadman_tie(const char *path, struct error *err)
{
    return deadman_tie_group(path, getpgrp(), err) >= 0;
}

bool deadman_in_use(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 || (errno != ENXIO && errno != ENOENT);
}
