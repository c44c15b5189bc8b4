/* The two nodes of an HA group and the links between them. Nodes are identified by id, never by name. */
#pragma once

#include "base/ip.h"
#include "core/qm.h"
#include "core/timing.h"

#define HEARTBEAT_MAX 2
#define NODE_NAME_SIZE 65

/* An address on an interface, spelled as by ip_text. Only a floating address can be IPv6. */
struct endpoint {
    char interface[16];
    char address[INET6_ADDRSTRLEN];
};

/* Holds the floating addresses of a queue manager, which a struct text does not. */
struct endpoints_text {
    char s[QM_ADDRESS_MAX * sizeof(struct endpoint)];
};

/* Floating addresses: "ADDRESS@INTERFACE", separated by blanks or commas. NULL is an empty list. */
bool endpoints_parse(const char *text, struct endpoint *endpoints, int max, int *count, struct error *err);
struct endpoints_text endpoints_text(const struct endpoint *endpoints, int count);

/* An address of either family that clients can connect to, in any spelling. Gives its one spelling. */
bool address_parse_floating(const char *text, char address[INET6_ADDRSTRLEN], struct error *err);

/* For the links and the witness: an IPv4 address that a host can have, so not loopback, multicast, broadcast
 * or zero. */
bool address_check(const char *address, struct error *err);

/* What a host, an interface or a volume group can be called, and so is safe in a configuration file. */
bool name_is_plain(const char *name);

struct member {
    int id; /* 1 or 2, also in Corosync and the CIB */
    char name[NODE_NAME_SIZE];
    struct endpoint heartbeat[HEARTBEAT_MAX];
    struct endpoint replication;
};

/* Of replication. All but the first and the last can be set. */
enum encryption {
    ENCRYPTION_UNKNOWN,
    ENCRYPTION_ON,
    ENCRYPTION_OFF,
    ENCRYPTION_EXTERNAL, /* left to the site */
    ENCRYPTION_PENDING,  /* it is wanted, and has yet to start */
};
const char *encryption_name(enum encryption encryption);
enum encryption encryption_named(const char *name);

struct group {
    int heartbeats; /* how many links, 1 or 2 */
    struct member self;
    struct member peer;
    enum timing_profile timing;
    int first_link; /* Corosync's number of the first heartbeat link. It is 1 only while the links are being
                       changed */
};

const char *group_node_name(const struct group *group, int id);

/* The id of the node of that name, in any letter case and with or without its domain. */
bool group_find_node(const struct group *group, const char *name, int *id, struct error *err);

/* Whoever gets between two nodes while they pair can test guesses at the secret offline. */
#define SECRET_MIN 12
#define SECRET_MAX 256
bool group_check_secret(const char *secret, struct error *err);
