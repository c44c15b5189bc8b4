/* Each step of 'mqha ensure' is the command that an operator would type, with its own locks and checks. */
#include <string.h>
#include <sys/mman.h>

#include "addons/router/cmd_route.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "ha/service/volume_layout.h"
#include "ha/witness/cmd_witness.h"
#include "ops/declare/cmd_declare.h"
#include "ops/declare/keys.h"
#include "ops/dns/cmd_dns.h"
#include "ops/dns/publish.h"
#include "ops/dr/cmd_dr.h"
#include "ops/pair/cmd_pair.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/paths.h"

#define DIAL_WAIT_MS 2500
#define TASK_DEADLINE_MS (24 * 60 * 60 * 1000)
#define PAIRING_WAIT_MS 600000
#define PAIRING_TRY_MS 10000

/* A step as the node that takes it knows it. */
struct errand {
    const struct section *section;
    const struct spec *wanted; /* NULL on the other node */
    const char *detail;
    struct options options; /* with the section's name, and --yes */
};

typedef bool errand_fn(struct errand *errand, struct error *err);

/* Gives the command a file that is only in memory. */
static bool run_with_file(operation_fn *operation, struct errand *errand, enum option option,
                          const char *content, struct error *err)
{
    if (content == NULL)
        return operation(&errand->options, err);
    AUTO_CLOSE int fd = memfd_create("mqha", MFD_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, content, strlen(content)))
        return FAIL_ERRNO(err, "cannot make a file in memory");
    struct text path = text_of("/proc/self/fd/%d", fd);
    struct options options = errand->options;
    options.value[option] = path.s;
    return operation(&options, err);
}

/* A value that stands for the default is not passed on. */
static void pass(struct errand *errand, enum option option, enum spec_key key)
{
    const char *value = errand->section->value[key];
    errand->options.value[option] =
        key >= SPEC_HOME && key <= SPEC_MEMORY && text_is(value, "default") ? NULL : value;
}

static struct text interfaces_of(const struct section *node, enum spec_key key)
{
    struct endpoint all[QM_ADDRESS_MAX];
    struct text names = {""};
    for (int i = 0, count = spec_endpoints(node, key, all); i < count; i++)
        TEXT_APPEND(names.s, "%s%s", i > 0 ? "," : "", all[i].interface);
    return names;
}

static bool meet_peer(operation_fn *operation, struct errand *errand, struct error *err)
{
    struct text heartbeat = interfaces_of(errand->section, SPEC_HEARTBEAT);
    struct text replication = interfaces_of(errand->section, SPEC_REPLICATION);
    struct errand own = *errand;
    own.options.value[OPT_ADDRESS] = errand->detail;
    own.options.value[OPT_HEARTBEAT] = heartbeat.s;
    own.options.value[OPT_REPLICATION] = replication.s[0] != '\0' ? replication.s : NULL;
    return run_with_file(operation, &own, OPT_SECRET_FILE,
                         spec_find(errand->wanted, SPEC_PAIR, "")->value[SPEC_SECRET], err);
}

static bool prepare(struct errand *errand, struct error *err)
{
    return meet_peer(op_prepare, errand, err);
}

/* The other node's run may begin later than this one. Only the search for it fails so slowly. */
static bool pair(struct errand *errand, struct error *err)
{
    for (int64_t deadline = clock_now() + PAIRING_WAIT_MS;;) {
        int64_t began = clock_now();
        if (meet_peer(op_pair, errand, err))
            return true;
        if (err->kind != FAULT_UNAVAILABLE || group_exists() || clock_now() - began < PAIRING_TRY_MS ||
            clock_left(deadline) == 0)
            return false;
        say("Waiting for 'mqha ensure' on the other node, at %s.", errand->detail);
    }
}

static bool rename_node(struct errand *errand, struct error *err)
{
    errand->options.value[OPT_NAME] = errand->section->name;
    return op_rename_node(&errand->options, err);
}

static bool links(struct errand *errand, struct error *err)
{
    const struct section *other = spec_node(errand->wanted, spec_node(errand->wanted, 0) == errand->section);
    pass(errand, OPT_HEARTBEAT, SPEC_HEARTBEAT);
    pass(errand, OPT_REPLICATION, SPEC_REPLICATION);
    errand->options.value[OPT_PEER_HEARTBEAT] = other->value[SPEC_HEARTBEAT];
    errand->options.value[OPT_PEER_REPLICATION] = other->value[SPEC_REPLICATION];
    return op_set_links(&errand->options, err);
}

static bool move_witness(struct errand *errand, struct error *err)
{
    pass(errand, OPT_ADDRESS, SPEC_HOSTS);
    return op_move_witness(&errand->options, err);
}

static bool timing(struct errand *errand, struct error *err)
{
    pass(errand, OPT_PROFILE, SPEC_TIMING);
    return op_timing(&errand->options, err);
}

static bool add_witness(struct errand *errand, struct error *err)
{
    pass(errand, OPT_ADDRESS, SPEC_HOSTS);
    return run_with_file(op_add_witness, errand, OPT_SECRET_FILE, errand->section->value[SPEC_SECRET], err);
}

static bool link_site(struct errand *errand, struct error *err)
{
    pass(errand, OPT_ADDRESS, SPEC_HOSTS);
    return run_with_file(op_dr_link, errand, OPT_SECRET_FILE, errand->section->value[SPEC_SECRET], err);
}

static bool create(struct errand *errand, struct error *err)
{
    char *const *value = errand->section->value;
    pass(errand, OPT_BROKER, SPEC_BROKER);
    pass(errand, OPT_SIZE, SPEC_SIZE);
    pass(errand, OPT_PORT, SPEC_PORT);
    pass(errand, OPT_HOME, SPEC_HOME);
    pass(errand, OPT_USER, SPEC_USER);
    pass(errand, OPT_MEMORY, SPEC_MEMORY);
    errand->options.value[OPT_NO_WARM_STANDBY] = text_is(value[SPEC_WARM_STANDBY], "no") ? "" : NULL;
    errand->options.value[OPT_STANDALONE] =
        text_is(value[SPEC_STANDALONE], "no") ? NULL : value[SPEC_STANDALONE];
    return run_with_file(op_create, errand, OPT_ENVIRONMENT_FILE, value[SPEC_ENVIRONMENT], err);
}

/* In these two, a run that was killed may have left the broker ending. */
static bool delete_qm(struct errand *errand, struct error *err)
{
    return op_stop(&errand->options, err) && op_delete(&errand->options, err);
}

static bool replicate(struct errand *errand, struct error *err)
{
    return op_stop(&errand->options, err) && op_replicate(&errand->options, err);
}

static bool rename_qm(struct errand *errand, struct error *err)
{
    errand->options.value[OPT_QM] = errand->detail;
    errand->options.value[OPT_NAME] = errand->section->name;
    return op_set(&errand->options, err);
}

static bool change_port(struct errand *errand, struct error *err)
{
    pass(errand, OPT_PORT, SPEC_PORT);
    return op_set(&errand->options, err);
}

static bool grow(struct errand *errand, struct error *err)
{
    pass(errand, OPT_SIZE, SPEC_SIZE);
    return op_grow(&errand->options, err);
}

static bool fail_back(struct errand *errand, struct error *err)
{
    pass(errand, OPT_FAIL_BACK, SPEC_FAIL_BACK);
    return op_set(&errand->options, err);
}

static bool prefer(struct errand *errand, struct error *err)
{
    pass(errand, text_is(errand->section->value[SPEC_PREFERRED], "none") ? OPT_NONE : OPT_NODE,
         SPEC_PREFERRED);
    return op_prefer(&errand->options, err);
}

static bool add_address(struct errand *errand, struct error *err)
{
    struct endpoint endpoint;
    struct options options = errand->options;
    options.value[OPT_ADDRESS] = endpoint.address;
    options.value[OPT_INTERFACE] = endpoint.interface;
    int count;
    return endpoints_parse(errand->detail, &endpoint, 1, &count, err) && count == 1 &&
           op_add_address(&options, err);
}

static bool remove_address(struct errand *errand, struct error *err)
{
    errand->options.value[OPT_ADDRESS] = errand->detail;
    return op_remove_address(&errand->options, err);
}

/* 'mqha apply' takes the whole directory, so an operator's unfinished edit must not be in it. */
static bool run_settings(struct errand *errand, struct error *err)
{
    struct qm qm;
    struct run_settings settings;
    if (!definition_find(errand->section->name, &qm, err) || !broker_need_volume(&qm, err))
        return false;
    json_auto_t *setup = config_applied(&qm, err);
    json_auto_t *edited = setup != NULL ? config_edited(&qm, err) : NULL;
    if (edited == NULL || !config_settings(setup, &settings, err) ||
        !declare_run_settings(errand->section, &settings, err))
        return false;
    AUTO_FREE char *text = run_settings_text(&settings, err);
    AUTO_FREE char *old = text != NULL ? bundle_text(setup, RUN_SETTINGS_NAME, err) : NULL;
    if (old == NULL)
        return false;
    bool untouched = json_equal(edited, setup);
    bundle_put(setup, RUN_SETTINGS_NAME, text);
    if (!untouched && !json_equal(edited, setup))
        return FAIL(err, FAULT_REFUSED,
                    "%s has edits that are not applied; see 'mqha config %s', and apply or undo them",
                    qm.name, qm.name);
    struct text path = text_of("%s/" RUN_SETTINGS_NAME, config_directory(&qm).s);
    if (file_write(path.s, text, 0600, err) && op_apply(&errand->options, err))
        return true;
    if (volume_layout_check(&qm, NULL))
        file_write(path.s, old, 0600, NULL);
    return false;
}

/* What the file leaves out of a name that exists stays as it is, and so does a key whose file is not here. */
static bool set_dns(struct errand *errand, struct error *err)
{
    struct qm qm;
    struct dns_name old = {.ttl = DNS_TTL_DEFAULT_S};
    char *const *value = errand->section->value;
    if (!definition_find(errand->section->name, &qm, err) ||
        (!dns_publish_load(&qm, &old, err) && err->kind != FAULT_NOT_FOUND))
        return false;
    struct errand own = *errand;
    struct text ttl = text_of("%d", old.ttl);
    json_auto_t *key = must(json_sprintf("%s:%s:%s\n", old.key.algorithm, old.key.name, old.key.secret));
    pass(&own, OPT_NAME, SPEC_DNS_NAME);
    pass(&own, OPT_INTERFACE, SPEC_DNS_INTERFACE);
    pass(&own, OPT_SERVER, SPEC_DNS_SERVER);
    pass(&own, OPT_ZONE, SPEC_DNS_ZONE);
    own.options.value[OPT_TTL] = value[SPEC_DNS_TTL] != NULL ? value[SPEC_DNS_TTL] : ttl.s;
    return run_with_file(op_set_dns, &own, OPT_KEY_FILE,
                         value[SPEC_DNS_KEY] != NULL ? value[SPEC_DNS_KEY] : json_string_value(key), err);
}

static bool add_dr(struct errand *errand, struct error *err)
{
    pass(errand, OPT_TARGET, SPEC_DR_TARGET);
    pass(errand, OPT_RATE, SPEC_DR_RATE);
    return op_dr_add(&errand->options, err);
}

static bool create_router(struct errand *errand, struct error *err)
{
    pass(errand, OPT_INTERFACE, SPEC_INTERFACE);
    return run_with_file(op_route_create, errand, OPT_RULES, errand->section->value[SPEC_RULE], err);
}

static bool apply_rules(struct errand *errand, struct error *err)
{
    return run_with_file(op_route_apply, errand, OPT_RULES, errand->section->value[SPEC_RULE], err);
}

/* A row has one of the two functions. */
static const struct {
    operation_fn *command;
    errand_fn *run;
    bool at_primary;
    bool leaves_record; /* see declare_unfinished_path */
} STEPS[ACTIONS] = {
    [ACTION_PAIR] = {.run = pair},
    [ACTION_PREPARE] = {.run = prepare},
    [ACTION_RENAME_NODE] = {.run = rename_node},
    [ACTION_LINKS] = {.run = links},
    [ACTION_MOVE_WITNESS] = {.run = move_witness},
    [ACTION_TIMING] = {.run = timing, .leaves_record = true},
    [ACTION_REMOVE_WITNESS] = {.command = op_remove_witness},
    [ACTION_DELETE_ROUTER] = {.command = op_route_delete},
    [ACTION_REMOVE_DR] = {.command = op_dr_remove},
    [ACTION_REMOVE_ADDRESS] = {.run = remove_address},
    [ACTION_STOP_FIRST] = {.command = op_stop},
    [ACTION_DELETE] = {.run = delete_qm},
    [ACTION_UNLINK_SITE] = {.command = op_dr_unlink},
    [ACTION_ADD_WITNESS] = {.run = add_witness},
    [ACTION_RENAME] = {.run = rename_qm},
    [ACTION_PORT] = {.run = change_port},
    [ACTION_REPLICATE] = {.run = replicate},
    [ACTION_CREATE] = {.run = create},
    [ACTION_CREATE_ON_ANY_PORT] = {.run = create},
    [ACTION_GROW] = {.run = grow},
    [ACTION_FAIL_BACK] = {.run = fail_back},
    [ACTION_START] = {.command = op_start},
    [ACTION_PREFER] = {.run = prefer},
    [ACTION_RUN_SETTINGS] = {.run = run_settings, .at_primary = true},
    [ACTION_ADD_ADDRESS] = {.run = add_address},
    [ACTION_LINK_SITE] = {.run = link_site},
    [ACTION_ADD_DR] = {.run = add_dr, .leaves_record = true},
    [ACTION_REMOVE_DNS] = {.command = op_remove_dns, .at_primary = true},
    [ACTION_SET_DNS] = {.run = set_dns, .at_primary = true},
    [ACTION_CREATE_ROUTER] = {.run = create_router},
    [ACTION_APPLY_RULES] = {.run = apply_rules},
    [ACTION_STOP] = {.command = op_stop},
};

static bool take(enum action action, const struct section *section, const struct spec *wanted,
                 const char *detail, struct error *err)
{
    struct errand errand = {section, wanted, detail, {.value = {[OPT_YES] = ""}}};
    errand.options.value[section->kind == SPEC_ROUTER ? OPT_ROUTER : OPT_QM] = section->name;
    return STEPS[action].run != NULL ? STEPS[action].run(&errand, err)
                                     : STEPS[action].command(&errand.options, err);
}

/* The secrets have no name in the file. */
static const char *wire_name(enum spec_key key)
{
    return key == SPEC_ENVIRONMENT ? "environment"
           : key == SPEC_DNS_KEY   ? "dns_key"
           : key == SPEC_HOSTS     ? NULL
                                   : keys_name(key);
}

/* Only steps on a queue manager or a node come from the other node. */
bool declare_serve_task(const struct call *call)
{
    AUTO_SPEC struct spec *spec = spec_new();
    struct section *section = spec_add(spec, SPEC_QM, json_text(call->request, "name"));
    for (enum spec_key key = 0; key < SPEC_KEYS; key++)
        if (wire_name(key) != NULL)
            spec_set(
                section, key,
                json_string_value(json_object_get(json_object_get(call->request, "values"), wire_name(key))));
    for (enum action action = ACTION_RENAME_NODE; action < ACTIONS; action++)
        if (action != ACTION_LINKS && text_is(action_name(action), json_text(call->request, "action")))
            return take(action, section, NULL, json_text(call->request, "detail"), call->err);
    return FAIL(call->err, FAULT_FAILED, "its mqha does not know that step; upgrade it");
}

static bool take_on_peer(const struct task *task, struct error *err)
{
    struct group group;
    AUTO_LINK struct link *peer = group_load(&group, err) ? peer_open(&group, DIAL_WAIT_MS, NULL, err) : NULL;
    if (peer == NULL)
        return false;
    json_auto_t *request = peer_request(REQUEST_TASK, NULL);
    json_t *values = must(json_object());
    for (enum spec_key key = 0; key < SPEC_KEYS; key++)
        if (wire_name(key) != NULL && task->section->value[key] != NULL)
            json_put_text(values, wire_name(key), task->section->value[key]);
    json_object_update_new(request, json_pack("{ss ss ss so}", "action", action_name(task->action), "name",
                                              task->section->name, "detail", task->detail, "values", values));
    say("Waiting for %s, which takes this step.", group.peer.name);
    json_auto_t *reply = link_call(peer, request, TASK_DEADLINE_MS, err);
    return reply != NULL || FAIL(err, err->kind, "on %s: %s", group.peer.name, err->text);
}

/* It may still be starting or moving, after a run that was killed. */
static bool find_primary(const char *name, bool *on_peer, struct error *err)
{
    struct qm qm;
    struct qm_report report;
    if (!definition_find(name, &qm, err))
        return false;
    if (!qm.replicated)
        return true;
    if (!await_report(&qm, &report, err) ||
        (!report.ended && (!await_running(&qm, ANY_SIDE, err) || !await_report(&qm, &report, err))))
        return false;
    *on_peer = !health_primary(&report, SELF);
    return true;
}

struct text declare_unfinished_path(enum action action, const char *name)
{
    return text_of(STATE_DIR "/unfinished/%016llx",
                   (unsigned long long)text_hash(text_of("%s %s", action_name(action), name).s));
}

bool declare_perform(const struct task *task, const struct spec *wanted, struct error *err)
{
    const struct section *section = task->section;
    bool on_peer = task->on_peer, recorded = STEPS[task->action].leaves_record;
    struct text record = declare_unfinished_path(task->action, section->name);
    return (on_peer || !STEPS[task->action].at_primary || find_primary(section->name, &on_peer, err)) &&
           (!recorded || file_write(record.s, task->text.s, 0644, err)) &&
           (on_peer ? take_on_peer(task, err) : take(task->action, section, wanted, task->detail, err)) &&
           (!recorded || file_remove(record.s, err));
}
