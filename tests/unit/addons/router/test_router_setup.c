/* A router in the CIB, and a network in ActiveMQ's configuration. */
#include <string.h>

#include "addons/router/activemq_network.h"
#include "addons/router/activemq_xml.h"
#include "addons/router/cib.h"
#include "addons/router/resource.h"
#include "system/broker/bundle.h"
#include "system/broker/profile.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_read.h"
#include "tests/unit/check.h"

#define RULES "[router]|listen = 192.0.2.9:1|[channel C]|qmgr = A|address = 192.0.2.1:1|[queue Q@A]|"

TEST(a_router_comes_and_goes_and_is_not_foreign)
{
    AUTO_FREE char *empty = cib_initial_text("pacemaker-3.7");
    AUTO_XML xmlDoc *document = must(xml_parse(empty, NULL));
    xmlNode *cib = xmlDocGetRootElement(document);
    struct router_definition read[ROUTER_MAX], router = {"FRONT", "eth0", RULES, "A", NULL};
    cib_put_router(cib, &router);
    router = (struct router_definition){"FRONT", "eth0", RULES, "", "GONE A"};
    cib_put_router(cib, &router);
    REQUIRE(CHECK_INT(cib_read_routers(cib, read), 1));
    CHECK(text_is(read[0].name, "FRONT") && text_is(read[0].interface, "eth0") && read[0].suspended == NULL);
    AUTO_ROUTING struct routing *rules = router_rules(&read[0], &problem);
    REQUIRE(CHECK_OK(rules));
    CHECK(rules->qmgrs[0].drained && !rules->qmgrs[0].suspended);
    CHECK_INT(cib_count_foreign_resources(cib), 0);

    xmlNode *ban = xml_add(xml_child(xml_child(cib, "configuration"), "constraints"), "rsc_location", NULL);
    xml_set(ban, "rsc", "mqha-router-FRONT");
    cib_remove_router(cib, &router);
    AUTO_FREE char *after = xml_text(cib);
    CHECK_TEXT(after, empty);
}

TEST(a_broker_joins_a_network_once_and_can_leave_it)
{
    struct profile profile;
    REQUIRE(CHECK_OK(profile_read(source_path("packaging/profiles/activemq.profile").s, &profile, &problem)));
    json_auto_t *others = json_pack("{ss ss}", "B", "192.0.2.2:61616", "C", "[2001:db8::3]:61617");
    AUTO_FREE char *joined = activemq_xml_config_edit(profile.seed, others, "shared", &problem);
    REQUIRE(CHECK_OK(joined));
    static const char *const parts[] = {"name=\"mqha-to-B\" uri=\"static:(tcp://192.0.2.2:61616?",
                                        "mqha-to-C",
                                        "messageTTL=\"-1\" consumerTTL=\"1\"",
                                        "enableAudit=\"false\"",
                                        "replayWhenNoConsumers=\"true\"",
                                        "username=\"mqha-network\"",
                                        "password=\"${password}\"",
                                        "<!-- For TLS only"};
    for (size_t i = 0; i < COUNT(parts); i++)
        CHECK_HAS(joined, parts[i]);
    CHECK_TEXT(activemq_xml_config_password(joined).s, "shared");
    AUTO_FREE char *again = activemq_xml_config_edit(joined, others, "shared", &problem);
    CHECK_TEXT(again, joined);
    AUTO_FREE char *left = activemq_xml_config_edit(joined, NULL, "", &problem);
    CHECK_LACKS(left, "networkConnector");
    CHECK_LACKS(left, "shared");
}

TEST(a_restored_copy_is_out_of_its_network)
{
    struct profile profile;
    REQUIRE(CHECK_OK(profile_read(source_path("packaging/profiles/activemq.profile").s, &profile, &problem)));
    json_auto_t *others = json_pack("{ss}", "B", "192.0.2.2:61616");
    AUTO_FREE char *joined = activemq_xml_config_edit(profile.seed, others, "shared", &problem);
    REQUIRE(CHECK_OK(joined));
    json_auto_t *setup = json_object();
    bundle_put(setup, profile.config_name, joined);
    CHECK(activemq_network_withdraw_setup(setup, &profile));
    AUTO_FREE char *left = bundle_text(setup, profile.config_name, NULL);
    CHECK_HAS(left, "<broker");
    CHECK_LACKS(left, "networkConnector");

    const char *const outside[] = {left, profile.seed, "appendonly yes", "",
                                   "<beans><broker><networkConnectors><networkConnector "
                                   "name='mine'/></networkConnectors></broker></beans>"};
    for (size_t i = 0; i < COUNT(outside); i++) {
        check_row("%zu", i);
        bundle_put(setup, profile.config_name, outside[i]);
        json_auto_t *before = json_deep_copy(setup);
        CHECK(!activemq_network_withdraw_setup(setup, &profile) && json_equal(before, setup));
    }
}

TEST(the_operators_own_policies_and_connectors_stay)
{
    json_auto_t *others = json_pack("{ss}", "B", "192.0.2.2:61616");
    AUTO_FREE char *joined = activemq_xml_config_edit(
        "<beans><broker><destinationPolicy><policyMap><policyEntries><policyEntry queue='A.>' "
        "memoryLimit='1mb'/>"
        "<policyEntry topic='>'/></policyEntries></policyMap></destinationPolicy>"
        "<networkConnectors><networkConnector name='mine'/></networkConnectors></broker></beans>",
        others, "shared", &problem);
    CHECK_HAS(joined, "memoryLimit=\"1mb\" enableAudit=\"false\"");
    CHECK_HAS(joined, "<policyEntry topic=\"&gt;\"/>");
    CHECK_HAS(joined, "name=\"mine\"");
    CHECK_HAS(joined, "brokerId=\"${id}\"");
    CHECK_FAILS(activemq_xml_config_edit("appendonly yes", others, "", &problem), FAULT_REFUSED,
                "not ActiveMQ's");
    CHECK_FAILS(activemq_xml_config_edit(
                    "<beans><broker><plugins><jaasAuthenticationPlugin/></plugins></broker></beans>", others,
                    "", &problem),
                FAULT_REFUSED, "JAAS");
}
