/* The generated configuration, as the real drbdadm reads it. With -d it only prints the commands it would
 * run. */
#include <stdlib.h>
#include <string.h>

#include "base/spawn.h"
#include "system/drbd/config.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static char *dry_run(int tool, int syntax, const struct qm *qm)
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
               text_of("%s/%s", tools, tool == 9 ? "drbdadm" : "drbdadm-84").s, "-d", "-c", "drbd.conf", "up",
               drbd_of(qm).name);
    return commands;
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
    check_command(commands, "new-resource", ARGV("mqha-QM1 0", "--auto-promote=no"));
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

TEST(secrets_are_hidden)
{
    static const char *const rows[][2] = {
        {"", ""},
        {"no shared-secret here", "no shared-secret here"},
        {"--shared-secret=", "--shared-secret="},
        {"--shared-secret=5ec2e7", "--shared-secret=******"},
        {"--shared-secret=5ec2e7 --protocol=C", "--shared-secret=****** --protocol=C"},
        {"Command 'x --shared-secret=5ec2e7' terminated", "Command 'x --shared-secret=******' terminated"},
        {"shared-secret=a shared-secret=bc", "shared-secret=* shared-secret=**"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct text text = text_of("%s", rows[i][0]);
        drbd_hide_secret(text.s);
        CHECK_TEXT(text.s, rows[i][1]);
    }
}

TEST(the_secret_is_hidden_as_drbdadm_spells_it)
{
    for (int module = 8; module <= 9; module++) {
        AUTO_FREE char *commands = dry_run(module, module, &QM1);
        REQUIRE(CHECK_OK(commands));
        drbd_hide_secret(commands);
        CHECK_LACKS(commands, "5ec2e7");
        CHECK_HAS(commands, "--shared-secret=******");
    }
}
