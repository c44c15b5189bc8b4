#include "ha/witness/client.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "ha/witness/keys.h"
#include "system/tls/tcp.h"

#define ENROL_WAIT_MS 15000

_Static_assert(WITNESS_ADDRESS_MAX <= TCP_DIAL_MAX, "all addresses are dialled at once");

static int dial(const struct witness *witness, int wait_ms, struct error *err)
{
    const char *addresses[WITNESS_ADDRESS_MAX];
    for (int i = 0; i < witness->address_count; i++)
        addresses[i] = witness->addresses[i];
    int fd = tcp_dial(addresses, witness->address_count, PORT_WITNESS, wait_ms);
    int cause = errno;
    if (fd < 0 && (cause == ECONNREFUSED || cause == ETIMEDOUT))
        error_set(err, FAULT_UNAVAILABLE,
                  cause == ECONNREFUSED
                      ? "%s refuses port %d; start mqha-witness there, or run 'mqha witness prepare'"
                      : "%s does not answer on port %d; check the address, the route and the firewall",
                  witness_addresses_text(witness).s, PORT_WITNESS);
    else if (fd < 0)
        error_set(err, FAULT_UNAVAILABLE, "this appliance cannot open a connection to %s: %s",
                  witness_addresses_text(witness).s, strerror(cause));
    return fd;
}

/* Takes over `request`. A reply may have to wait for the witness's disk. */
static json_t *ask(struct link *link, const struct group *group, const char *operation, json_t *request,
                   struct error *err)
{
    json_auto_t *whole = must(request);
    json_put_text(whole, "operation", operation);
    json_put_int(whole, "node", group->self.id);
    return link_call(link, whole, 2 * timing_of(group->timing).witness_wait_ms, err);
}

static bool tell(struct link *link, const struct group *group, const char *operation, json_t *request,
                 struct error *err)
{
    json_auto_t *reply = ask(link, group, operation, request, err);
    return reply != NULL;
}

static json_t *introduction(const struct group *group, const char *id, const struct group_key *key)
{
    struct records_pair pair = {.key = *key};
    TEXT_COPY(pair.id, id);
    for (int node = 1; node <= 2; node++)
        TEXT_COPY(pair.nodes[node - 1], group_node_name(group, node));
    return json_pack("{so}", "pair", records_pair_to_json(&pair));
}

/* For any cause but a wrong key. */
static struct link *handshake_failed(const char *name, const struct error *why, struct error *err)
{
    if (why->kind == FAULT_TIMEOUT)
        error_set(err, why->kind, "%s did not answer in time", name);
    else if (why->kind == FAULT_UNAVAILABLE)
        error_set(err, why->kind, "%s dropped the connection; see 'journalctl -u mqha-witness' there", name);
    else
        error_set(err, why->kind, "%s", why->text);
    return NULL;
}

struct link *witness_open(const struct group *group, const struct witness *witness, struct error *err)
{
    struct keys keys;
    if (!keys_load(&keys, err))
        return NULL;
    int wait_ms = timing_of(group->timing).witness_wait_ms;
    const struct group_key candidates[] = {witness_key_of(&keys.current), witness_key_of(&keys.other),
                                           witness->key};
    for (size_t i = 0; i < COUNT(candidates); i++) {
        if (candidates[i].generation == 0 || (i > 0 && text_is(candidates[i].hex, candidates[0].hex)))
            continue;
        int fd = dial(witness, wait_ms, err);
        if (fd < 0)
            return NULL;
        struct error why;
        struct link_key key = witness_link_key(witness->pair, &candidates[i]);
        struct link *link = link_connect(fd, &key, 2 * wait_ms, &why);
        if (link != NULL && candidates[i].generation < candidates[0].generation)
            tell(link, group, "renew", introduction(group, witness->pair, &candidates[0]), NULL);
        if (link != NULL)
            return link;
        if (why.kind != FAULT_DENIED)
            return handshake_failed(witness->name, &why, err);
    }
    return FAIL_NULL(err, FAULT_DENIED,
                     "%s does not know this pair; run 'mqha witness remove', then add it again",
                     witness->name);
}

struct link *witness_open_own(const struct group *group, struct error *err)
{
    struct witness witness;
    return witness_load(&witness, err) ? witness_open(group, &witness, err) : NULL;
}

json_t *witness_read(struct link *link, const struct group *group, struct error *err)
{
    return ask(link, group, "read", json_object(), err);
}

bool witness_write(struct link *link, const struct group *group, const struct qm *qm, int64_t seen_epoch,
                   int64_t above, bool claim, struct error *err)
{
    return tell(link, group, "swap",
                json_pack("{ss ss sI sI sb}", "uid", qm->uid, "qm", qm->name, "epoch", (json_int_t)seen_epoch,
                          "above", (json_int_t)above, "claim", claim),
                err);
}

bool witness_enrol(const struct group *group, const char *secret, struct witness *witness, struct error *err)
{
    struct keys keys;
    if (!keys_load(&keys, err))
        return false;
    witness->key = witness_key_of(&keys.current);
    TEXT_COPY(witness->pair, crypto_random_hex(PAIR_ID_SIZE / 2).s);
    struct group_key invitation = witness_key_of_secret(secret);
    struct link_key key = witness_link_key(INVITED, &invitation);

    int64_t deadline = clock_now() + ENROL_WAIT_MS;
    int fd;
    while ((fd = dial(witness, 2000, err)) < 0)
        if (!clock_retry(deadline, 200))
            return false;
    struct error why;
    AUTO_LINK struct link *link = link_connect(fd, &key, ENROL_WAIT_MS, &why);
    if (link == NULL && why.kind != FAULT_DENIED)
        return handshake_failed("the witness", &why, err) != NULL;
    if (link == NULL)
        return FAIL(
            err, FAULT_DENIED,
            "the witness did not accept the secret; give the one of the 'mqha witness prepare' that is "
            "waiting there. A secret works only once");
    json_auto_t *reply = ask(link, group, "enrol", introduction(group, witness->pair, &witness->key), err);
    if (!TEXT_COPY(witness->name, json_text(reply, "name")) || !name_is_plain(witness->name))
        TEXT_COPY(witness->name, witness->addresses[0]);
    return reply != NULL;
}

bool witness_leave(const struct group *group, const struct witness *witness, struct error *err)
{
    AUTO_LINK struct link *link = witness_open(group, witness, err);
    return link != NULL && tell(link, group, "leave", json_object(), err);
}

void witness_forget(const struct qm *qm)
{
    struct group group;
    AUTO_LINK struct link *link = group_load(&group, NULL) ? witness_open_own(&group, NULL) : NULL;
    if (link != NULL)
        tell(link, &group, "forget", json_pack("{ss}", "uid", qm->uid), NULL);
}
