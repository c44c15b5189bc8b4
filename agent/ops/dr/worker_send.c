/* Sends one queue manager's rounds, while its volume is here and this site is the primary. It also finishes
 * the work of a command that died. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/dr/tap.h"
#include "ha/service/pid_files.h"
#include "ops/dr/cmd_dr.h"
#include "ops/dr/source.h"

#define LOOK_EVERY_MS 500
/* It rests for as long as the last snapshot cost, within these bounds. */
#define REST_MIN_MS 2000
#define REST_MAX_MS 30000

struct sender {
    struct qm qm;
    struct link *far;
    struct text problem;
    struct round_memory memory;
};

static void note(struct sender *sender, const char *problem)
{
    if (!text_is(text_of("%s", problem).s, sender->problem.s))
        log_info("%s: %s%s", sender->qm.name,
                 problem[0] != '\0' ? "no round is sent: " : "rounds are sent again", problem);
    sender->problem = text_of("%s", problem);
    round_note_problem(&sender->qm, problem);
}

/* Gives the time to rest. */
static int send_round(struct sender *sender)
{
    const struct qm *qm = &sender->qm;
    struct dr_state other;
    struct error err;
    if (sender->far != NULL && link_hung_up(sender->far))
        link_close(&sender->far);
    if (sender->far == NULL && (sender->far = site_open(qm, &other, &err)) == NULL) {
        note(sender, err.text);
        return LOOK_EVERY_MS;
    }
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROUND, 0, NULL);
    if (lock < 0)
        return LOOK_EVERY_MS;
    bool sent = round_send(sender->far, qm, &TAP_SOURCE, &sender->memory, &err);
    if (!sent)
        link_close(&sender->far);
    note(sender, sent ? "" : err.text);
    return (int)MIN(MAX(sender->memory.work_ms, REST_MIN_MS), REST_MAX_MS);
}

static int finish(const struct qm *qm)
{
    struct error err;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROLE, 0, NULL);
    if (lock < 0 || dr_finish(qm, &err))
        return LOOK_EVERY_MS;
    log_error("%s: cannot finish a change of its DR role: %s", qm->name, err.text);
    return REST_MIN_MS;
}

void dr_sweep(const struct qm *qm)
{
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROUND, 0, NULL);
    if (lock >= 0)
        tap_drop_snapshot(qm, NULL);
}

void dr_send(const struct qm *qm)
{
    struct sender sender = {.qm = *qm};
    for (int64_t tidy_at = 0, absent_at = 0; dr_refresh(&sender.qm);) {
        struct dr_state own = {0};
        bool here = dr_mounted(&sender.qm) && dr_state_load(&sender.qm, &own, NULL);
        if (clock_left(tidy_at) == 0) {
            dr_sweep(&sender.qm);
            tidy_at = clock_now() + REST_MAX_MS;
        }
        /* A takeover comes first: its broker starts before a round competes with it. */
        absent_at = here ? absent_at : clock_now();
        int grace_ms = service_state(&sender.qm, NULL) == SERVICE_STARTING ? REST_MAX_MS : REST_MIN_MS;
        if (here && (own.moving || own.errand != DR_NO_ERRAND)) {
            clock_sleep(finish(&sender.qm));
        } else if (here && own.role == DR_PRIMARY && clock_now() - absent_at >= grace_ms) {
            clock_sleep(send_round(&sender));
        } else {
            link_close(&sender.far);
            round_forget(&sender.memory);
            clock_sleep(LOOK_EVERY_MS);
        }
    }
}
