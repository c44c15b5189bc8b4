#include "system/net/sockets.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "system/net/netlink.h"

/* <netinet/tcp.h> has this, but not the whole of struct tcp_info. */
#define STATE_ESTABLISHED 1

struct visitor {
    socket_fn *visit;
    void *context;
};

static struct tcp_activity activity_of(const struct nlmsghdr *header, const struct inet_diag_msg *message)
{
    struct tcp_info info = {0};
    size_t needed = offsetof(struct tcp_info, tcpi_bytes_received);
    const void *given = netlink_attribute(header, sizeof *message, INET_DIAG_INFO, needed);
    if (given != NULL)
        memcpy(&info, given, needed);
    /* A new connection counts as having sent, and the acknowledgement of its SYN as one byte. */
    return (struct tcp_activity){MIN(info.tcpi_last_data_recv, info.tcpi_last_ack_recv),
                                 info.tcpi_bytes_acked > 1 ? info.tcpi_last_data_sent : INT64_MAX,
                                 message->idiag_rqueue > 0};
}

/* A broker that listens on [::] has its IPv4 clients on IPv6 sockets, mapped just as base/ip.h maps them. */
static int on_socket(const struct nlmsghdr *header, void *context)
{
    const struct visitor *visitor = context;
    const struct inet_diag_msg *message = mnl_nlmsg_get_payload(header);
    const struct inet_diag_sockid *id = &message->id;
    struct tcp_ends ends = {ip_from_bytes(message->idiag_family, id->idiag_src),
                            ip_from_bytes(message->idiag_family, id->idiag_dst), ntohs(id->idiag_sport),
                            ntohs(id->idiag_dport)};
    visitor->visit(visitor->context, &ends, activity_of(header, message));
    return MNL_CB_OK;
}

static bool dump(uint8_t family, struct visitor *visitor)
{
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP);
    struct inet_diag_req_v2 *wanted = mnl_nlmsg_put_extra_header(header, sizeof *wanted);
    *wanted = (struct inet_diag_req_v2){.sdiag_family = family,
                                        .sdiag_protocol = IPPROTO_TCP,
                                        .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                        .idiag_states = 1 << STATE_ESTABLISHED};
    return netlink_ask(NETLINK_SOCK_DIAG, header, on_socket, visitor);
}

bool sockets_each(socket_fn *visit, void *context, struct error *err)
{
    struct visitor visitor = {visit, context};
    if (!dump(AF_INET, &visitor))
        return FAIL_ERRNO(err, "cannot list the TCP connections");
    dump(AF_INET6, &visitor); /* fails on a kernel without IPv6 */
    return true;
}

int sockets_watch_closed(void)
{
    return netlink_watch(NETLINK_SOCK_DIAG,
                         1 << (SKNLGRP_INET_TCP_DESTROY - 1) | 1 << (SKNLGRP_INET6_TCP_DESTROY - 1));
}

void sockets_each_closed(int watch, socket_fn *visit, void *context)
{
    netlink_drain(watch, on_socket, &(struct visitor){visit, context});
}
