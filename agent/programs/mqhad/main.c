/* mqhad: watches DRBD, Corosync and the CIB, keeps the journal of notices and sets the promotion scores.
 * Ending or restarting it moves nothing. */
#include <signal.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/daemon.h"
#include "state/group_file.h"
#include "state/runtime.h"
#include "system/drbd/helper.h"

#define TICK_MS 200
#define STOP_DEADLINE_MS 60000 /* systemd allows 90 s */

static void tick(void *context)
{
    struct daemon *daemon = context;
    takeovers_tick(daemon);
    sources_tick(daemon);
    daemon_step(daemon, (struct event){.kind = EVENT_TICK});
    qb_loop_timer_add(daemon->loop, QB_LOOP_MED, (uint64_t)TICK_MS * 1000000, daemon, tick, NULL);
}

static int32_t on_signal(int32_t signal_number, void *context)
{
    struct daemon *daemon = context;
    if (signal_number == SIGCHLD)
        effects_advance(daemon);
    else
        qb_loop_stop(daemon->loop);
    return 0;
}

static bool start(struct daemon *daemon, struct error *err)
{
    struct group group;
    if (file_lock(RUN_DIR "/mqhad.lock", 2000, err) < 0 || !group_load(&group, err))
        return false;
    daemon->journal = journal_open(JOURNAL_DIR, JOURNAL_FILE_BYTES, err);
    if (daemon->journal == NULL)
        return false;
    core_init(&daemon->core, &group, effects_perform, daemon);
    daemon->core.processors = get_nprocs();
    FOR_EACH_MEMBER (journal_latest(daemon->journal), subject, record)
        last_notice_record(&daemon->core.last_notices, catalogue_find(json_text(record, "id")), subject,
                           json_text(record, "text"));

    daemon->writer = writer_open(daemon->journal, effects_store_mark, err);
    if (daemon->writer == NULL)
        return false;

    daemon->loop = must(qb_loop_create());
    static const int signals[] = {SIGTERM, SIGINT, SIGCHLD};
    for (size_t i = 0; i < COUNT(signals); i++)
        qb_loop_signal_add(daemon->loop, QB_LOOP_HIGH, signals[i], daemon, on_signal, NULL);
    return server_open(daemon, err) && sources_open(daemon, err);
}

int main(void)
{
    static struct daemon daemon;
    spawn_prepare_process();
    log_open("mqhad");
    runtime_mount();
    struct error err;
    if (!start(&daemon, &err)) {
        fprintf(stderr, "mqhad: %s\n", err.text);
        return (int)err.kind;
    }
    tick(&daemon);
    qb_loop_run(daemon.loop);
    sources_close(&daemon);
    drbd_helper_give_back();
    server_close();
    if (!writer_close(daemon.writer, STOP_DEADLINE_MS))
        log_error("the last notices may be lost, because the disk of " STATE_DIR
                  " does not answer; check it");
    return daemon.exit_status;
}
