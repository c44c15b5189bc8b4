/* The checks of a file that need other files, or the machines. */
#include <libgen.h>
#include <string.h>

#include "addons/router/rules_file.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/service/config.h"
#include "ops/declare/cmd_declare.h"
#include "ops/declare/keys.h"
#include "ops/dns/tsig_key.h"
#include "system/net/interfaces.h"

#define FILE_BYTES_MAX (2 << 20)

struct loader {
    char *directory; /* of the file, from which other paths count */
    json_t *faults;
};

static void fault_at(json_t *faults, const struct section *section, enum spec_key key,
                     const struct error *why)
{
    spec_fault(faults, spec_line(section, key), "%s", why->text);
}

/* NULL if there is no such key or file. A secret is needed only to make something, so that is no fault yet.
 */
static char *read_named(const struct loader *loader, struct section *section, enum spec_key key)
{
    const char *name = section->value[key];
    if (name == NULL)
        return NULL;
    if (name[0] != '/')
        spec_set(section, key, text_of("%s/%s", loader->directory, name).s);
    struct error why;
    char *text = file_read_text(section->value[key], &why);
    if (text == NULL && (why.kind != FAULT_NOT_FOUND || key == SPEC_RULES_FILE))
        fault_at(loader->faults, section, key, &why);
    return text;
}

static void load_secret(const struct loader *loader, struct section *section)
{
    struct error why;
    AUTO_FREE char *text = read_named(loader, section, SPEC_SECRET_FILE);
    if (text == NULL)
        return;
    spec_set(section, SPEC_SECRET, text_trim(encoding_skip_bom(text)));
    if (!group_check_secret(section->value[SPEC_SECRET], &why))
        fault_at(loader->faults, section, SPEC_SECRET_FILE, &why);
}

static void load_environment(const struct loader *loader, struct section *qm)
{
    struct run_settings settings = {0};
    struct error why;
    AUTO_FREE char *text =
        text_is(qm->value[SPEC_ENV_FILE], "none") ? must(strdup("")) : read_named(loader, qm, SPEC_ENV_FILE);
    if (text != NULL && run_settings_add_variables(&settings, qm->value[SPEC_ENV_FILE], text, &why))
        qm->value[SPEC_ENVIRONMENT] = spec_environment_text(settings.environment);
    else if (text != NULL)
        fault_at(loader->faults, qm, SPEC_ENV_FILE, &why);
}

static void load_dns_key(const struct loader *loader, struct section *qm)
{
    struct tsig_key key;
    struct error why;
    AUTO_FREE char *text = read_named(loader, qm, SPEC_DNS_KEY_FILE);
    if (text == NULL)
        return;
    if (!tsig_key_parse(text, qm->value[SPEC_DNS_KEY_FILE], &key, &why)) {
        fault_at(loader->faults, qm, SPEC_DNS_KEY_FILE, &why);
        return;
    }
    json_auto_t *line = must(json_sprintf("%s:%s:%s\n", key.algorithm, key.name, key.secret));
    spec_set(qm, SPEC_DNS_KEY, json_string_value(line));
}

/* Its errors start with the name that it is given, and the line. */
static void fault_in_rules(json_t *faults, const struct section *router, const struct error *why)
{
    char *rest = NULL;
    long line =
        text_starts(why->text, "rules, line ") ? strtol(why->text + strlen("rules, line "), &rest, 10) : 0;
    if (line > router->line && text_starts(rest, ": "))
        spec_fault(faults, (int)line, "%s", rest + strlen(": "));
    else
        fault_at(faults, router, router->value[SPEC_RULES_FILE] != NULL ? SPEC_RULES_FILE : SPEC_RULE, why);
}

static void load_router(const struct loader *loader, struct section *router)
{
    struct error why;
    AUTO_FREE char *filed = read_named(loader, router, SPEC_RULES_FILE);
    const char *name = filed != NULL ? router->value[SPEC_RULES_FILE] : "rules";
    const char *text = filed != NULL ? filed : router->value[SPEC_RULE];
    if (!router_check_name(router->name, &why))
        spec_fault(loader->faults, router->line, "%s", why.text);
    if (text == NULL)
        return;
    AUTO_ROUTING struct routing *rules = rules_file_parse(name, text, &why);
    bool sound = rules != NULL && rules_file_check_runnable(name, rules, &why);
    AUTO_FREE char *plain = sound ? rules_file_text(rules) : NULL;
    spec_set(router, SPEC_RULE, plain);
    if (!sound)
        fault_in_rules(loader->faults, router, &why);
    else if (strlen(plain) > ROUTER_RULES_MAX)
        spec_fault(loader->faults, router->line, "a router holds %d bytes of rules", ROUTER_RULES_MAX);
}

struct spec *declare_load(const char *path, json_t *faults, struct error *err)
{
    AUTO_FREE char *copy = must(strdup(path));
    AUTO_FREE char *content = file_read_input(&path, err);
    if (content == NULL)
        return FAIL_NULL(err, FAULT_USAGE, "%s", err->text);
    if (strlen(content) > FILE_BYTES_MAX)
        return FAIL_NULL(err, FAULT_USAGE, "%s is larger than the limit of %s", path,
                         text_bytes(FILE_BYTES_MAX).s);
    struct loader loader = {dirname(copy), faults};
    struct spec *spec = spec_read(content, faults);
    for (struct section *each = spec->sections; each < spec->sections + spec->count; each++) {
        load_secret(&loader, each);
        load_environment(&loader, each);
        load_dns_key(&loader, each);
        if (each->kind == SPEC_ROUTER)
            load_router(&loader, each);
    }
    return spec;
}

bool declare_run_settings(const struct section *qm, struct run_settings *settings, struct error *err)
{
    char *const *value = qm->value;
    if (value[SPEC_HOME] != NULL)
        settings->home[0] = '\0';
    if (value[SPEC_USER] != NULL)
        settings->user[0] = '\0';
    if (value[SPEC_MEMORY] != NULL)
        settings->memory_mb = 0;
    for (enum spec_key key = SPEC_HOME; key <= SPEC_WARM_STANDBY; key++)
        if (value[key] != NULL && !text_is(value[key], "default") &&
            !run_settings_set(settings, keys_name(key), value[key], err))
            return false;
    if (value[SPEC_ENVIRONMENT] == NULL)
        return true;
    settings->environment[0] = '\0';
    return run_settings_add_variables(settings, "env_file", value[SPEC_ENVIRONMENT], err);
}

/* A site's own profile reaches the peer only with the step itself, so the peer is asked only about ours. */
static bool check_broker(struct session *session, const struct task *task, const struct qm *qm,
                         const struct profile *profile, struct error *err)
{
    struct run_settings settings = {0};
    json_auto_t *setup =
        declare_run_settings(task->section, &settings, err) ? config_seed(profile, &settings, err) : NULL;
    const char *home = task->section->value[SPEC_STANDALONE];
    bool both = home == NULL || text_is(home, "no");
    bool ask_peer = session->peer != NULL && text_starts(profile_path(qm->profile).s, PROFILE_DIR);
    return setup != NULL &&
           (task->on_peer ||
            session_do(session, SELF, REQUEST_CHECK_BROKER, qm, json_pack("{sO}", "setup", setup), err)) &&
           (!ask_peer || !(both || task->on_peer) ||
            session_do(session, PEER, REQUEST_CHECK_BROKER, qm, json_pack("{sO}", "setup", setup), err));
}

static void check_creation(struct session *session, const struct task *task, json_t *faults)
{
    const struct section *section = task->section;
    char *const *value = section->value;
    struct qm qm = {.uid = "0", .size_mb = QM_SIZE_DEFAULT_MB, .phase = PHASE_CREATING};
    struct profile profile;
    struct error why;
    if (!qm_set_name(&qm, section->name, &why) ||
        !profile_choose(value[SPEC_BROKER] != NULL ? value[SPEC_BROKER] : DEFAULT_PROFILE, &qm, &profile,
                        &why)) {
        fault_at(faults, section, SPEC_BROKER, &why);
        return;
    }
    qm.port = (int)text_int_or(value[SPEC_PORT], profile.port);
    if (value[SPEC_SIZE] != NULL && qm_parse_size(value[SPEC_SIZE], &qm.size_mb, NULL) &&
        qm.size_mb < profile.min_size_mb)
        spec_fault(faults, section->lines[SPEC_SIZE], "%s needs a volume of at least %s", qm.profile,
                   spec_size_text(profile.min_size_mb).s);
    else if (!check_broker(session, task, &qm, &profile, &why))
        fault_at(faults, section, SPEC_BROKER, &why);
}

static void check_address(struct session *session, const char *endpoint, int line, json_t *faults)
{
    struct error why;
    for (int side = SELF; side <= (session->peer != NULL ? PEER : SELF); side++)
        if (!session_do(session, side, REQUEST_ADDRESS, NULL,
                        json_pack("{ss sb}", "address", endpoint, "check", true), &why))
            spec_fault(faults, line, "%s", why.text);
}

static void check_router(struct session *session, const struct section *router, const struct section *live,
                         json_t *faults)
{
    struct error why;
    const char *text = router->value[SPEC_RULE];
    AUTO_ROUTING struct routing *rules = text != NULL ? rules_file_parse("rules", text, NULL) : NULL;
    AUTO_ROUTING struct routing *before =
        live != NULL ? rules_file_parse("rules", live->value[SPEC_RULE], NULL) : NULL;
    if (rules != NULL && before == NULL && router->value[SPEC_INTERFACE] != NULL)
        check_address(session,
                      text_of("%s@%s", ip_text(&rules->listen.ip).s, router->value[SPEC_INTERFACE]).s,
                      router->lines[SPEC_INTERFACE], faults);
    else if (rules != NULL && before != NULL && !rules_file_check_change("its rules", before, rules, &why))
        spec_fault(faults, router->line, "%s", why.text);
}

static void check_links(struct session *session, const struct section *node, enum side side, json_t *faults)
{
    for (enum spec_key key = SPEC_HEARTBEAT; key <= SPEC_REPLICATION; key++) {
        struct endpoint all[QM_ADDRESS_MAX];
        struct error why;
        for (int i = spec_endpoints(node, key, all); i-- > 0;)
            if (!session_do(session, side, REQUEST_RELINK, NULL,
                            json_pack("{ss ss}", "step", "resolve", "link", endpoints_text(&all[i], 1).s),
                            &why))
                fault_at(faults, node, key, &why);
    }
}

/* Pairing takes each interface's first address. */
static void check_first_links(const struct section *node, json_t *faults)
{
    for (enum spec_key key = SPEC_HEARTBEAT; key <= SPEC_REPLICATION; key++) {
        struct endpoint all[QM_ADDRESS_MAX], has;
        struct error why;
        for (int i = spec_endpoints(node, key, all); i-- > 0;)
            if (!interface_endpoint(all[i].interface, &has, &why))
                fault_at(faults, node, key, &why);
            else if (!text_is(has.address, all[i].address))
                spec_fault(faults, node->lines[key], "the address of %s is %s", has.interface, has.address);
    }
}

void declare_check(struct session *session, const struct spec *wanted, const struct agenda *agenda,
                   const struct spec *live, json_t *faults)
{
    for (const struct task *task = agenda->tasks; task < agenda->tasks + agenda->count; task++) {
        FOR_EACH_SECTION (node, wanted, SPEC_NODE)
            if (task->action == ACTION_LINKS && session->peer != NULL)
                check_links(session, node, node == task->section ? SELF : PEER, faults);
        if (task->action == ACTION_CREATE || task->action == ACTION_CREATE_ON_ANY_PORT)
            check_creation(session, task, faults);
        else if (task->action == ACTION_PAIR || task->action == ACTION_PREPARE)
            check_first_links(task->section, faults);
        else if (task->action == ACTION_ADD_ADDRESS)
            check_address(session, task->detail, task->line, faults);
        else if (task->action == ACTION_CREATE_ROUTER || task->action == ACTION_APPLY_RULES)
            check_router(session, task->section, spec_find(live, SPEC_ROUTER, task->section->name), faults);
    }
}
