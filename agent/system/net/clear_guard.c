#include "system/net/clear_guard.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <string.h>

#include "system/net/netlink.h"

#define PREFERENCE 7800
#define TO_PASS 0xff /* a jump that is filled in last */

/* Classic BPF, since one such filter holds both ranges, is replaced in one step, and needs no action. */
struct program {
    uint16_t count;
    struct sock_filter steps[32];
};

static void step(struct program *program, uint16_t code, uint32_t value, uint8_t if_true, uint8_t if_false)
{
    program->steps[program->count++] = (struct sock_filter){code, if_true, if_false, value};
}

static void load(struct program *program, uint16_t code, size_t offset)
{
    step(program, code, (uint32_t)(SKF_NET_OFF + (int)offset), 0, 0);
}

static void pass_unless_address(struct program *program, size_t offset, const struct in6_addr *ip)
{
    for (size_t at = 0; at < ip_size(ip); at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, ip_bytes(ip) + at, sizeof word);
        load(program, BPF_LD | BPF_W | BPF_ABS, offset + at);
        step(program, BPF_JMP | BPF_JEQ, ntohl(word), 0, TO_PASS);
    }
}

static struct program program_of(const struct esp_path *path, struct esp_ports ports)
{
    struct program program = {0};
    bool v4 = ip_family(&path->self) == AF_INET;
    load(&program, BPF_LD | BPF_B | BPF_ABS,
         v4 ? offsetof(struct ip, ip_p) : offsetof(struct ip6_hdr, ip6_nxt));
    step(&program, BPF_JMP | BPF_JEQ, IPPROTO_TCP, 0, TO_PASS);
    pass_unless_address(&program, v4 ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src),
                        &path->self);
    pass_unless_address(&program, v4 ? offsetof(struct ip, ip_dst) : offsetof(struct ip6_hdr, ip6_dst),
                        &path->peer);

    /* X becomes the length of the IP header, after which come the source's port and the destination's. */
    if (v4)
        load(&program, BPF_LDX | BPF_B | BPF_MSH, 0);
    else
        step(&program, BPF_LDX | BPF_IMM, sizeof(struct ip6_hdr), 0, 0);
    load(&program, BPF_LD | BPF_H | BPF_IND, 0);
    step(&program, BPF_JMP | BPF_JGE, (uint32_t)ports.first, 0, 1);
    step(&program, BPF_JMP | BPF_JGT, (uint32_t)ports.last, 0, 3);
    load(&program, BPF_LD | BPF_H | BPF_IND, 2);
    step(&program, BPF_JMP | BPF_JGE, (uint32_t)ports.first, 0, 2);
    step(&program, BPF_JMP | BPF_JGT, (uint32_t)ports.last, 1, 0);
    step(&program, BPF_RET, TC_ACT_SHOT, 0, 0);

    for (int i = 0; i < program.count; i++)
        if (program.steps[i].jf == TO_PASS)
            program.steps[i].jf = (uint8_t)(program.count - i - 1);
    step(&program, BPF_RET, (uint32_t)TC_ACT_UNSPEC, 0, 0); /* on to the next filter */
    return program;
}

static struct nlmsghdr *begin(struct netlink_request *request, uint16_t type, uint16_t flags,
                              struct tcmsg place, const char *kind)
{
    struct nlmsghdr *header = netlink_begin(request, type, NLM_F_ACK | flags);
    *(struct tcmsg *)mnl_nlmsg_put_extra_header(header, sizeof place) = place;
    mnl_attr_put_strz(header, TCA_KIND, kind);
    return header;
}

static struct tcmsg place_of(const char *interface, const struct esp_path *path)
{
    uint16_t protocol = ip_family(&path->self) == AF_INET ? ETH_P_IP : ETH_P_IPV6;
    return (struct tcmsg){.tcm_ifindex = (int)if_nametoindex(interface),
                          .tcm_handle = 1,
                          .tcm_parent = TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_EGRESS),
                          .tcm_info = TC_H_MAKE((uint32_t)PREFERENCE << 16, htons(protocol))};
}

struct search {
    const struct program *program;
    bool found;
};

static int on_filter(const struct nlmsghdr *header, void *context)
{
    struct search *search = context;
    search->found = memmem(header, header->nlmsg_len, search->program->steps,
                           search->program->count * sizeof(struct sock_filter)) != NULL;
    return MNL_CB_OK;
}

/* An empty program is found in any filter. */
static bool has_filter(struct tcmsg place, const struct program *program)
{
    struct netlink_request request;
    struct search search = {program, false};
    netlink_ask(NETLINK_ROUTE, begin(&request, RTM_GETTFILTER, 0, place, "bpf"), on_filter, &search);
    return search.found;
}

/* This keeps a clsact that is there, and fails if an ingress qdisc has its place. */
static bool add_qdisc(int interface)
{
    struct netlink_request request;
    const struct tcmsg place = {
        .tcm_ifindex = interface, .tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0), .tcm_parent = TC_H_CLSACT};
    return netlink_ask(NETLINK_ROUTE, begin(&request, RTM_NEWQDISC, NLM_F_CREATE, place, "clsact"), NULL,
                       NULL);
}

static bool add_filter(struct tcmsg place, const struct program *program)
{
    struct netlink_request request;
    struct nlmsghdr *header = begin(&request, RTM_NEWTFILTER, NLM_F_CREATE | NLM_F_REPLACE, place, "bpf");
    struct nlattr *options = mnl_attr_nest_start(header, TCA_OPTIONS);
    mnl_attr_put_u16(header, TCA_BPF_OPS_LEN, program->count);
    mnl_attr_put(header, TCA_BPF_OPS, program->count * sizeof(struct sock_filter), program->steps);
    mnl_attr_put_u32(header, TCA_BPF_FLAGS, TCA_BPF_FLAG_ACT_DIRECT);
    mnl_attr_put_u32(header, TCA_BPF_FLAGS_GEN, TCA_CLS_FLAGS_SKIP_HW);
    mnl_attr_nest_end(header, options);
    return netlink_ask(NETLINK_ROUTE, header, NULL, NULL);
}

bool clear_guard_raise(const char *interface, const struct esp_path *path, struct esp_ports ports,
                       struct error *err)
{
    struct tcmsg place = place_of(interface, path);
    struct program program = program_of(path, ports);
    return place.tcm_ifindex == 0 || has_filter(place, &program) ||
           (add_qdisc(place.tcm_ifindex) && add_filter(place, &program)) ||
           FAIL(err, FAULT_REFUSED,
                "the kernel cannot filter clear text on %s (%s); see that it can load sch_ingress and "
                "cls_bpf, "
                "and replace any ingress qdisc there by clsact",
                interface, strerror(errno));
}

bool clear_guard_lower(const char *interface, const struct esp_path *path, struct error *err)
{
    struct netlink_request request;
    struct tcmsg place = place_of(interface, path);
    return place.tcm_ifindex == 0 || !has_filter(place, &(struct program){0}) ||
           netlink_ask(NETLINK_ROUTE, begin(&request, RTM_DELTFILTER, 0, place, "bpf"), NULL, NULL) ||
           FAIL(err, FAULT_REFUSED, "cannot remove the filter %d of %s: %s", PREFERENCE, interface,
                strerror(errno));
}
