/* This opens, polls and closes the sources, and has those that are too small for a file of their own. */
#include "base/clock.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/peer/neighbours.h"
#include "programs/mqhad/daemon.h"
#include "state/paths.h"
#include "system/net/interfaces.h"
#include "system/storage/filesystem.h"

#define USAGE_INTERVAL_MS 2000

/* These workers print nothing: their pipes only show when they end. */
static const char *const SILENT_ROLES[SILENT_WORKERS] = {"peer-sync", "dns", "upkeep", "neighbours"};

static int32_t on_worker_end(int32_t fd, int32_t revents, void *context)
{
    (void)revents;
    struct daemon *daemon = context;
    for (int i = 0; i < SILENT_WORKERS; i++)
        if (daemon->workers[i].fd == fd)
            child_pipe_stop(&daemon->workers[i], daemon->loop);
    return 0;
}

static void start_workers(struct daemon *daemon)
{
    for (int i = 0; i < SILENT_WORKERS; i++)
        if (child_pipe_due(&daemon->workers[i]))
            child_pipe_start(&daemon->workers[i], daemon->loop, ARGV(WORKER_PROGRAM, SILENT_ROLES[i]),
                             on_worker_end, daemon);
}

/* Tells the core how full the mounted volumes are. */
static void read_usage(struct daemon *daemon)
{
    if (clock_left(daemon->usage_at) > 0)
        return;
    daemon->usage_at = clock_now() + USAGE_INTERVAL_MS;
    for (int i = 0; i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        struct usage usage;
        if (qm->replica.role == ROLE_PRIMARY && !qm->replica.frozen &&
            filesystem_usage(path_mount(&qm->def).s, &usage) && usage.percent != qm->usage_percent)
            daemon_step(daemon,
                        (struct event){.kind = EVENT_USAGE, .id = qm->def.id, .percent = usage.percent});
    }
}

/* Tells the core whether the interfaces of the floating addresses have link, and whether neighbours answer.
 */
static void read_network(struct daemon *daemon)
{
    if (neighbours_cut_off() != daemon->core.cut_off)
        daemon_step(daemon, (struct event){.kind = EVENT_NEIGHBOURS, .cut_off = !daemon->core.cut_off});
    json_auto_t *dead_links = json_read_file(DEAD_LINKS_FILE, NULL);
    for (int i = 0; i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        const struct cib_qm *cib = cib_find_qm(&daemon->core.cib, qm->def.id);
        const char *dead = "";
        for (int each = 0; cib != NULL && each < cib->address_count && dead[0] == '\0'; each++)
            if (!interface_has_carrier(cib->addresses[each].interface) ||
                json_flag(json_object_get(dead_links, "interfaces"), cib->addresses[each].interface))
                dead = cib->addresses[each].interface;
        if (cib != NULL && !text_is(dead, qm->no_carrier.holds ? qm->dead_interface : ""))
            daemon_step(daemon, (struct event){.kind = EVENT_CARRIER, .id = qm->def.id, .interface = dead});
    }
}

bool sources_open(struct daemon *daemon, struct error *err)
{
    daemon->drbd.fd = -1;
    daemon->cib.fd = -1;
    daemon->witness.fd = -1;
    daemon->progress.fd = -1;
    daemon->keys.fd = -1;
    daemon->vitals[SELF].fd = daemon->vitals[PEER].fd = -1;
    for (int i = 0; i < SILENT_WORKERS; i++)
        daemon->workers[i].fd = -1;
    return source_store_open(daemon, err);
}

void sources_tick(struct daemon *daemon)
{
    source_membership_tick(daemon);
    source_witness_tick(daemon);
    source_encryption_tick(daemon);
    source_drbd_tick(daemon);
    source_cib_tick(daemon);
    source_vitals_tick(daemon);
    read_usage(daemon);
    read_network(daemon);
    start_workers(daemon);
    source_doctor_tick(daemon);
}

void sources_read_causes(struct daemon *daemon)
{
    source_store_drain(daemon);
    source_membership_drain(daemon);
}

void sources_close(struct daemon *daemon)
{
    child_pipe_stop(&daemon->drbd, daemon->loop);
    child_pipe_stop(&daemon->cib, daemon->loop);
    child_pipe_stop(&daemon->witness, daemon->loop);
    child_pipe_stop(&daemon->keys, daemon->loop);
    child_pipe_stop(&daemon->progress, daemon->loop);
    child_pipe_stop(&daemon->vitals[SELF], daemon->loop);
    child_pipe_stop(&daemon->vitals[PEER], daemon->loop);
    for (int i = 0; i < SILENT_WORKERS; i++)
        child_pipe_stop(&daemon->workers[i], daemon->loop);
    source_doctor_stop(daemon);
    if (daemon->membership != NULL)
        membership_close(daemon->membership);
}
