#include "ha/replica/slow_peer.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/encryption/probe.h"
#include "ha/encryption/seal.h"
#include "ha/peer/client.h"
#include "ha/replica/replica.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"

#define LOCK_WAIT_MS 1000
#define PADDING_BYTES (128 << 10)

/* It does without LOCK_REPLICA, which a mount, an unmount or a repair holds while it waits for the peer. */
bool slow_peer_drop(const struct qm *qm, struct error *err)
{
    struct replica state;
    spawn_raise_priority();
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role != ROLE_PRIMARY || state.disk != DISK_UP_TO_DATE || !replica_replicating(&state) ||
        mark_get(qm, MARK_DISK_STALLED) != 0)
        return true;
    log_warning("%s: writes wait for the peer; hanging up", qm->name);
    mark_set(qm, MARK_DROPPED, 1, NULL); /* without it, the next monitor connects again */
    return drbd_disconnect(drbd_of(qm), err);
}

static bool link_carries_data(const struct context *context, struct error *err)
{
    AUTO_FREE char *padding = must(calloc(PADDING_BYTES + 1, 1));
    memset(padding, '.', PADDING_BYTES);
    json_auto_t *request = peer_request(REQUEST_STANDING, context->qm);
    json_put_text(request, "padding", padding);
    AUTO_LINK struct link *link =
        seal_committed() ? probe_open(&context->group, err) : peer_open_replication(&context->group, err);
    json_auto_t *reply =
        link != NULL ? link_call(link, request, timing_of(context->group.timing).stall_ms / 2, err) : NULL;
    return reply != NULL;
}

bool slow_peer_rejoin(const struct qm *qm, struct error *err)
{
    struct context context;
    if (!context_load(qm, &context, err))
        return false;
    /* It is tried every few seconds, and status already says what is wrong. */
    if (!link_carries_data(&context, NULL))
        return true;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, LOCK_WAIT_MS, err);
    struct replica state;
    if (lock < 0 || !mark_set(qm, MARK_DROPPED, 0, err) || !drbd_state(context.drbd, &state, err))
        return false;
    log_info("%s: the dropped peer works; connecting again", qm->name);
    file_close(&lock);
    replica_tend(&context, &state);
    return true;
}
