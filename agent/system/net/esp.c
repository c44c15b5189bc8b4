#include "system/net/esp.h"

#include <errno.h>
#include <linux/xfrm.h>
#include <string.h>

#include "base/file.h"
#include "base/spawn.h"
#include "system/net/netlink.h"

#define CIPHER "rfc7539esp(chacha20,poly1305)"
#define TAG_BITS 128
#define REPLAY_WINDOW 1024
#define OWNER 0x6d716861 /* "mqha", as the request id that ties our policies to our keys */
#define FOUND_MAX 256

static const struct xfrm_lifetime_cfg FOREVER = {XFRM_INF, XFRM_INF, XFRM_INF, XFRM_INF, 0, 0, 0, 0};

static bool ask(const struct nlmsghdr *header, mnl_cb_t take, void *context, const char *what,
                struct error *err)
{
    if (netlink_ask(NETLINK_XFRM, header, take, context))
        return true;
    bool deleting = header->nlmsg_type == XFRM_MSG_DELSA || header->nlmsg_type == XFRM_MSG_DELPOLICY;
    return (deleting && (errno == ENOENT || errno == ESRCH)) ||
           FAIL(err, FAULT_REFUSED,
                "the kernel cannot %s for IPsec (%s); see that it can load xfrm_user, esp4, seqiv and "
                "chacha20poly1305, which FIPS mode forbids",
                what, strerror(errno));
}

static xfrm_address_t address_of(const struct in6_addr *ip)
{
    xfrm_address_t address = {0};
    memcpy(&address, ip_bytes(ip), ip_size(ip));
    return address;
}

static const struct in6_addr *source_of(const struct esp_path *path, enum esp_way way)
{
    return way == ESP_OUT ? &path->self : &path->peer;
}

static const struct in6_addr *destination_of(const struct esp_path *path, enum esp_way way)
{
    return way == ESP_OUT ? &path->peer : &path->self;
}

/* Keys */

/* With it the kernel handles ESP's packets in batches. It does not load it unasked, and works without it. */
static void load_offload(uint16_t family)
{
    const char *module = family == AF_INET ? "esp4_offload" : "esp6_offload";
    if (file_missing(text_of("/sys/module/%s", module).s))
        RUN(NULL, "modprobe", "--quiet", module);
}

bool esp_add_key(const struct esp_path *path, enum esp_way way, const struct esp_key *key, struct error *err)
{
    uint16_t family = (uint16_t)ip_family(&path->self);
    load_offload(family);
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, XFRM_MSG_NEWSA, NLM_F_ACK);
    const struct xfrm_usersa_info state = {
        .sel.family = family,
        .id = {address_of(destination_of(path, way)), htonl(key->spi), IPPROTO_ESP},
        .saddr = address_of(source_of(path, way)),
        .lft = FOREVER,
        .reqid = OWNER,
        .family = family,
        .mode = XFRM_MODE_TRANSPORT,
        .flags = XFRM_STATE_ESN, /* 32 bits of sequence can run out within an hour */
    };
    memcpy(mnl_nlmsg_put_extra_header(header, sizeof state), &state, sizeof state);

    const struct xfrm_algo_aead cipher = {CIPHER, 8 * ESP_KEY_BYTES, TAG_BITS};
    uint8_t keyed[sizeof cipher + ESP_KEY_BYTES];
    memcpy(mempcpy(keyed, &cipher, sizeof cipher), key->bytes, ESP_KEY_BYTES);
    mnl_attr_put(header, XFRMA_ALG_AEAD, sizeof keyed, keyed);

    const struct xfrm_replay_state_esn replay = {.bmp_len = REPLAY_WINDOW / 32,
                                                 .replay_window = REPLAY_WINDOW};
    uint8_t window[sizeof replay + REPLAY_WINDOW / 8] = {0};
    memcpy(window, &replay, sizeof replay);
    mnl_attr_put(header, XFRMA_REPLAY_ESN_VAL, sizeof window, window);
    return ask(header, NULL, NULL, "add a key", err);
}

struct states {
    int count;
    struct xfrm_usersa_info each[FOUND_MAX];
};

/* One without a name only stands for a request to a site's IKE daemon. */
static int on_state(const struct nlmsghdr *header, void *context)
{
    struct states *all = context;
    struct xfrm_usersa_info state;
    memcpy(&state, mnl_nlmsg_get_payload(header), sizeof state);
    if (state.reqid == OWNER && state.id.spi != 0 && all->count < FOUND_MAX)
        all->each[all->count++] = state;
    return MNL_CB_OK;
}

static bool list_states(struct states *all, struct error *err)
{
    struct netlink_request request;
    all->count = 0;
    return ask(netlink_begin(&request, XFRM_MSG_GETSA, NLM_F_DUMP), on_state, all, "list its keys", err);
}

static bool goes(const struct xfrm_usersa_info *state, const struct esp_path *path, enum esp_way way)
{
    struct in6_addr source = ip_from_bytes(state->family, &state->saddr);
    struct in6_addr destination = ip_from_bytes(state->family, &state->id.daddr);
    return ip_equal(&source, source_of(path, way)) && ip_equal(&destination, destination_of(path, way));
}

static bool remove_state(const struct xfrm_usersa_info *state, struct error *err)
{
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, XFRM_MSG_DELSA, NLM_F_ACK);
    struct xfrm_usersa_id *id = mnl_nlmsg_put_extra_header(header, sizeof *id);
    *id = (struct xfrm_usersa_id){state->id.daddr, state->id.spi, state->family, IPPROTO_ESP};
    return ask(header, NULL, NULL, "remove a key", err);
}

bool esp_keep_keys(uint32_t spi, uint32_t another, struct error *err)
{
    struct states all;
    bool done = list_states(&all, err);
    for (const struct xfrm_usersa_info *state = all.each; done && state < all.each + all.count; state++)
        done = ntohl(state->id.spi) == spi || ntohl(state->id.spi) == another || remove_state(state, err);
    return done;
}

bool esp_prefer_key(const struct esp_path *path, enum esp_way way, uint32_t spi, struct error *err)
{
    struct states all;
    bool done = list_states(&all, err);
    for (const struct xfrm_usersa_info *state = all.each; done && state < all.each + all.count; state++)
        done = !goes(state, path, way) || ntohl(state->id.spi) == spi || remove_state(state, err);
    return done;
}

bool esp_read_keys(const struct esp_path *path, struct esp_keys *keys, struct error *err)
{
    struct states all;
    *keys = (struct esp_keys){0};
    if (!list_states(&all, err))
        return false;
    for (enum esp_way way = ESP_IN; way <= ESP_OUT; way++) {
        int count = 0;
        for (const struct xfrm_usersa_info *state = all.each; state < all.each + all.count; state++) {
            if (!goes(state, path, way))
                continue;
            keys->spi[way] = ++count == 1 ? ntohl(state->id.spi) : 0;
            if (way == ESP_OUT)
                keys->added = (int64_t)state->curlft.add_time;
            else
                keys->received = (int64_t)state->curlft.packets;
        }
    }
    return true;
}

/* Policies */

struct policies {
    uint8_t direction;
    int count;
    struct policy {
        struct xfrm_selector selector;
        uint32_t index;
    } each[FOUND_MAX];
};

static int on_policy(const struct nlmsghdr *header, void *context)
{
    struct policies *all = context;
    struct xfrm_userpolicy_info policy;
    memcpy(&policy, mnl_nlmsg_get_payload(header), sizeof policy);
    const struct xfrm_user_tmpl *template =
        netlink_attribute(header, sizeof policy, XFRMA_TMPL, sizeof *template);
    if (template != NULL && template->reqid == OWNER && policy.dir == all->direction &&
        all->count < FOUND_MAX)
        all->each[all->count++] = (struct policy){policy.sel, policy.index};
    return MNL_CB_OK;
}

static bool list_policies(enum esp_way way, struct policies *all, struct error *err)
{
    struct netlink_request request;
    all->direction = way == ESP_OUT ? XFRM_POLICY_OUT : XFRM_POLICY_IN;
    all->count = 0;
    return ask(netlink_begin(&request, XFRM_MSG_GETPOLICY, NLM_F_DUMP), on_policy, all, "list its policies",
               err);
}

static bool same_selector(const struct xfrm_selector *a, const struct xfrm_selector *b)
{
    return a->family == b->family && memcmp(a->saddr.a6, b->saddr.a6, sizeof a->saddr.a6) == 0 &&
           memcmp(a->daddr.a6, b->daddr.a6, sizeof a->daddr.a6) == 0 && a->sport == b->sport &&
           a->sport_mask == b->sport_mask && a->dport == b->dport && a->dport_mask == b->dport_mask;
}

/* Its priority of 0 outranks any policy of the site's. */
static bool add_missing(const struct policies *all, const struct xfrm_selector *selector, struct error *err)
{
    for (int i = 0; i < all->count; i++)
        if (same_selector(&all->each[i].selector, selector))
            return true;
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, XFRM_MSG_UPDPOLICY, NLM_F_ACK);
    struct xfrm_userpolicy_info policy;
    memset(&policy, 0, sizeof policy);
    memcpy(&policy.sel, selector, sizeof *selector);
    policy.lft = FOREVER;
    policy.dir = all->direction;
    memcpy(mnl_nlmsg_put_extra_header(header, sizeof policy), &policy, sizeof policy);
    const struct xfrm_user_tmpl template = {.id.proto = IPPROTO_ESP,
                                            .family = selector->family,
                                            .reqid = OWNER,
                                            .mode = XFRM_MODE_TRANSPORT,
                                            .aalgos = ~0U,
                                            .ealgos = ~0U,
                                            .calgos = ~0U};
    mnl_attr_put(header, XFRMA_TMPL, sizeof template, &template);
    return ask(header, NULL, NULL, "add a policy", err);
}

/* A selector has a mask and no range. This gives the size of the largest block that one mask covers. */
static int block_at(int port, int last)
{
    int size = port & -port;
    while (port + size - 1 > last)
        size /= 2;
    return size;
}

bool esp_require(const struct esp_path *path, enum esp_way way, struct esp_ports ports, struct error *err)
{
    struct policies all;
    bool done = list_policies(way, &all, err);
    for (int port = ports.first; done && port <= ports.last; port += block_at(port, ports.last)) {
        for (int end = 0; done && end < 2; end++) {
            struct xfrm_selector selector;
            memset(&selector, 0, sizeof selector); /* the kernel compares its padding too */
            selector.family = (uint16_t)ip_family(&path->self);
            selector.saddr = address_of(source_of(path, way));
            selector.daddr = address_of(destination_of(path, way));
            selector.prefixlen_s = selector.prefixlen_d = (uint8_t)ip_bits(&path->self);
            selector.proto = IPPROTO_TCP;
            *(end == 0 ? &selector.sport : &selector.dport) = htons((uint16_t)port);
            *(end == 0 ? &selector.sport_mask : &selector.dport_mask) =
                htons((uint16_t)-block_at(port, ports.last));
            done = add_missing(&all, &selector, err);
        }
    }
    return done;
}

bool esp_release(enum esp_way way, struct esp_ports ports, struct error *err)
{
    struct policies all;
    bool done = list_policies(way, &all, err);
    for (const struct policy *policy = all.each; done && policy < all.each + all.count; policy++) {
        int port = ntohs(policy->selector.sport | policy->selector.dport);
        if (port < ports.first || port > ports.last)
            continue;
        struct netlink_request request;
        struct nlmsghdr *header = netlink_begin(&request, XFRM_MSG_DELPOLICY, NLM_F_ACK);
        struct xfrm_userpolicy_id *id = mnl_nlmsg_put_extra_header(header, sizeof *id);
        id->index = policy->index;
        id->dir = all.direction;
        done = ask(header, NULL, NULL, "remove a policy", err);
    }
    return done;
}

int esp_watch(void)
{
    return netlink_watch(NETLINK_XFRM, XFRMGRP_SA | XFRMGRP_POLICY);
}
