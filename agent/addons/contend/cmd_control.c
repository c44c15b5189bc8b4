/* Changing a queue manager in a shared directory while it runs. */
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/cmd_contend.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/tenancy.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/service.h"
#include "ops/dns/publish.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"
#include "system/net/interfaces.h"
#include "system/net/presence.h"
#include "system/storage/filesystem.h"

#define DNS_WORK_MS 60000
#define APPLY_WORK_MS (3 * AWAIT_BROKER_MS)
#define COMMAND_LOCK_MS 5000

static bool listed(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_is(json_string_value(json_array_get(list, i)), text))
            return true;
    return false;
}

static bool await_successor(const struct contender *contender, int64_t epoch, const char *wanted,
                            struct error *err)
{
    const char *name = contender->qm.name;
    int64_t deadline = clock_now() + AWAIT_BROKER_MS;
    do {
        json_auto_t *summary = summary_take(contender, false, err);
        if (summary == NULL)
            return false;
        const char *primary = json_text(summary, "primary");
        if (json_int(summary, "epoch") > epoch && primary[0] != '\0' && !text_is(primary, wanted))
            return FAIL(err, FAULT_FAILED, "%s has %s instead; 'mqha contend events %s' on %s says why",
                        primary, name, name, wanted);
        if (json_int(summary, "epoch") > epoch && text_is(json_text(summary, "state"), "Running")) {
            say("%s is running on %s.", name, wanted);
            return true;
        }
    } while (clock_retry(deadline, AWAIT_POLL_MS));
    return FAIL(err, FAULT_TIMEOUT, "%s has not started on %s yet; see 'mqha contend status'", name, wanted);
}

static bool hand_over(const struct options *options, struct error *err)
{
    struct contender contender;
    json_auto_t *summary =
        contend_open(options, &contender, err) ? summary_take(&contender, false, err) : NULL;
    if (summary == NULL)
        return false;
    const char *name = contender.qm.name;
    const char *primary = json_text(summary, "primary");
    const json_t *standbys = json_object_get(summary, "standbys");
    const char *wanted =
        GIVEN(options, OPT_NODE) ? options->value[OPT_NODE] : json_string_value(json_array_get(standbys, 0));
    if (primary[0] == '\0')
        return FAIL(err, FAULT_REFUSED, "%s has no primary to hand it over; see 'mqha contend status'", name);
    if (text_is(wanted, primary)) {
        say("%s is the primary of %s already.", primary, name);
        return true;
    }
    if (wanted == NULL)
        return FAIL(err, FAULT_REFUSED, "%s has no standby; start another contender first", name);
    if (!listed(standbys, wanted))
        return FAIL(err, FAULT_NOT_FOUND, "%s is not a standby of %s; 'mqha contend status' lists them",
                    wanted, name);
    say("Handing %s over from %s to %s.", name, primary, wanted);
    return board_ask_handover(contender.directory.s, json_int(summary, "epoch"), wanted, err) &&
           await_successor(&contender, json_int(summary, "epoch"), wanted, err);
}

static bool look(const struct options *options, struct error *err)
{
    struct contender contender;
    return contend_open(options, &contender, err);
}

/* A directory that already hangs is found out before the long wait. */
static bool work(operation_fn *operation, const struct options *options, int work_ms, struct error *err)
{
    return contend_bounded(look, options, 0, err) && contend_bounded(operation, options, work_ms, err);
}

bool op_contend_handover(const struct options *options, struct error *err)
{
    return work(hand_over, options, AWAIT_BROKER_MS, err);
}

/* Takes the primary's place, which must be on this machine, and keeps other commands from it. */
static bool open_primary(const struct options *options, struct contender *contender, struct error *err)
{
    json_auto_t *summary = contend_open(options, contender, err) ? summary_take(contender, false, err) : NULL;
    if (summary == NULL)
        return false;
    const char *primary = json_text(summary, "primary");
    if (primary[0] == '\0')
        return FAIL(err, FAULT_REFUSED, "%s has no primary; start a contender first", contender->qm.name);
    TEXT_COPY(contender->node, primary);
    contender_occupy(contender, "");
    if (!dns_publish_serves(&contender->qm, NULL))
        return FAIL(err, FAULT_REFUSED, "%s does not run here; run this on %s, as its contender's user",
                    contender->qm.name, primary);
    return file_lock(text_of("%s/command.lock", tenancy_runtime()).s, COMMAND_LOCK_MS, err) >= 0;
}

static bool await_addresses(const struct contender *contender, const struct board_addresses *wanted,
                            struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_SHORT_MS;
    do {
        json_auto_t *summary = summary_take(contender, false, err);
        const json_t *held = json_object_get(summary, "addresses");
        bool done = summary != NULL && json_array_size(held) == (size_t)wanted->count;
        for (int i = 0; done && i < wanted->count; i++)
            done = listed(held, endpoints_text(&wanted->each[i], 1).s);
        if (done || (summary != NULL && json_text(summary, "primary")[0] == '\0'))
            return true;
    } while (clock_retry(deadline, AWAIT_POLL_MS));
    return FAIL(err, FAULT_TIMEOUT, "the primary has not applied the change; see 'mqha contend status'");
}

static bool check_new_address(const struct endpoint *endpoint, struct error *err)
{
    if (geteuid() != 0)
        return FAIL(err, FAULT_DENIED, "only contenders that run as root can hold a floating address");
    return interface_check_subnet(endpoint, err) &&
           ((!interface_has_address(NULL, endpoint->address) && !presence_taken(endpoint)) ||
            FAIL(err, FAULT_REFUSED, "%s is in use; choose a free address", endpoint->address));
}

/* Removing works with no primary, since an address that nobody can add would keep it from starting. */
static bool change_address(const struct options *options, struct error *err)
{
    const char *interface = options->value[OPT_INTERFACE];
    bool removing = GIVEN(options, OPT_DELETE);
    struct contender contender;
    struct endpoint endpoint = {0};
    struct board_addresses before, after = {0};
    if (!address_parse_floating(options->value[OPT_ADDRESS], endpoint.address, err))
        return false;
    if (!removing &&
        (interface == NULL || !name_is_plain(interface) || !TEXT_COPY(endpoint.interface, interface)))
        return FAIL(err, FAULT_USAGE, "give the name of the clients' interface, or --remove");
    if (!(removing ? contend_open : open_primary)(options, &contender, err) ||
        !board_read_addresses(contender.directory.s, &before, err))
        return false;
    for (int i = 0; i < before.count; i++)
        if (!text_is(before.each[i].address, endpoint.address))
            after.each[after.count++] = before.each[i];
    bool known = after.count < before.count;
    if (removing && !known)
        return FAIL(err, FAULT_NOT_FOUND,
                    "%s has no such floating address; 'mqha contend status' shows what it has",
                    contender.qm.name);
    if (!removing) {
        if (after.count == QM_ADDRESS_MAX)
            return FAIL(err, FAULT_REFUSED, "a queue manager has at most %d floating addresses; remove one",
                        QM_ADDRESS_MAX);
        if (!(known ? interface_check_subnet : check_new_address)(&endpoint, err))
            return false;
        after.each[after.count++] = endpoint;
    }
    if (!board_write_addresses(contender.directory.s, &after, err) ||
        !await_addresses(&contender, &after, err))
        return false;
    say("%s %s the floating address %s.", contender.qm.name, removing ? "no longer has" : "has",
        endpoint.address);
    return true;
}

bool op_contend_address(const struct options *options, struct error *err)
{
    return work(change_address, options, AWAIT_SHORT_MS, err);
}

static bool change_name(const struct options *options, struct error *err)
{
    const char *const *value = options->value;
    bool removing = GIVEN(options, OPT_DELETE);
    int given = GIVEN(options, OPT_NAME) + GIVEN(options, OPT_INTERFACE) + GIVEN(options, OPT_SERVER) +
                GIVEN(options, OPT_KEY_FILE);
    if (given != (removing ? 0 : 4))
        return FAIL(err, FAULT_USAGE, "give NAME, IFACE, --server and --key-file, or only --remove");
    struct dns_words words = {value[OPT_NAME], value[OPT_INTERFACE], value[OPT_SERVER], value[OPT_ZONE],
                              value[OPT_TTL]};
    struct dns_name dns;
    struct contender contender;
    struct host_addresses published;
    struct error leftover;
    if ((!removing &&
         (!dns_name_parse(words, &dns, err) || !tsig_key_read(value[OPT_KEY_FILE], &dns.key, err))) ||
        !open_primary(options, &contender, err) ||
        !(removing ? dns_publish_remove(&contender.qm, &leftover, err)
                   : dns_publish_set(&contender.qm, &dns, &published, &leftover, err)))
        return false;
    if (leftover.text[0] != '\0')
        warn("%s", leftover.text);
    if (removing)
        say("%s no longer has a DNS name.", contender.qm.name);
    else
        say("%s follows %s now, and points at %s.", dns.name, contender.qm.name,
            host_addresses_text(&published).s);
    return true;
}

bool op_contend_dns(const struct options *options, struct error *err)
{
    return work(change_name, options, DNS_WORK_MS, err);
}

static bool show_config(const struct options *options, struct error *err)
{
    struct contender contender;
    return contend_open(options, &contender, err) &&
           broker_setup_show(options, &contender.qm,
                             text_of("contend apply --dir %s", contender.directory.s).s, err);
}

bool op_contend_config(const struct options *options, struct error *err)
{
    return contend_bounded(show_config, options, 0, err);
}

static bool apply(const struct options *options, struct error *err)
{
    struct contender contender;
    const struct qm *qm = &contender.qm;
    json_auto_t *setup = open_primary(options, &contender, err) ? config_edited(qm, err) : NULL;
    if (setup == NULL || !broker_setup_confirm(options, qm, setup, err) ||
        !filesystem_sync(config_directory(qm).s, err))
        return false;
    say("Starting the broker of %s with the configuration in %s.", qm->name, config_directory(qm).s);
    if (!service_apply(qm, setup, err))
        return FAIL(err, err->kind,
                    "%s. The last working configuration stays, and your files are as you left them",
                    err->text);
    say("The configuration is applied.");
    json_auto_t *promise = handoff_promise(qm);
    broker_print_promise(promise);
    return true;
}

bool op_contend_apply(const struct options *options, struct error *err)
{
    return work(apply, options, APPLY_WORK_MS, err);
}
