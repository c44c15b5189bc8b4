/* IPsec and the guard against clear text, against the kernel. A tap on CLIENT sees what NODE sends. */
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "system/net/clear_guard.h"
#include "system/net/netlink.h"
#include "tests/unit/namespaces.h"

#define WAIT_MS 10000
#define WORDS "a message that is nobody's business"
#define OUTSIDE 7790

static const struct esp_ports PORTS = {7800, 7863};
static const char *const ADDRESSES[][2] = {{"192.0.2.1", "192.0.2.2"}, {"2001:db8::1", "2001:db8::2"}};
static const char *const *addresses;

#define FOR_EACH_FAMILY                                                                                      \
    for (size_t family = 0; family < COUNT(ADDRESSES) && (addresses = ADDRESSES[family]); family++)

/* Goes to that machine, and gives the path as it sees it. */
static const struct esp_path *on(enum machine machine)
{
    static struct esp_path path;
    go_to(machine);
    path = (struct esp_path){ip_of(addresses[machine]), ip_of(addresses[1 - machine])};
    return &path;
}

static int bound(enum machine machine, int port)
{
    const struct esp_path *path = on(machine);
    union ip_socket_address own = ip_socket_address(&path->self, port);
    int fd = socket(ip_family(&path->self), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    CHECK(bind(fd, &own.any, sizeof own) == 0);
    return fd;
}

/* From NODE. Its first packet has been sent or dropped when this returns. */
static int dial(int from, int to)
{
    int fd = bound(NODE, from);
    union ip_socket_address peer = ip_socket_address(&on(NODE)->peer, to);
    (void)connect(fd, &peer.any, sizeof peer);
    return fd;
}

static bool ready(int fd, short events, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, wait_ms) == 1;
}

/* CLIENT's kernel refuses a connection whose first packet it gets. */
static bool answered(int from, int to, int wait_ms)
{
    AUTO_CLOSE int fd = dial(from, to);
    return ready(fd, POLLOUT, wait_ms);
}

/* An answer to a later packet on the same cable shows that none to this one is under way. */
static bool dropped(int from, int to)
{
    AUTO_CLOSE int fd = dial(from, to);
    return CHECK(answered(0, OUTSIDE, WAIT_MS)) && !ready(fd, POLLOUT, 0);
}

static void check_only_the_range_is_dropped(void)
{
    for (int port = PORTS.first - 9; port <= PORTS.last + 9; port++) {
        check_row("%s, port %d", addresses[NODE], port);
        bool within = port >= PORTS.first && port <= PORTS.last;
        CHECK(within ? dropped(0, port) : answered(0, port, WAIT_MS));
        CHECK(within ? dropped(port, 9000) : answered(port, 9000, WAIT_MS));
    }
}

static int open_tap(void)
{
    go_to(CLIENT);
    int tap = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const struct sockaddr_ll cable = {AF_PACKET, htons(ETH_P_ALL),
                                      .sll_ifindex = (int)if_nametoindex("eth0")};
    CHECK(bind(tap, (const struct sockaddr *)&cable, sizeof cable) == 0);
    return tap;
}

static bool overheard(int tap)
{
    char frame[2048];
    bool found = false;
    for (ssize_t size; (size = read(tap, frame, sizeof frame)) > 0;)
        found = found || memmem(frame, (size_t)size, WORDS, strlen(WORDS)) != NULL;
    return found;
}

struct connection {
    int ends[2]; /* by machine */
};

static void hang_up(struct connection *connection)
{
    file_close(&connection->ends[NODE]);
    file_close(&connection->ends[CLIENT]);
}
#define CONNECTION(name) __attribute__((cleanup(hang_up))) struct connection name = connected()

static struct connection connected(void)
{
    AUTO_CLOSE int listener = bound(CLIENT, PORTS.last);
    CHECK(listen(listener, 1) == 0);
    int fd = dial(0, PORTS.last);
    CHECK(ready(listener, POLLIN, WAIT_MS));
    return (struct connection){{fd, accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)}};
}

static void say_words(int fd)
{
    CHECK_INT(write(fd, WORDS, sizeof WORDS), sizeof WORDS);
}

static bool hears_words(int fd)
{
    char heard[sizeof WORDS] = "";
    return ready(fd, POLLIN, WAIT_MS) && read(fd, heard, sizeof heard) == sizeof heard &&
           text_is(heard, WORDS);
}

static bool talks(const struct connection *connection)
{
    say_words(connection->ends[NODE]);
    say_words(connection->ends[CLIENT]);
    return hears_words(connection->ends[CLIENT]) && hears_words(connection->ends[NODE]);
}

NETWORK_TEST(without_keys_exactly_the_range_is_dropped_each_way)
{
    FOR_EACH_FAMILY
    {
        for (enum esp_way way = ESP_IN; way <= ESP_OUT; way++) {
            enum machine machine = way == ESP_OUT ? NODE : CLIENT;
            CHECK_OK(esp_require(on(machine), way, PORTS, &problem));
            check_only_the_range_is_dropped();
            go_to(machine);
            CHECK_HAS(ip("xfrm policy count").s, way == ESP_OUT ? "IN  0 OUT 8" : "IN  8 OUT 0");
            CHECK_OK(esp_release(way, PORTS, &problem));
            CHECK(answered(0, PORTS.first, WAIT_MS));
        }
    }
}

NETWORK_TEST(only_what_is_missing_is_added_and_only_our_own_is_removed)
{
    const struct esp_ports others = {7796, 7799};
    addresses = ADDRESSES[0];
    ip("xfrm policy add src 192.0.2.1 dst 192.0.2.9 proto tcp dport 7800 dir out tmpl proto esp reqid 1");
    CHECK_OK(esp_require(on(NODE), ESP_OUT, PORTS, &problem));
    CHECK_OK(esp_require(on(NODE), ESP_OUT, others, &problem));
    AUTO_CLOSE int watch = esp_watch();
    CHECK_OK(esp_require(on(NODE), ESP_OUT, PORTS, &problem));
    CHECK(!ready(watch, POLLIN, 0));

    CHECK_OK(esp_release(ESP_IN, PORTS, &problem));
    CHECK_HAS(ip("xfrm policy count").s, "OUT 11");
    CHECK_OK(esp_release(ESP_OUT, PORTS, &problem));
    CHECK_HAS(ip("xfrm policy count").s, "OUT 3");
    CHECK_OK(esp_release(ESP_OUT, others, &problem));
    CHECK_HAS(ip("xfrm policy").s, "dst 192.0.2.9");

    netlink_drain(watch, NULL, NULL);
    ip("xfrm policy flush");
    CHECK(ready(watch, POLLIN, WAIT_MS));
}

NETWORK_TEST(the_guard_drops_exactly_the_range)
{
    FOR_EACH_FAMILY
    {
        struct esp_path elsewhere = *on(NODE);
        elsewhere.peer.s6_addr[15] = 9;
        CHECK_OK(clear_guard_lower("eth0", &elsewhere, &problem));
        CHECK_OK(clear_guard_raise("eth0", &elsewhere, PORTS, &problem));
        CHECK(answered(0, PORTS.first, WAIT_MS));
        for (int times = 0; times < 2; times++)
            CHECK_OK(clear_guard_raise("eth0", on(NODE), PORTS, &problem));
        check_only_the_range_is_dropped();
        CHECK_OK(clear_guard_lower("eth0", on(NODE), &problem));
        CHECK(answered(0, PORTS.first, WAIT_MS));
    }
}

NETWORK_TEST(the_guard_needs_no_interface_and_names_a_qdisc_in_its_way)
{
    addresses = ADDRESSES[0];
    CHECK_OK(clear_guard_raise("eth9", on(NODE), PORTS, &problem));
    CHECK_OK(clear_guard_lower("eth9", on(NODE), &problem));
    CHECK_OK(RUN(&problem, "tc", "qdisc", "add", "dev", "eth0", "ingress"));
    CHECK_FAILS(clear_guard_raise("eth0", on(NODE), PORTS, &problem), FAULT_REFUSED, "ingress qdisc");
}

NETWORK_TEST(flushed_policies_leak_nothing_past_the_guard)
{
    FOR_EACH_FAMILY
    {
        AUTO_CLOSE int tap = open_tap();
        CONNECTION(connection);
        CHECK_OK(esp_require(on(NODE), ESP_OUT, PORTS, &problem));
        CHECK_OK(clear_guard_raise("eth0", on(NODE), PORTS, &problem));
        ip("xfrm policy flush");
        say_words(connection.ends[NODE]);
        CHECK(answered(0, OUTSIDE, WAIT_MS));
        CHECK(!overheard(tap));

        CHECK_OK(clear_guard_lower("eth0", on(NODE), &problem));
        CHECK(hears_words(connection.ends[CLIENT]));
        CHECK(overheard(tap));
    }
}

/* The key with which that machine sends. */
static struct esp_key key_of(enum machine sender, int generation)
{
    struct esp_key key = {.spi = 0x80000000U + 2 * (uint32_t)generation + sender};
    memset(key.bytes, (int)key.spi, sizeof key.bytes);
    return key;
}

static void add_keys(enum esp_way way, int generation)
{
    for (enum machine machine = NODE; machine <= CLIENT; machine++) {
        struct esp_key key = key_of(way == ESP_OUT ? machine : 1 - machine, generation);
        CHECK_OK(esp_add_key(on(machine), way, &key, &problem));
        if (way == ESP_OUT)
            CHECK_OK(esp_prefer_key(on(machine), way, key.spi, &problem));
    }
}

static void check_keys(uint32_t in, uint32_t out)
{
    struct esp_keys keys;
    CHECK_OK(esp_read_keys(on(NODE), &keys, &problem));
    CHECK_INT(keys.spi[ESP_IN], in);
    CHECK_INT(keys.spi[ESP_OUT], out);
    CHECK(in == 0 || (keys.received > 0 && clock_wall() / 1000 - keys.added < 600));
}

static void encrypt_renew_and_end(void)
{
    FOR_EACH_FAMILY
    {
        AUTO_CLOSE int tap = open_tap();
        CONNECTION(connection);
        CHECK(talks(&connection) && overheard(tap));
        add_keys(ESP_IN, 1);
        add_keys(ESP_OUT, 1);
        for (int way = ESP_OUT; way >= ESP_IN; way--) {
            for (enum machine machine = NODE; machine <= CLIENT; machine++) {
                CHECK_OK(esp_require(on(machine), way, PORTS, &problem));
                CHECK(talks(&connection));
            }
        }
        overheard(tap);
        CHECK_OK(clear_guard_raise("eth0", on(NODE), PORTS, &problem));
        check_keys(key_of(CLIENT, 1).spi, key_of(NODE, 1).spi);

        add_keys(ESP_IN, 2);
        CHECK(talks(&connection));
        add_keys(ESP_OUT, 2);
        check_keys(0, key_of(NODE, 2).spi);
        for (enum machine machine = NODE; machine <= CLIENT; machine++) {
            go_to(machine);
            CHECK_OK(esp_keep_keys(key_of(NODE, 2).spi, key_of(CLIENT, 2).spi, &problem));
            CHECK(talks(&connection));
        }
        check_keys(key_of(CLIENT, 2).spi, key_of(NODE, 2).spi);

        CHECK_OK(esp_keep_keys(0, 0, &problem));
        check_keys(0, 0);
        say_words(connection.ends[NODE]);
        CHECK(dropped(0, PORTS.first));
        CHECK(!overheard(tap));
        CHECK_OK(clear_guard_lower("eth0", on(NODE), &problem));
    }
}

static bool kernel_has_esp(void)
{
    return RUN(NULL, "unshare", "--map-root-user", "--net", "ip", "xfrm", "state", "add", "src", "192.0.2.1",
               "dst", "192.0.2.2", "proto", "esp", "spi", "256", "aead", "rfc7539esp(chacha20,poly1305)",
               text_of("0x%072d", 1).s, "128");
}

static void refuse_a_key(void)
{
    addresses = ADDRESSES[0];
    struct esp_key key = key_of(NODE, 1);
    CHECK_FAILS(esp_add_key(on(NODE), ESP_OUT, &key, &problem), FAULT_REFUSED, "can load xfrm_user, esp4");
}

TEST(a_connection_outlives_the_start_of_encryption_and_a_renewal)
{
    bool able = kernel_has_esp();
    namespaces_run(__func__, able ? encrypt_renew_and_end : refuse_a_key);
    if (!able)
        check_skip("it needs a kernel with ESP and ChaCha20-Poly1305");
}
