#include "system/drbd/request.h"

#include <linux/genetlink.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ip.h"
#include "base/spawn.h"

enum {
    NEST_ROLE = 6,
    NEST_DISCONNECT = 12,
    FORCE = 1, /* in either */

    CODE_NO_ERROR = 101, /* errors are above it; below are a change of state's results, good if positive */
    CODE_OFFSET = 64,    /* makes any code an exit status; 0 is for no answer */
};

struct drbd_header {
    struct genlmsghdr generic;
    uint32_t minor;
    int32_t code;
};

struct nlmsghdr *drbd_request_begin(struct drbd_request *request, int module, enum drbd_command command,
                                    int minor)
{
    *request = (struct drbd_request){0};
    struct nlmsghdr *header = mnl_nlmsg_put_header(request->message);
    header->nlmsg_flags = NLM_F_REQUEST;
    struct drbd_header *fixed = mnl_nlmsg_put_extra_header(header, sizeof *fixed);
    fixed->generic.cmd = (uint8_t)command;
    fixed->generic.version = module == 9 ? 2 : 1;
    fixed->minor = (uint32_t)minor;
    return header;
}

bool drbd_request_put_address(struct nlmsghdr *header, uint16_t attribute, const char *text)
{
    struct in6_addr ip;
    int port;
    if (!ip_parse_with_port(text, 0, &ip, &port) || ip_family(&ip) != AF_INET)
        return false;
    /* DRBD finds a connection by these bytes, with their padding. */
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    memcpy(&address.sin_addr, ip_bytes(&ip), sizeof address.sin_addr);
    mnl_attr_put(header, attribute, sizeof address, &address);
    return true;
}

static int on_family(const struct nlattr *attribute, void *context)
{
    if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
        *(uint16_t *)context = mnl_attr_get_u16(attribute);
    return MNL_CB_OK;
}

/* Its one reply, or NULL. */
static const struct nlmsghdr *exchange(struct mnl_socket *kernel, const struct nlmsghdr *header)
{
    static alignas(struct nlmsghdr) char buffer[8192];
    const struct nlmsghdr *reply = (const struct nlmsghdr *)buffer;
    return mnl_socket_sendto(kernel, header, header->nlmsg_len) > 0 &&
                   mnl_socket_recvfrom(kernel, buffer, sizeof buffer) > 0 && reply->nlmsg_type != NLMSG_ERROR
               ? reply
               : NULL;
}

static int deliver(struct nlmsghdr *header)
{
    alignas(struct nlmsghdr) char buffer[64] = {0};
    struct nlmsghdr *lookup = mnl_nlmsg_put_header(buffer);
    lookup->nlmsg_type = GENL_ID_CTRL;
    lookup->nlmsg_flags = NLM_F_REQUEST;
    *(struct genlmsghdr *)mnl_nlmsg_put_extra_header(lookup, GENL_HDRLEN) =
        (struct genlmsghdr){.cmd = CTRL_CMD_GETFAMILY, .version = 1};
    mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, "drbd");

    struct mnl_socket *kernel = mnl_socket_open(NETLINK_GENERIC);
    const struct nlmsghdr *reply = kernel != NULL ? exchange(kernel, lookup) : NULL;
    if (reply == NULL)
        return 0;
    mnl_attr_parse(reply, GENL_HDRLEN, on_family, &header->nlmsg_type);
    if ((reply = exchange(kernel, header)) == NULL)
        return 0;
    return CODE_OFFSET + ((const struct drbd_header *)mnl_nlmsg_get_payload(reply))->code;
}

static const char *refusal(int code)
{
    switch (code) {
    case -1:
        return "the peer is primary";
    case -2:
        return "no copy is known to be current";
    case -7:
        return "the peer has not been fenced";
    case -12:
        return "the device is held open";
    default:
        return "'journalctl -k' may say why";
    }
}

/* DRBD may keep a request waiting where no signal ends it, so a child that holds no lock makes it. */
bool drbd_request_send(struct drbd_request *request, const char *what, struct error *err)
{
    pid_t child = fork();
    if (child < 0)
        return FAIL_ERRNO(err, "cannot start a process to ask DRBD to %s", what);
    if (child == 0) {
        close_range(0, ~0U, 0);
        _exit(deliver((struct nlmsghdr *)request->message));
    }
    int status = spawn_wait(child, SPAWN_DEADLINE_MS);
    if (status < 0 || !WIFEXITED(status))
        return FAIL(err, FAULT_TIMEOUT, "DRBD did not answer a request to %s", what);
    if (status == 0)
        return FAIL(err, FAULT_FAILED, "DRBD did not take a request to %s; is its module loaded?", what);
    int code = WEXITSTATUS(status) - CODE_OFFSET;
    return (code > 0 && code <= CODE_NO_ERROR) ||
           FAIL(err, FAULT_FAILED, "DRBD refused to %s, with its code %d: %s", what, code, refusal(code));
}

static void put_force(struct nlmsghdr *header, uint16_t type)
{
    struct nlattr *nest = mnl_attr_nest_start(header, type);
    mnl_attr_put_u8(header, FORCE, 1);
    mnl_attr_nest_end(header, nest);
}

bool drbd_request_role(int minor, enum drbd_command command, bool force, struct error *err)
{
    struct drbd_request request;
    struct nlmsghdr *header = drbd_request_begin(&request, 8, command, minor);
    if (force)
        put_force(header, NEST_ROLE);
    return drbd_request_send(&request, command == COMMAND_PRIMARY ? "become primary" : "become secondary",
                             err);
}

bool drbd_request_disconnect(const char *own_address, const char *peer_address, struct error *err)
{
    struct drbd_request request;
    struct nlmsghdr *header = drbd_request_begin(&request, 8, COMMAND_DISCONNECT, -1);
    struct nlattr *nest = mnl_attr_nest_start(header, NEST_CONTEXT);
    if (!drbd_request_put_address(header, CONTEXT_OWN_ADDRESS, own_address) ||
        !drbd_request_put_address(header, CONTEXT_PEER_ADDRESS, peer_address))
        return FAIL(err, FAULT_FAILED,
                    "DRBD's configuration lacks the addresses; suspend and resume this node");
    mnl_attr_nest_end(header, nest);
    put_force(header, NEST_DISCONNECT);
    return drbd_request_send(&request, "disconnect", err);
}
