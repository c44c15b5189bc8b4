/* mqha-worker encryption: compares the two nodes every second, and at once when this kernel's keys or
 * policies change, and does what plan.h says. It prints a line of JSON whenever its report changes. Both
 * nodes run one, and either is enough. It ends with mqhad, and leaves everything in place. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/encryption/exchange.h"
#include "ha/encryption/probe.h"
#include "ha/peer/client.h"
#include "programs/mqhad/workers.h"
#include "state/control/client.h"
#include "system/net/esp.h"
#include "system/net/netlink.h"

#define ROUND_MS 1000
#define KEYLESS_ROUND_MS 300
#define SETTLE_MS 50     /* changes come in bursts */
#define DIAL_WAIT_MS 200 /* too short to count as a silence */
#define OLD_PEER_MS 5000 /* between calls of a peer that has yet to be upgraded */
#define QUIET_MS 5000    /* DRBD pings every second, so after this the link is probed, and probed again */
#define TRIAL_AGAIN_MS (10 * 60 * 1000) /* a trial that fails may have held up writes */

struct keeper {
    struct group group;
    struct link *peer;
    int64_t dial_at;
    bool peer_is_old;
    struct view views[2];

    enum plan failed; /* the last plan, if it failed for a reason that may last */
    struct error failure;
    int64_t retry_at;

    int64_t received[2]; /* as of the last time that both counts had risen */
    int64_t probe_at;
    bool blocked;
    struct error blockage;

    json_t *told;
};

static bool passing(const struct error *why)
{
    return why->kind == FAULT_UNAVAILABLE || why->kind == FAULT_TIMEOUT;
}

static bool has_keys(const struct view *view)
{
    return view->sends != 0;
}

static bool look_at_both(struct keeper *keeper, const struct exchange *exchange, struct error *err)
{
    return exchange_look(exchange, SELF, &keeper->views[SELF], err) &&
           exchange_look(exchange, PEER, &keeper->views[PEER], err);
}

static bool turn_on(struct keeper *keeper, const struct exchange *exchange, struct error *err)
{
    if (!exchange_probe(exchange, err)) {
        err->kind = FAULT_REFUSED;
        keeper->retry_at = clock_now() + QUIET_MS;
        return false;
    }
    if (exchange_turn_on(exchange, err))
        return true;
    keeper->retry_at = clock_now() + TRIAL_AGAIN_MS;
    return false;
}

/* The other node's worker may have done it meanwhile. */
static bool perform(struct keeper *keeper, enum plan plan, struct error *err)
{
    static const char *const done[] = {[PLAN_RENEW] = "replication has new keys",
                                       [PLAN_TURN_ON] = "replication is encrypted from now on",
                                       [PLAN_FINISH] = "replication is encrypted on both appliances",
                                       [PLAN_TURN_OFF] =
                                           "mqha no longer encrypts replication, as its settings ask"};
    EXCHANGE(exchange, &keeper->group, keeper->peer);
    if (!exchange_lock(&exchange, err) || !look_at_both(keeper, &exchange, err))
        return false;
    if (plan_choose(keeper->views) != plan)
        return true;
    if (!(plan == PLAN_RENEW     ? exchange_renew(&exchange, err)
          : plan == PLAN_TURN_ON ? turn_on(keeper, &exchange, err)
          : plan == PLAN_FINISH  ? exchange_finish(&exchange, err)
                                 : exchange_turn_off(&exchange, err)))
        return false;
    log_info("%s", done[plan]);
    return look_at_both(keeper, &exchange, err);
}

static bool act(struct keeper *keeper, enum plan plan, struct error *err)
{
    if (plan == PLAN_TURN_ON) {
        AUTO_REPORT struct pair_report *status = daemon_status_promptly();
        if (!plan_check_pair(status, err))
            return false;
    }
    if (plan != keeper->failed || clock_left(keeper->retry_at) == 0) {
        keeper->retry_at = clock_now() + ROUND_MS;
        keeper->failed =
            perform(keeper, plan, &keeper->failure) || passing(&keeper->failure) ? PLAN_NOTHING : plan;
        link_close(&keeper->peer); /* which may hold the lock */
        keeper->probe_at = clock_now() + QUIET_MS;
    }
    *err = keeper->failure;
    return keeper->failed == PLAN_NOTHING;
}

/* Only a probe can tell a firewall from a cable. Keys that went during it would pass for a firewall too. */
static bool find_blockage(struct keeper *keeper)
{
    EXCHANGE(exchange, &keeper->group, keeper->peer);
    if (probe_run(&keeper->group, NULL, &keeper->blockage) || keeper->blockage.kind != FAULT_REFUSED)
        return false;
    uint32_t sends = keeper->views[SELF].sends;
    if (!look_at_both(keeper, &exchange, NULL))
        link_close(&keeper->peer);
    return keeper->peer != NULL && keeper->views[SELF].sends == sends &&
           plan_choose(keeper->views) == PLAN_NOTHING;
}

static bool check_passage(struct keeper *keeper, struct error *err)
{
    const struct view *views = keeper->views;
    bool flows =
        views[SELF].received != keeper->received[SELF] && views[PEER].received != keeper->received[PEER];
    if (flows || clock_left(keeper->probe_at) == 0) {
        keeper->blocked = !flows && find_blockage(keeper);
        keeper->probe_at = clock_now() + QUIET_MS;
        for (int side = SELF; side <= PEER; side++)
            keeper->received[side] = views[side].received;
    }
    *err = keeper->blockage;
    return !keeper->blocked;
}

static bool check_kernel(const struct view *view, const char *node, struct error *err)
{
    return view->flaw.s[0] == '\0' || FAIL(err, FAULT_REFUSED, "on %s, %s", node, view->flaw.s);
}

/* An older peer's service would keep this connection through its upgrade, so it is closed. */
static bool look_at_peer(struct keeper *keeper, struct error *err)
{
    const struct view *own = &keeper->views[SELF];
    const char *name = keeper->group.peer.name;
    error_set(err, FAULT_UNAVAILABLE, "it was not asked");
    if (keeper->peer == NULL && clock_left(keeper->dial_at) == 0) {
        keeper->peer_is_old = false;
        keeper->peer = peer_open(&keeper->group, DIAL_WAIT_MS, NULL, NULL);
    }
    if (keeper->peer != NULL) {
        EXCHANGE(exchange, &keeper->group, keeper->peer);
        if (exchange_look(&exchange, PEER, &keeper->views[PEER], err))
            return true;
        keeper->peer_is_old = !passing(err) && link_protocol(keeper->peer) < PROTOCOL_ENCRYPTS;
        keeper->dial_at = clock_now() + (keeper->peer_is_old ? OLD_PEER_MS : 0);
        link_close(&keeper->peer);
    }
    if (keeper->peer_is_old)
        error_set(err, FAULT_REFUSED, "%s runs an older release of mqha, which cannot encrypt; upgrade it",
                  name);
    else if (passing(err))
        error_set(err, FAULT_UNAVAILABLE,
                  "%smqha-peer on %s does not answer; start it there, and allow TCP port %d",
                  own->committed ? "replication has no keys, since " : "", name, PORT_PEER);
    return false;
}

/* False with what is wrong, and whether replication cannot work for it. */
static bool tend(struct keeper *keeper, bool *blocks, struct error *err)
{
    struct view *own = &keeper->views[SELF];
    EXCHANGE(alone, &keeper->group, NULL);
    exchange_look(&alone, SELF, own, NULL);
    *blocks = own->committed;
    if (!look_at_peer(keeper, err)) {
        keeper->blocked = false;
        return check_kernel(own, keeper->group.self.name, err) &&
               (own->committed ? passing(err) && has_keys(own) : plan_state(own) != ENCRYPTION_PENDING);
    }
    enum plan plan = plan_choose(keeper->views);
    if (plan != PLAN_NOTHING)
        return act(keeper, plan, err);
    keeper->failed = PLAN_NOTHING;
    if (!check_kernel(own, keeper->group.self.name, err) ||
        !check_kernel(&keeper->views[PEER], keeper->group.peer.name, err) ||
        (own->committed && !check_passage(keeper, err)))
        return false;
    *blocks = false;
    return plan_check_settings(keeper->views, &keeper->group, err);
}

static bool publish(struct keeper *keeper, const char *text, bool blocks)
{
    struct encryption_report report = {.state = plan_state(&keeper->views[SELF]),
                                       .blocks = blocks && text[0] != '\0'};
    const char *fix = strstr(text, "; ");
    report.problem = text_of("%.*s", (int)(fix != NULL ? (size_t)(fix - text) : strlen(text)), text);
    report.fix = text_of("%s", fix != NULL       ? fix + 2
                               : text[0] != '\0' ? "see 'journalctl -t mqha-worker'"
                                                 : "");
    json_auto_t *line = report_encryption_to_json(&report);
    if (json_equal(line, keeper->told))
        return true;
    if (text[0] != '\0')
        syslog(blocks ? LOG_WARNING : LOG_INFO, "encryption: %s", text);
    json_decref(keeper->told);
    keeper->told = json_incref(line);
    return json_print_line(line);
}

int worker_encryption(void)
{
    struct keeper keeper = {.probe_at = clock_now() + QUIET_MS};
    struct pollfd sources[] = {{.fd = STDOUT_FILENO}, {.fd = -1, .events = POLLIN}};
    for (int pause_ms = 0; poll(sources, COUNT(sources), pause_ms) <= 0 || sources[0].revents == 0;) {
        struct error why;
        bool blocks;
        if (sources[1].revents != 0)
            clock_sleep(SETTLE_MS);
        netlink_drain(sources[1].fd, NULL, NULL);
        if (!group_load(&keeper.group, NULL))
            break;
        bool well = tend(&keeper, &blocks, &why);
        if (!publish(&keeper, well ? "" : why.text, blocks))
            break;
        const struct view *own = &keeper.views[SELF];
        if (sources[1].fd < 0 && own->committed)
            sources[1].fd = esp_watch();
        pause_ms = own->committed && !has_keys(own) ? KEYLESS_ROUND_MS : ROUND_MS;
    }
    link_close(&keeper.peer);
    json_decref(keeper.told);
    return 0;
}
