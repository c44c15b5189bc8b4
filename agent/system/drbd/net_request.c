#include "system/drbd/net_request.h"

#include <string.h>

#define LINE_MAX_BYTES 1000 /* no attribute is longer than twice its option, so the message has room */

enum {
    NEST_NET = 5,
    NET_DISCARD_MY_DATA = 25,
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
    return text_starts(word, "ipv4:") && drbd_request_put_address(header, attribute, word + strlen("ipv4:"));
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
    enum drbd_command command = change == NET_UPDATE ? COMMAND_NET_OPTIONS
                                : module == 9        ? COMMAND_NEW_PEER
                                                     : COMMAND_CONNECT;
    struct nlmsghdr *header = drbd_request_begin(&request->request, module, command, -1);
    request->left_out = (struct text){""};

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
