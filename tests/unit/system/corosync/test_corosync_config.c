#include "system/corosync/config.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(both_nodes_write_the_same_encrypted_configuration)
{
    AUTO_FREE char *here = corosync_config_text(&GROUP, true);
    AUTO_FREE char *there =
        corosync_config_text(&(struct group){2, GROUP.peer, GROUP.self, GROUP.timing, 0}, true);
    CHECK_TEXT(there, here);
    CHECK_HAS(here, "crypto_cipher: aes256\n");
    CHECK_HAS(here, "two_node: 1\n");
    CHECK_HAS(here, "wait_for_all: 0\n");
    CHECK_HAS(
        here,
        "name: beta\n        nodeid: 2\n        ring0_addr: 192.0.2.2\n        ring1_addr: 198.51.100.2\n");
}

TEST(one_link_and_no_peer)
{
    AUTO_FREE char *text =
        corosync_config_text(&(struct group){1, GROUP.self, GROUP.peer, GROUP.timing, 0}, false);
    CHECK_HAS(text, "name: alpha\n        nodeid: 1\n        ring0_addr: 192.0.2.1\n    }\n}\n");
    CHECK_LACKS(text, "beta");
    CHECK(!corosync_config_is_example(text));
}

TEST(only_a_lone_node_on_loopback_is_the_example)
{
    CHECK(corosync_config_is_example("node {\n\tring0_addr: 127.0.0.1\n\t#ring1_addr: 192.0.2.1\n}\n"));
    CHECK(!corosync_config_is_example("ring0_addr: 127.0.0.1\nring0_addr: 192.0.2.1\n"));
    CHECK(!corosync_config_is_example(""));
}
