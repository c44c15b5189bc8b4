#include "programs/mqhad/sources.h"

bool sources_open(struct daemon *daemon, struct error *err)
{
    daemon->drbd.fd = -1;
    daemon->cib.fd = -1;
    daemon->witness.fd = -1;
    daemon->progress.fd = -1;
    daemon->clients.fd = -1;
    daemon->dns.fd = -1;
    return source_store_open(daemon, err);
}

void sources_tick(struct daemon *daemon)
{
    source_membership_tick(daemon);
    source_witness_tick(daemon);
    source_drbd_tick(daemon);
    source_cib_tick(daemon);
    source_usage_tick(daemon);
    source_progress_tick(daemon);
    source_carrier_tick(daemon);
    source_clients_tick(daemon);
    source_dns_tick(daemon);
    source_checkup_tick(daemon);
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
    child_pipe_stop(&daemon->progress, daemon->loop);
    child_pipe_stop(&daemon->clients, daemon->loop);
    child_pipe_stop(&daemon->dns, daemon->loop);
    source_checkup_stop(daemon);
    if (daemon->membership != NULL)
        membership_close(daemon->membership);
}
