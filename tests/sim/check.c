/* What mqha-worker check and mqha-worker peer-vitals would measure. */
#include "core/served.h"
#include "tests/sim/world.h"

#define SAMPLE_MS 500
#define FIRST_SAMPLE_MS 3500
/* A probe begins up to this long after what it finds. */
#define PROBE_LAG_MS 1000

static int wait_ms(int64_t *since, bool waits)
{
    if (!waits)
        *since = 0;
    else if (*since == 0)
        *since = world.now + random_between(0, PROBE_LAG_MS);
    return *since != 0 && world.now > *since ? (int)(world.now - *since) : 0;
}

static struct vitals measure(struct node *node)
{
    struct check *check = &node->ram.daemon.check;
    bool runs = process_alive(node->ram.broker);
    bool probing = node->ram.mounted && (runs || check->write_since != 0);
    int write_ms = wait_ms(&check->write_since, probing && drbd_holds_writes(node));
    bool silent =
        wait_ms(&check->silent_since, runs && task_stopped(node->ram.broker)) > world.timing.stall_ms;
    return (struct vitals){.known = true,
                           .write_ms = write_ms,
                           .drbd_ms = write_ms,
                           .disk_ms = wait_ms(&check->disk_since, node->disk_hung && attached(node)),
                           .root_ms = wait_ms(&check->root_since, node->root_hung),
                           .broker = !runs    ? BROKER_ABSENT
                                     : silent ? BROKER_SILENT
                                              : BROKER_ANSWERS};
}

bool check_sample(struct node *node, struct vitals *own, struct peer_vitals *peers)
{
    struct check *check = &node->ram.daemon.check;
    const struct node *peer = node->peer;
    if (world.now < check->sampled_at + SAMPLE_MS)
        return false;
    if (check->began_at == 0)
        check->began_at = world.now;
    check->sampled_at = world.now;
    *own = measure(node);
    if (world.now - check->began_at < FIRST_SAMPLE_MS)
        *own = (struct vitals){0};
    *peers = (struct peer_vitals){0};
    if (reachable() && peer->ram.daemon.runs && peer->core->qms[0].stall.own.known)
        *peers = served_vitals(peer->core, &peer->core->qms[0]);
    return true;
}
