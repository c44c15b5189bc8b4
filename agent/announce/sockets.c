#include "announce/sockets.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stddef.h>
#include <string.h>

struct visitor {
    socket_fn *visit;
    void *context;
};

static int on_attribute(const struct nlattr *attribute, void *context)
{
    struct tcp_info info;
    size_t needed = offsetof(struct tcp_info, tcpi_pmtu);
    if (mnl_attr_get_type(attribute) == INET_DIAG_INFO && mnl_attr_get_payload_len(attribute) >= needed) {
        memcpy(&info, mnl_attr_get_payload(attribute), needed);
        *(int64_t *)context = info.tcpi_last_data_recv < info.tcpi_last_ack_recv ? info.tcpi_last_data_recv
                                                                                 : info.tcpi_last_ack_recv;
    }
    return MNL_CB_OK;
}

static int on_socket(const struct nlmsghdr *header, void *context)
{
    const struct visitor *visitor = context;
    const struct inet_diag_msg *message = mnl_nlmsg_get_payload(header);
    const struct inet_diag_sockid *id = &message->id;
    /* A broker that listens on [::] has its IPv4 clients on IPv6 sockets. */
    int word = message->idiag_family == AF_INET6 ? 3 : 0;
    if (word > 0 && !IN6_IS_ADDR_V4MAPPED(id->idiag_src))
        return MNL_CB_OK;
    int64_t quiet_ms = 0;
    mnl_attr_parse(header, sizeof *message, on_attribute, &quiet_ms);
    struct tcp_ends ends = {
        {id->idiag_src[word]}, {id->idiag_dst[word]}, ntohs(id->idiag_sport), ntohs(id->idiag_dport)};
    visitor->visit(visitor->context, &ends, quiet_ms);
    return MNL_CB_OK;
}

static bool dump(struct mnl_socket *kernel, uint8_t family, struct visitor *visitor)
{
    alignas(struct nlmsghdr) char buffer[32768];
    struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
    header->nlmsg_type = SOCK_DIAG_BY_FAMILY;
    header->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    struct inet_diag_req_v2 *request = mnl_nlmsg_put_extra_header(header, sizeof *request);
    *request = (struct inet_diag_req_v2){.sdiag_family = family,
                                         .sdiag_protocol = IPPROTO_TCP,
                                         .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                         .idiag_states = 1 << TCP_ESTABLISHED};
    int result = mnl_socket_sendto(kernel, header, header->nlmsg_len) > 0 ? MNL_CB_OK : MNL_CB_ERROR;
    while (result == MNL_CB_OK) {
        ssize_t size = mnl_socket_recvfrom(kernel, buffer, sizeof buffer);
        result = size > 0 ? mnl_cb_run(buffer, (size_t)size, 0, 0, on_socket, visitor) : MNL_CB_ERROR;
    }
    return result == MNL_CB_STOP;
}

bool sockets_each(socket_fn *visit, void *context, struct error *err)
{
    struct visitor visitor = {visit, context};
    struct mnl_socket *kernel = mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC);
    bool done = (kernel != NULL && dump(kernel, AF_INET, &visitor)) ||
                FAIL_ERRNO(err, "cannot list the TCP connections");
    if (done)
        dump(kernel, AF_INET6, &visitor); /* fails on a kernel without IPv6 */
    if (kernel != NULL)
        mnl_socket_close(kernel);
    return done;
}
