/* mqha-notify: runs the operator's script for each notice. It reads mqha.conf again each time, and idles
 * while that names no script, so setting one needs no restart. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "addons/notify/script.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "state/journal/follow.h"
#include "state/journal/syslog.h"
#include "state/settings.h"

#define NAME "notify"
#define OWN_JOURNAL_BYTES (64 << 10)
#define DEFAULT_TIMEOUT_SECONDS 30

/* An editor can leave the file missing or empty for a moment, which must not cost the cursor. */
#define FORGET_AFTER_MS 5000

struct runner {
    struct settings settings; /* the last that could be read */
    int64_t forget_at;
    struct follow *follow;   /* while there is a script */
    struct journal *journal; /* likewise; it tells of the script's failures */
    struct error last_error;
};

static void log_once(struct runner *runner, const struct error *err)
{
    if (!text_is(runner->last_error.text, err->text))
        log_error("%s", err->text);
    runner->last_error = *err;
}

/* `failure` is NULL if there is none. Only a change is a notice. */
static void report(struct runner *runner, const char *failure)
{
    struct notice notice = notice_make(failure != NULL ? NOTICE_SCRIPT_FAILING : NOTICE_SCRIPT_NOT_FAILING,
                                       (struct notice_fields){.detail = failure});
    const json_t *last = json_object_get(journal_latest(runner->journal), notice.subject);
    bool failing = catalogue_find(json_text(last, "id")) == NOTICE_SCRIPT_FAILING;
    if (!journal_flush(runner->journal, NULL) || failing == (failure != NULL))
        return;
    notice_log(runner->journal, &notice, clock_wall());
    journal_flush(runner->journal, NULL);
}

static bool begin(struct runner *runner, struct error *err)
{
    if (runner->follow == NULL && (runner->follow = follow_open(STATE_DIR, NAME, err)) != NULL)
        log_info("running %s for each notice", runner->settings.script);
    if (runner->follow != NULL && runner->journal == NULL)
        runner->journal = journal_open(JOURNALS_DIR "/" NAME, OWN_JOURNAL_BYTES, err);
    return runner->journal != NULL;
}

static void end(struct runner *runner)
{
    if (runner->journal != NULL) {
        report(runner, NULL);
        journal_close(runner->journal);
    }
    if (runner->follow != NULL) {
        log_info(SETTINGS_FILE " names no script any more");
        follow_close(runner->follow);
    }
    runner->journal = NULL;
    runner->follow = NULL;
    follow_forget(STATE_DIR, NAME, NULL);
}

/* True if the notice has been dealt with. */
static bool deliver(struct runner *runner, const json_t *record)
{
    struct error err;
    int seconds =
        runner->settings.script_timeout > 0 ? runner->settings.script_timeout : DEFAULT_TIMEOUT_SECONDS;
    enum script_result result = script_run(runner->settings.script, record, seconds * 1000, &err);
    if (result == SCRIPT_NOT_RUN)
        log_once(runner, &err);
    else if (result == SCRIPT_FAILED)
        log_error("for %s, number %" PRId64 " of %s: %s", json_text(record, "id"), json_int(record, "seq"),
                  json_text(record, "journal"), err.text);
    /* Its own notices raise no new ones: a script that failed only on "not failing" would loop for ever. */
    bool own = text_is(json_text(record, "journal"), NAME);
    if (!own || result == SCRIPT_NOT_RUN)
        report(runner, result == SCRIPT_DONE ? NULL : err.text);
    return result != SCRIPT_NOT_RUN;
}

/* False if there is nothing to do for now. */
static bool step(struct runner *runner)
{
    struct error err;
    struct settings settings;
    bool readable = settings_read(SETTINGS_FILE, &settings, &err);
    if (readable)
        runner->settings = settings;
    else
        log_once(runner, &err);
    if (!readable || settings.script[0] != '\0')
        runner->forget_at = clock_now() + FORGET_AFTER_MS;
    if (runner->settings.script[0] == '\0') {
        if (clock_left(runner->forget_at) == 0)
            end(runner);
        return false;
    }
    if (!begin(runner, &err)) {
        log_once(runner, &err);
        return false;
    }
    const json_t *record = follow_next(runner->follow);
    if (record == NULL || !deliver(runner, record))
        return false;
    follow_done(runner->follow);
    if (readable)
        runner->last_error.text[0] = '\0';
    return true;
}

int main(int argc, char **argv)
{
    spawn_prepare_process();
    if (argc > 1) {
        fprintf(stderr, "%s takes no arguments; see mqha-notify(8)\n", argv[0]);
        return FAULT_USAGE;
    }
    log_open("mqha-notify");
    struct runner runner = {.forget_at = clock_now() + FORGET_AFTER_MS};
    for (;;) {
        if (step(&runner))
            continue;
        bool following = runner.journal != NULL && runner.settings.script[0] != '\0';
        poll(&(struct pollfd){.fd = following ? follow_fd(runner.follow) : -1, .events = POLLIN}, 1,
             FOLLOW_LOOK_MS);
    }
}
