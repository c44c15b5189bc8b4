/* What the pair has: the CIB, and what each node says of itself. */
#include <string.h>

#include "addons/router/cmd_route.h"
#include "addons/router/resource.h"
#include "addons/router/rules_file.h"
#include "base/file.h"
#include "ha/dr/files.h"
#include "ha/dr/tap.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "ha/service/volume_layout.h"
#include "ops/declare/cmd_declare.h"
#include "ops/dns/publish.h"
#include "ops/dr/site.h"
#include "ops/pair/relink.h"
#include "ops/status/survey.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/witness_file.h"

static json_t *volume_facts(const struct qm *qm, struct error *err)
{
    json_auto_t *setup = config_applied(qm, err);
    AUTO_FREE char *run = setup != NULL ? bundle_text(setup, RUN_SETTINGS_NAME, err) : NULL;
    struct text dns_path = text_of("%s/" CONTENTS_DNS, path_mount(qm).s);
    struct dns_name dns;
    bool named = dns_publish_wanted(qm);
    if (run == NULL || (named && !dns_name_load(dns_path.s, &dns, err)))
        return NULL;
    json_t *facts = must(json_object());
    json_put_text(facts, "run", run);
    if (named) {
        json_object_set_new(facts, "dns", dns_name_describe(&dns));
        json_put_text(json_object_get(facts, "dns"), "secret", dns.key.secret);
    }
    return facts;
}

static json_t *qm_facts(const struct qm *qm)
{
    json_t *facts =
        must(json_pack("{so sb}", "qm", definition_to_json(qm), "enabled", standalone_enabled(qm)));
    bool readable = mark_get(qm, MARK_VOLUME_STALLED) == 0 && broker_need_volume(qm, &(struct error){0});
    if (readable)
        json_object_set_new(facts, "volume", volume_facts(qm, &(struct error){0}));
    if (dr_enrolled(qm)) {
        struct dr_state state;
        if (!readable || !dr_state_load(qm, &state, NULL))
            state = dr_facts_load(qm).own;
        json_object_set_new(facts, "dr", dr_state_to_json(&state, true));
        json_put_flag(facts, "tapped", tap_exists(qm));
    }
    return facts;
}

bool declare_serve_facts(const struct call *call)
{
    struct group group;
    json_t *qms = must(json_object());
    FOR_EACH_DEFINITION (qm)
        json_object_set_new(qms, qm->id, qm_facts(qm));
    json_object_set_new(call->reply, "qms", qms);
    struct witness witness;
    if (witness_load(&witness, NULL))
        json_put_text(call->reply, "witness", witness_addresses_text(&witness).s);
    json_put_flag(call->reply, "relinking", file_exists(RELINK_UNFINISHED));
    json_put_flag(call->reply, "renaming", file_exists(RENAME_UNFINISHED));
    if (group_load(&group, NULL))
        json_put_text(call->reply, "timing", timing_name(group.timing));
    return true;
}

static void name_secret(struct section *section, enum spec_key key, const char *name, const char *suffix)
{
    spec_set(section, key, text_of(SPEC_SECRETS_DIR "/%s.%s", name, suffix).s);
}

static void add_node(struct spec *spec, const struct group *group, const struct member *member,
                     const json_t *facts)
{
    struct section *node = spec_add(spec, SPEC_NODE, member->name);
    node->unfinished[SPEC_WAS] = json_flag(facts, "renaming");
    node->unfinished[SPEC_HEARTBEAT] = node->unfinished[SPEC_REPLICATION] = json_flag(facts, "relinking");
    spec_set(node, SPEC_HEARTBEAT, endpoints_text(member->heartbeat, group->heartbeats).s);
    spec_set(node, SPEC_REPLICATION, endpoints_text(&member->replication, 1).s);
}

static bool add_group(struct spec *spec, const struct group *group, json_t *const facts[2], struct error *err)
{
    struct section *pair = spec_add(spec, SPEC_PAIR, "");
    spec_set(pair, SPEC_TIMING, timing_name(group->timing));
    name_secret(pair, SPEC_SECRET_FILE, "pair", "secret");
    pair->unfinished[SPEC_TIMING] =
        file_exists(declare_unfinished_path(ACTION_TIMING, "").s) ||
        (facts[PEER] != NULL && !text_is(json_text(facts[PEER], "timing"), timing_name(group->timing)));
    spec->self = group->self.id - 1;
    spec->peer_unread = facts[PEER] == NULL;
    for (int id = 1; id <= 2; id++)
        add_node(spec, group, id == group->self.id ? &group->self : &group->peer,
                 facts[id == group->self.id ? SELF : PEER]);

    struct witness witness;
    if (!witness_exists())
        return true;
    if (!witness_load(&witness, err))
        return false;
    struct section *section = spec_add(spec, SPEC_WITNESS, "");
    spec_set(section, SPEC_HOSTS, witness_addresses_text(&witness).s);
    name_secret(section, SPEC_SECRET_FILE, "witness", "secret");
    section->unfinished[SPEC_SECRET] = facts[PEER] != NULL && json_object_get(facts[PEER], "witness") == NULL;
    section->unfinished[SPEC_HOSTS] =
        facts[PEER] != NULL && !text_is(json_text(facts[PEER], "witness"), section->value[SPEC_HOSTS]);
    return true;
}

static bool add_site(struct spec *spec, struct error *err)
{
    struct other_site site;
    if (!site_load(&site, err))
        return err->kind == FAULT_NOT_FOUND;
    struct section *section = spec_add(spec, SPEC_SITE, "");
    spec_set(section, SPEC_HOSTS, site_addresses_text(&site).s);
    name_secret(section, SPEC_SECRET_FILE, "dr", "secret");
    return true;
}

static void put_volume(struct section *section, const char *stem, const json_t *volume)
{
    struct run_settings settings;
    section->unread =
        volume == NULL || !run_settings_parse(RUN_SETTINGS_NAME, json_text(volume, "run"), &settings, NULL);
    if (section->unread)
        return;
    spec_set(section, SPEC_HOME, settings.home[0] != '\0' ? settings.home : NULL);
    spec_set(section, SPEC_USER, settings.user[0] != '\0' ? settings.user : NULL);
    spec_set(section, SPEC_MEMORY, settings.memory_mb != 0 ? spec_size_text(settings.memory_mb).s : NULL);
    spec_set(section, SPEC_WARM_STANDBY, settings.no_warm_standby ? "no" : NULL);
    section->value[SPEC_ENVIRONMENT] = spec_environment_text(settings.environment);
    if (settings.environment[0] != '\0')
        name_secret(section, SPEC_ENV_FILE, stem, "env");

    const json_t *dns = json_object_get(volume, "dns");
    if (dns == NULL)
        return;
    spec_set(section, SPEC_DNS_NAME, json_text(dns, "name"));
    spec_set(section, SPEC_DNS_INTERFACE, json_text(dns, "interfaces"));
    spec_set(section, SPEC_DNS_SERVER, json_text(dns, "server"));
    spec_set(section, SPEC_DNS_ZONE, json_text(dns, "zone"));
    spec_set(section, SPEC_DNS_TTL, text_of("%d", (int)json_int(dns, "ttl")).s);
    name_secret(section, SPEC_DNS_KEY_FILE, stem, "key");
    json_auto_t *key = must(json_sprintf("%s:%s:%s\n", json_text(dns, "algorithm"), json_text(dns, "key"),
                                         json_text(dns, "secret")));
    spec_set(section, SPEC_DNS_KEY, json_string_value(key));
}

/* `holder` is what the node with the volume says, or else any. */
static void put_dr(struct section *section, const json_t *holder)
{
    if (json_object_get(holder, "dr") == NULL)
        return;
    struct dr_state state = dr_state_from_json(json_object_get(holder, "dr"));
    bool secondary = state.role == DR_SECONDARY || state.role == DR_SUPERSEDED;
    spec_set(section, SPEC_DR, secondary ? "secondary" : "yes");
    section->unfinished[SPEC_DR] =
        file_exists(declare_unfinished_path(ACTION_ADD_DR, section->name).s) ||
        (!section->unread && (state.role == DR_ROLE_NONE || !json_flag(holder, "tapped")));
    if (state.role == DR_ROLE_NONE || secondary)
        return;
    spec_set(section, SPEC_DR_TARGET, text_of("%lld", (long long)state.target_s).s);
    spec_set(section, SPEC_DR_RATE,
             state.rate_kb > 0 ? text_of("%lldK", (long long)state.rate_kb).s : "none");
}

/* `stem` starts the names of its files of secrets. */
static struct section *add_qm(struct spec *spec, const struct qm *qm, bool ended, const char *stem,
                              const json_t *holder)
{
    struct section *section = spec_add(spec, SPEC_QM, qm->name);
    spec_set(section, SPEC_BROKER, qm->profile);
    spec_set(section, SPEC_SIZE, spec_size_text(qm->size_mb).s);
    spec_set(section, SPEC_PORT, text_of("%d", qm->port).s);
    put_volume(section, stem, json_object_get(holder, "volume"));
    put_dr(section, holder);
    if (ended && !text_is(section->value[SPEC_DR], "secondary"))
        spec_set(section, SPEC_STATE, "ended");
    return section;
}

static struct text stem_of(const char *name)
{
    struct qm qm = {0};
    qm_set_name(&qm, name, NULL);
    return text_of("%s", qm.id);
}

static void add_replicated(struct spec *spec, const struct group *group, const struct cib_qm *cib,
                           json_t *const facts[2])
{
    const struct qm *qm = &cib->def;
    const json_t *own = json_object_get(json_object_get(facts[SELF], "qms"), qm->id);
    const json_t *other = json_object_get(json_object_get(facts[PEER], "qms"), qm->id);
    struct section *section = add_qm(spec, qm, cib->ended || !cib->has_resources, stem_of(qm->name).s,
                                     json_object_get(other, "volume") != NULL ? other : own);
    spec_set(section, SPEC_PREFERRED, qm->preferred != 0 ? group_node_name(group, qm->preferred) : "none");
    spec_set(section, SPEC_FAIL_BACK, qm_fail_back_text(qm->fail_back_s).s);
    /* A change of port that was cut short may have reached only one node. */
    for (int side = SELF; side <= PEER; side++) {
        struct qm local;
        if (definition_from_json(json_object_get(side == SELF ? own : other, "qm"), &local, NULL) &&
            local.port != qm->port)
            section->unfinished[SPEC_PORT] = true;
    }
    section->away =
        qm->preferred != 0 && cib->on[qm->preferred == group->self.id ? PEER : SELF].broker_running;
    if (cib->address_count > 0)
        spec_set(section, SPEC_ADDRESS, endpoints_text(cib->addresses, cib->address_count).s);
}

/* node is NULL on a machine that is in no pair. */
static void add_standalones(struct spec *spec, const char *node, const json_t *facts)
{
    FOR_EACH_MEMBER (json_object_get(facts, "qms"), id, each) {
        struct qm qm;
        if (spec->count >= SPEC_SECTION_MAX - ROUTER_MAX ||
            !definition_from_json(json_object_get(each, "qm"), &qm, NULL) || qm.replicated ||
            qm.phase != PHASE_READY)
            continue;
        struct text stem = node != NULL ? text_of("%s@%s", stem_of(qm.name).s, node) : stem_of(qm.name);
        spec_set(add_qm(spec, &qm, !json_flag(each, "enabled"), stem.s, each), SPEC_STANDALONE,
                 node != NULL ? node : "yes");
    }
}

static bool add_routers(struct spec *spec, struct error *err)
{
    ROUTERS(routers);
    if (!routers_read(&routers, err))
        return false;
    for (const struct router_definition *each = routers.each; each < routers.each + routers.count; each++) {
        AUTO_ROUTING struct routing *rules =
            router_rules(&(struct router_definition){.name = each->name, .rules = each->rules}, err);
        if (rules == NULL)
            return false;
        struct section *section = spec_add(spec, SPEC_ROUTER, each->name);
        spec_set(section, SPEC_INTERFACE, each->interface);
        section->value[SPEC_RULE] = rules_file_text(rules);
    }
    return true;
}

/* Queue managers and routers are listed by name, so that the order in which they were made does not show. */
static int compare_sections(const void *a, const void *b)
{
    const struct section *one = a, *other = b;
    int order = one->kind != other->kind ? (int)one->kind - (int)other->kind
                : one->kind >= SPEC_QM   ? strcmp(one->name, other->name)
                                         : 0;
    return order != 0 ? order : one->line - other->line;
}

struct spec *declare_survey(struct session *session, struct error *err)
{
    if (session->grouped && !session_need_cluster(session, err))
        return NULL;
    json_auto_t *own = session_ask(session, SELF, REQUEST_DECLARED, NULL, NULL, err);
    json_auto_t *other = session->peer != NULL ? session_ask(session, PEER, REQUEST_DECLARED, NULL, NULL,
                                                             &session->peer_problem)
                                               : NULL;
    json_t *const facts[] = {own, other};
    const struct group *group = &session->group;
    struct spec *spec = spec_new();
    TEXT_COPY(spec->host, survey_host().s);
    if (own == NULL || !add_site(spec, err) ||
        (session->grouped && (!add_group(spec, group, facts, err) || !add_routers(spec, err)))) {
        spec_free(&spec);
        return NULL;
    }
    for (const struct cib_qm *qm = session->cib->qms; qm < session->cib->qms + session->cib->qm_count; qm++)
        if (qm->def.phase == PHASE_READY)
            add_replicated(spec, group, qm, facts);
    for (int id = 1; session->grouped && id <= 2; id++)
        add_standalones(spec, group_node_name(group, id), facts[session_side(session, id)]);
    if (!session->grouped)
        add_standalones(spec, NULL, own);
    for (int i = 0; i < spec->count; i++)
        spec->sections[i].line = i + 1;
    qsort(spec->sections, (size_t)spec->count, sizeof spec->sections[0], compare_sections);
    return spec;
}
