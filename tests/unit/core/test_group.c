#include "state/group_file.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(secrets)
{
    static const char *const weak[] = {"",
                                       "k9#Tq2xLm4v",
                                       "aaaaaaaaaaaaaaaa",
                                       "abcdefghijklmnop",
                                       "123456789012",
                                       "azazazazazazazaz",
                                       "Password2026",
                                       "qwertyqwerty"};
    static const char *const good[] = {"k9#Tq2xLm4vz", "correct horse battery staple", "9f3c-a71e-05d8-b264"};
    for (size_t i = 0; i < COUNT(weak); i++) {
        check_row("%s", weak[i]);
        CHECK_FAILS(group_check_secret(weak[i], &problem), FAULT_USAGE, "the secret is too weak");
    }
    for (size_t i = 0; i < COUNT(good); i++)
        CHECK_OK(group_check_secret(good[i], &problem));
    CHECK_OK(group_check_secret(text_of("%256s", good[0]).s, &problem));
    CHECK_FAILS(group_check_secret(text_of("%257s", good[0]).s, &problem), FAULT_USAGE, "limit of 256");
}

TEST(endpoints)
{
    struct endpoint list[2];
    int count = -1;
    CHECK(endpoints_parse(NULL, list, 2, &count, &problem) && count == 0);
    CHECK_OK(endpoints_parse(" 192.0.2.9@eth0, 198.51.100.9@bond0.12", list, 2, &count, &problem));
    CHECK_TEXT(endpoints_text(list, count).s, "192.0.2.9@eth0 198.51.100.9@bond0.12");

    static const char *const bad[][2] = {
        {"192.0.2.9", "not ADDRESS@INTERFACE"},    {"192.0.2.9@", "not ADDRESS@INTERFACE"},
        {"192.0.2.9@-x", "not ADDRESS@INTERFACE"}, {"192.0.2.9@0123456789abcdef", "not ADDRESS@INTERFACE"},
        {"192.0.2@eth0", "not an IPv4 address"},   {"fe80::1@eth0", "link-local"},
        {"127.0.0.1@eth0", "reserved address"},    {"0.0.0.0@eth0", "reserved address"},
        {"224.0.0.1@eth0", "reserved address"},    {"192.0.2.1@a 192.0.2.2@a 192.0.2.3@a", "at most 2"},
    };
    for (size_t i = 0; i < COUNT(bad); i++) {
        check_row("%s", bad[i][0]);
        CHECK_FAILS(endpoints_parse(bad[i][0], list, 2, &count, &problem), FAULT_USAGE, bad[i][1]);
    }
}

TEST(a_floating_address_has_one_spelling)
{
    static const char *const spellings[] = {"2001:db8::a:102",
                                            "2001:DB8::A:102",
                                            "[2001:db8::a:102]",
                                            "2001:db8:0:0:0:0:a:102",
                                            "2001:db8:0::0:a:0102",
                                            "2001:db8::0.10.1.2",
                                            "2001:0db8:0000:0000:0000:0000:000a:0102"};
    char address[INET6_ADDRSTRLEN];
    for (size_t i = 0; i < COUNT(spellings); i++) {
        check_row("%s", spellings[i]);
        if (CHECK_OK(address_parse_floating(spellings[i], address, &problem)))
            CHECK_TEXT(address, "2001:db8::a:102");
    }
    struct endpoint list[2];
    int count;
    REQUIRE(CHECK_OK(endpoints_parse("192.0.2.9@eth0,FD00:0::09@eth0", list, 2, &count, &problem)));
    CHECK_TEXT(endpoints_text(list, count).s, "192.0.2.9@eth0 fd00::9@eth0");
}

TEST(addresses_that_cannot_float)
{
    static const char *const bad[][2] = {
        {"::", "the unspecified address; give a global"},
        {"0::1", "the loopback address; give a global"},
        {"FF02::1", "a multicast address; give a global"},
        {"fe80::1", "a link-local address; give a global"},
        {"febf::1", "a link-local address"},
        {"::ffff:192.0.2.9", "an IPv4-mapped address; write it as 192.0.2.9"},
        {"::ffff:c000:209", "an IPv4-mapped address; write it as 192.0.2.9"},
        {"::192.0.2.9", "a reserved address"},
        {"255.255.255.255", "a reserved address"},
        {"2001:db8::1/64", "no prefix length"},
        {"2001:db8::1%eth0", "zone"},
        {"[2001:db8::1]:6379", "port"},
        {"2001:db8::1::2", "or an IPv6 address"},
        {"[192.0.2.9]", "not an IPv4 address"},
        {"192.0.2.010", "not an IPv4 address"},
        {"[]", "not an IPv4 address"},
        {"", "not an IPv4 address"},
    };
    char address[INET6_ADDRSTRLEN];
    for (size_t i = 0; i < COUNT(bad); i++) {
        check_row("%s", bad[i][0]);
        CHECK_FAILS(address_parse_floating(bad[i][0], address, &problem), FAULT_USAGE, bad[i][1]);
    }
}

TEST(the_links_refuse_ipv6)
{
    CHECK_FAILS(address_check("2001:db8::1", &problem), FAULT_USAGE, "only a floating address can be IPv6");
    CHECK_FAILS(address_check("::ffff:192.0.2.1", &problem), FAULT_USAGE, "is not an IPv4 address");
    json_auto_t *object = member_to_json(&GROUP.peer, 2);
    struct member member;
    json_put_text(json_object_get(object, "replication"), "address", "2001:db8::2");
    CHECK_FAILS(member_from_json(object, &member, &problem), FAULT_FAILED, "node beta is damaged");
}

TEST(nodes_by_name)
{
    struct group group = GROUP;
    TEXT_COPY(group.peer.name, "Beta.example.org");
    int id = 0;
    CHECK(group_find_node(&group, "ALPHA", &id, &problem) && id == 1);
    CHECK(group_find_node(&group, "beta", &id, &problem) && id == 2);
    CHECK_FAILS(group_find_node(&group, "bet", &id, &problem), FAULT_NOT_FOUND,
                "give alpha or Beta.example.org");
    TEXT_COPY(group.self.name, "beta.example.net");
    CHECK_FAILS(group_find_node(&group, "beta", &id, &problem), FAULT_NOT_FOUND, "does not name one node");
    CHECK(group_find_node(&group, "beta.example.org", &id, &problem) && id == 2);
    CHECK_TEXT(group_node_name(&group, 0), "");
}

TEST(a_member_from_the_peer_is_checked)
{
    json_auto_t *object = member_to_json(&GROUP.peer, 2);
    struct member member;
    CHECK_INT(member_from_json(object, &member, &problem), 2);
    CHECK_TEXT(member.name, "beta");
    CHECK_TEXT(endpoints_text(member.heartbeat, 2).s, "192.0.2.2@eth13 198.51.100.2@eth17");
    CHECK_TEXT(endpoints_text(&member.replication, 1).s, "203.0.113.2@eth21");

    json_put_text(json_object_get(object, "replication"), "address", "203.0.113.2;");
    CHECK_FAILS(member_from_json(object, &member, &problem), FAULT_FAILED, "node beta is damaged");
    json_put_text(object, "name", "beta\n}");
    CHECK_FAILS(member_from_json(object, &member, &problem), FAULT_USAGE, "'beta?}' cannot name a node");
}
