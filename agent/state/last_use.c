#include "state/last_use.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "state/paths.h"

/* In place, because a new file twice a second would have mqhad read all marks as often. */
void last_use_note(const struct qm *qm, int64_t at)
{
    AUTO_CLOSE int fd = open(path_runtime(qm, "used").s, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    file_write_all(fd, &at, sizeof at);
}

int64_t last_use_ms(const struct qm *qm)
{
    int64_t at;
    AUTO_CLOSE int fd = open(path_runtime(qm, "used").s, O_RDONLY | O_CLOEXEC);
    return read(fd, &at, sizeof at) == sizeof at ? MAX(clock_now() - at, 0) : PARTITION_UNUSED;
}
