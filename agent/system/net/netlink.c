#include "system/net/netlink.h"

#include <errno.h>
#include <linux/rtnetlink.h>

#include "base/file.h"

struct nlmsghdr *netlink_begin(struct netlink_request *request, uint16_t type, uint16_t flags)
{
    *request = (struct netlink_request){{0}};
    struct nlmsghdr *header = mnl_nlmsg_put_header(request->buffer);
    header->nlmsg_type = type;
    header->nlmsg_flags = NLM_F_REQUEST | flags;
    return header;
}

bool netlink_ask(int bus, const struct nlmsghdr *header, mnl_cb_t take, void *context)
{
    struct mnl_socket *kernel = mnl_socket_open2(bus, SOCK_CLOEXEC);
    if (kernel == NULL)
        return false;
    alignas(struct nlmsghdr) char buffer[32768];
    int result = mnl_socket_sendto(kernel, header, header->nlmsg_len) > 0 ? MNL_CB_OK : MNL_CB_ERROR;
    while (result == MNL_CB_OK) {
        ssize_t size = mnl_socket_recvfrom(kernel, buffer, sizeof buffer);
        result = size > 0 ? mnl_cb_run(buffer, (size_t)size, 0, 0, take, context) : MNL_CB_ERROR;
    }
    int cause = errno;
    mnl_socket_close(kernel);
    errno = cause;
    return result == MNL_CB_STOP;
}

const void *netlink_attribute(const struct nlmsghdr *header, size_t fixed, uint16_t type, size_t size)
{
    const char *end = mnl_nlmsg_get_payload_tail(header);
    for (const struct nlattr *attribute = mnl_nlmsg_get_payload_offset(header, fixed);
         mnl_attr_ok(attribute, (int)(end - (const char *)attribute)); attribute = mnl_attr_next(attribute))
        if (mnl_attr_get_type(attribute) == type && mnl_attr_get_payload_len(attribute) >= size)
            return mnl_attr_get_payload(attribute);
    return NULL;
}

int netlink_watch(int bus, uint32_t groups)
{
    const struct sockaddr_nl wanted = {.nl_family = AF_NETLINK, .nl_groups = groups};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, bus);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&wanted, sizeof wanted) != 0)
        file_close(&fd);
    return fd;
}

int netlink_watch_addresses(void)
{
    return netlink_watch(NETLINK_ROUTE, RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR);
}

void netlink_drain(int watch, mnl_cb_t take, void *context)
{
    alignas(struct nlmsghdr) char buffer[8192];
    for (ssize_t size; (size = recv(watch, buffer, sizeof buffer, 0)) >= 0 || errno == ENOBUFS;)
        if (size > 0 && take != NULL)
            mnl_cb_run(buffer, (size_t)size, 0, 0, take, context);
}
