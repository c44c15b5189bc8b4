#include "system/drbd/net_request.h"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ip.h"
#include "base/spawn.h"

#define LINE_MAX_BYTES 1000 /* no attribute is longer than twice its option, so the message has room */

/* The numbers of DRBD's generic netlink family. */
enum {
    COMMAND_CONNECT = 10,
    COMMAND_NET_OPTIONS = 29,
    COMMAND_NEW_PEER = 44,

    NEST_CONTEXT = 2,
    CONTEXT_RESOURCE = 2,
    CONTEXT_OWN_ADDRESS = 3,
    CONTEXT_PEER_ADDRESS = 4,
    CONTEXT_PEER_NODE = 6,

    NEST_NET = 5,
    NET_DISCARD_MY_DATA = 25,

    CODE_NO_ERROR = 101, /* errors are above it; below are a change of state's results, good if positive */
};

struct drbd_header {
    struct genlmsghdr generic;
    uint32_t minor;
    int32_t code;
};

/* Those that config.c writes. */
static const struct net_option {
    const char *name;
    uint16_t attribute[2]; /* on 8.4 and on 9 */
    bool text;
    const char *word; /* the only one that it takes, if it is neither a text nor a number */
    uint32_t value;   /* of that word */
} OPTIONS[] = {
    {"--shared-secret", {1, 1}, .text = true},
    {"--cram-hmac-alg", {2, 2}, .text = true},
    {"--verify-alg", {4, 4}, .text = true},
    {"--protocol", {6, 6}, .word = "C", .value = 3},
    {"--connect-int", .attribute = {7, 7}},
    {"--timeout", .attribute = {8, 8}},
    {"--ping-int", .attribute = {9, 9}},
    {"--ping-timeout", .attribute = {10, 10}},
    {"--max-buffers", .attribute = {14, 36}},
    {"--after-sb-0pri", {17, 17}, .word = "disconnect"},
    {"--after-sb-1pri", {18, 18}, .word = "disconnect"},
    {"--after-sb-2pri", {19, 19}, .word = "disconnect"},
    {"--rr-conflict", {20, 20}, .word = "disconnect"},
    {"--fencing", {0, 30}, .word = "resource-and-stonith", .value = 2},
    {"--_name", {0, 31}, .text = true},
};

static bool put_option(struct nlmsghdr *header, int module, const char *name, const char *value)
{
    for (const struct net_option *option = OPTIONS; value != NULL && option < OPTIONS + COUNT(OPTIONS);
         option++) {
        uint16_t attribute = option->attribute[module == 9];
        int64_t number = option->value;
        if (attribute == 0 || !text_is(option->name, name))
            continue;
        if (option->text)
            mnl_attr_put_strz(header, attribute, value);
        else if (option->word != NULL ? text_is(value, option->word)
                                      : text_to_int(value, 0, INT32_MAX, &number))
            mnl_attr_put_u32(header, attribute, (uint32_t)number);
        else
            return false;
        return true;
    }
    return false;
}

static bool put_address(struct nlmsghdr *header, uint16_t attribute, const char *word)
{
    struct in6_addr ip;
    int port;
    if (!text_starts(word, "ipv4:") || !ip_parse_with_port(word + strlen("ipv4:"), 0, &ip, &port) ||
        ip_family(&ip) != AF_INET)
        return false;
    /* DRBD finds a connection by these bytes, with their padding. */
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    memcpy(&address.sin_addr, ip_bytes(&ip), sizeof address.sin_addr);
    mnl_attr_put(header, attribute, sizeof address, &address);
    return true;
}

/* The shell's quotes and backslashes are dropped. No word of ours has one of its own, or a blank. */
static char *next_word(char **rest)
{
    char *word = strtok_r(NULL, " \n", rest);
    char *end = word;
    for (const char *c = word; c != NULL && *c != '\0'; c++)
        if (strchr("\\\"'", *c) == NULL)
            *end++ = *c;
    if (end != NULL)
        *end = '\0';
    return word;
}

static bool put_context(struct nlmsghdr *header, int module, enum net_change change, char **rest)
{
    const char *verb = next_word(rest);
    const char *resource = next_word(rest);
    int64_t node = 0;
    if (!text_is(verb, module == 9 ? "new-peer" : "connect") || resource == NULL)
        return false;
    struct nlattr *nest = mnl_attr_nest_start(header, NEST_CONTEXT);
    if (module == 9 || change != NET_UPDATE)
        mnl_attr_put_strz(header, CONTEXT_RESOURCE, resource);
    bool valid = module == 9 ? text_to_int(next_word(rest), 0, 1, &node)
                             : put_address(header, CONTEXT_OWN_ADDRESS, next_word(rest)) &&
                                   put_address(header, CONTEXT_PEER_ADDRESS, next_word(rest));
    if (module == 9)
        mnl_attr_put_u32(header, CONTEXT_PEER_NODE, (uint32_t)node);
    mnl_attr_nest_end(header, nest);
    return valid;
}

bool net_request_parse(const char *line, int module, enum net_change change, struct net_request *request,
                       struct error *err)
{
    *request = (struct net_request){0};
    struct nlmsghdr *header = mnl_nlmsg_put_header(request->message);
    header->nlmsg_flags = NLM_F_REQUEST;
    struct drbd_header *fixed = mnl_nlmsg_put_extra_header(header, sizeof *fixed);
    fixed->generic.cmd = change == NET_UPDATE ? COMMAND_NET_OPTIONS
                         : module == 9        ? COMMAND_NEW_PEER
                                              : COMMAND_CONNECT;
    fixed->generic.version = module == 9 ? 2 : 1;
    fixed->minor = UINT32_MAX;

    char words[LINE_MAX_BYTES];
    char *rest;
    if (!TEXT_COPY(words, line) || strtok_r(words, " \n", &rest) == NULL ||
        !put_context(header, module, change, &rest))
        return FAIL(err, FAULT_FAILED, "drbdadm describes the connection in a way that mqha does not know");
    struct nlattr *nest = mnl_attr_nest_start(header, NEST_NET);
    for (char *value; (value = next_word(&rest)) != NULL;) {
        const char *name = strsep(&value, "=");
        if (!put_option(header, module, name, value) && text_starts(name, "--"))
            request->left_out = text_printable(name);
    }
    if (change == NET_CREATE_DISCARD)
        mnl_attr_put_u8(header, NET_DISCARD_MY_DATA, 1);
    mnl_attr_nest_end(header, nest);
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

#define EXIT_NOT_TAKEN 1
#define EXIT_WRONG_STATE 2

/* 0, one of those two, or DRBD's error code. */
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
        return EXIT_NOT_TAKEN;
    mnl_attr_parse(reply, GENL_HDRLEN, on_family, &header->nlmsg_type);
    if ((reply = exchange(kernel, header)) == NULL)
        return EXIT_NOT_TAKEN;
    int code = ((const struct drbd_header *)mnl_nlmsg_get_payload(reply))->code;
    return code <= 0 ? EXIT_WRONG_STATE : code <= CODE_NO_ERROR ? 0 : code;
}

/* DRBD may keep a request waiting where no signal ends it, so a child that holds no lock makes it. */
bool net_request_send(struct net_request *request, struct error *err)
{
    pid_t child = fork();
    if (child < 0)
        return FAIL_ERRNO(err, "cannot start a process to configure DRBD's connection");
    if (child == 0) {
        close_range(0, ~0U, 0);
        _exit(deliver((struct nlmsghdr *)request->message));
    }
    int status = spawn_wait(child, SPAWN_DEADLINE_MS);
    if (status < 0 || !WIFEXITED(status))
        return FAIL(err, FAULT_TIMEOUT, "DRBD did not answer a request about its connection");
    if (WEXITSTATUS(status) > CODE_NO_ERROR)
        return FAIL(err, FAULT_FAILED, "DRBD refused the connection's settings with its error %d",
                    WEXITSTATUS(status));
    return status == 0 || FAIL(err, FAULT_FAILED, "DRBD %s; 'journalctl -k' may say why",
                               WEXITSTATUS(status) == EXIT_WRONG_STATE ? "cannot connect in its present state"
                                                                       : "did not take a request by netlink");
}
