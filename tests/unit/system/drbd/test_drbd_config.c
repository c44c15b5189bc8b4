/* The generated configuration, as the real drbdadm reads it. With -d it only prints the commands it would
 * run. */
#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <stdlib.h>
#include <string.h>

#include "base/spawn.h"
#include "system/drbd/config.h"
#include "system/drbd/net_request.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static char *dry_verb(int tool, int syntax, const struct qm *qm, const char *verb)
{
    AUTO_FREE char *resource =
        drbd_config_text(&(struct drbd_setup){syntax, qm, &GROUP, "/dev/vg/lv", "5ec2e7"});
    put_file("qm.res", resource);
    put_file("drbd.conf", DRBD_GLOBAL_SECTION "include \"qm.res\";\n");

    const char *tools = getenv("DRBD_TOOLS");
    if (tools == NULL) {
        error_set(&problem, FAULT_NOT_FOUND, "DRBD_TOOLS is not set; run 'make unit'");
        return NULL;
    }
    /* The override keeps drbdadm from choosing its syntax by whatever module this machine has. */
    char *commands = NULL;
    RUN_OUTPUT(&commands, &problem, "env", text_of("PATH=%s:/usr/bin:/bin", tools).s,
               tool == 9 ? "DRBD_DRIVER_VERSION_OVERRIDE=9.2.0" : "DRBD_DRIVER_VERSION_OVERRIDE=8.4.11",
               "DRBD_DONT_WARN_ON_VERSION_MISMATCH=1",
               text_of("%s/%s", tools, tool == 9 ? "drbdadm" : "drbdadm-84").s, "-d", "-c", "drbd.conf", verb,
               drbd_of(qm).name);
    return commands;
}

static char *dry_run(int tool, int syntax, const struct qm *qm)
{
    return dry_verb(tool, syntax, qm, "up");
}

static void check_command(const char *commands, const char *verb, const char *const *parts)
{
    check_row("%s", verb);
    const char *start = commands != NULL ? strstr(commands, text_of(" %s ", verb).s) : NULL;
    char line[1024] = "";
    if (start != NULL)
        TEXT_FORMAT(line, "%.*s", (int)strcspn(start, "\n"), start);
    for (; *parts != NULL; parts++)
        CHECK_HAS(line, *parts);
}

#define SAFE_NET_OPTIONS                                                                                     \
    "--protocol=C", "--after-sb-0pri=disconnect", "--after-sb-1pri=disconnect",                              \
        "--after-sb-2pri=disconnect", "--shared-secret=5ec2e7", "--ping-int=1", "--ping-timeout=10"
#define ADDRESSES "ipv4:203.0.113.1:7803 ipv4:203.0.113.2:7803"

TEST(module_8_4_fences_by_disk)
{
    AUTO_FREE char *commands = dry_run(8, 8, &QM1);
    REQUIRE(CHECK_OK(commands));
    check_command(commands, "attach",
                  ARGV("103 /dev/vg/lv /dev/vg/lv internal", "--fencing=resource-and-stonith"));
    check_command(commands, "connect", ARGV("mqha-QM1 " ADDRESSES, SAFE_NET_OPTIONS));
    CHECK_LACKS(commands, "allow-two-primaries");
}

TEST(module_9_fences_by_peer_and_never_promotes_itself)
{
    AUTO_FREE char *commands = dry_run(9, 9, &QM1);
    REQUIRE(CHECK_OK(commands));
    check_command(commands, "new-resource", ARGV("mqha-QM1 0", "--auto-promote=no", "--peer-ack-delay=1"));
    check_command(commands, "new-peer",
                  ARGV("mqha-QM1 1", "--fencing=resource-and-stonith", SAFE_NET_OPTIONS));
    check_command(commands, "new-path", ARGV(ADDRESSES));
    check_command(commands, "attach", ARGV("103 /dev/vg/lv /dev/vg/lv internal"));
    CHECK_LACKS(commands, "allow-two-primaries");
}

TEST(each_rejects_the_others_syntax)
{
    AUTO_FREE char *old_on_new = dry_run(9, 8, &QM1);
    CHECK_FAILS(old_on_new, FAULT_FAILED, "but got 'fencing'");
    AUTO_FREE char *new_on_old = dry_run(8, 9, &QM1);
    CHECK_FAILS(new_on_old, FAULT_FAILED, "but got 'auto-promote'");
}

TEST(the_oddest_name_in_the_last_slot)
{
    struct qm qm = {.slot = 63};
    CHECK_OK(qm_set_name(&qm, text_of("../%%%044d", 0).s, &problem));
    for (int module = 8; module <= 9; module++) {
        AUTO_FREE char *commands = dry_run(module, module, &qm);
        CHECK_OK(commands);
        check_command(commands, "new-minor", ARGV(text_of("mqha-%s 163 0", qm.id).s));
    }
}

static int describe_attribute(const struct nlattr *attribute, void *context)
{
    struct text *text = context;
    const struct sockaddr_in *address = mnl_attr_get_payload(attribute);
    TEXT_APPEND(text->s, " %d=", mnl_attr_get_type(attribute));
    if ((attribute->nla_type & NLA_F_NESTED) != 0) {
        TEXT_APPEND(text->s, "{");
        mnl_attr_parse_nested(attribute, describe_attribute, text);
        TEXT_APPEND(text->s, " }");
    } else if (mnl_attr_get_payload_len(attribute) == sizeof *address) {
        TEXT_APPEND(text->s, "%s:%d", inet_ntoa(address->sin_addr), ntohs(address->sin_port));
    } else if (mnl_attr_get_payload_len(attribute) == sizeof(uint32_t)) {
        TEXT_APPEND(text->s, "%u", mnl_attr_get_u32(attribute));
    } else if (mnl_attr_get_payload_len(attribute) == 1) {
        TEXT_APPEND(text->s, "%u", mnl_attr_get_u8(attribute));
    } else {
        TEXT_APPEND(text->s, "%s", mnl_attr_get_str(attribute));
    }
    return MNL_CB_OK;
}

/* Its command, and its attributes by number. */
static struct text request_for(int module, enum net_change change)
{
    AUTO_FREE char *line = dry_verb(module, module, &QM1, module == 9 ? "new-peer" : "connect");
    struct net_request request;
    if (!CHECK_OK(line) || !CHECK_OK(net_request_parse(line, module, change, &request, &problem)))
        return (struct text){""};
    CHECK_TEXT(request.left_out.s, "");
    const struct nlmsghdr *header = (const struct nlmsghdr *)request.request.message;
    struct text text = text_of("%d", *(const uint8_t *)mnl_nlmsg_get_payload(header));
    mnl_attr_parse(header, 12, describe_attribute, &text);
    return text;
}

#define ENDS "3=203.0.113.1:7803 4=203.0.113.2:7803"
#define NET "6=3 2=sha256 4=sha256 1=5ec2e7 17=0 18=0 19=0 20=0 9=1 10=10 8=60 7=2"

TEST(the_whole_net_section_goes_by_netlink)
{
    CHECK_TEXT(request_for(8, NET_CREATE).s, "10 2={ 2=mqha-QM1 " ENDS " } 5={ " NET " 14=36864 }");
    CHECK_HAS(request_for(8, NET_CREATE_DISCARD).s, " 14=36864 25=1 }");
    CHECK_HAS(request_for(8, NET_UPDATE).s, "29 2={ " ENDS " } 5={ " NET);
    CHECK_TEXT(request_for(9, NET_CREATE).s,
               "44 2={ 2=mqha-QM1 6=1 } 5={ 31=mqha-peer 36=36864 7=2 8=60 10=10 9=1 20=0 19=0 18=0 17=0 "
               "1=5ec2e7 4=sha256 2=sha256 6=3 30=2 }");
    CHECK_HAS(request_for(9, NET_UPDATE).s, "29 2={ 2=mqha-QM1 6=1 } 5={ ");
}

TEST(an_edited_option_is_named_and_no_error_quotes_the_secret)
{
    struct net_request request;
    CHECK_OK(net_request_parse("drbdsetup new-peer r 1 --protocol=A", 9, NET_CREATE, &request, &problem));
    CHECK_TEXT(request.left_out.s, "--protocol");
    CHECK_FAILS(
        net_request_parse("drbdsetup connect r --shared-secret=5ec2e7", 8, NET_CREATE, &request, &problem),
        FAULT_FAILED, "does not know");
    CHECK_LACKS(problem.text, "5ec2e7");
}

TEST(the_commands_that_drbdadm_still_runs_have_no_secret)
{
    static const struct {
        int module;
        const char *verb;
    } rows[] = {{8, "new-resource"}, {8, "new-minor"}, {8, "attach"},
                {8, "disconnect"},   {8, "resize"},    {9, "new-path"},
                {9, "connect"},      {9, "del-peer"},  {9, "peer-device-options"},
                {9, "disconnect"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s on %d", rows[i].verb, rows[i].module);
        AUTO_FREE char *commands = dry_verb(rows[i].module, rows[i].module, &QM1, rows[i].verb);
        REQUIRE(CHECK_OK(commands));
        CHECK_HAS(commands, rows[i].verb);
        CHECK_LACKS(commands, "5ec2e7");
    }
}
