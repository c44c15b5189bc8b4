#include "ha/service/patience.h"

#include "base/clock.h"
#include "state/marks.h"

#define STALL_ALLOWED_MS 240000

struct patience patience_of(const struct qm *qm, int wait_ms)
{
    int64_t now = clock_now();
    return (struct patience){qm, now + wait_ms, now + wait_ms + STALL_ALLOWED_MS, now};
}

bool patience_retry(struct patience *patience, int pause_ms)
{
    int64_t now = clock_now();
    if (mark_get(patience->qm, MARK_VOLUME_STALLED) != 0)
        patience->deadline += now - patience->looked_at;
    patience->looked_at = now;
    return now < patience->latest && clock_retry(patience->deadline, pause_ms);
}
