#include "ops/dr/site.h"

#include <errno.h>
#include <string.h>

#include "base/ip.h"
#include "ha/peer/client.h"
#include "ops/dr/copy.h"
#include "system/tls/tcp.h"

#define DIAL_MS 2000
#define ANSWER_MS 5000

bool site_add_addresses(struct other_site *site, const char *text, struct error *err)
{
    AUTO_FREE char *copy = must(strdup(text));
    char *rest;
    for (char *word = strtok_r(copy, ", \t", &rest); word != NULL; word = strtok_r(NULL, ", \t", &rest)) {
        bool known = false;
        if (!address_check(word, err))
            return false;
        for (int i = 0; i < site->count; i++)
            known = known || text_is(site->addresses[i], word);
        if (!known && site->count == SITE_ADDRESS_MAX)
            return FAIL(err, FAULT_USAGE, "a site has at most %d addresses", SITE_ADDRESS_MAX);
        if (!known)
            text_format(site->addresses[site->count++], sizeof site->addresses[0], "%s", word);
    }
    return site->count > 0 || FAIL(err, FAULT_USAGE, "give an IPv4 address of the other site");
}

struct text site_addresses_text(const struct other_site *site)
{
    struct text text = {""};
    for (int i = 0; i < site->count; i++)
        TEXT_APPEND(text.s, "%s%s", i > 0 ? "," : "", site->addresses[i]);
    return text;
}

json_t *site_to_json(const struct other_site *site)
{
    return must(json_pack("{si ss ss}", "side", site->side, "key", site->key, "addresses",
                          site_addresses_text(site).s));
}

bool site_from_json(const json_t *json, struct other_site *site, struct error *err)
{
    const char *key = json_text(json, "key");
    int64_t side = json_int(json, "side");
    *site = (struct other_site){0};
    if ((side != 1 && side != 2) || strlen(key) != KEY_HEX_SIZE - 1 ||
        key[strspn(key, "0123456789abcdef")] != '\0' ||
        !site_add_addresses(site, json_text(json, "addresses"), NULL))
        return FAIL(err, FAULT_FAILED, "the link between the sites is damaged; run 'mqha dr link' again");
    site->side = (int)side;
    return TEXT_COPY(site->key, key);
}

bool site_load(struct other_site *site, struct error *err)
{
    struct error why;
    json_auto_t *json = json_read_file(SITE_FILE, &why);
    if (json == NULL && why.kind == FAULT_NOT_FOUND)
        return FAIL(
            err, FAULT_NOT_FOUND,
            "this site is linked to no other; run 'mqha dr prepare' there, and 'mqha dr link IP' here");
    return json != NULL ? site_from_json(json, site, err) : FAIL(err, why.kind, "%s", why.text);
}

struct link_key site_key(const struct other_site *site, int side)
{
    struct link_key key;
    TEXT_FORMAT(key.name, "site-%d", side);
    crypto_derive(site->key, key.name, key.bytes, sizeof key.bytes);
    return key;
}

struct link *site_dial(const char *address, const struct link_key *key, struct error *err)
{
    int fd = tcp_dial(&address, 1, PORT_DR, DIAL_MS);
    if (fd < 0)
        return FAIL_NULL(err, FAULT_UNAVAILABLE, "the other site %s at %s",
                         errno == ECONNREFUSED ? "refuses the connection" : "does not answer", address);
    struct error why;
    struct link *link = link_connect(fd, key, ANSWER_MS, &why);
    if (link == NULL && why.kind == FAULT_DENIED)
        return FAIL_NULL(err, FAULT_DENIED, "%s does not hold this site's key; link the sites again",
                         address);
    return link != NULL ? link
                        : FAIL_NULL(err, FAULT_UNAVAILABLE, "the other site does not answer at %s", address);
}

json_t *site_request(const char *operation, const struct qm *qm)
{
    return peer_request(operation, qm);
}

bool site_tell(const struct qm *qm, json_t *message, struct error *err)
{
    struct dr_state own;
    if (copy_describe(qm, &own, err))
        return json_object_set_new(message, "state", dr_state_to_json(&own, false)) == 0;
    json_object_set_new(message, "was",
                        dr_state_to_json(&(struct dr_state){DR_PRIMARY, .epoch = dr_remembered(qm)}, true));
    return false;
}

struct dr_state site_hear(const struct qm *qm, const json_t *message)
{
    struct dr_state other = dr_state_from_json(json_object_get(message, "state")),
                    was = dr_state_from_json(json_object_get(message, "was"));
    dr_hear(qm, other.role != DR_ROLE_NONE ? &other : &was);
    return other;
}

bool site_hello(struct link *link, const struct qm *qm, struct dr_state *other, struct error *err)
{
    json_auto_t *request = site_request(SITE_HELLO, qm);
    site_tell(qm, request, NULL);
    json_auto_t *reply = link_call(link, request, ANSWER_MS, err);
    *other = site_hear(qm, reply);
    return reply != NULL && (other->role != DR_ROLE_NONE ||
                             FAIL(err, FAULT_UNAVAILABLE,
                                  "the other site has not mounted %s, or not finished adding it", qm->name));
}

struct link *site_open(const struct qm *qm, struct dr_state *other, struct error *err)
{
    static int last_good;
    struct other_site site;
    struct error worst = {0};
    *other = dr_state_from_json(NULL);
    if (!site_load(&site, err))
        return FAIL_NULL(err, FAULT_UNAVAILABLE, "%s", err->text);
    struct link_key key = site_key(&site, site.side);
    for (int i = 0; i < site.count; i++) {
        int turn = (last_good + i) % site.count;
        struct error why;
        struct link *link = site_dial(site.addresses[turn], &key, &why);
        if (link != NULL && site_hello(link, qm, other, &why)) {
            last_good = turn;
            return link;
        }
        link_close(&link);
        /* That one node knows nothing of it says nothing of a node that is silent. */
        if (worst.kind == 0 || worst.kind == FAULT_NOT_FOUND || why.kind == FAULT_REFUSED)
            worst = why;
    }
    return FAIL_NULL(err, worst.kind, "%s", worst.text);
}

bool site_announce(const struct qm *qm)
{
    struct other_site site = {0};
    bool serves = false;
    site_load(&site, NULL);
    for (int i = 0; i < site.count; i++) {
        struct dr_state other;
        struct link_key key = site_key(&site, site.side);
        AUTO_LINK struct link *link = site_dial(site.addresses[i], &key, NULL);
        serves = (link != NULL && site_hello(link, qm, &other, NULL) && other.serving) || serves;
    }
    return serves;
}

json_t *site_ask(json_t *request, struct error *err)
{
    json_auto_t *owned = request;
    struct other_site site;
    if (!site_load(&site, err))
        return NULL;
    struct link_key key = site_key(&site, site.side);
    for (int i = 0; i < site.count; i++) {
        struct error why;
        AUTO_LINK struct link *link = site_dial(site.addresses[i], &key, &why);
        json_t *reply = link != NULL ? link_call(link, owned, SITE_WORK_MS, &why) : NULL;
        if (reply != NULL)
            return reply;
        error_set(err, why.kind, "%s%s", link != NULL ? "at the other site: " : "", why.text);
        if (why.kind != FAULT_UNAVAILABLE)
            break;
    }
    return NULL;
}
