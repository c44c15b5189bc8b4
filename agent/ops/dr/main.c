/* mqha-dr: disaster recovery on one node. It keeps a listener running, and a watcher and a sender for each
 * queue manager, and gives the notices. It is apart from mqhad: a single machine has none, and no takeover
 * may wait for it. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ops/dr/cmd_dr.h"
#include "ops/dr/notices.h"
#include "state/definitions.h"
#include "state/runtime.h"

#define LOOK_EVERY_MS 500
#define CHILD_MAX (4 * QM_MAX + 1)

typedef void job_fn(const struct qm *qm);

struct child {
    pid_t pid; /* 0 in a free place */
    job_fn *job;
    char uid[17];
};

static void listen_job(const struct qm *qm)
{
    (void)qm;
    struct error err;
    dr_listen(&err);
    log_error("%s", err.text);
    clock_sleep(DR_SILENCE_MS);
}

static void keep_running(struct child *children, job_fn *job, const struct qm *qm)
{
    struct child *vacant = NULL;
    for (struct child *each = children; each < children + CHILD_MAX; each++) {
        if (each->pid > 0 && waitpid(each->pid, NULL, WNOHANG) != 0)
            each->pid = 0;
        if (each->pid > 0 && each->job == job && text_is(each->uid, qm->uid))
            return;
        vacant = each->pid <= 0 ? each : vacant;
    }
    if (vacant == NULL)
        return;
    *vacant = (struct child){fork(), job, ""};
    TEXT_COPY(vacant->uid, qm->uid);
    if (vacant->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        closelog();
        closefrom(STDERR_FILENO + 1);
        log_open("mqha-dr");
        job(qm);
        _exit(0);
    }
}

static void give_notices(struct journal *journal, json_t *said)
{
    json_auto_t *names = must(json_object());
    FOR_EACH_MEMBER (said, subject, record)
        json_put_flag(names, json_text(record, "qm"), false);
    FOR_EACH_DEFINITION (qm) {
        struct dr_report report = dr_report_load(qm);
        dr_give_notices(journal, said, qm->name, &report);
        json_object_del(names, qm->name);
    }
    FOR_EACH_MEMBER (names, deleted, unused)
        dr_give_notices(journal, said, deleted, &(struct dr_report){0});
    journal_flush(journal, NULL); /* on a full disk they stay queued */
}

int main(int argc, char **argv)
{
    spawn_prepare_process();
    log_open("mqha-dr");
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 2 && text_is(argv[1], "sweep")) {
        FOR_EACH_DEFINITION (qm)
            if (dr_enrolled(qm))
                dr_sweep(qm);
        return 0;
    }
    if (argc != 1) {
        fputs("mqha-dr is run by systemd, not by hand; see 'man mqha-dr'\n", stderr);
        return FAULT_USAGE;
    }
    runtime_mount();
    link_preload();
    /* The other site must be asked, and heard, even if no notice can be stored. */
    struct error err;
    struct journal *journal = journal_open(DR_JOURNAL, JOURNAL_FILE_BYTES, &err);
    if (journal == NULL)
        log_error("no notice will be given: %s", err.text);
    json_t *said = must(json_object());
    json_auto_t *latest = journal != NULL ? journal_read_latest(DR_JOURNAL, NULL) : NULL;
    FOR_EACH_MEMBER (latest, key, record)
        json_object_set(said, json_text(record, "subject"), record);
    static struct child children[CHILD_MAX];
    for (;; clock_sleep(LOOK_EVERY_MS)) {
        keep_running(children, listen_job, &(struct qm){0});
        FOR_EACH_DEFINITION (qm) {
            if (qm->phase == PHASE_READY && dr_enrolled(qm)) {
                keep_running(children, dr_watch, qm);
                keep_running(children, dr_send, qm);
            }
        }
        if (journal != NULL)
            give_notices(journal, said);
    }
}
