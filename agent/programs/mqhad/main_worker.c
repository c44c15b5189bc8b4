/* mqha-worker ROLE: does the work that may have to wait, for mqhad and for mqha-qm@.service. A takeover waits
 * for this program to start, so a library that only one role needs belongs in base/lazy.h. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "base/spawn.h"
#include "base/text.h"
#include "programs/mqhad/workers.h"

int main(int argc, char **argv)
{
    spawn_prepare_process();
    log_open("mqha-worker");
    if (argc == 4 && text_is(argv[1], "standalone"))
        return worker_standalone(argv[2], argv[3]);
    if (argc == 2 && text_is(argv[1], "brokers"))
        return worker_brokers();
    if (argc == 2 && text_is(argv[1], "queues"))
        return worker_queues();
    if (argc == 2 && text_is(argv[1], "before-corosync"))
        return worker_before_corosync();
    if (argc == 5 && text_is(argv[1], "take-over"))
        return worker_take_over(argv[2], argv[3], argv[4]);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* see KillMode in mqhad.service */
    if (argc >= 3 && text_is(argv[1], "job"))
        return worker_job(argc - 2, argv + 2);
    if (argc == 2 && text_is(argv[1], "drbd-events"))
        return worker_drbd_events();
    if (argc == 2 && text_is(argv[1], "witness"))
        return worker_witness();
    if (argc == 2 && text_is(argv[1], "peer-sync"))
        return worker_peer_sync();
    if (argc == 2 && text_is(argv[1], "dns"))
        return worker_dns();
    if (argc == 2 && text_is(argv[1], "check"))
        return worker_check();
    if (argc == 2 && text_is(argv[1], "peer-vitals"))
        return worker_peer_vitals();
    if (argc == 2 && text_is(argv[1], "neighbours"))
        return worker_neighbours();
    if (argc == 2 && text_is(argv[1], "encryption"))
        return worker_encryption();
    if (argc == 2 && text_is(argv[1], "upkeep"))
        return worker_upkeep();
    fputs("mqha-worker is run by mqhad and mqha-qm@.service, not by hand; see 'man mqha-worker'\n", stderr);
    return FAULT_USAGE;
}
