#include <stdlib.h>

#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_fencing.h"
#include "system/pacemaker/cib_read.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct cib_facts facts;
static const struct cib_qm *const QM = &facts.qms[0];

#define PAIR(name, value) "<nvpair name='" name "' value='" value "'/>"
#define OP(operation, call, result)                                                                          \
    "<lrm_rsc_op operation='" operation "' call-id='" call "' rc-code='" result "'/>"
#define PENDING(operation) "<lrm_rsc_op operation='" operation "' call-id='-1' op-status='-1' interval='0'/>"

/* What differs from a CIB with two online nodes and QM1. The history and the attributes are alpha's. */
struct parts {
    const char *options, *resources, *constraints, *attributes, *replica, *broker, *alpha;
};

static const char *or_empty(const char *text)
{
    return text != NULL ? text : "";
}

static xmlDoc *cib_of(struct parts parts)
{
    char text[4096];
    TEXT_FORMAT(
        text,
        "<cib><configuration><crm_config><cluster_property_set id='options'>%s</cluster_property_set>"
        "</crm_config><nodes><node id='1' uname='alpha'/><node id='2' uname='beta'/></nodes>"
        "<resources>%s</resources><constraints>%s</constraints></configuration><status>"
        "<node_state id='1' %s><transient_attributes><instance_attributes>%s</instance_attributes>"
        "</transient_attributes><lrm><lrm_resources><lrm_resource id='mqha-QM1-replica'>%s</lrm_resource>"
        "<lrm_resource id='mqha-QM1-broker'>%s</lrm_resource></lrm_resources></lrm></node_state>"
        "<node_state id='2' crmd='1769851800' join='member'/></status></cib>",
        or_empty(parts.options), or_empty(parts.resources), or_empty(parts.constraints),
        parts.alpha != NULL ? parts.alpha : "crmd='online' join='member'", or_empty(parts.attributes),
        or_empty(parts.replica), or_empty(parts.broker));
    xmlDoc *document = must(xml_parse(text, NULL));
    cib_put_definition(xmlDocGetRootElement(document), &QM1);
    cib_add_resources(xmlDocGetRootElement(document), &QM1, TIMING_DEFAULT);
    return document;
}

static void read_parts(struct parts parts)
{
    AUTO_XML xmlDoc *document = cib_of(parts);
    cib_read(xmlDocGetRootElement(document), 1, &facts);
}

TEST(a_node_knows_the_cib_once_it_has_joined)
{
    read_parts((struct parts){0});
    CHECK(facts.known && facts.nodes[PEER].online && facts.qm_count == 1 && cib_qm_controlled(QM));
    CHECK_TEXT(facts.nodes[PEER].name, "beta");
    CHECK_TEXT(QM->def.uid, "0123456789abcdef");

    static const char *const absent[] = {"crmd='online' join='pending'", "crmd='offline' join='member'",
                                         "crmd='0' join='member'", ""};
    for (size_t i = 0; i < COUNT(absent); i++) {
        check_row("%s", absent[i]);
        read_parts((struct parts){.alpha = absent[i], .replica = OP("promote", "1", "0")});
        CHECK(!facts.known && !QM->on[SELF].promoted);
    }
}

TEST(what_is_no_cib)
{
    CHECK_FAILS(xml_parse("<cib>", &problem), FAULT_FAILED, "not XML");
    AUTO_XML xmlDoc *document = xml_parse("<other/>", &problem);
    cib_read(xmlDocGetRootElement(document), 1, &facts);
    CHECK(!facts.known && facts.qm_count == 0);
}

TEST(the_latest_action_decides_what_runs)
{
    static const char *const rows[][2] = {
        {"", ""},
        {OP("monitor", "1", "7"), ""},
        {OP("start", "2", "0"), "active running"},
        {OP("start", "2", "1"), "active"},
        {OP("promote", "10", "0") OP("monitor", "9", "0"), "active promoted"},
        {OP("promote", "3", "0") OP("monitor", "4", "8"), "active promoted"},
        {OP("monitor", "4", "8") OP("demote", "5", "0"), "active running"},
        {OP("stop", "6", "0") OP("monitor", "4", "8"), ""},
        {OP("stop", "6", "1"), "active"},
        {PENDING("start"), "active"},
        {OP("monitor", "4", "0") PENDING("promote"), "active running"},
        {PENDING("demote"), "active promoted"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        read_parts((struct parts){.replica = rows[i][0], .broker = rows[i][0]});
        const struct placement *here = &QM->on[SELF];
        CHECK_TEXT(text_of("%s%s%s", here->replica_active ? "active" : "", here->promoted ? " promoted" : "",
                           here->broker_running ? " running" : "")
                       .s,
                   rows[i][1]);
        CHECK(!here->replica_unprobed && QM->on[PEER].replica_unprobed);
    }
}

TEST(a_broker_that_still_loads_does_not_run_yet)
{
    read_parts((struct parts){.broker = PENDING("start")});
    CHECK(QM->on[SELF].start_pending && !QM->on[SELF].loading);
    read_parts(
        (struct parts){.broker = OP("start", "2", "0"), .attributes = PAIR("mqha-QM1-loading", "true")});
    CHECK(QM->on[SELF].loading && !QM->on[SELF].start_pending && !QM->on[SELF].broker_running);
}

TEST(what_an_operator_adds_steers_a_queue_manager)
{
    static const struct parts steering[] = {
        {.constraints = "<rsc_location id='a' rsc='mqha-QM1-broker' node='beta' score='5'/>"},
        {.constraints = "<rsc_location id='a' rsc-pattern='.*' node='beta' score='5'/>"},
        {.constraints = "<rsc_order id='a' first='mqha-QM1-broker' then='web'/>"},
        {.constraints = "<rsc_colocation id='a' rsc='web' with-rsc='mqha-QM1-replica-clone'/>"},
        {.constraints = "<rsc_order id='a'><resource_set><resource_ref "
                        "id='mqha-QM1-broker'/></resource_set></rsc_order>"},
        {.options = PAIR("stop-all-resources", "yes")},
        {.options = PAIR("node-health-strategy", "migrate-on-red")},
    };
    for (size_t i = 0; i < COUNT(steering); i++) {
        check_row("%zu", i);
        read_parts(steering[i]);
        CHECK(QM->steered);
    }
    AUTO_XML xmlDoc *document =
        cib_of((struct parts){.constraints = "<rsc_order id='a' first='web' then='mqha-QM10-broker'/>",
                              .options = PAIR("stop-all-resources", "no")});
    cib_set_move(xmlDocGetRootElement(document), &QM1, "beta");
    cib_read(xmlDocGetRootElement(document), 1, &facts);
    CHECK(!QM->steered && QM->moving && QM->on[PEER].called && !QM->on[SELF].called);
}

TEST(scores_and_failures)
{
    AUTO_XML xmlDoc *document = cib_of((struct parts){
        .attributes = PAIR("master-mqha-QM1-replica",
                           "-INFINITY") PAIR("fail-count-mqha-QM1-broker#monitor_10000", "2")
            PAIR("fail-count-mqha-QM1-broker#start_0", "1") PAIR("fail-count-mqha-QM10-broker#start_0", "9")
                PAIR("last-failure-mqha-QM1-broker#start_0", "1769851800"),
        .broker =
            "<lrm_rsc_op id='mqha-QM1-broker_last_failure_0' operation='start' exit-reason='no port'/>"});
    cib_read(xmlDocGetRootElement(document), 2, &facts);
    const struct placement *alpha = &QM->on[PEER];
    CHECK_INT(alpha->score, -1000000);
    CHECK_INT(alpha->broker_failures, 3);
    CHECK_INT(alpha->last_failure, 1769851800000);
    CHECK_TEXT(alpha->failure, "broker start failed: no port");
    CHECK(alpha->barred_by_failures && !QM->on[SELF].barred_by_failures && QM->on[SELF].score == 0);
}

TEST(an_operators_constraints)
{
#define LOCATION "<rsc_location id='c' rsc='mqha-QM1-broker' "
#define ON_BETA "<expression attribute='#uname' operation='eq' value='beta'/>"
    static const char *const rows[][2] = {
        {LOCATION "node='ALPHA' score='-INFINITY'/>", "1 listed, barred: alpha"},
        {LOCATION "node='alpha' score='INFINITY'/>", "1 listed, barred: beta"},
        {LOCATION "node='alpha' score='-50'/>", "1 listed, barred:"},
        {LOCATION "><rule score='-INFINITY'>" ON_BETA "</rule></rsc_location>", "1 listed, barred: beta"},
        {LOCATION "><rule score='-INFINITY'>" ON_BETA "<date_expression/></rule></rsc_location>",
         "1 listed, barred: unknown"},
        {"<rsc_location id='c' rsc='web' node='alpha' score='-INFINITY'/>", "0 listed, barred:"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        read_parts((struct parts){.constraints = rows[i][0]});
        CHECK_TEXT(text_of("%d listed, barred:%s%s%s", QM->constraint_count,
                           QM->on[SELF].barred_by_constraint ? " alpha" : "",
                           QM->on[PEER].barred_by_constraint ? " beta" : "",
                           QM->unjudged_rule ? " unknown" : "")
                       .s,
                   rows[i][1]);
    }
}

TEST(maintenance_takes_control_away)
{
    read_parts((struct parts){.options = PAIR("maintenance-mode", "true")});
    CHECK(QM->unmanaged);
    read_parts((struct parts){.attributes = PAIR("maintenance", "on")});
    CHECK(QM->unmanaged);
}

TEST(the_longest_addresses_read_back)
{
    struct endpoint addresses[QM_ADDRESS_MAX];
    for (int i = 0; i < QM_ADDRESS_MAX; i++) {
        TEXT_COPY(addresses[i].interface, "fifteen-letters");
        TEXT_FORMAT(addresses[i].address, "2001:1db8:1111:2222:3333:4444:5555:666%d", i);
    }
    AUTO_XML xmlDoc *document = cib_of((struct parts){0});
    xmlNode *cib = xmlDocGetRootElement(document);
    cib_set_addresses(cib, &QM1, addresses, QM_ADDRESS_MAX);
    cib_read(cib, 1, &facts);
    REQUIRE(CHECK_INT(QM->address_count, QM_ADDRESS_MAX));
    for (int i = 0; i < QM_ADDRESS_MAX; i++) {
        CHECK_TEXT(QM->addresses[i].address, addresses[i].address);
        CHECK_TEXT(QM->addresses[i].interface, addresses[i].interface);
    }
}

TEST(edits_read_back)
{
    AUTO_XML xmlDoc *document = cib_of((struct parts){0});
    xmlNode *cib = xmlDocGetRootElement(document);
    cib_end_broker(cib, &QM1);
    cib_set_addresses(cib, &QM1, GROUP.self.heartbeat, 2);
    cib_set_node_attribute(cib, 2, "standby", "on");
    cib_set_move(cib, &QM1, "beta");
    cib_read(cib, 1, &facts);
    CHECK(QM->ended && facts.nodes[PEER].standby && !facts.nodes[SELF].standby && QM->constraint_count == 0);
    CHECK_TEXT(endpoints_text(QM->addresses, QM->address_count).s, "192.0.2.1@eth13 198.51.100.1@eth17");
    AUTO_FREE char *moving = xml_text(cib);
    CHECK_HAS(moving, "operation=\"eq\" value=\"beta\"");
    CHECK_LACKS(moving, "date_expression");

    cib_stop_replicas(cib, &QM1);
    cib_start_qm(cib, &QM1);
    cib_set_addresses(cib, &QM1, NULL, 0);
    cib_set_node_attribute(cib, 2, "standby", NULL);
    cib_set_move(cib, &QM1, NULL);
    cib_read(cib, 1, &facts);
    CHECK(!QM->ended && !facts.nodes[PEER].standby && QM->address_count == 0);
    AUTO_FREE char *moved = xml_text(cib);
    CHECK_LACKS(moved, "rsc_location");
}

TEST(edits_are_safe_to_repeat)
{
    AUTO_FREE char *initial = cib_initial_text("pacemaker-3.7");
    AUTO_XML xmlDoc *document = xml_parse(initial, &problem);
    xmlNode *cib = xmlDocGetRootElement(document);
    char *texts[2];
    for (int i = 0; i < 2; i++) {
        cib_put_definition(cib, &QM1);
        cib_add_resources(cib, &QM1, TIMING_DEFAULT);
        cib_end_broker(cib, &QM1);
        cib_set_addresses(cib, &QM1, GROUP.self.heartbeat, 1);
        cib_set_move(cib, &QM1, "beta");
        texts[i] = xml_text(cib);
    }
    CHECK_TEXT(texts[1], texts[0]);
    free(texts[0]);
    free(texts[1]);

    cib_remove_resources(cib, &QM1);
    cib_remove_definition(cib, &QM1);
    AUTO_FREE char *emptied = xml_text(cib);
    CHECK_TEXT(emptied, initial);
}

TEST(removal_spares_what_belongs_to_others)
{
    AUTO_XML xmlDoc *document = cib_of((struct parts){
        .resources = "<primitive id='web'/>",
        .constraints =
            "<rsc_order id='gone' first='mqha-QM1-broker' then='web'/><rsc_location id='kept' rsc='web'/>"
            "<rsc_order id='shared'><resource_set><resource_ref id='mqha-QM1-broker'/>"
            "<resource_ref id='web'/></resource_set></rsc_order>"});
    xmlNode *cib = xmlDocGetRootElement(document);
    CHECK_INT(cib_count_foreign_resources(cib), 1);
    cib_remove_resources(cib, &QM1);
    AUTO_FREE char *text = xml_text(cib);
    CHECK_HAS(
        text,
        "<resources><primitive id=\"web\"/></resources><constraints><rsc_location id=\"kept\" rsc=\"web\"/>"
        "<rsc_order id=\"shared\"><resource_set><resource_ref id=\"web\"/></resource_set></rsc_order>"
        "</constraints>");
}

#define DC(version) PAIR("dc-version", version)
#define NEXT_SET(attributes) "</cluster_property_set><cluster_property_set " attributes ">"

TEST(fencing_is_on_unless_it_is_switched_off)
{
    static const struct {
        const char *options;
        bool fencing;
    } rows[] = {
        {"", true},
        {PAIR("stonith-enabled", "true"), true},
        {PAIR("stonith-enabled", "false"), false},
        {PAIR("stonith-enabled", "Off"), false},
        {PAIR("stonith-enabled", "maybe"), true},
        {DC("3.0.2-4f2a") PAIR("fencing-enabled", "false"), false},
        {DC("3.0.2-4f2a") PAIR("stonith-enabled", "false"), false},
        {DC("3.0.2-4f2a") PAIR("stonith-enabled", "false") PAIR("fencing-enabled", "true"), true},
        {DC("3.0.2-4f2a") PAIR("stonith-enabled", "false") PAIR("fencing-enabled", "maybe"), true},
        {DC("3.0.10") PAIR("stonith-enabled", "true") PAIR("fencing-enabled", "no"), false},
        {DC("3.0.1-3.el10") PAIR("stonith-enabled", "false") PAIR("fencing-enabled", "true"), false},
        {DC("3.0.0-3.0.0") PAIR("fencing-enabled", "false"), true},
        {DC("2.1.5-a3f4") PAIR("stonith-enabled", "true") PAIR("fencing-enabled", "false"), true},
        {PAIR("stonith-enabled", "false") NEXT_SET("id='site'") PAIR("stonith-enabled", "true"), false},
        {PAIR("stonith-enabled", "false") NEXT_SET("score='1'") PAIR("stonith-enabled", "true"), true},
        {NEXT_SET("score='INFINITY'") PAIR("stonith-enabled", "true") NEXT_SET("id='cib-bootstrap-options'")
             PAIR("stonith-enabled", "false"),
         false},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].options);
        read_parts((struct parts){.options = rows[i].options});
        CHECK_INT(facts.stonith, rows[i].fencing);
    }
}

#define DEVICE(id, pairs)                                                                                    \
    "<primitive id='" id "' class='stonith'><instance_attributes>" pairs "</instance_attributes></"          \
    "primitive>"

/* Lets that node do its job, if it has one. */
static bool tend_delay(xmlNode *cib, int self)
{
    cib_read(cib, self, &facts);
    if (facts.fence_delay_due)
        cib_set_fence_delay(cib, &facts);
    return facts.fence_delay_due;
}

static const char *delay_of(xmlNode *cib, const char *device)
{
    const char *value =
        xml_nvpair(xml_descendant(cib, "primitive", device), "instance_attributes", "pcmk_delay_base");
    return value != NULL ? value : "";
}

TEST(the_node_that_serves_more_is_fenced_later)
{
    AUTO_XML xmlDoc *document =
        cib_of((struct parts){.resources = DEVICE("one", "") "<group>" DEVICE("two", "") "</group>"});
    xmlNode *cib = xmlDocGetRootElement(document);
    CHECK(!tend_delay(cib, 2) && tend_delay(cib, 1) && !tend_delay(cib, 1) && !tend_delay(cib, 2));
    CHECK_TEXT(delay_of(cib, "one"), "beta:0s;alpha:10s");

    cib_read(cib, 2, &facts);
    facts.qms[0].on[SELF].broker_running = true;
    CHECK(cib_fence_delay_due(cib, &facts, 2));
    cib_set_fence_delay(cib, &facts);
    CHECK_TEXT(delay_of(cib, "one"), "beta:10s;alpha:0s");
    CHECK_TEXT(delay_of(cib, "two"), "beta:10s;alpha:0s");
    CHECK(!cib_fence_delay_due(cib, &facts, 2));
    CHECK(!tend_delay(cib, 1) && !tend_delay(cib, 2)); /* a tie changes nothing */

    cib_read(cib, 1, &facts);
    facts.qms[0].on[SELF].broker_running = true;
    CHECK(cib_fence_delay_due(cib, &facts, 1));
    facts.nodes[PEER].online = false;
    CHECK(!cib_fence_delay_due(cib, &facts, 1));
}

TEST(the_fence_delay_outweighs_priorities_and_yields_to_the_operators)
{
    read_parts((struct parts){0});
    CHECK(!facts.fence_delay_due);
    AUTO_XML xmlDoc *document = cib_of((struct parts){.options = PAIR("priority-fencing-delay", "15s"),
                                                      .resources = DEVICE("one", "") DEVICE("two", "")});
    xmlNode *cib = xmlDocGetRootElement(document);
    CHECK(tend_delay(cib, 1));
    CHECK_TEXT(delay_of(cib, "one"), "beta:0s;alpha:25s");

    xmlNode *theirs = xml_child(xml_descendant(cib, "primitive", "two"), "instance_attributes");
    xml_add(theirs, "nvpair", (const char *[]){"name", "pcmk_delay_base", "value", "5", NULL});
    CHECK(tend_delay(cib, 1) && !tend_delay(cib, 1));
    CHECK_TEXT(delay_of(cib, "one"), "");
    CHECK_TEXT(delay_of(cib, "two"), "5");
}

TEST(a_timing_profile_rewrites_pacemakers_timers_and_can_be_undone)
{
    AUTO_FREE char *initial = cib_initial_text("pacemaker-3.7");
    AUTO_XML xmlDoc *document = xml_parse(initial, &problem);
    xmlNode *cib = xmlDocGetRootElement(document);
    cib_put_definition(cib, &QM1);
    cib_add_resources(cib, &QM1, TIMING_DEFAULT);
    cib_read(cib, 1, &facts);
    AUTO_FREE char *before = xml_text(cib);
    CHECK_HAS(before, "interval=\"11s\" timeout=\"60s\"");

    cib_set_timing(cib, &facts, TIMING_VM);
    AUTO_FREE char *patient = xml_text(cib);
    CHECK_HAS(patient, "name=\"dc-deadtime\" value=\"20s\"");
    CHECK_HAS(patient, "interval=\"21s\" timeout=\"114s\"");
    CHECK_LACKS(patient, "interval=\"10s\"");

    cib_set_timing(cib, &facts, TIMING_DEFAULT);
    AUTO_FREE char *after = xml_text(cib);
    CHECK_TEXT(after, before);
}

TEST(a_restart_in_place_shows_as_a_failure)
{
    read_parts(
        (struct parts){.attributes = "<nvpair name='fail-count-mqha-QM1-broker#asyncmon_0' value='1'/>"});
    CHECK_INT(QM->on[SELF].broker_failures, 1);
    CHECK_TEXT(QM->on[SELF].failure, "broker ended");
}

TEST(a_move_and_a_shutdown_are_seen)
{
    read_parts(
        (struct parts){.attributes = "<nvpair name='shutdown' value='1769851800'/>",
                       .constraints = "<rsc_location id='mqha-QM1-move' rsc='mqha-QM1-replica-clone'/>"});
    CHECK(facts.nodes[SELF].shutting_down && !facts.nodes[PEER].shutting_down);
    CHECK(QM->moving && QM->constraint_count == 0);
}
