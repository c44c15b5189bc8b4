#include "state/takeover_times.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"

/* A struct steps, written one member at a time so that no writer needs a lock. Its name has the format. */
static struct text path_of(const struct qm *qm)
{
    return text_of(RUN_DIR "/%s.steps-1", qm->id);
}

void takeover_times_note_at(const struct qm *qm, enum step step, int64_t when)
{
    AUTO_CLOSE int fd = open(path_of(qm).s, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (lseek(fd, (off_t)(step * sizeof when), SEEK_SET) >= 0)
        file_write_all(fd, &when, sizeof when);
}

void takeover_times_note(const struct qm *qm, enum step step)
{
    takeover_times_note_at(qm, step, clock_now());
}

struct steps takeover_times_load(const struct qm *qm)
{
    struct steps steps = {0};
    AUTO_CLOSE int fd = open(path_of(qm).s, O_RDONLY | O_CLOEXEC);
    return read(fd, &steps, sizeof steps) > 0 ? steps : (struct steps){0};
}

bool takeover_times_remove(const struct qm *qm, struct error *err)
{
    return file_remove(path_of(qm).s, err);
}
