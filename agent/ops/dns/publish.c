#include "ops/dns/publish.h"

#include "base/file.h"
#include "base/log.h"
#include "ha/service/pid_files.h"
#include "ha/service/volume_layout.h"
#include "ops/dns/update.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/drbd/control.h"

#define COMMAND_LOCK_MS 30000
#define COMMAND_TRIES 3

static struct text settings_path(const struct qm *qm)
{
    return text_of("%s/" CONTENTS_DNS, path_mount(qm).s);
}

/* Held from reading the settings to recording the outcome, so that no update undoes a command's. */
static int lock_name(const struct qm *qm, int wait_ms, struct error *err)
{
    return lock_take_within(qm, LOCK_DNS, wait_ms, err);
}

bool dns_publish_serves(const struct qm *qm, struct process *broker)
{
    enum service_state state = service_state(qm, broker);
    return state == SERVICE_SERVING || state == SERVICE_RESTARTING;
}

bool dns_publish_wanted(const struct qm *qm)
{
    return file_exists(settings_path(qm).s);
}

static bool check_serves(const struct qm *qm, struct error *err)
{
    struct replica state = {0};
    if (qm->replicated && !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (!dns_publish_serves(qm, NULL))
        return FAIL(err, FAULT_REFUSED, "%s is not running on this appliance; run this where it is",
                    qm->name);
    return (!state.frozen && mark_get(qm, MARK_MUTED) == 0) ||
           FAIL(err, FAULT_UNAVAILABLE, "the writes of %s are frozen; 'mqha status %s' says what ends that",
                qm->name, qm->name);
}

bool dns_publish_load(const struct qm *qm, struct dns_name *dns, struct error *err)
{
    return check_serves(qm, err) &&
           (dns_publish_wanted(qm) ||
            FAIL(err, FAULT_NOT_FOUND, "%s has no DNS name; 'mqha dns set' gives it one", qm->name)) &&
           dns_name_load(settings_path(qm).s, dns, err);
}

static void record(const struct qm *qm, const struct dns_name *dns, const struct host_addresses *published,
                   const char *problem)
{
    struct error err;
    if (!dns_status_record(qm, dns, published, problem, &err))
        log_error("%s", err.text);
}

bool dns_publish_attempt(const struct qm *qm)
{
    struct dns_name dns;
    struct error err;
    AUTO_CLOSE int lock = lock_name(qm, 0, NULL);
    if (lock < 0)
        return false;
    if (!dns_publish_load(qm, &dns, &err)) {
        if (err.kind == FAULT_NOT_FOUND)
            return dns_status_forget(qm, NULL);
        if (err.kind != FAULT_REFUSED && err.kind != FAULT_UNAVAILABLE)
            record(qm, &(struct dns_name){0}, NULL, err.text);
        return false;
    }
    json_auto_t *before = dns_status_load(qm);
    if (before == NULL)
        record(qm, &dns, NULL, "");
    /* Again, because reading the settings may have waited out a freeze. */
    if (!check_serves(qm, NULL))
        return false;
    struct host_addresses addresses;
    bool done = dns_status_addresses(dns.interfaces, &addresses, &err) &&
                dns_update(&dns, &addresses, DNS_ANSWER_MS, &err);
    if (done)
        log_info("%s: %s points at %s", qm->name, dns.name, host_addresses_text(&addresses).s);
    else if (!text_is(json_text(before, "problem"), err.text))
        log_warning("%s: %s is not updated: %s", qm->name, dns.name, err.text);
    record(qm, &dns, done ? &addresses : NULL, done ? "" : err.text);
    return done;
}

static bool update_with_retries(const struct qm *qm, struct dns_name *dns,
                                const struct host_addresses *addresses, struct error *err)
{
    for (int tries = 1;; tries++) {
        if ((dns->zone[0] != '\0' || dns_find_zone(dns, DNS_ANSWER_MS, err)) && check_serves(qm, err) &&
            dns_update(dns, addresses, DNS_ANSWER_MS, err))
            return true;
        if (err->kind != FAULT_TIMEOUT || tries == COMMAND_TRIES)
            return false;
    }
}

static void withdraw(const struct qm *qm, struct dns_name *dns, struct error *leftover)
{
    struct error why;
    if (!update_with_retries(qm, dns, &(struct host_addresses){0}, &why))
        error_set(leftover, why.kind, "the records of %s are left for you to delete: %s", dns->name,
                  why.text);
}

bool dns_publish_set(const struct qm *qm, struct dns_name *dns, struct host_addresses *published,
                     struct error *leftover, struct error *err)
{
    *leftover = (struct error){0};
    AUTO_CLOSE int lock = lock_name(qm, COMMAND_LOCK_MS, err);
    if (lock < 0 || !check_serves(qm, err))
        return false;
    struct dns_name old;
    bool renamed = dns_name_load(settings_path(qm).s, &old, NULL) && !text_is(old.name, dns->name);
    if (!dns_status_addresses(dns->interfaces, published, err) ||
        !update_with_retries(qm, dns, published, err) || !volume_layout_check(qm, err) ||
        !dns_name_save(settings_path(qm).s, dns, err) || !dns_status_record(qm, dns, published, "", err))
        return false;
    if (renamed)
        withdraw(qm, &old, leftover);
    return true;
}

bool dns_publish_remove(const struct qm *qm, struct error *leftover, struct error *err)
{
    *leftover = (struct error){0};
    struct dns_name dns;
    AUTO_CLOSE int lock = lock_name(qm, COMMAND_LOCK_MS, err);
    if (lock < 0 || !check_serves(qm, err))
        return false;
    if (!dns_publish_wanted(qm))
        return FAIL(err, FAULT_NOT_FOUND, "%s has no DNS name to remove", qm->name);
    bool readable = dns_name_load(settings_path(qm).s, &dns, NULL);
    if (!file_remove(settings_path(qm).s, err) || !dns_status_forget(qm, err))
        return false;
    if (readable)
        withdraw(qm, &dns, leftover);
    else
        error_set(leftover, FAULT_FAILED,
                  "the settings were damaged, so the records are left for you to delete");
    return true;
}
