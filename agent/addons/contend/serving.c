/* The process that does on a primary what the broker's agent, and mqhad's dns and peer-sync workers, do on a
 * pair. It is apart from the holder, so that nothing here can delay a renewal. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/inheritance.h"
#include "addons/contend/migration.h"
#include "addons/contend/store.h"
#include "addons/contend/term.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/tenancy.h"
#include "ha/service/addresses.h"
#include "ha/service/connections.h"
#include "ha/service/service.h"
#include "ops/dns/publish.h"
#include "system/broker/deadman.h"
#include "system/broker/supervisor.h"

#define TICK_MS 50
#define ROUND_EVERY_MS 500
#define PROBE_EVERY_MS 10000
#define DNS_FIRST_PAUSE_MS 250
#define DNS_LONGEST_PAUSE_MS 8000
#define DNS_ALARM_MS 5000

struct serving {
    const struct term *term;
    const struct qm *qm;
    const char *directory;
    struct endpoints_text addresses; /* that are up */
    json_t *clients;                 /* as stored */
    pid_t publisher;
    int64_t publish_at;
    int publish_pause_ms;
    int64_t published_at; /* or when there was last no need to */
};

/* In a directory of its own, since it changes often and NFS clients would look up its neighbours anew. */
static struct text clients_path(const struct serving *serving)
{
    return text_of("%s/clients/connections.json", serving->directory);
}

static bool set_addresses(struct serving *serving, struct error *err)
{
    struct board_addresses wanted;
    if (!board_read_addresses(serving->directory, &wanted, err))
        return false;
    struct endpoints_text text = endpoints_text(wanted.each, wanted.count);
    if (text_is(text.s, serving->addresses.s))
        return true;
    serving->addresses = text;
    if (!addresses_set(serving->qm, wanted.each, wanted.count, err))
        return false;
    addresses_expire(serving->qm, (serving->term->contender.deadline_ms + 999) / 1000);
    return true;
}

static void store_clients(struct serving *serving)
{
    json_auto_t *survey = connections_survey(NULL);
    json_t *connections = json_object_get(survey, serving->qm->id);
    if (connections == NULL || json_equal(connections, serving->clients))
        return;
    json_auto_t *object = must(json_pack("{sO}", "connections", connections));
    if (json_write_file(clients_path(serving).s, object, 0600, NULL)) {
        json_decref(serving->clients);
        serving->clients = json_incref(connections);
    }
}

static bool name_is_current(const struct qm *qm, const json_t *status)
{
    struct host_addresses addresses;
    if (status == NULL)
        return !dns_publish_wanted(qm);
    return json_flag(status, "published") &&
           dns_status_addresses(json_text(status, "interfaces"), &addresses, NULL) &&
           text_is(host_addresses_text(&addresses).s, json_text(status, "addresses"));
}

/* Each update has a process of its own, so that a dead server does not hide a dead broker. */
static void update_dns_name(struct serving *serving)
{
    json_auto_t *status = dns_status_load(serving->qm);
    if (name_is_current(serving->qm, status)) {
        serving->published_at = clock_now();
        serving->publish_pause_ms = DNS_FIRST_PAUSE_MS;
        term_recovery(serving->term, NOTICE_DNS_NOT_FAILING);
        return;
    }
    if (json_text(status, "problem")[0] != '\0' && clock_now() - serving->published_at >= DNS_ALARM_MS)
        term_notice(serving->term, NOTICE_DNS_FAILING, "%s", json_text(status, "problem"));
    if (serving->publisher > 0 || clock_left(serving->publish_at) > 0)
        return;
    serving->publish_at = clock_now() + serving->publish_pause_ms;
    if (serving->publish_pause_ms < DNS_LONGEST_PAUSE_MS)
        serving->publish_pause_ms *= 2;
    if ((serving->publisher = fork()) == 0)
        _exit(!dns_publish_attempt(serving->qm));
}

static bool take_data(const struct serving *serving, const struct lease_record *lease, struct error *err)
{
    const char *directory = serving->directory;
    struct contender contender = serving->term->contender;
    if (!migration_try(&contender, err))
        return false;
    store_occupy(contender.migrated ? lease->epoch : 0);
    return contender.migrated ? store_take(directory, lease->epoch, lease->unfenced, err)
                              : inheritance_take(store_path(directory, 0).s,
                                                 text_of("%s/copying", directory).s, lease->unfenced, err);
}

/* The addresses come last, so that no client meets a broker that is still loading. */
static bool start(struct serving *serving, const struct lease_record *lease, struct error *err)
{
    const struct qm *qm = serving->qm;
    if (!deadman_tie(tenancy()->deadman.s, err) || !take_data(serving, lease, err) ||
        !service_start(qm, serving->term->contender.node, err))
        return false;
    json_auto_t *stranded = json_read_file(clients_path(serving).s, NULL);
    if (!set_addresses(serving, err))
        return false;
    if (serving->addresses.s[0] != '\0')
        connections_reset(json_object_get(stranded, "connections"));
    serving->published_at = clock_now();
    term_report(serving->term, (struct report){.kind = REPORT_SERVING});
    return true;
}

static bool reap(struct serving *serving, struct error *err)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status))
            return FAIL(err, FAULT_FAILED, "its supervisor was stopped");
        if (child == serving->publisher)
            serving->publisher = 0;
    }
    return true;
}

/* Waits a tick, or less if the broker ends. */
static bool watch(const struct qm *qm, struct error *err)
{
    struct process broker = {0};
    /* Twice, since 'apply' renames the records meanwhile. */
    enum service_state state = service_state(qm, &broker);
    if (state == SERVICE_STOPPED && (state = service_state(qm, &broker)) == SERVICE_STOPPED)
        return FAIL(err, FAULT_FAILED, "it ended; 'journalctl -t mqha-%s' has its output", qm->id);
    if (state == SERVICE_RESTARTING ? service_restart_overdue(qm) : state != SERVICE_SERVING)
        return FAIL(err, FAULT_FAILED, "it did not come back from 'mqha contend apply'");
    if (broker.pid == 0)
        clock_sleep(TICK_MS);
    else if (!process_await_end(broker, TICK_MS) && supervisor_of(broker).pid == 0 && process_alive(broker))
        return FAIL(err, FAULT_FAILED, "its supervisor ended");
    return true;
}

static bool asked_to_leave(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
}

static bool serve(struct serving *serving, struct error *err)
{
    const struct qm *qm = serving->qm;
    int64_t round_at = 0;
    int64_t probe_at = clock_now() + PROBE_EVERY_MS;
    while (!asked_to_leave()) {
        if (clock_left(round_at) == 0) {
            struct error why;
            round_at = clock_now() + ROUND_EVERY_MS;
            update_dns_name(serving);
            if (!set_addresses(serving, &why))
                log_error("%s", why.text);
            store_clients(serving);
        }
        if (!reap(serving, err) || !watch(qm, err))
            return false;
        if (clock_left(probe_at) == 0 && service_state(qm, NULL) == SERVICE_SERVING) {
            if (!service_check(qm, err) || !addresses_refresh(qm, err))
                return false;
            probe_at = clock_now() + PROBE_EVERY_MS;
        }
    }
    return service_stop(qm, err);
}

int serving_run(const struct term *term, const struct lease_record *lease)
{
    struct serving serving = {.term = term,
                              .qm = &term->contender.qm,
                              .directory = term->contender.directory.s,
                              .publish_pause_ms = DNS_FIRST_PAUSE_MS};
    struct error err;
    prctl(PR_SET_NAME, "mqha-serving");
    setpgid(0, 0);
    if (start(&serving, lease, &err) && serve(&serving, &err))
        return 0;
    if (board_percent_used(serving.directory) >= 99)
        error_set(&err, err.kind, "%s is full, and %s", serving.directory, err.text);
    term_notice(term, NOTICE_BROKER_FAILED, "%s", err.text);
    return SERVING_FAILED;
}
