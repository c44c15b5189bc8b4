/* This has mqha-worker run doctor's checks, and reads the result of every run, whoever started it. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ops/doctor/live_rules.h"
#include "programs/mqhad/daemon.h"

#define FILES_INTERVAL_MS 2000

static uint64_t stamp_of_files(void)
{
    static const char *const paths[] = {"/boot",
                                        "/lib/modules",
                                        "/var/lib/dpkg/status",
                                        "/var/lib/rpm/rpmdb.sqlite",
                                        "/etc/passwd",
                                        "/etc/corosync",
                                        "/etc/corosync/corosync.conf",
                                        "/etc/drbd.d",
                                        "/etc/systemd/system/multi-user.target.wants",
                                        SETTINGS_FILE,
                                        SITE_PROFILE_DIR};
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT(paths); i++)
        stamp = stamp * 31 + file_stamp(paths[i]);
    return stamp;
}

static void read_checkup(struct daemon *daemon)
{
    struct checkups *checkups = &daemon->checkups;
    json_decref(checkups->last);
    checkups->last = json_read_file(CHECKUP_FILE, NULL);
    AUTO_REPORT struct pair_report *report = report_pair(daemon);
    bool faulty = false;
    for (int i = 0; i < daemon->core.qm_count; i++) {
        const struct qm *qm = &daemon->core.qms[i].def;
        struct standing_fault fault = live_rules_standing_fault(report, checkups->last, qm->name);
        faulty = faulty || (fault.text.s[0] != '\0' && !fault.excused);
        bool undecided = !fault.known || (fault.excused && fault.text.s[0] != '\0');
        daemon_step(daemon, (struct event){.kind = EVENT_CHECKUP,
                                           .id = qm->id,
                                           .fault = undecided ? NULL : fault.text.s,
                                           .fault_key = fault.key});
    }
    struct stat info = {0};
    stat(CHECKUP_FILE, &info);
    schedule_note(&checkups->rounds, &daemon->core, faulty, clock_wall() - (int64_t)info.st_mtime * 1000);
}

void source_doctor_stop(struct daemon *daemon)
{
    if (daemon->checkups.running > 0)
        kill(-daemon->checkups.running, SIGKILL);
}

void source_doctor_tick(struct daemon *daemon)
{
    struct checkups *checkups = &daemon->checkups;
    if (clock_left(checkups->files_at) == 0) {
        checkups->files_at = clock_now() + FILES_INTERVAL_MS;
        checkups->files = stamp_of_files();
    }
    /* None begins while a program of the last one is stuck in the kernel. */
    if (checkups->running > 0 && waitpid(checkups->running, NULL, WNOHANG) != 0 &&
        kill(-checkups->running, 0) != 0)
        checkups->running = 0;

    enum round_order order = schedule_step(&checkups->rounds, &daemon->core, checkups->files);
    if (order == ROUND_CHANGED)
        live_rules_forget_passing(checkups->last);
    if (order == ROUND_CHANGED || clock_left(checkups->deadline) == 0)
        source_doctor_stop(daemon);
    if (order == ROUND_BEGIN && checkups->running <= 0) {
        struct error err;
        checkups->deadline = clock_now() + ROUND_AGAIN_MS;
        checkups->running = spawn_start_group(ARGV(WORKER_PROGRAM, "job", "checkup"), -1, -1, -1, &err);
        if (checkups->running < 0)
            log_error("%s", err.text);
    }

    uint64_t stamp = file_stamp(CHECKUP_FILE);
    if (stamp != checkups->last_stamp) {
        checkups->last_stamp = stamp;
        read_checkup(daemon);
    }
    if (schedule_overdue(&checkups->rounds, &daemon->core))
        live_rules_distrust(checkups->last);
}
