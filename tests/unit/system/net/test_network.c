/* Floating addresses and resets, against the kernel. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "system/net/address.h"
#include "system/net/interfaces.h"
#include "system/net/presence.h"
#include "system/net/reset.h"
#include "system/net/routes.h"
#include "tests/unit/namespaces.h"

#define PORT 6379
#define WAIT_MS 10000
#define ROUND_MS 200

static const struct family {
    struct endpoint floating;
    struct endpoint node;
    struct endpoint client;
} FAMILIES[] = {
    {{"eth0", "192.0.2.3"}, {"eth0", "192.0.2.1"}, {"eth0", "192.0.2.2"}},
    /* Closer to the client than the node's own address is, and so the better source by its prefix. */
    {{"eth0", "2001:db8::3"}, {"eth0", "2001:db8::1"}, {"eth0", "2001:db8::2"}},
};
#define IPV4 (&FAMILIES[0])
#define IPV6 (&FAMILIES[1])

#define FOR_EACH_FAMILY(family)                                                                              \
    for (const struct family *(family) = IPV4;                                                               \
         (family) <= IPV6 && (check_row("%s", (family)->floating.address), true); (family)++)

/* A TCP socket that is bound or connected to PORT there, or -1. */
static int open_socket(const char *address, bool listening)
{
    struct addrinfo *found;
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(address, text_of("%d", PORT).s, &hints, &found) != 0)
        return -1;
    const struct timeval wait = {.tv_sec = WAIT_MS / 1000};
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof wait) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait) != 0 ||
        (listening ? bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, 4) != 0
                   : connect(fd, found->ai_addr, found->ai_addrlen) != 0))
        file_close(&fd);
    freeaddrinfo(found);
    return fd;
}

NETWORK_TEST(an_address_works_at_once_and_is_never_the_source)
{
    FOR_EACH_FAMILY(family)
    {
        const char *address = family->floating.address;
        struct in6_addr parsed = ip_of(address);
        CHECK_OK(address_add(&family->floating, &problem));
        CHECK(route_is_local(&parsed));
        CHECK_OK(address_add(&family->floating, &problem));
        CHECK(interface_has_address("eth0", address) && interface_has_address(NULL, address));
        CHECK(!interface_has_address("lo", address) && !interface_has_address("eth9", address));
        struct text shown = ip("address show to %s", address);
        CHECK_HAS(shown.s, family == IPV4 ? "/32 " : "/128 ");
        CHECK_HAS(shown.s, "valid_lft forever");
        CHECK_LACKS(shown.s, "tentative");
        CHECK_HAS(ip("route get %s", family->client.address).s, text_of("src %s ", family->node.address).s);

        CHECK_OK(address_remove(&family->floating, &problem));
        CHECK_OK(address_remove(&family->floating, &problem));
        CHECK(!interface_has_address(NULL, address) && interface_has_address("eth0", family->node.address));
    }
}

NETWORK_TEST(an_address_comes_up_though_its_last_holder_still_has_it)
{
    go_to(CLIENT);
    CHECK_OK(address_add(&IPV6->floating, &problem));
    go_to(NODE);
    CHECK_OK(address_add(&IPV6->floating, &problem));
    CHECK(presence_taken(&IPV6->floating));
    AUTO_CLOSE int listener = open_socket(IPV6->floating.address, true);
    CHECK(listener >= 0);
}

NETWORK_TEST(an_address_can_be_added_while_the_link_is_down)
{
    ip("link set eth0 down");
    FOR_EACH_FAMILY(family)
    {
        CHECK_OK(address_add(&family->floating, &problem));
        presence_announce(&family->floating);
    }
    ip("link set eth0 up");
    FOR_EACH_FAMILY(family)
    ip_shows(text_of("route get %s", family->floating.address).s, "local ");
}

NETWORK_TEST(an_announcement_corrects_the_neighbours)
{
    FOR_EACH_FAMILY(family)
    {
        go_to(CLIENT);
        set_network_option("ipv4/neigh/eth0/locktime", "0");
        ip("neighbour add %s lladdr 02:00:00:00:00:99 dev eth0 nud stale", family->floating.address);
        go_to(NODE);
        CHECK_OK(address_add(&family->floating, &problem));
        presence_announce(&family->floating);
        go_to(CLIENT);
        ip_shows(text_of("neighbour show %s", family->floating.address).s, NODE_MAC);
    }
}

NETWORK_TEST(only_another_machines_address_is_taken)
{
    FOR_EACH_FAMILY(family)
    {
        CHECK(presence_taken(&family->client));
        CHECK(!presence_taken(&family->floating));
        CHECK(!presence_taken(&family->node));
    }
    /* It shares its multicast group with the client's address. */
    CHECK(!presence_taken(&(struct endpoint){"eth0", "2001:db8::1:0:2"}));
}

NETWORK_TEST(a_machine_answers_only_while_the_link_works)
{
    FOR_EACH_FAMILY(family)
    {
        struct presence_sockets sockets = {-1, -1};
        const struct endpoint asked[] = {family->floating, family->node, family->client};
        CHECK_INT(presence_ask(&sockets, asked, 3, WAIT_MS), 2);
        CHECK_INT(presence_ask(&sockets, asked, 2, ROUND_MS), -1);

        /* Its announcements, old or new, are no answer. */
        go_to(CLIENT);
        presence_announce(&family->client);
        ip("link set eth0 down");
        go_to(NODE);
        CHECK_INT(presence_ask(&sockets, asked, 3, ROUND_MS), -1);
        file_close(&sockets.arp);
        file_close(&sockets.ndp);
        go_to(CLIENT);
        ip("link set eth0 up");
        ip("address replace %s/64 dev eth0 nodad", IPV6->client.address);
        go_to(NODE);
    }
}

NETWORK_TEST(the_next_hop_is_the_machine_itself_or_its_router)
{
    struct endpoint hop;
    FOR_EACH_FAMILY(family)
    {
        struct in6_addr far = ip_of(family == IPV4 ? "198.51.100.1" : "2001:db8:1::1");
        struct in6_addr client = ip_of(family->client.address);
        struct in6_addr own = ip_of(family->node.address);
        CHECK(!route_next_hop(&far, &hop) && !route_next_hop(&own, &hop));
        CHECK(route_next_hop(&client, &hop) && text_is(hop.address, family->client.address));
        ip("route add default via %s", family->client.address);
        CHECK(route_next_hop(&far, &hop) && text_is(hop.address, family->client.address));
        CHECK_TEXT(hop.interface, "eth0");
    }
}

static void note_answered(void *seen, const struct tcp_ends *ends, struct tcp_activity activity)
{
    *(bool *)seen |= ends->local_port == PORT && activity.sent_ms < WAIT_MS &&
                     text_is(ip_text(&ends->remote).s, IPV4->client.address);
}

NETWORK_TEST(a_connection_that_has_ended_is_still_seen)
{
    AUTO_CLOSE int watch = sockets_watch_closed();
    AUTO_CLOSE int listener = open_socket(IPV4->node.address, true);
    go_to(CLIENT);
    int client = open_socket(IPV4->node.address, false);
    go_to(NODE);
    int served = accept(listener, NULL, NULL);
    char reply[2];
    REQUIRE(CHECK(write(served, "ok", 2) == 2 && read(client, reply, 2) == 2));
    file_close(&client);
    CHECK(read(served, reply, 2) == 0);
    file_close(&served);
    bool seen = false;
    while (!seen && poll(&(struct pollfd){watch, POLLIN, 0}, 1, WAIT_MS) == 1)
        sockets_each_closed(watch, note_answered, &seen);
    CHECK(seen);
}

struct listing {
    int count;
    struct tcp_ends ends;
};

/* By way of text, as the standby gets it. */
static void note_client(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    (void)activity;
    struct listing *listing = context;
    listing->count += ends->local_port == PORT && tcp_ends_parse(tcp_ends_text(ends).s, &listing->ends);
}

static void check_reset(const struct family *family, int listener)
{
    REQUIRE(CHECK_OK(address_add(&family->floating, &problem)));
    go_to(CLIENT);
    AUTO_CLOSE int client = open_socket(family->floating.address, false);
    go_to(NODE);
    AUTO_CLOSE int served = accept(listener, NULL, NULL);
    struct listing listing = {0};
    REQUIRE(CHECK(client >= 0 && served >= 0) && CHECK_OK(sockets_each(note_client, &listing, &problem)) &&
            CHECK_INT(listing.count, 1));
    CHECK_TEXT(ip_text(&listing.ends.local).s, family->floating.address);
    CHECK_TEXT(ip_text(&listing.ends.remote).s, family->client.address);

    /* A connection that lives is not harmed. The last acknowledgement is not put off, since it would draw a
     * reset by itself. */
    const int on = 1;
    char byte = 0;
    reset_provoke(&listing.ends, 1);
    CHECK(send(served, "x", 1, 0) == 1 && recv(client, &byte, 1, 0) == 1 && byte == 'x');
    CHECK(setsockopt(client, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on) == 0);

    /* In repair mode a socket closes without a word, as in a power cut. */
    CHECK(setsockopt(served, IPPROTO_TCP, TCP_REPAIR, &on, sizeof on) == 0);
    file_close(&served);
    struct pollfd news = {.fd = client, .events = POLLIN};
    CHECK_INT(poll(&news, 1, ROUND_MS), 0);
    for (int round = 0; round < WAIT_MS / ROUND_MS && news.revents == 0; round++) {
        reset_provoke(&listing.ends, 1);
        poll(&news, 1, ROUND_MS);
    }
    CHECK(recv(client, &byte, 1, MSG_DONTWAIT) < 0 && errno == ECONNRESET);
}

NETWORK_TEST(a_dead_connection_is_reset_and_a_live_one_is_not)
{
    AUTO_CLOSE int listener = open_socket("::", true);
    FOR_EACH_FAMILY(family)
    check_reset(family, listener);
}

static bool in_subnet(const char *interface, const char *address)
{
    struct endpoint endpoint;
    TEXT_COPY(endpoint.interface, interface);
    TEXT_COPY(endpoint.address, address);
    return interface_check_subnet(&endpoint, &problem);
}

NETWORK_TEST(an_address_must_be_in_a_subnet_of_the_interface)
{
    ip("route add ::/0 via 2001:db8::2");
    CHECK_OK(in_subnet("eth0", "192.0.2.3"));
    CHECK_OK(in_subnet("eth0", "2001:db8::ffff:3"));
    CHECK_FAILS(in_subnet("eth0", "192.0.2.255"), FAULT_USAGE, "subnet of eth0 (192.0.2.1/24)");
    CHECK_FAILS(in_subnet("eth0", "198.51.100.3"), FAULT_USAGE, "subnet of eth0 (192.0.2.1/24)");
    CHECK_FAILS(in_subnet("eth0", "2001:db8::"), FAULT_USAGE, "subnet of eth0 (2001:db8::1/64)");
    CHECK_FAILS(in_subnet("eth0", "2001:db8:1::3"), FAULT_USAGE, "subnet of eth0 (2001:db8::1/64)");
    CHECK_FAILS(in_subnet("lo", "2001:db8::3"), FAULT_USAGE, "lo has no global IPv6 address");
    CHECK_FAILS(in_subnet("eth9", "2001:db8::3"), FAULT_USAGE, "there is no interface eth9");

    /* As DHCPv6 and a router leave it. */
    ip("address add 2001:db8:1::1/128 dev eth0 nodad");
    ip("route add 2001:db8:1::/64 dev eth0");
    CHECK_OK(in_subnet("eth0", "2001:db8:1::3"));

    ip("address delete 192.0.2.1/24 dev eth0");
    CHECK_OK(in_subnet("eth0", "2001:db8::3"));
    CHECK_FAILS(in_subnet("eth0", "192.0.2.3"), FAULT_USAGE, "eth0 has no IPv4 address");
}

static struct text own_address(void)
{
    char address[INET6_ADDRSTRLEN];
    return text_of("%s", interface_own_address("eth0", address, &problem) ? address : problem.text);
}

NETWORK_TEST(the_own_address_is_never_a_floating_one)
{
    FOR_EACH_FAMILY(family)
    CHECK_OK(address_add(&family->floating, &problem));
    CHECK_TEXT(own_address().s, "192.0.2.1");
    ip("address delete 192.0.2.1/24 dev eth0");
    CHECK_TEXT(own_address().s, "2001:db8::1");
    ip("address delete 2001:db8::1/64 dev eth0");
    CHECK_HAS(own_address().s, "eth0 has no address of its own");

    /* As DHCP gives them. */
    ip("address add 2001:db8::9/128 dev eth0 nodad valid_lft 600 preferred_lft 600");
    CHECK_TEXT(own_address().s, "2001:db8::9");
    ip("address add 192.0.2.9/32 dev eth0 valid_lft 600 preferred_lft 600");
    CHECK_TEXT(own_address().s, "192.0.2.9");

    char address[INET6_ADDRSTRLEN];
    CHECK_FAILS(interface_own_address("eth9", address, &problem), FAULT_USAGE, "there is no interface eth9");
}

NETWORK_TEST(the_links_use_ipv4_alone)
{
    struct endpoint endpoint;
    REQUIRE(CHECK_OK(interface_endpoint("eth0", &endpoint, &problem)));
    CHECK_TEXT(endpoints_text(&endpoint, 1).s, "192.0.2.1@eth0");
    endpoint = (struct endpoint){0};
    CHECK_OK(interface_towards("192.0.2.2", &endpoint, &problem));
    CHECK_TEXT(endpoints_text(&endpoint, 1).s, "192.0.2.1@eth0");
    CHECK_FAILS(interface_towards("198.51.100.2", &endpoint, &problem), FAULT_USAGE, "no route");
    ip("address delete 192.0.2.1/24 dev eth0");
    CHECK_FAILS(interface_endpoint("eth0", &endpoint, &problem), FAULT_USAGE, "eth0 has no IPv4 address");
}

NETWORK_TEST(without_ipv6_adding_says_why_and_removing_succeeds)
{
    set_network_option("ipv6/conf/eth0/disable_ipv6", "1");
    CHECK_FAILS(address_add(&IPV6->floating, &problem), FAULT_FAILED, "IPv6 is off on eth0; turn it on");
    CHECK_FAILS(interface_check_subnet(&IPV6->floating, &problem), FAULT_USAGE, "no global IPv6 address");
    CHECK_OK(address_remove(&IPV6->floating, &problem));
    CHECK_OK(address_add(&IPV4->floating, &problem));

    /* Below IPv6's least MTU, the kernel forgets that the interface ever had it. */
    ip("link set eth0 mtu 1000");
    CHECK_OK(address_remove(&IPV6->floating, &problem));
}
