#include <arpa/inet.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/net/reset.h"
#include "system/tls/tcp.h"
#include "tests/unit/check.h"

TEST(the_ends_of_a_connection_as_text)
{
    struct tcp_ends ends;
    CHECK(tcp_ends_parse("192.0.2.100:6379 198.51.100.7:65535", &ends) && ends.local_port == 6379);
    CHECK_TEXT(tcp_ends_text(&ends).s, "192.0.2.100:6379 198.51.100.7:65535");
    CHECK(tcp_ends_parse("[2001:DB8::0100]:6379 [2001:db8::7]:1", &ends) && ends.remote_port == 1);
    CHECK_TEXT(tcp_ends_text(&ends).s, "[2001:db8::100]:6379 [2001:db8::7]:1");
    static const char *const wrong[] = {NULL,
                                        "",
                                        "192.0.2.1:1",
                                        "192.0.2.1:0 192.0.2.2:1",
                                        "192.0.2.1:1 192.0.2.2:65536",
                                        "192.0.2:1 192.0.2.2:1",
                                        "2001:db8::1:1 2001:db8::2:1",
                                        "[2001:db8::1] [2001:db8::2]",
                                        "[2001:db8::1]:1 192.0.2.2:1",
                                        "[192.0.2.1]:1 [192.0.2.2]:1",
                                        "192.0.2.1:1 192.0.2.2:1 more"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        CHECK(!tcp_ends_parse(wrong[i], &ends));
}

struct search {
    uint16_t port;
    int served;
    int calling;
    int64_t quiet_ms;
};

static void count(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    struct search *search = context;
    bool sound = text_is(ip_text(&ends->local).s, "127.0.0.1") && activity.quiet_ms >= 0;
    search->served += sound && ends->local_port == search->port;
    search->calling += sound && ends->remote_port == search->port;
    if (ends->local_port == search->port)
        search->quiet_ms = activity.quiet_ms;
}

TEST(both_ends_of_a_connection_are_listed_and_its_listener_is_not)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
    AUTO_CLOSE int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
          getsockname(listener, (struct sockaddr *)&address, &size) == 0 &&
          connect(client, (struct sockaddr *)&address, size) == 0);
    char from[16];
    AUTO_CLOSE int accepted = tcp_accept(listener, 5000, from);
    struct search search = {.port = ntohs(address.sin_port)};
    CHECK(accepted >= 0 && sockets_each(count, &search, &problem));
    CHECK_INT(search.served, 1);
    CHECK_INT(search.calling, 1);

    int64_t deadline = clock_now() + 5000;
    while (search.quiet_ms == 0 && clock_retry(deadline, 5))
        sockets_each(count, &search, NULL);
    CHECK(search.quiet_ms > 0);
}
