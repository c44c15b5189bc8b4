#include "addons/router/rules_file.h"
#include "ops/doctor/cmd_doctor.h"
#include "ops/doctor/firewall.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* Those of one purpose and direction, as "SOURCE>DESTINATION PROTOCOL PORTS;". */
static struct text listed(const json_t *flows, const char *purpose, const char *direction)
{
    struct text all = {""};
    size_t index;
    json_t *flow;
    json_array_foreach (flows, index, flow)
        if (text_is(json_text(flow, "purpose"), purpose) && text_is(json_text(flow, "direction"), direction))
            TEXT_APPEND(all.s, "%s>%s %s %s;", json_text(flow, "source_address"),
                        json_text(flow, "destination_address"), json_text(flow, "protocol"),
                        json_text(flow, "ports"));
    return all;
}

static const struct group PAIR = {
    .heartbeats = 2,
    .self = {1, "alpha", {{"eth13", "10.0.1.1"}, {"eth17", "10.0.2.1"}}, {"eth21", "10.0.3.1"}},
    .peer = {2, "beta", {{"eno1", "10.0.1.2"}, {"eno2", "10.0.2.2"}}, {"eno3", "10.0.3.2"}}};

TEST(a_pair_has_each_port_on_its_own_link)
{
    json_auto_t *flows = must(json_array());
    firewall_of_node(
        flows, &PAIR,
        &(struct witness){.name = "w", .address_count = 2, .addresses = {"10.0.9.1", "10.0.8.1"}});
    CHECK_TEXT(listed(flows, "heartbeat", "in").s, "10.0.1.2>10.0.1.1 udp 5405;10.0.2.2>10.0.2.1 udp 5406;");
    CHECK_TEXT(listed(flows, "mqha-peer", "out").s,
               "10.0.1.1>10.0.1.2 tcp 7790;10.0.2.1>10.0.2.2 tcp 7790;10.0.3.1>10.0.3.2 tcp 7790;");
    CHECK_TEXT(listed(flows, "replication", "out").s, "10.0.3.1>10.0.3.2 tcp 7800-7863;");
    CHECK_TEXT(listed(flows, "witness", "out").s, ">10.0.9.1 tcp 7791;>10.0.8.1 tcp 7791;");
    CHECK_TEXT(listed(flows, "witness", "in").s, "");
}

TEST(one_link_is_listed_once_and_a_lone_machine_knows_no_addresses)
{
    struct group trial = PAIR;
    trial.heartbeats = 1;
    trial.self.replication = trial.self.heartbeat[0];
    trial.peer.replication = trial.peer.heartbeat[0];
    json_auto_t *flows = must(json_array());
    firewall_of_node(flows, &trial, NULL);
    CHECK_TEXT(listed(flows, "mqha-peer", "in").s, "10.0.1.2>10.0.1.1 tcp 7790;");

    json_array_clear(flows);
    firewall_of_node(flows, NULL, NULL);
    CHECK_TEXT(listed(flows, "heartbeat", "out").s, "> udp 5405;> udp 5406;");
    CHECK_TEXT(listed(flows, "pairing", "in").s, "> tcp 7789;");
    CHECK_TEXT(listed(flows, "witness", "out").s, "> tcp 7791;");
}

TEST(a_queue_manager_adds_its_clients_and_its_dns_server)
{
    json_auto_t *flows = must(json_array());
    firewall_of_qm(flows, &QM1, &(struct dns_name){.server = "2001:db8::53", .port = 5353});
    CHECK_TEXT(listed(flows, "clients of QM1", "in").s, text_of("> tcp %d;", QM1.port).s);
    CHECK_TEXT(listed(flows, "resets of QM1", "out").s, "> tcp ;");
    CHECK_TEXT(listed(flows, "DNS updates of QM1", "out").s, ">2001:db8::53 udp 5353;");
}

TEST(only_activemq_is_bridged)
{
    struct qm qm = QM1;
    json_auto_t *flows = must(json_array());
    firewall_of_qm(flows, &qm, NULL);
    CHECK_TEXT(listed(flows, "bridges to QM1", "out").s, "");
    TEXT_COPY(qm.profile, "activemq");
    firewall_of_qm(flows, &qm, NULL);
    CHECK_TEXT(listed(flows, "bridges to QM1", "out").s, text_of("> tcp %d;", QM1.port).s);
}

TEST(a_router_adds_its_clients_and_each_channel)
{
    AUTO_ROUTING struct routing *rules =
        rules_file_parse("rules",
                         "[router]\nlisten = 192.0.2.150:61613\n"
                         "[channel A]\nqmgr = PARIS\naddress = 192.0.2.101:7001\n"
                         "[channel B]\nqmgr = TOKYO\naddress = [2001:db8::2]:7002\n",
                         &problem);
    REQUIRE(CHECK_OK(rules != NULL));
    const struct router_definition router = {.name = "FRONT", .interface = "eth0"};
    json_auto_t *flows = must(json_array());
    ports_of_router(flows, &router, rules);
    CHECK_TEXT(listed(flows, "clients of router FRONT", "in").s, ">192.0.2.150 tcp 61613;");
    CHECK_TEXT(listed(flows, "channel A of router FRONT", "out").s, ">192.0.2.101 tcp 7001;");
    CHECK_TEXT(listed(flows, "channel B of router FRONT", "out").s, ">2001:db8::2 tcp 7002;");
    CHECK_TEXT(listed(flows, "replies through router FRONT", "in").s, "");
    rules->mode = MODE_CONNECTIONS;
    ports_of_router(flows, &router, rules);
    CHECK_TEXT(listed(flows, "replies through router FRONT", "in").s, "> tcp ;");
}

TEST(a_contender_reaches_its_server_and_resets_dead_connections)
{
    json_auto_t *flows = must(json_array());
    firewall_of_contender(flows);
    CHECK_TEXT(listed(flows, "shared directories", "out").s, "> tcp 2049;");
    struct qm qm = QM1;
    qm.replicated = false;
    firewall_of_contended(flows, &qm);
    CHECK_TEXT(listed(flows, "clients of QM1", "in").s, text_of("> tcp %d;", QM1.port).s);
    CHECK_TEXT(listed(flows, "resets of QM1", "out").s, "> tcp ;");
}

TEST(the_web_service_is_listed_only_beyond_loopback)
{
    static const char *const rows[][2] = {
        {"", ""},
        {"127.0.0.2, [::1]:8000", ""},
        {"*", "> tcp 7792;"},
        {"localhost 192.0.2.1:8080 [2001:db8::1]", ">192.0.2.1 tcp 8080;>2001:db8::1 tcp 7792;"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        struct site site;
        json_auto_t *flows = must(json_array());
        REQUIRE(CHECK_OK(listen_parse(rows[i][0], "", &site, &problem)));
        ports_of_web(flows, &site);
        CHECK_TEXT(listed(flows, "mqha-web", "in").s, rows[i][1]);
    }
}
