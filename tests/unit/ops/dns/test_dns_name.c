#include <sys/stat.h>

#include "ops/dns/name.h"
#include "system/net/host_addresses.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct text parsed(struct dns_words words)
{
    struct dns_name dns;
    CHECK_OK(dns_name_parse(words, &dns, &problem));
    return text_of("%s|%s|%s|%s|%d", dns.name, dns.interfaces, dns_name_server(&dns).s, dns.zone, dns.ttl);
}

TEST(each_word_has_one_spelling)
{
    CHECK_TEXT(parsed((struct dns_words){"MQ.Example.", "eth0", "192.0.2.53:53", NULL, NULL}).s,
               "mq.example|eth0|192.0.2.53||5");
    CHECK_TEXT(parsed((struct dns_words){"a.b.c", "eth0, ens3", "192.0.2.53:5353", "B.c.", "0"}).s,
               "a.b.c|eth0,ens3|192.0.2.53:5353|b.c|0");
    CHECK_TEXT(parsed((struct dns_words){"a.b", "eth0", "2001:DB8:0::53", "a.b", "86400"}).s,
               "a.b|eth0|2001:db8::53|a.b|86400");
    CHECK_TEXT(parsed((struct dns_words){"a.b", "eth0", "[::1]:54", NULL, NULL}).s, "a.b|eth0|[::1]:54||5");
    CHECK_TEXT(parsed((struct dns_words){"a.b", "eth0", "[::1]", NULL, NULL}).s, "a.b|eth0|::1||5");
}

TEST(the_longest_names)
{
    char domain[DOMAIN_SIZE];
    CHECK(domain_parse(text_of("%063d.%063d.%063d.%061d.", 1, 2, 3, 4).s, domain));
    CHECK(!domain_parse(text_of("%063d.%063d.%063d.%062d", 1, 2, 3, 4).s, domain));
    CHECK(!domain_parse(text_of("%064d.a", 1).s, domain));
}

static void refused(struct dns_words words, const char *cause)
{
    check_row("%s %s %s", words.name, words.interfaces, words.server);
    CHECK_FAILS(dns_name_parse(words, &(struct dns_name){0}, &problem), FAULT_USAGE, cause);
}

TEST(mistakes)
{
    static const char *const names[] = {"",    ".",     "a..b",       ".a.b", "a.b..",
                                        "*.b", "a b.c", "\303\244.b", "a\\.b"};
    for (size_t i = 0; i < COUNT(names); i++)
        refused((struct dns_words){names[i], "eth0", "::1", NULL, NULL}, "is not a DNS name");
    refused((struct dns_words){"orders", "eth0", "::1", NULL, NULL}, "is not a whole DNS name");
    refused((struct dns_words){"192.0.2.1", "eth0", "::1", NULL, NULL}, "is not a whole DNS name");

    static const char *const interfaces[] = {"", "a,", ",a", "a,b,c", "a b", "../a", "0123456789abcdef"};
    for (size_t i = 0; i < COUNT(interfaces); i++)
        refused((struct dns_words){"a.b", interfaces[i], "::1", NULL, NULL}, "names no interface");

    static const char *const servers[] = {"",
                                          "ns.example",
                                          "192.0.2",
                                          "0.0.0.0",
                                          "::",
                                          "192.0.2.1:",
                                          "192.0.2.1:0",
                                          "192.0.2.1:65536",
                                          "[192.0.2.1]",
                                          "[::1",
                                          "[::1]53",
                                          "["};
    for (size_t i = 0; i < COUNT(servers); i++)
        refused((struct dns_words){"a.b", "eth0", servers[i], NULL, NULL}, "is not a server's address");

    refused((struct dns_words){"a.bc.d", "eth0", "::1", "c.d", NULL}, "a.bc.d is not in the zone 'c.d'");
    refused((struct dns_words){"a.b", "eth0", "::1", "", NULL}, "is not in the zone");
    refused((struct dns_words){"a.b", "eth0", "::1", NULL, "-1"}, "from 0 to 86400 seconds");
    refused((struct dns_words){"a.b", "eth0", "::1", NULL, "5s"}, "from 0 to 86400 seconds");
}

TEST(the_secret_is_stored_for_the_owner_and_never_described)
{
    struct dns_name dns;
    struct dns_name again;
    struct stat info;
    CHECK_OK(dns_name_parse((struct dns_words){"a.b", "eth0,eth1", "[::1]:54", "b", "7"}, &dns, &problem));
    CHECK_OK(tsig_key_make("hmac-md5", "k", "c2VjcmV0", &dns.key, &problem));
    CHECK_OK(dns_name_save("f", &dns, &problem));
    CHECK(stat("f", &info) == 0 && (info.st_mode & 0777) == 0600);
    REQUIRE(CHECK_OK(dns_name_load("f", &again, &problem)));
    CHECK_TEXT(again.key.secret, "c2VjcmV0");
    json_auto_t *description = dns_name_describe(&again);
    AUTO_FREE char *text = json_dumps(description, JSON_COMPACT);
    CHECK_TEXT(
        text,
        "{\"name\":\"a.b\",\"zone\":\"b\",\"server\":\"[::1]:54\",\"ttl\":7,\"interfaces\":\"eth0,eth1\","
        "\"key\":\"k\",\"algorithm\":\"hmac-md5.sig-alg.reg.int\"}");
}

TEST(settings_that_cannot_be_used)
{
    struct dns_name dns;
    CHECK_FAILS(dns_name_load("f", &dns, &problem), FAULT_NOT_FOUND, "does not exist");
    put_file("f", "{\"format\": 1, \"name\": \"a.b\"}");
    CHECK_FAILS(dns_name_load("f", &dns, &problem), FAULT_FAILED, "run 'mqha dns set' again");
    put_file("f", "{\"format\": 2}");
    CHECK_FAILS(dns_name_load("f", &dns, &problem), FAULT_FAILED, "upgrade this node");
}

static bool floats(const char *address)
{
    return text_is(address, "2001:db8::5");
}

TEST(the_lowest_lasting_global_ipv6_address_is_published)
{
    static const char table[] = "20010db8000000000000000000000009 02 40 00 80     eth0\n"
                                "20010db8000000000000000000000001 03 40 00 80    eth01\n"
                                "20010db8000000000000000000000002 02 40 00 01     eth0\n" /* temporary */
                                "20010db8000000000000000000000003 02 80 00 a2     eth0\n" /* deprecated */
                                "20010db8000000000000000000000004 02 40 00 c8     eth0\n" /* a duplicate */
                                "20010db8000000000000000000000005 02 80 00 80     eth0\n"
                                "20010db8000000000000000000000007 02 40 00 00     eth0\n"
                                "fd000000000000000000000000000001 02 40 00 80     eth0\n"
                                "fe800000000000000000000000000001 04 40 20 80     eth1";
    struct host_addresses found = {"192.0.2.1", ""};
    host_addresses_pick_ipv6(table, "eth1", floats, &found);
    CHECK_TEXT(host_addresses_text(&found).s, "192.0.2.1");
    host_addresses_pick_ipv6(table, "eth0", floats, &found);
    CHECK_TEXT(host_addresses_text(&found).s, "192.0.2.1 2001:db8::7");
}

TEST(an_interface_must_exist)
{
    struct host_addresses found;
    CHECK_FAILS(host_addresses_find("absent0,absent1", floats, &found, &problem), FAULT_USAGE,
                "there is no interface absent0,absent1");
}
