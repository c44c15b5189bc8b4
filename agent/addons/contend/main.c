/* mqha-contend: the guard of one contender, and the keeper of its journal. It never touches the shared
 * directory, so it cannot hang with it. addons/contend/term.h shows its processes. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "addons/contend/boottime.h"
#include "addons/contend/slot.h"
#include "addons/contend/term.h"
#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "core/last_notice.h"
#include "ha/service/pid_files.h"
#include "state/journal/syslog.h"
#include "system/broker/deadman.h"
#include "system/tls/crypto.h"

#define INSTANCE_WAIT_MS 500
#define REFUSED_PAUSE_MS 3000
#define CLEAR_SLICE_MS 200
#define LEFTOVER_WAIT_MS 2000

struct guard {
    struct term term;
    struct journal *journal;
    struct last_notices last_notices;
    int signals;
    timer_t alarm;    /* wakes it, also after a suspend */
    timer_t backstop; /* kills it, which pulls the deadman */
    bool joined;      /* ever */
    int stops;        /* signals that asked for its end */
    int failures;
    struct error refusal;

    /* Of the present term. */
    pid_t holder;
    int deadman;
    struct lease_guard lease;
    bool served;
    bool explained; /* the holder has said why it ends */
};

static void notify(struct guard *guard, enum notice_kind kind, const char *detail, bool recovery)
{
    struct notice notice =
        notice_make(kind, (struct notice_fields){.qm = guard->term.contender.qm.name, .detail = detail});
    enum notice_kind last = last_notice_last(&guard->last_notices, notice.subject);
    /* A fault that lasts is not repeated when only its reason changes. */
    bool lasting = kind == last && (kind == NOTICE_DIRECTORY_FAILING || kind == NOTICE_DNS_FAILING);
    if ((recovery && last == NOTICE_NONE) || lasting ||
        !last_notice_record(&guard->last_notices, kind, notice.subject, notice.text))
        return;
    const char *id = catalogue_entry(kind)->id;
    struct error err;
    int64_t number = notice_log(guard->journal, &notice, clock_wall());
    if (!journal_flush(guard->journal, &err))
        log_error("%s", err.text);
    /* A terminal or a pipe that takes no more must not hold the guard up. */
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, 0) == 1)
        dprintf(STDOUT_FILENO, "%s %lld %s: %s\n", clock_iso(clock_wall()).s, (long long)number, id,
                notice.text);
}

static void order(const struct guard *guard, enum order what)
{
    send(guard->term.line, &(char){(char)what}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool overdue(const struct guard *guard)
{
    return boottime_now() >= lease_guard_kill_at(&guard->lease);
}

static void hear_progress(struct guard *guard, const struct report *report)
{
    bool was_armed = guard->lease.armed;
    guard->joined = true;
    lease_guard_hear(&guard->lease, report->began, report->kind == REPORT_RENEWED, boottime_now());
    if (overdue(guard))
        return;
    if (guard->lease.armed)
        boottime_alarm_at(guard->backstop, lease_guard_backstop_at(&guard->lease));
    if (guard->lease.armed && !was_armed)
        order(guard, ORDER_SERVE);
    notify(guard, guard->lease.armed ? NOTICE_PRIMARY : NOTICE_SECONDARY, NULL, false);
}

static void hear_reports(struct guard *guard)
{
    struct report report;
    while (!(guard->lease.armed && guard->deadman >= 0 && overdue(guard)) &&
           recv(guard->term.line, &report, sizeof report, MSG_DONTWAIT) == sizeof report) {
        if (report.kind == REPORT_LOOKED || report.kind == REPORT_RENEWED) {
            if (guard->deadman >= 0)
                hear_progress(guard, &report);
        } else if (report.kind == REPORT_SERVING) {
            guard->served = true;
            notify(guard, NOTICE_FAILURES_CLEARED, NULL, true);
        } else if (report.kind == REPORT_REFUSAL && !guard->joined) {
            guard->refusal = report.detail;
        } else {
            enum notice_kind kind = report.kind == REPORT_REFUSAL ? NOTICE_DIRECTORY_FAILING : report.notice;
            guard->explained = guard->explained || kind == NOTICE_LEASE_LOST || kind == NOTICE_LEASE_RELEASED;
            notify(guard, kind, report.detail.text, report.kind == REPORT_RECOVERY);
        }
    }
}

static void hear_signals(struct guard *guard)
{
    for (struct signalfd_siginfo each; read(guard->signals, &each, sizeof each) > 0;)
        if ((each.ssi_signo == SIGTERM || each.ssi_signo == SIGINT || each.ssi_signo == SIGHUP) &&
            guard->stops++ == 0)
            order(guard, ORDER_LEAVE);
}

static bool begin_term(struct guard *guard, struct error *err)
{
    struct term *term = &guard->term;
    int ends[2];
    TEXT_COPY(term->token, crypto_random_hex(LEASE_TOKEN_SIZE / 2).s);
    contender_occupy(&term->contender, term->token);
    if ((guard->deadman = deadman_hold(contender_deadman(&term->contender, term->token).s, err)) < 0)
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_ERRNO(err, "cannot make a socket");
    if ((guard->holder = spawn_detach(ends[1])) == 0) {
        term->line = SPAWN_KEPT_FD;
        log_open("mqha-contend");
        _exit(holder_run(term));
    }
    close(ends[1]);
    term->line = ends[0];
    guard->lease = (struct lease_guard){.deadline_ms = term->contender.deadline_ms, .heard = boottime_now()};
    guard->served = guard->explained = false;
    return guard->holder > 0 || FAIL_ERRNO(err, "cannot start a process");
}

/* Until the holder ends, stalls or is in the way of a second signal. False if it stalled. */
static bool watch_term(struct guard *guard)
{
    struct pollfd sources[] = {{.fd = guard->term.line, .events = POLLIN},
                               {.fd = guard->signals, .events = POLLIN}};
    for (;;) {
        siginfo_t end = {0};
        hear_reports(guard);
        hear_signals(guard);
        if (waitid(P_PID, (id_t)guard->holder, &end, WEXITED | WNOHANG) != 0 || end.si_pid != 0 ||
            guard->stops > 1)
            return true;
        if (overdue(guard))
            return false;
        boottime_alarm_at(guard->alarm, lease_guard_kill_at(&guard->lease));
        poll(sources, COUNT(sources), -1);
        if ((sources[0].revents & POLLHUP) != 0)
            sources[0].fd = -1;
    }
}

static void explain_end(struct guard *guard, bool stalled)
{
    const struct contender *contender = &guard->term.contender;
    struct text silence = text_of(
        "%s has not answered for %s s, or the process that uses it was stopped", contender->directory.s,
        contender_seconds(lease_guard_kill_at(&guard->lease) - guard->lease.heard).s);
    hear_reports(guard);
    if (guard->lease.armed && !guard->explained)
        notify(guard, NOTICE_LEASE_LOST,
               stalled ? text_of("no heartbeat could be renewed; %s", silence.s).s
                       : "the process that held its lock was killed",
               false);
    if (stalled)
        notify(guard, NOTICE_DIRECTORY_FAILING, silence.s, false);
    if (guard->lease.armed && (stalled || guard->stops > 0))
        notify(guard, NOTICE_NO_ROLE, NULL, false);
    notify(guard, NOTICE_DNS_NOT_FAILING, NULL, true);
}

/* A process that hangs in the kernel cannot run again, but its last write may yet be done. So there is no
 * proof, and no new term, until it is gone. */
static void end_term(struct guard *guard, bool stalled)
{
    struct term *term = &guard->term;
    file_close(&guard->deadman);
    boottime_alarm_at(guard->backstop, 0);
    bool gone = term_clear(term, CLEAR_SLICE_MS);
    explain_end(guard, stalled);
    while (!gone && guard->stops == 0) {
        gone = process_kill_descendants(CLEAR_SLICE_MS);
        hear_signals(guard);
    }
    file_close(&term->line);
    if (gone)
        unlink(contender_deadman(&term->contender, term->token).s);
    if (guard->lease.armed) {
        TEXT_COPY(term->ended, term->token);
        guard->failures = guard->served ? 0 : guard->failures + 1;
        term->held_off_until =
            boottime_now() + lease_hold_off_ms(term->contender.interval_ms, guard->failures);
    } else if (guard->stops == 0 && guard->refusal.kind == 0) {
        clock_sleep(term->contender.interval_ms < 1000 ? term->contender.interval_ms : 1000);
    }
    hear_signals(guard);
}

/* A guard that was killed here has left its deadman, and the kernel has killed what was tied to that. */
static void clear_leftovers(struct guard *guard)
{
    struct term *term = &guard->term;
    struct process broker = {0};
    service_state(&term->contender.qm, &broker);
    term_clear(term, 0);
    /* In a home directory on NFS, the deadman may be that of another machine with this name. */
    bool dead =
        process_await_end(broker, LEFTOVER_WAIT_MS) && !slot_on_nfs(contender_runtime(&term->contender).s);
    int64_t deadline = clock_now() + LEFTOVER_WAIT_MS;
    AUTO_DIRECTORY DIR *files = opendir(contender_runtime(&term->contender).s);
    for (const char *name; (name = directory_next(files)) != NULL;) {
        if (!text_starts(name, "tether-"))
            continue;
        const char *token = strchr(name, '-') + 1;
        struct text path = contender_deadman(&term->contender, token);
        while (deadman_in_use(path.s) && clock_retry(deadline, 5))
            continue;
        if (dead && !deadman_in_use(path.s))
            TEXT_COPY(term->ended, token);
        unlink(path.s);
        term->held_off_until = boottime_now() + lease_hold_off_ms(term->contender.interval_ms, 0);
    }
}

static bool open_journal(struct guard *guard, struct error *err)
{
    struct text directory = contender_journal(&guard->term.contender);
    if (!file_make_directories(directory.s, err) ||
        (guard->journal = journal_open(directory.s, JOURNAL_FILE_BYTES, err)) == NULL)
        return false;
    FOR_EACH_MEMBER (journal_latest(guard->journal), subject, record)
        last_notice_record(&guard->last_notices, catalogue_find(json_text(record, "id")), subject,
                           json_text(record, "text"));
    return true;
}

static bool prepare(struct guard *guard, struct error *err)
{
    static const int caught[] = {SIGCHLD, SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGTSTP, SIGTTOU};
    const struct contender *contender = &guard->term.contender;
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT(caught); i++)
        sigaddset(&signals, caught[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    guard->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (guard->signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || chdir("/") != 0)
        return FAIL_ERRNO(err, "cannot watch over processes");
    if (file_lock(text_of("%s/lock", contender_runtime(contender).s).s, INSTANCE_WAIT_MS, err) < 0)
        return err->kind == FAULT_TIMEOUT &&
               FAIL(err, FAULT_REFUSED,
                    "a contender named %s already runs for %s; give this one another --node", contender->node,
                    contender->qm.name);
    contender_occupy(contender, "");
    return boottime_alarm(&guard->alarm, SIGALRM, err) && boottime_alarm(&guard->backstop, SIGKILL, err) &&
           open_journal(guard, err);
}

static bool run(struct guard *guard, struct error *err)
{
    if (!prepare(guard, err))
        return false;
    clear_leftovers(guard);
    /* The last run may have had no time to say so. */
    notify(guard, NOTICE_NO_ROLE, NULL, true);
    while (guard->stops == 0 && guard->refusal.kind == 0) {
        if (!begin_term(guard, err))
            return false;
        end_term(guard, !watch_term(guard));
    }
    notify(guard, NOTICE_NO_ROLE, NULL, true);
    *err = guard->refusal;
    return guard->refusal.kind == 0;
}

int main(int argc, char **argv)
{
    static struct guard guard = {.term.line = -1};
    spawn_prepare_process();
    log_open("mqha-contend");
    if (argc != 3 || !(text_is(argv[1], "run") || text_is(argv[1], "unit"))) {
        fputs("Usage: mqha-contend run JSON | unit ID\nUse 'mqha contend' instead.\n", stderr);
        return FAULT_USAGE;
    }
    struct error err = {FAULT_USAGE, "the settings are not JSON"};
    json_auto_t *settings = text_is(argv[1], "run") ? json_loads(argv[2], 0, NULL)
                                                    : json_read_file(contender_unit_file(argv[2]).s, &err);
    if (settings != NULL && contender_from_json(settings, &guard.term.contender, &err) && run(&guard, &err))
        return 0;
    fprintf(stderr, "mqha contend: %s\n", err.text);
    if (text_is(argv[1], "unit"))
        clock_sleep(REFUSED_PAUSE_MS); /* the unit restarts at once, for the sake of a takeover */
    return (int)err.kind;
}
