/* The link to the other site: TLS on one port, with a key that the sites agreed once. Each direction has a
 * key of its own, so a node never takes its own site for the other. */
#pragma once

#include "base/paths.h"
#include "ha/dr/rules.h"
#include "state/group_file.h"
#include "system/tls/link.h"

#define SITE_FILE DR_DIR "/link.json"
#define SITE_ADDRESS_MAX 4
#define SITE_WORK_MS (35 * 60 * 1000) /* for a request that makes, starts or ends something */

/* The requests between the sites. Their names never change. */
#define SITE_LINK "link" /* the only one that the key of an invitation allows */
#define SITE_ADDRESSES "addresses"
#define SITE_HELLO "hello"
#define SITE_TICKET "ticket"
#define SITE_FILES "files"
#define SITE_COMMIT "commit"
#define SITE_ABANDON "abandon"
#define SITE_BLUEPRINT "blueprint"
#define SITE_CREATE "create"
#define SITE_FORGET "forget"
#define SITE_READY "ready"
#define SITE_RESIGN "resign"
#define SITE_TAKE_OVER "take-over"
#define SITE_TEST "test"

struct other_site {
    int side; /* 1 at the site that prepared, 2 at the one that linked */
    char key[KEY_HEX_SIZE];
    int count;
    char addresses[SITE_ADDRESS_MAX][16]; /* of the other site */
};

/* Adds addresses, separated by commas or blanks. One that is there already is left out. */
bool site_add_addresses(struct other_site *site, const char *text, struct error *err);
struct text site_addresses_text(const struct other_site *site);

json_t *site_to_json(const struct other_site *site);
bool site_from_json(const json_t *json, struct other_site *site, struct error *err);

/* FAULT_NOT_FOUND if this site is linked to none. */
bool site_load(struct other_site *site, struct error *err);

/* The key with which that side calls. */
struct link_key site_key(const struct other_site *site, int side);

struct link *site_dial(const char *address, const struct link_key *key, struct error *err);

/* qm may be NULL. */
json_t *site_request(const char *operation, const struct qm *qm);

/* The two halves of a hello, in either direction. A node without the volume, for which the first fails, tells
 * only whether its site was the primary. */
bool site_tell(const struct qm *qm, json_t *message, struct error *err);
struct dr_state site_hear(const struct qm *qm, const json_t *message);

bool site_hello(struct link *link, const struct qm *qm, struct dr_state *other, struct error *err);

/* A link to the other site's node that has the volume, after a hello. Otherwise *other has no role, and the
 * error is FAULT_NOT_FOUND if that site has no such queue manager, or FAULT_REFUSED if it has it outside DR.
 */
struct link *site_open(const struct qm *qm, struct dr_state *other, struct error *err);

/* Says hello to every node there. True if one of them still serves. */
bool site_announce(const struct qm *qm);

/* One request, of the first node there that does not fail with FAULT_UNAVAILABLE. It releases the request. */
json_t *site_ask(json_t *request, struct error *err);
