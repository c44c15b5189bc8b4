#include "base/ip.h"
#include "tests/unit/check.h"

TEST(each_family_keeps_its_own_bytes)
{
    struct in6_addr ipv4 = ip_from_bytes(AF_INET, (const uint8_t[]){192, 0, 2, 9});
    struct in6_addr mapped = ip_of("::ffff:192.0.2.9");
    struct in6_addr ipv6 = ip_of("2001:db8::9");
    CHECK_TEXT(ip_text(&ipv4).s, "192.0.2.9");
    CHECK(ip_equal(&ipv4, &mapped) && !ip_equal(&ipv4, &ipv6));
    CHECK(ip_family(&ipv4) == AF_INET && ip_size(&ipv4) == 4 && ip_bytes(&ipv4)[0] == 192);
    CHECK(ip_family(&ipv6) == AF_INET6 && ip_size(&ipv6) == 16 && ip_bytes(&ipv6)[0] == 0x20);
}

TEST(the_longest_spelling_fits_and_more_does_not)
{
    struct in6_addr ip;
    CHECK(ip_parse("[2001:0db8:0000:0000:0000:0000:192.168.100.200]", &ip));
    CHECK(!ip_parse("[2001:0db8:0000:0000:0000:0000:192.168.100.2000]", &ip));
    CHECK(!ip_parse("[", &ip) && !ip_parse("[2001:db8::1", &ip) && !ip_parse("2001:db8::1]", &ip));
}

TEST(subnets_and_their_hosts)
{
    static const struct {
        const char *address;
        const char *subnet;
        int prefix;
        bool inside;
        bool host;
    } rows[] = {
        {"192.0.2.9", "192.0.2.1", 24, true, true},
        {"192.0.2.0", "192.0.2.1", 24, true, false},
        {"192.0.2.255", "192.0.2.1", 24, true, false},
        {"192.0.2.255", "192.0.3.1", 23, true, true},
        {"192.0.2.129", "192.0.2.1", 25, false, true},
        {"192.0.2.1", "192.0.2.1", 32, true, false},
        {"2001:db8::9", "2001:db8::1", 64, true, true},
        {"2001:db8::", "2001:db8::1", 64, true, false},
        {"2001:db8::ff", "2001:db8::1", 120, true, true},
        {"2001:db8:0:1::9", "2001:db8::1", 64, false, true},
        {"2001:db8:0:1::9", "2001:db8::1", 63, true, true},
        {"32.1.13.184", "2001:db8::1", 16, false, true},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s in %s/%d", rows[i].address, rows[i].subnet, rows[i].prefix);
        struct in6_addr address = ip_of(rows[i].address), subnet = ip_of(rows[i].subnet);
        CHECK_INT(ip_in_subnet(&address, &subnet, rows[i].prefix), rows[i].inside);
        CHECK_INT(ip_is_host(&address, rows[i].prefix), rows[i].host);
    }
}

TEST(an_address_with_a_port)
{
    static const char *const rows[][2] = {{"192.0.2.1", "192.0.2.1:53"},
                                          {" 192.0.2.1 : 80 ", "192.0.2.1:80"},
                                          {"2001:db8::1:80", "[2001:db8::1:80]:53"},
                                          {"[2001:DB8::1]", "[2001:db8::1]:53"},
                                          {"[::1] :65535", "[::1]:65535"},
                                          {"192.0.2.1:", ""},
                                          {"192.0.2.1:0", ""},
                                          {"[::1]:65536", ""},
                                          {"[::1]80", ""},
                                          {"host:80", ""},
                                          {":", ""}};
    struct in6_addr ip;
    int port;
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        CHECK_TEXT(ip_parse_with_port(rows[i][0], 53, &ip, &port) ? ip_text_with_port(&ip, port).s : "",
                   rows[i][1]);
    }
    CHECK(!ip_parse_with_port("192.0.2.1", 0, &ip, &port));
    CHECK(!ip_parse_with_port(text_of("192.0.2.1:1%400s", "2").s, 0, &ip, &port));
}

TEST(a_socket_address_of_either_family)
{
    struct in6_addr ip = ip_of("192.0.2.1");
    struct sockaddr_in v4 = ip_socket_address(&ip, 53).v4;
    CHECK(v4.sin_family == AF_INET && ntohs(v4.sin_port) == 53 && ntohl(v4.sin_addr.s_addr) == 0xc0000201);
    ip = ip_of("2001:db8::1");
    struct sockaddr_in6 v6 = ip_socket_address(&ip, 53).v6;
    CHECK(v6.sin6_family == AF_INET6 && ntohs(v6.sin6_port) == 53 && ip_equal(&v6.sin6_addr, &ip));
}
