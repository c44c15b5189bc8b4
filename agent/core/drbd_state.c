#include "core/drbd_state.h"

bool replica_replicating(const struct replica *replica)
{
    return replica->replication != REPLICATION_OFF;
}

bool replica_synchronizing(const struct replica *replica)
{
    return replica->replication == REPLICATION_SOURCE || replica->replication == REPLICATION_TARGET;
}

bool replica_in_sync(const struct replica *replica)
{
    return replica->replication == REPLICATION_ESTABLISHED && replica->connection == CONNECTION_CONNECTED &&
           replica->disk == DISK_UP_TO_DATE && replica->peer_disk == DISK_UP_TO_DATE && !replica->frozen;
}

bool replica_rejoined(const struct replica *replica)
{
    return replica_in_sync(replica) || (replica_replicating(replica) && replica->disk == DISK_UP_TO_DATE &&
                                        replica->peer_disk == DISK_INCONSISTENT);
}

bool replica_ahead(const struct replica *replica)
{
    return !replica_replicating(replica) && replica->disk == DISK_UP_TO_DATE &&
           (replica->peer_disk == DISK_OUTDATED || replica->peer_disk == DISK_INCONSISTENT);
}

bool disk_lost(enum disk disk)
{
    return disk == DISK_DISKLESS || disk == DISK_FAILED;
}

const char *role_name(enum role role)
{
    static const char *const names[] = {"None", "Secondary", "Primary"};
    return names[role];
}

const char *disk_name(enum disk disk)
{
    static const char *const names[] = {"Unknown",      "Diskless", "Changing",   "Failed",
                                        "Inconsistent", "Outdated", "Consistent", "UpToDate"};
    return names[disk];
}

bool resync_advanced(const struct replica *before, const struct replica *after)
{
    return after->out_of_sync_kb < before->out_of_sync_kb ||
           (after->out_of_sync_kb > before->out_of_sync_kb && after->moved_kb > before->moved_kb);
}
