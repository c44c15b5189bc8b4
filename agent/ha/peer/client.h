/* Requests to the other node's mqha-peer service, over whichever link works. */
#pragma once

#include "ha/peer/requests.h"
#include "state/group_file.h"
#include "system/tls/link.h"

struct link_key peer_link_key(const struct group_key *key);

enum reach {
    REACH_SILENT,   /* on every link */
    REACH_CUT_OFF,  /* silent, and so are the neighbours; only from peer_ask */
    REACH_UNKNOWN,  /* a fault of this node kept it from asking */
    REACH_REFUSED,  /* the machine is up and its peer service is not */
    REACH_ACCEPTED, /* whatever became of the connection afterwards */
};

/* reach may be NULL. */
struct link *peer_open(const struct group *group, int wait_ms, enum reach *reach, struct error *err);

/* The same on the replication link alone. */
struct link *peer_open_replication(const struct group *group, struct error *err);

/* Whether its kernel answers a fresh request on no link, and this node is not itself cut off. */
bool peer_silent(const struct group *group);

/* The peer has called, so an earlier silence no longer shortens the next wait. */
void peer_note_heard(void);

/* qm may be NULL. */
json_t *peer_request(const char *operation, const struct qm *qm);

/* One request on a connection of its own. */
json_t *peer_ask(const struct group *group, json_t *request, enum reach *reach, struct error *err);

/* For a worker that asks again and again. *link is NULL at first, and is kept open for the next time. */
json_t *peer_poll(struct link **link, json_t *request, int wait_ms);
