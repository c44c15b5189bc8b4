#include "ha/service/starter.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "state/definitions.h"
#include "state/paths.h"

#define USUAL_START_MS 1000
#define FURTHER_START_MS 250

bool starter_begin(const struct qm *qm, struct error *err)
{
    return process_save(path_starter(qm).s, process_identify(getpid()), err);
}

void starter_end(const struct qm *qm)
{
    file_remove(path_starter(qm).s, NULL);
}

struct process starter_of(const struct qm *qm)
{
    return process_load(path_starter(qm).s);
}

bool starter_runs(const struct qm *qm)
{
    return process_alive(starter_of(qm));
}

/* One that ends well removes its record first. */
bool starter_died(const struct qm *qm)
{
    struct process starter = starter_of(qm);
    return starter.pid != 0 && !process_alive(starter) && process_same(starter, starter_of(qm));
}

bool starter_cancel(const struct qm *qm, struct error *err)
{
    struct process starter;
    if (!process_read(path_starter(qm).s, &starter, err))
        return false;
    if (starter.pid == 0 || process_same(starter, process_identify(getpid())))
        return true;
    process_abort(starter);
    return file_remove(path_starter(qm).s, err);
}

void starter_await_all(void)
{
    struct definitions all;
    definitions_load(&all);
    int64_t allowed_ms = USUAL_START_MS + (int64_t)(all.count - 1) * FURTHER_START_MS;
    int64_t deadline = clock_now() + 2 * allowed_ms;
    /* Others begin as these end. */
    for (bool waited = true; waited;) {
        waited = false;
        for (const struct qm *qm = all.qms; qm < all.qms + all.count; qm++) {
            int64_t left_ms = allowed_ms - process_record_age_ms(path_starter(qm).s);
            if (left_ms > 0 && clock_left(deadline) > 0 && starter_runs(qm)) {
                process_await_end(starter_of(qm), (int)left_ms);
                waited = true;
            }
        }
    }
}
