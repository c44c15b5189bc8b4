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

bool last_use_counts(const struct qm *qm, const struct tcp_ends *ends)
{
    return ends->local_port == qm->port && !ip_equal(&ends->local, &ends->remote);
}

int64_t last_use_of(const struct qm *qm, const struct tcp_ends *ends, struct tcp_activity activity)
{
    return last_use_counts(qm, ends) ? MAX(activity.sent_ms, activity.quiet_ms) : PARTITION_UNUSED;
}

struct look {
    const struct qm *qm;
    int64_t ms;
};

static void note_socket(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    struct look *look = context;
    look->ms = MIN(look->ms, last_use_of(look->qm, ends, activity));
}

int64_t last_use_ms(const struct qm *qm)
{
    int64_t at;
    struct look look = {qm, PARTITION_UNUSED};
    sockets_each(note_socket, &look, NULL);
    AUTO_CLOSE int fd = open(path_runtime(qm, "used").s, O_RDONLY | O_CLOEXEC);
    return read(fd, &at, sizeof at) == sizeof at ? MIN(MAX(clock_now() - at, 0), look.ms) : look.ms;
}
