#include "ha/replica/zeroing.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "core/core.h"
#include "ha/service/volume_layout.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/storage/block.h"
#include "system/storage/filesystem.h"

#define MB(count) ((int64_t)(count) << 20)
/* A client's write may queue behind this much. */
#define CHUNK MB(4)
/* ext4 grows by whole groups of blocks. */
#define GROUP MB(128)
#define FIRST_MB 256
#define FIRST_PART_MS 1000
#define TURN_MS 5000
#define SLOW_TURN_MS 15000

static struct text note_path(const struct qm *qm)
{
    return text_of("%s/" CONTENTS_ZEROING, path_mount(qm).s);
}

bool zeroing_note_unfinished(const struct qm *qm, struct error *err)
{
    return file_write(note_path(qm).s, "", 0644, err);
}

bool zeroing_unfinished(const struct qm *qm)
{
    return file_exists(note_path(qm).s);
}

bool zeroing_begin(const struct qm *qm, int64_t least_mb, int64_t *zeroed_mb, struct error *err)
{
    int64_t size, done = 0;
    int64_t deadline = clock_now() + FIRST_PART_MS;
    AUTO_CLOSE int device = block_open(path_device(qm).s, &size, err);
    if (device < 0)
        return false;
    /* What is left must be worth a step of its own. The device can be much larger than was asked for. */
    while (done < size && (done < MB(least_mb) || done < MB(FIRST_MB) || MB(qm->size_mb) - done < GROUP ||
                           clock_left(deadline) > 0)) {
        int64_t length = MIN(size - done, GROUP);
        if (!block_zero(device, done, length, err))
            return false;
        done += length;
    }
    *zeroed_mb = done < size ? done >> 20 : qm->size_mb;
    return true;
}

static bool finish(const struct qm *qm, struct error *err)
{
    if (!filesystem_grow(path_mount(qm).s, qm->size_mb, err) || !file_remove(note_path(qm).s, err))
        return false;
    log_info("%s: the file system has its whole size now", qm->name);
    return mark_set(qm, MARK_ZEROING, 0, err);
}

static bool short_of_room(const struct qm *qm)
{
    struct usage usage;
    return !filesystem_usage(path_mount(qm).s, &usage) || usage.percent >= ZEROING_HURRY_PERCENT;
}

/* The end of the file system is read with the device open, so that the peer cannot move it meanwhile, and
 * under the lock, so that nothing here does. */
bool zeroing_continue(const struct qm *qm, struct error *err)
{
    int64_t size, done;
    struct text path = path_device(qm);
    AUTO_CLOSE int lock = lock_take(qm, LOCK_ZEROING, err);
    AUTO_CLOSE int device = lock >= 0 ? block_open(path.s, &size, err) : -1;
    if (device < 0)
        return false;
    if (!filesystem_mounted(path.s, path_mount(qm).s))
        return true;
    if (!zeroing_unfinished(qm))
        return mark_set(qm, MARK_ZEROING, 0, err);
    if (!filesystem_end(device, &done, err))
        return false;
    for (int64_t turn = clock_now(); done < size;) {
        bool hurry = short_of_room(qm);
        if (mark_get(qm, MARK_CAPTURED) != 0 && !hurry)
            return true;
        int64_t began = clock_now();
        int64_t length = MIN(size - done, CHUNK - done % CHUNK);
        if (!block_zero(device, done, length, err))
            return false;
        done += length;
        /* A demotion is waiting for the device. */
        if (!filesystem_mounted(path.s, path_mount(qm).s))
            return true;
        if (clock_now() - turn >= (done % GROUP == 0 ? TURN_MS : SLOW_TURN_MS) && done < MB(qm->size_mb))
            return filesystem_grow(path_mount(qm).s, done >> 20, err);
        /* The clients get half of the time. */
        if (!hurry)
            clock_sleep((int)(clock_now() - began));
    }
    return finish(qm, err);
}

bool zeroing_abandon(const struct qm *qm, struct error *err)
{
    return !zeroing_unfinished(qm) || finish(qm, err);
}
