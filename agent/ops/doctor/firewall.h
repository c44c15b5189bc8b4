/* What a firewall on or before this machine must let through. No I/O.
 *
 * A flow is {purpose, direction, interface, source, source_address, source_ports, destination,
 * destination_address, protocol, ports, types, only_if}; `mqha ports --help` explains them. Each opens a
 * conversation, whose replies must pass too. Only the flows of the brokers, of routers, of mqha-web and of a
 * DNS server depend on more than the addresses: the others cover every queue manager that the group can have.
 */
#pragma once

#include "ops/dns/name.h"
#include "state/witness_file.h"

enum {
    FLOW_IN = 1,
    FLOW_OUT = 2
};

/* NULL leaves a thing open. */
struct flow {
    const char *purpose;
    int directions;
    const char *protocol;
    int port; /* the destination's */
    int last_port;
    const char *other; /* who is at the far end */
    const char *other_address;
    const char *own_address;
    const char *interface;
    int source_port;
    const char *types; /* of ICMP */
    const char *only_if;
};

void firewall_add(json_t *flows, struct flow flow);

/* group is NULL before pairing, and witness without one; their addresses are then left open. */
void firewall_of_node(json_t *flows, const struct group *group, const struct witness *witness);
void firewall_of_encryption(json_t *flows, const struct group *group);
void firewall_of_witness(json_t *flows);

/* dns is NULL unless it has a name. */
void firewall_of_qm(json_t *flows, const struct qm *qm, const struct dns_name *dns);

/* What a machine with contenders needs once, and what each of their queue managers adds. */
void firewall_of_contender(json_t *flows);
void firewall_of_contended(json_t *flows, const struct qm *qm);

void firewall_of_snmp(json_t *flows);

/* What IP itself needs, and floating addresses too. */
void firewall_of_network(json_t *flows);
