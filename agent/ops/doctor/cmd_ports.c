/* What to tell the firewall team. */
#include <glob.h>
#include <string.h>

#include "addons/contend/cmd_contend.h"
#include "addons/contend/enrolment.h"
#include "addons/router/cmd_route.h"
#include "addons/router/resource.h"
#include "base/file.h"
#include "ha/encryption/seal.h"
#include "ha/witness/records.h"
#include "ops/dns/publish.h"
#include "ops/doctor/cmd_doctor.h"
#include "ops/doctor/firewall.h"
#include "ops/dr/site.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/settings.h"

#define COLUMNS 8

void ports_of_router(json_t *flows, const struct router_definition *router, const struct routing *rules)
{
    firewall_add(flows,
                 (struct flow){text_of("clients of router %s", router->name).s, FLOW_IN, "tcp",
                               rules->listen.port, .other = "clients",
                               .own_address = ip_text(&rules->listen.ip).s, .interface = router->interface});
    for (const struct routing_channel *each = rules->channels; each < rules->channels + rules->channel_count;
         each++)
        firewall_add(flows, (struct flow){text_of("channel %s of router %s", each->name, router->name).s,
                                          FLOW_OUT, "tcp", each->address.port, .other = each->qmgr_name,
                                          .other_address = ip_text(&each->address.ip).s});
    /* They enter a second time, by the dummy interface of addons/router/return_path.h. */
    if (rules->mode == MODE_CONNECTIONS)
        firewall_add(flows, (struct flow){text_of("replies through router %s", router->name).s, FLOW_IN,
                                          "tcp", .other = "its brokers", .interface = "mqha*"});
}

void ports_of_web(json_t *flows, const struct site *site)
{
    for (const struct site_place *place = site->places; place < site->places + site->count; place++) {
        struct text address = ip_text(&place->ip);
        if (!text_starts(address.s, "127.") && !text_is(address.s, "::1") && !place->optional)
            firewall_add(flows, (struct flow){"mqha-web", FLOW_IN, "tcp", place->port, .other = "monitors",
                                              .own_address = ip_is_any(&place->ip) ? NULL : address.s});
    }
}

static bool add_node(json_t *flows, struct error *err)
{
    struct group group;
    struct witness witness;
    bool grouped = group_exists();
    bool witnessed = witness_exists();
    if ((grouped && !group_load(&group, err)) || (witnessed && !witness_load(&witness, err)))
        return false;
    firewall_of_node(flows, grouped ? &group : NULL, witnessed ? &witness : NULL);
    struct settings settings;
    settings_read(SETTINGS_FILE, &settings, NULL);
    if (seal_committed() || settings_encryption(&settings) == ENCRYPTION_ON)
        firewall_of_encryption(flows, grouped ? &group : NULL);
    if (file_exists(LIBEXEC_DIR "/mqha-snmp"))
        firewall_of_snmp(flows);
    return true;
}

static void add_services(json_t *flows)
{
    FOR_EACH_DEFINITION (qm) {
        struct dns_name dns;
        json_auto_t *named = dns_status_load(qm);
        firewall_of_qm(flows, qm, named != NULL && dns_publish_load(qm, &dns, NULL) ? &dns : NULL);
    }
    struct settings settings;
    struct site site;
    struct error why;
    if (settings_read(SETTINGS_FILE, &settings, &why) && listen_parse(settings.web_listen.s, "", &site, &why))
        ports_of_web(flows, &site);
    else
        warn("mqha-web is left out: %s", why.text);
}

static void add_routers(json_t *flows)
{
    ROUTERS(routers);
    struct error why;
    if (!routers_read(&routers, &why))
        warn("routers are left out: %s", why.text);
    for (const struct router_definition *each = routers.each; each < routers.each + routers.count; each++) {
        AUTO_ROUTING struct routing *rules = router_rules(each, &why);
        if (rules != NULL)
            ports_of_router(flows, each, rules);
        else
            warn("router %s is left out: %s", each->name, why.text);
    }
}

static bool directory_answers(const struct options *options, struct error *err)
{
    struct contender contender;
    return contend_open(options, &contender, err);
}

/* The port is recorded in the shared directory, which may hang. */
static bool load_contender(const char *unit_file, struct contender *contender, struct error *err)
{
    json_auto_t *settings = json_read_file(unit_file, err);
    return settings != NULL && contender_from_json(settings, contender, err) &&
           contend_bounded(
               directory_answers,
               &(struct options){
                   .value = {[OPT_DIRECTORY] = contender->directory.s, [OPT_NODE] = contender->node}},
               0, err) &&
           enrolment_load(contender, err);
}

static void add_contenders(json_t *flows, bool expected)
{
    glob_t enabled = {0};
    if (glob(contender_unit_file("*").s, 0, NULL, &enabled) == 0 || expected)
        firewall_of_contender(flows);
    for (size_t i = 0; i < enabled.gl_pathc; i++) {
        struct contender contender;
        struct error why;
        if (load_contender(enabled.gl_pathv[i], &contender, &why))
            firewall_of_contended(flows, &contender.qm);
        else
            warn("the contender of %s is left out: %s", enabled.gl_pathv[i], why.text);
    }
    globfree(&enabled);
}

/* Without root the other site's addresses cannot be read, and are left open. */
static void add_other_site(json_t *flows, bool expected)
{
    struct other_site site = {0};
    bool linked = file_exists(SITE_FILE);
    if (!linked && !expected)
        return;
    site_load(&site, NULL);
    for (int i = 0; i == 0 || i < site.count; i++)
        firewall_add(flows,
                     (struct flow){"disaster recovery", FLOW_IN | FLOW_OUT, "tcp", PORT_DR,
                                   .other = "the other site", .only_if = linked ? NULL : "one is linked",
                                   .other_address = i < site.count ? site.addresses[i] : NULL});
}

static struct text either(const json_t *flow, const char *key, const char *otherwise)
{
    return text_of("%s", json_text(flow, key)[0] != '\0' ? json_text(flow, key) : otherwise);
}

static struct text cell(const json_t *flow, int column)
{
    static const char *const headings[COLUMNS] = {"FOR",         "WAY",      "INTERFACE", "SOURCE",
                                                  "DESTINATION", "PROTOCOL", "PORT",      "ONLY IF"};
    if (flow == NULL)
        return text_of("%s", headings[column]);
    struct text port = json_text(flow, "types")[0] != '\0' ? text_of("type %s", json_text(flow, "types"))
                       : json_text(flow, "source_ports")[0] != '\0'
                           ? text_of("any, from %s", json_text(flow, "source_ports"))
                           : either(flow, "ports", "-");
    const struct text cells[COLUMNS] = {
        either(flow, "purpose", ""),
        either(flow, "direction", ""),
        either(flow, "interface", "any"),
        either(flow, "source_address", json_text(flow, "source")),
        either(flow, "destination_address", json_text(flow, "destination")),
        text_is(json_text(flow, "protocol"), "esp") ? text_of("esp (IP 50)") : either(flow, "protocol", ""),
        port,
        either(flow, "only_if", "")};
    return cells[column];
}

static void print_table(const json_t *flows)
{
    int widths[COLUMNS] = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t row = 0; row <= json_array_size(flows); row++) {
            char line[COLUMNS * sizeof(struct text)] = "";
            for (int column = 0; column < COLUMNS; column++) {
                struct text text = cell(row > 0 ? json_array_get(flows, row - 1) : NULL, column);
                widths[column] = (int)strlen(text.s) > widths[column] ? (int)strlen(text.s) : widths[column];
                TEXT_APPEND(line, "%-*s  ", widths[column], text.s);
            }
            if (pass > 0)
                say("%s", text_trim(line));
        }
    }
    say("Replies must pass too, as must everything on loopback.");
}

bool op_ports(const struct options *options, struct error *err)
{
    struct records_pair pairs[RECORDS_PAIR_MAX];
    bool node = group_exists() || file_exists(HOOK_PROGRAM);
    bool witness = GIVEN(options, OPT_WITNESS) || records_pairs(RECORDS_DIR, pairs) > 0 ||
                   (!node && !file_exists(CONTEND_PROGRAM));
    json_auto_t *flows = must(json_array());
    if ((group_exists() || (node && !witness)) && !add_node(flows, err))
        return false;
    if (witness)
        firewall_of_witness(flows);
    add_services(flows);
    add_other_site(flows, node && !witness);
    if (group_exists() && file_exists(ROUTER_PROGRAM))
        add_routers(flows);
    add_contenders(flows, !node && !witness);
    firewall_of_network(flows);
    if (GIVEN(options, OPT_JSON))
        return say_json(flows);
    print_table(flows);
    return true;
}
