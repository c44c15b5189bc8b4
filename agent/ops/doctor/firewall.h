/* What a firewall on or before this machine must let through. No I/O.
 *
 * A flow is {purpose, direction, interface, source, source_address, source_ports, destination,
 * destination_address, protocol, ports, types, only_if}; docs/firewall.md explains them. Each opens a
 * conversation, whose replies must pass too. Only the flows of the brokers, of routers, of mqha-web and of a
 * DNS server depend on more than the addresses: the others cover every queue manager that the group can have.
 */
#ifndef MQHA_OPS_DOCTOR_FIREWALL_H
#define MQHA_OPS_DOCTOR_FIREWALL_H

#include "addons/router/rules.h"
#include "addons/web/listen.h"
#include "ops/dns/name.h"
#include "state/witness_file.h"

/* group is NULL before pairing, and witness without one; their addresses are then left open. */
void firewall_of_node(json_t *flows, const struct group *group, const struct witness *witness);
void firewall_of_witness(json_t *flows);

/* dns is NULL unless it has a name. */
void firewall_of_qm(json_t *flows, const struct qm *qm, const struct dns_name *dns);

/* The same on both nodes, since either may run it. */
void firewall_of_router(json_t *flows, const struct router_definition *router, const struct routing *rules);

/* What a machine with contenders needs once, and what each of their queue managers adds. */
void firewall_of_contender(json_t *flows);
void firewall_of_contended(json_t *flows, const struct qm *qm);

void firewall_of_web(json_t *flows, const struct site *site);
void firewall_of_snmp(json_t *flows);

/* What IP itself needs, and floating addresses too. */
void firewall_of_network(json_t *flows);

#endif
