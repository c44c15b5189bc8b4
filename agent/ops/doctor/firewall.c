#include "ops/doctor/firewall.h"

#define PORT_DNS 53
#define PORT_SNMP 161
#define PORT_TRAPS 162
#define PORT_NFS 2049

static json_t *ports(int first, int last)
{
    return first == 0 ? json_null()
                      : json_string((last > 0 ? text_of("%d-%d", first, last) : text_of("%d", first)).s);
}

void firewall_add(json_t *flows, struct flow flow)
{
    for (int direction = FLOW_IN; direction <= FLOW_OUT; direction++) {
        if ((flow.directions & direction) == 0)
            continue;
        const char *const ends[2][2] = {{flow.other, flow.other_address}, {"this machine", flow.own_address}};
        const char *const *from = ends[direction == FLOW_OUT];
        const char *const *to = ends[direction == FLOW_IN];
        json_array_append_new(
            flows,
            json_pack("{ss ss ss? ss ss? so ss ss? ss so ss? ss?}", "purpose", flow.purpose, "direction",
                      direction == FLOW_IN ? "in" : "out", "interface", flow.interface, "source", from[0],
                      "source_address", from[1], "source_ports", ports(flow.source_port, 0), "destination",
                      to[0], "destination_address", to[1], "protocol", flow.protocol, "ports",
                      ports(flow.port, flow.last_port), "types", flow.types, "only_if", flow.only_if));
    }
}

/* link: that of a heartbeat, or HEARTBEAT_MAX for replication. */
static void add_between(json_t *flows, const struct group *group, int link, struct flow flow)
{
    flow.directions = FLOW_IN | FLOW_OUT;
    flow.other = group != NULL ? group->peer.name : "the other node";
    if (group != NULL) {
        const struct endpoint *own =
            link < HEARTBEAT_MAX ? &group->self.heartbeat[link] : &group->self.replication;
        flow.interface = own->interface;
        flow.own_address = own->address;
        flow.other_address =
            (link < HEARTBEAT_MAX ? &group->peer.heartbeat[link] : &group->peer.replication)->address;
    }
    firewall_add(flows, flow);
}

static bool replication_has_own_link(const struct group *group)
{
    for (int link = 0; group != NULL && link < group->heartbeats; link++)
        if (text_is(group->self.heartbeat[link].address, group->self.replication.address) &&
            text_is(group->peer.heartbeat[link].address, group->peer.replication.address))
            return false;
    return group != NULL;
}

/* A name's settings are on the volume, so the secondary cannot tell whether there is one. */
static void add_any_dns(json_t *flows)
{
    firewall_add(flows, (struct flow){"DNS updates", FLOW_OUT, "udp", PORT_DNS, .other = "the DNS server",
                                      .only_if = "a DNS name is set"});
}

void firewall_of_node(json_t *flows, const struct group *group, const struct witness *witness)
{
    const struct flow requests = {"mqha-peer", .protocol = "tcp", .port = PORT_PEER};
    int links = group != NULL ? group->heartbeats : HEARTBEAT_MAX;
    for (int link = 0; link < links; link++)
        add_between(flows, group, link,
                    (struct flow){"heartbeat", .protocol = "udp", .port = PORT_HEARTBEAT_BASE + link});
    for (int link = 0; link < (group != NULL ? links : 1); link++)
        add_between(flows, group, link, requests);
    if (replication_has_own_link(group))
        add_between(flows, group, HEARTBEAT_MAX, requests);
    add_between(flows, group, HEARTBEAT_MAX,
                (struct flow){"replication", .protocol = "tcp", .port = PORT_REPLICATION_BASE,
                              .last_port = PORT_REPLICATION_BASE + QM_MAX - 1});
    add_between(flows, group, 0,
                (struct flow){"pairing", .protocol = "tcp", .port = PORT_PAIRING,
                              .only_if = group != NULL ? "a node is replaced" : NULL});
    add_between(flows, group, 0,
                (struct flow){"drill", .protocol = "tcp", .port = PORT_DRILL, .only_if = "a drill is run"});

    if (witness == NULL)
        firewall_add(flows,
                     (struct flow){"mqha-peer on the clients' network", FLOW_IN | FLOW_OUT, "tcp", PORT_PEER,
                                   .other = group != NULL ? group->peer.name : "the other node"});
    if (witness == NULL)
        firewall_add(flows, (struct flow){"witness", FLOW_OUT, "tcp", PORT_WITNESS, .other = "the witness",
                                          .only_if = "one is added"});
    for (int i = 0; witness != NULL && i < witness->address_count; i++)
        firewall_add(flows, (struct flow){"witness", FLOW_OUT, "tcp", PORT_WITNESS, .other = witness->name,
                                          .other_address = witness->addresses[i]});
    add_any_dns(flows);
}

/* A firewall on the node itself also sees the packets inside, so replication's own flow stays. */
void firewall_of_encryption(json_t *flows, const struct group *group)
{
    add_between(flows, group, HEARTBEAT_MAX, (struct flow){"encrypted replication", .protocol = "esp"});
}

void firewall_of_witness(json_t *flows)
{
    firewall_add(flows, (struct flow){"witness", FLOW_IN, "tcp", PORT_WITNESS, .other = "its pairs' nodes"});
}

static void add_clients(json_t *flows, const struct qm *qm, bool moves)
{
    firewall_add(flows, (struct flow){text_of("clients of %s", qm->name).s, FLOW_IN, "tcp", qm->port,
                                      .other = "clients"});
    /* To a firewall that tracks connections, the packets of system/net/reset.h are no replies. */
    if (moves)
        firewall_add(flows, (struct flow){text_of("resets of %s", qm->name).s, FLOW_OUT, "tcp",
                                          .other = "clients", .source_port = qm->port});
}

void firewall_of_qm(json_t *flows, const struct qm *qm, const struct dns_name *dns)
{
    add_clients(flows, qm, qm->replicated);
    /* Membership is in the broker's configuration, which the secondary cannot read either. */
    if (qm->replicated && text_starts(qm->profile, "activemq"))
        firewall_add(flows, (struct flow){text_of("bridges to %s", qm->name).s, FLOW_OUT, "tcp", qm->port,
                                          .other = "its floating address",
                                          .only_if = "it is in a network of brokers"});
    if (dns != NULL)
        firewall_add(flows,
                     (struct flow){text_of("DNS updates of %s", qm->name).s, FLOW_OUT, "udp", dns->port,
                                   .other = "the DNS server", .other_address = dns->server});
}

void firewall_of_contender(json_t *flows)
{
    firewall_add(flows,
                 (struct flow){"shared directories", FLOW_OUT, "tcp", PORT_NFS, .other = "the NFS server"});
    add_any_dns(flows);
}

void firewall_of_contended(json_t *flows, const struct qm *qm)
{
    add_clients(flows, qm, true);
}

void firewall_of_snmp(json_t *flows)
{
    static const char when[] = "snmpd is set up";
    firewall_add(
        flows, (struct flow){"SNMP polls", FLOW_IN, "udp", PORT_SNMP, .other = "monitors", .only_if = when});
    firewall_add(flows, (struct flow){"SNMP traps", FLOW_OUT, "udp", PORT_TRAPS, .other = "monitors",
                                      .only_if = when});
}

void firewall_of_network(json_t *flows)
{
    static const char ipv6[] = "IPv6 is used";
    firewall_add(flows,
                 (struct flow){"address resolution", FLOW_IN | FLOW_OUT, "arp", .other = "neighbours"});
    firewall_add(flows, (struct flow){"errors and path MTU", FLOW_IN | FLOW_OUT, "icmp", .other = "anyone",
                                      .types = "3"});
    firewall_add(flows, (struct flow){"errors and path MTU", FLOW_IN | FLOW_OUT, "icmpv6", .other = "anyone",
                                      .types = "1-4", .only_if = ipv6});
    firewall_add(flows, (struct flow){"neighbour discovery", FLOW_IN | FLOW_OUT, "icmpv6",
                                      .other = "neighbours", .types = "130-136,143", .only_if = ipv6});
}
