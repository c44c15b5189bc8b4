#include "programs/mqhad/work.h"

#include "ha/replica/hook.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/resignation.h"
#include "ha/replica/resync.h"
#include "ha/replica/resync_snapshot.h"
#include "ha/replica/slow_peer.h"
#include "ha/replica/zeroing.h"
#include "ha/service/addresses.h"
#include "ha/service/service.h"
#include "ha/takeover/ahead.h"
#include "ops/dns/status.h"
#include "ops/qm/leftovers.h"

bool work_perform(enum job job, const struct qm *qm, struct error *err)
{
    static bool (*const work[JOB_KINDS])(const struct qm *qm, struct error *err) = {
        [JOB_TEND_WITNESS] = ownership_tend,
        [JOB_RENEW_RECORD] = ownership_renew,
        [JOB_RECONNECT] = resync_restart,
        [JOB_TAKE_FALLBACK] = resync_snapshot_prepare,
        [JOB_DROP_FALLBACK] = resync_snapshot_drop,
        [JOB_ANNOUNCE] = addresses_announce,
        [JOB_REPUBLISH] = dns_status_republish,
        [JOB_DROP_PEER] = slow_peer_drop,
        [JOB_REJOIN_PEER] = slow_peer_rejoin,
        [JOB_RESIGN] = resignation_give,
        [JOB_KILL_BROKER] = service_kill,
        [JOB_SETTLE] = resignation_settle,
        [JOB_UNPARK] = service_unpark,
        [JOB_RERUN_HOOK] = hook_rerun,
        [JOB_RETRY_START] = leftovers_retry_start,
        [JOB_END_MOVE] = leftovers_end_move,
        [JOB_END_PARTITION] = partition_end_if_rejoined,
        [JOB_ZERO] = zeroing_continue,
        [JOB_UNDO] = ahead_undo,
        [JOB_UNDO_IF_IDLE] = ahead_undo_if_idle,
    };
    return work[job](qm, err);
}
