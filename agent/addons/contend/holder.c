/* The process that carries out the lease's orders in the directory, for one term. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/boottime.h"
#include "addons/contend/enrolment.h"
#include "addons/contend/migration.h"
#include "addons/contend/slot.h"
#include "addons/contend/term.h"
#include "addons/contend/trust.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "ha/service/addresses.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/pid_files.h"
#include "ops/dns/status.h"
#include "system/storage/filesystem.h"

#define NEARLY_FULL_PERCENT 85
#define ENOUGH_SPACE_PERCENT 80
#define NAME_WAIT_MS 500 /* for the last term's holder to let go of it */

struct holder {
    struct term *term;
    const struct contender *contender;
    const char *directory;
    struct lease lease;
    int lock;
    int own_file;
    int signals;
    json_t *member; /* what is in own_file */
    int64_t member_due;
    pid_t serving;
    struct text leaving; /* why, once it has been asked to */
    bool over;
};

static bool is_primary(const struct holder *holder)
{
    return holder->lease.phase >= LEASE_PRIMARY;
}

static void list_address(void *context, const char *id, const struct endpoint *address)
{
    (void)id;
    json_array_append_new(context, json_string(endpoints_text(address, 1).s));
}

static json_t *describe_service(const struct holder *holder)
{
    const struct qm *qm = &holder->contender->qm;
    struct process broker = {0};
    bool serves = service_state(qm, &broker) == SERVICE_SERVING;
    json_t *addresses = must(json_array());
    addresses_each(list_address, addresses);
    json_t *service = must(json_pack("{ss si so}", "state",
                                     holder->leaving.s[0] != '\0' ? "Ending"
                                     : serves                     ? "Running"
                                                                  : "Starting",
                                     "broker_pid", (int)broker.pid, "addresses", addresses));
    json_object_set_new(service, "promise", handoff_promise(qm));
    json_object_set_new(service, "dns", dns_status_load(qm));
    return service;
}

static bool write_member(struct holder *holder, const char *role, struct error *err)
{
    struct text path = board_member_path(holder->directory, holder->contender->node);
    if (!slot_is_at(holder->own_file, path.s)) {
        file_close(&holder->own_file);
        if ((holder->own_file = board_join(holder->directory, holder->contender->node, err)) < 0)
            return false;
    }
    json_t *member = holder->member;
    json_put_text(member, "role", role);
    json_put_int(member, "writes", json_int(member, "writes") % INT32_MAX + 1);
    migration_mark(member);
    json_object_set_new(member, "service", text_is(role, "primary") ? describe_service(holder) : json_null());
    holder->member_due = boottime_now() + (int64_t)2 * holder->contender->interval_ms;
    return slot_write(holder->own_file, path.s, member, SLOT_SIZE_MAX, err);
}

/* No process of that term is left. The proof waits until what it wrote has left this machine too. */
static void prove(struct holder *holder, const char *token)
{
    struct lease_record record;
    if (board_read_record(holder->directory, &record, NULL) && text_is(record.token, token) &&
        (slot_is_local(holder->directory) || filesystem_sync(holder->directory, NULL)))
        json_put_text(holder->member, "ended", token);
}

static bool join(struct holder *holder, struct error *err)
{
    struct contender *contender = &holder->term->contender;
    json_auto_t *findings = must(json_array());
    if (!enrolment_load(contender, err))
        return false;
    trust_check_mount(holder->directory, findings);
    if (!trust_verdict(findings, err))
        return false;
    int64_t deadline = clock_now() + NAME_WAIT_MS;
    while ((holder->own_file = board_join(holder->directory, contender->node, err)) < 0)
        if (err->kind != FAULT_REFUSED || !clock_retry(deadline, 20))
            return false;
    json_t *member = holder->member = slot_read(board_member_path(holder->directory, contender->node).s, err);
    if (member == NULL)
        return false;
    if (holder->term->ended[0] != '\0' && !text_is(json_text(member, "ended"), holder->term->ended))
        prove(holder, holder->term->ended);

    /* The proof is written even by one that cannot contend. */
    uid_t uid = 0;
    struct error why;
    json_auto_t *setup = config_applied(&contender->qm, &why);
    bool able = setup != NULL && enrolment_check_broker(contender, setup, &uid, &why);
    char host[NODE_NAME_SIZE] = "";
    gethostname(host, sizeof host - 1);
    json_put_text(member, "host", host);
    json_put_text(member, "boot", boottime_id().s);
    json_put_int(member, "pid", getppid());
    json_put_int(member, "broker_uid", uid);
    json_put_int(member, "interval_ms", contender->interval_ms);
    json_put_int(member, "deadline_ms", contender->deadline_ms);
    json_object_del(member, "seen");
    return write_member(holder, able ? "standby" : "", err) && (able || FAIL(err, why.kind, "%s", why.text));
}

static bool take_look(struct holder *holder, struct lease_look *look, struct error *err)
{
    const char *directory = holder->directory;
    struct text path = board_heartbeat_path(directory);
    *look = (struct lease_look){.began = boottime_now()};
    if (!slot_refresh(directory, err))
        return false;
    /* Not in a directory that has been unmounted or emptied: the lock file would be made there. */
    if (lease_wants_lock(&holder->lease, look->began) &&
        ((!file_exists(path.s) && !enrolment_load(&holder->term->contender, err)) ||
         ((holder->lock = slot_lock(path.s, err)) < 0 && err->kind != FAULT_REFUSED)))
        return false;
    if (!board_read_record(directory, &look->record, err))
        return false;
    look->stamp = is_primary(holder) ? 0 : file_stamp(path.s);
    look->locked = holder->lock >= 0 && slot_is_at(holder->lock, path.s);
    if (look->locked && !is_primary(holder) && !board_survey(directory, look, err))
        return false;
    if (look->locked)
        TEXT_COPY(look->successor, board_successor(directory, look->record.epoch).s);
    /* One that is stopping may be an earlier term's, which hangs in the kernel. */
    look->fenced = holder->serving > 0 && service_state(&holder->contender->qm, NULL) < SERVICE_STOPPING;
    look->ended = boottime_now();
    return true;
}

/* For status, which takes the heartbeat's age from a contender on its own machine. True if it is new. */
static bool note_beat(struct holder *holder, const struct lease_record *record, int64_t when)
{
    const json_t *seen = json_object_get(holder->member, "seen");
    if (seen != NULL && json_int(seen, "beat") == record->beat && json_int(seen, "epoch") == record->epoch)
        return false;
    return json_object_set_new(holder->member, "seen",
                               json_pack("{sI sI sI sb}", "epoch", (json_int_t)record->epoch, "beat",
                                         (json_int_t)record->beat, "at", (json_int_t)when, "fresh",
                                         seen != NULL)) == 0;
}

static void leave(struct holder *holder, struct text why)
{
    if (holder->leaving.s[0] != '\0')
        return;
    holder->leaving = why;
    holder->over = holder->serving <= 0 || service_state(&holder->contender->qm, NULL) != SERVICE_SERVING;
    if (!holder->over)
        kill(holder->serving, SIGTERM);
}

static bool act_on_news(struct holder *holder, enum lease_news news, const struct lease_look *look,
                        struct error *err)
{
    const struct term *term = holder->term;
    struct text path = board_heartbeat_path(holder->directory);
    switch (news) {
    case LEASE_NO_NEWS:
        break;
    case LEASE_NO_PROOF:
        term_notice(term, NOTICE_LEASE_AWAITED, "'%s' left no proof that its broker has ended",
                    look->record.owner);
        break;
    case LEASE_NO_RECORD:
        term_notice(term, NOTICE_LEASE_AWAITED, "%s was deleted, replaced or damaged", path.s);
        break;
    case LEASE_RIVAL:
        term_notice(term, NOTICE_DIRECTORY_FAILING,
                    "'%s' renews its heartbeat although the lock is here; run 'mqha contend check' on both",
                    look->record.owner);
        break;
    case LEASE_REPLACED:
        return FAIL(err, FAULT_FAILED, "%s was deleted or replaced", path.s);
    case LEASE_OVERWRITTEN:
        return FAIL(err, FAULT_FAILED, "%s was overwritten", path.s);
    case LEASE_HAND_OVER:
        leave(holder, text_of("an operator asked for a handover to '%s'", look->successor));
        break;
    }
    return true;
}

static bool renew(struct holder *holder, int64_t began, struct error *err)
{
    const struct lease_record *own = &holder->lease.own;
    bool first = json_int(holder->member, "epoch") != own->epoch;
    struct error why;
    json_put_int(holder->member, "epoch", own->epoch);
    if (!board_write_record(holder->directory, holder->lock, own, err))
        return false;
    note_beat(holder, own, began);
    /* Before the broker starts, since the epoch there is what exposes an old copy of the heartbeat. */
    if (!write_member(holder, "primary", err) && first)
        return false;
    /* A rival that locked such a copy before that write has seen nothing wrong. */
    struct text path = board_heartbeat_path(holder->directory);
    if (first && !(slot_refresh(holder->directory, NULL) && slot_is_at(holder->lock, path.s)))
        return FAIL(err, FAULT_FAILED, "%s was deleted or replaced", path.s);
    term_report(holder->term, (struct report){.kind = REPORT_RENEWED, .began = began});
    if (first)
        term_notice(holder->term, NOTICE_LEASE_TAKEN, "%lld", (long long)own->epoch);
    addresses_expire(&holder->contender->qm, (own->deadline_ms + 999) / 1000);
    if (!board_name_primary(holder->directory, own->owner, &why))
        log_error("%s", why.text);
    return true;
}

static void check_space(const struct holder *holder)
{
    int percent = board_percent_used(holder->directory);
    if (percent >= NEARLY_FULL_PERCENT)
        term_notice(holder->term, NOTICE_DIRECTORY_FULL, "%s", holder->directory);
    else if (percent < ENOUGH_SPACE_PERCENT)
        term_recovery(holder->term, NOTICE_DIRECTORY_ROOM);
}

static bool step(struct holder *holder, int64_t *next, struct error *err)
{
    struct lease_look look;
    if (!take_look(holder, &look, err))
        return false;
    struct lease_orders orders = lease_step(&holder->lease, &look);
    *next = look.began + orders.pause_ms;
    if (orders.unlock)
        file_close(&holder->lock);
    if (!act_on_news(holder, orders.news, &look, err) || (orders.renew && !renew(holder, look.began, err)))
        return false;
    if (!orders.renew) {
        bool due = note_beat(holder, &look.record, look.ended) || look.ended >= holder->member_due;
        if (due && !write_member(holder, "standby", err))
            return false;
        term_report(holder->term, (struct report){.kind = REPORT_LOOKED, .began = look.began});
        if (!due)
            return true;
    }
    if (look.ended >= holder->lease.held_off_until)
        term_recovery(holder->term, NOTICE_DIRECTORY_BACK);
    check_space(holder);
    return true;
}

static bool begin_serving(struct holder *holder, struct error *err)
{
    pid_t parent = getpid();
    if ((holder->serving = fork()) != 0)
        return holder->serving > 0 || FAIL_ERRNO(err, "cannot start a process");
    close(holder->lock);
    close(holder->own_file);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(getppid() == parent ? serving_run(holder->term, &holder->lease.own) : SERVING_FAILED);
}

static bool hear_guard(struct holder *holder, struct error *err)
{
    char order;
    if (recv(holder->term->line, &order, 1, MSG_DONTWAIT) != 1)
        return FAIL(err, FAULT_FAILED, "its guard ended");
    if (order == ORDER_LEAVE)
        leave(holder, text_of("its contender was stopped"));
    return order != ORDER_SERVE || holder->over || begin_serving(holder, err);
}

static bool hear_signal(struct holder *holder, struct error *err)
{
    struct signalfd_siginfo signal_info;
    int status;
    if (read(holder->signals, &signal_info, sizeof signal_info) > 0 && signal_info.ssi_signo == SIGTERM)
        leave(holder, text_of("its holder got SIGTERM"));
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status))
            return FAIL(err, FAULT_FAILED, "one of its processes was stopped");
        if (child != holder->serving)
            continue;
        if (status != 0)
            return FAIL(err, FAULT_FAILED,
                        WIFEXITED(status) ? "its broker failed" : "its supervisor was killed");
        holder->serving = 0;
        leave(holder, text_of("its supervisor got SIGTERM"));
        holder->over = true;
    }
    return true;
}

static bool contend(struct holder *holder, timer_t watchdog, struct error *err)
{
    struct pollfd sources[] = {{.fd = holder->term->line, .events = POLLIN},
                               {.fd = holder->signals, .events = POLLIN}};
    for (int64_t next = 0; !holder->over;) {
        int64_t now = boottime_now();
        if (now >= next) {
            boottime_alarm_at(watchdog, now + holder->contender->deadline_ms);
            if (!step(holder, &next, err))
                return false;
        }
        now = boottime_now();
        if (!holder->over && poll(sources, COUNT(sources), next > now ? (int)(next - now) : 0) > 0 &&
            ((sources[0].revents != 0 && !hear_guard(holder, err)) ||
             (sources[1].revents != 0 && !hear_signal(holder, err))))
            return false;
    }
    return true;
}

/* The lock goes last, so that its next holder finds the proof. */
static void retire(struct holder *holder, bool asked, struct error *err)
{
    const struct term *term = holder->term;
    if (is_primary(holder)) {
        term_notice(term, asked ? NOTICE_LEASE_RELEASED : NOTICE_LEASE_LOST, "%s",
                    asked ? holder->leaving.s : err->text);
        if (term_clear(term, holder->contender->deadline_ms))
            prove(holder, term->token);
        if (text_is(json_text(holder->member, "ended"), term->token) && holder->lease.phase != LEASE_LOST)
            board_name_primary(holder->directory, "", NULL);
    } else if (!asked) {
        term_notice(term, NOTICE_DIRECTORY_FAILING, "%s", err->text);
    }
    if (slot_is_at(holder->own_file, board_member_path(holder->directory, holder->contender->node).s))
        write_member(holder, "", err);
    file_close(&holder->lock);
}

int holder_run(struct term *term)
{
    const struct contender *contender = &term->contender;
    struct lease_record own = {.interval_ms = contender->interval_ms, .deadline_ms = contender->deadline_ms};
    TEXT_COPY(own.owner, contender->node);
    TEXT_COPY(own.token, term->token);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    struct holder holder = {.term = term,
                            .contender = contender,
                            .directory = contender->directory.s,
                            .lease = lease_begin(own, term->held_off_until),
                            .lock = -1,
                            .own_file = -1,
                            .signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)};
    prctl(PR_SET_NAME, "mqha-holder");
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct error err;
    timer_t watchdog;
    bool ready = (holder.signals >= 0 || FAIL_ERRNO(&err, "cannot watch for signals")) &&
                 boottime_alarm(&watchdog, SIGKILL, &err);
    if (ready)
        boottime_alarm_at(watchdog, boottime_now() + contender->deadline_ms);
    if (!ready || !join(&holder, &err)) {
        term_report(term, (struct report){.kind = REPORT_REFUSAL, .detail = err});
        return FAULT_FAILED;
    }
    bool asked = contend(&holder, watchdog, &err);
    boottime_alarm_at(watchdog, boottime_now() + contender->deadline_ms);
    retire(&holder, asked, &err);
    return asked ? 0 : FAULT_FAILED;
}
