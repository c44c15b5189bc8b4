/* Versioned JSON messages between the nodes, over TLS 1.3 with a pre-shared key and forward secrecy. */
#pragma once

#include "base/json.h"
#include "system/tls/crypto.h"

#define LINK_MESSAGE_MAX (16 << 20)

/* Every message carries it. Raise it when a release serves a new request, or an old one in a new way. */
#define LINK_PROTOCOL 3

struct link;

struct link_key {
    char name[32];
    uint8_t bytes[LINK_KEY_BYTES];
};

/* For a service that forks, so that each child need not load the TLS library. */
void link_preload(void);

/* Both take over the descriptor. FAULT_DENIED: the other end does not have the key. */
struct link *link_connect(int fd, const struct link_key *key, int wait_ms, struct error *err);
struct link *link_accept(int fd, const struct link_key *keys, int key_count, int wait_ms, struct error *err);

/* Which of link_accept's keys the other end has. */
int link_key_index(const struct link *link);

/* The other end's LINK_PROTOCOL, as of its last message. A message without one is of protocol 1. */
int64_t link_protocol(const struct link *link);

void link_close(struct link **link);
#define AUTO_LINK __attribute__((cleanup(link_close)))

/* For the end that asks, between its requests. */
bool link_hung_up(const struct link *link);

bool link_send(struct link *link, json_t *message, struct error *err);
json_t *link_receive(struct link *link, int wait_ms, struct error *err);

/* A request and its reply. A reply made by link_send_error comes back as that error. */
json_t *link_call(struct link *link, json_t *request, int wait_ms, struct error *err);
bool link_send_error(struct link *link, const struct error *problem);

/* Whether link_receive would find something, or the end, within that wait. */
bool link_readable(struct link *link, int wait_ms);

/* Joins a socket to the one that the other end gives to the same call, until both have ended. Messages may
 * follow unless it fails. `watch` is called at least five times a second, and may end it with an error. */
typedef bool link_watch_fn(void *context, int64_t sent_bytes, struct error *err);
bool link_relay(struct link *link, int fd, link_watch_fn *watch, void *context, struct error *err);
