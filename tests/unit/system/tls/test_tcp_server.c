/* A server of the test's own, on the loopback of its network namespace. */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/ip.h"
#include "system/tls/link.h"
#include "system/tls/tcp_server.h"
#include "tests/unit/namespaces.h"

#define PORT 7000
#define WAIT_MS 60000
#define HALF_A_RECORD "\x16\x03\x01\x01\x01..."
/* A whole record, with the beginning of a long ClientHello. */
#define HALF_A_HELLO "\x16\x03\x01\x00\x06\x01\x00\x01\x00\x03\x03"

static const struct link_key KEY = {"key", {1}};

static void echo(int fd, const char *from)
{
    (void)from;
    AUTO_LINK struct link *link = link_accept(fd, &KEY, 1, WAIT_MS, NULL);
    if (link == NULL)
        return;
    tcp_server_trust();
    for (json_t *request; (request = link_receive(link, WAIT_MS, NULL)) != NULL; json_decref(request))
        link_send(link, request, NULL);
}

static int dial(const char *source, const char *first, size_t size)
{
    struct in6_addr own = ip_of(source), server = ip_of("127.0.0.1");
    union ip_socket_address from = ip_socket_address(&own, 0), to = ip_socket_address(&server, PORT);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(fd, &from.any, sizeof from) == 0);
    int64_t deadline = clock_now() + WAIT_MS;
    while (connect(fd, &to.any, sizeof to) != 0 && CHECK(clock_retry(deadline, 10)))
        continue;
    CHECK(send(fd, first, size, MSG_NOSIGNAL) == (ssize_t)size);
    return fd;
}

static pid_t start_server(int connection_max)
{
    ip("link set lo up");
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        tcp_server_run(&(struct tcp_server){PORT, connection_max, NULL, echo}, NULL);
        _exit(1);
    }
    return child;
}

static void stop_server(pid_t server)
{
    CHECK(server > 0 && kill(server, SIGKILL) == 0 && waitpid(server, NULL, 0) == server);
}

static bool answers(struct link *link)
{
    json_auto_t *request = json_object();
    json_auto_t *reply = link != NULL ? link_call(link, request, WAIT_MS, NULL) : NULL;
    return reply != NULL;
}

static struct link *log_in(const char *source)
{
    return link_connect(dial(source, "", 0), &KEY, WAIT_MS, NULL);
}

static bool ended(int fd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, wait_ms) == 1;
}

static void withstand(const char *first, size_t size, int places)
{
    pid_t server = start_server(100);
    AUTO_LINK struct link *before = log_in("127.0.0.2");
    CHECK(answers(before));
    AUTO_CLOSE int slow = dial("127.0.0.3", first, size);
    int crowd[LOBBY_MAX + 20], count = places + 20;
    for (int i = 0; i < count; i++)
        crowd[i] = dial("127.0.0.2", first, size);

    AUTO_LINK struct link *among = log_in("127.0.0.2");
    AUTO_LINK struct link *apart = log_in("127.0.0.4");
    CHECK(answers(among) && answers(apart) && answers(before));
    int gone = 0;
    for (int64_t deadline = clock_now() + WAIT_MS; gone <= 20 && clock_retry(deadline, 10);) {
        gone = 0;
        for (int i = 0; i < count; i++)
            gone += ended(crowd[i], 0);
    }
    CHECK(gone > 20);
    /* It is the oldest stranger, so only its time can have ended it, and then also the crowd's first. */
    CHECK(!ended(slow, 0) || (places == LOBBY_MAX && ended(crowd[count - 1], LOBBY_STAY_MS)));
    for (int i = 0; i < count; i++)
        close(crowd[i]);
    stop_server(server);
}

NETWORK_TEST(silent_strangers_keep_nobody_out)
{
    withstand("", 0, LOBBY_MAX);
}

NETWORK_TEST(nor_do_those_that_stop_within_a_record)
{
    withstand(HALF_A_RECORD, sizeof HALF_A_RECORD - 1, LOBBY_MAX);
}

NETWORK_TEST(nor_do_those_that_stop_within_the_handshake)
{
    withstand(HALF_A_HELLO, sizeof HALF_A_HELLO - 1, TCP_STRANGER_MAX);
}

NETWORK_TEST(only_proved_connections_count_against_the_limit)
{
    pid_t server = start_server(1);
    AUTO_CLOSE int stranger = dial("127.0.0.2", HALF_A_HELLO, sizeof HALF_A_HELLO - 1);
    AUTO_LINK struct link *first = log_in("127.0.0.2");
    CHECK(answers(first));
    AUTO_LINK struct link *second = log_in("127.0.0.2");
    CHECK(second == NULL && answers(first));
    stop_server(server);
}

static bool is_expected(const char *from, const void *expected)
{
    return text_is(from, expected);
}

/* As the node that waits to be paired uses it. */
NETWORK_TEST(a_lobby_gives_only_an_admitted_caller_with_a_whole_record)
{
    char from[16];
    ip("link set lo up");
    AUTO_LOBBY struct lobby *lobby = lobby_open(PORT, is_expected, "127.0.0.2", NULL);
    AUTO_CLOSE int other = dial("127.0.0.3", HALF_A_HELLO, sizeof HALF_A_HELLO - 1);
    AUTO_CLOSE int silent = dial("127.0.0.2", "", 0);
    AUTO_CLOSE int slow = dial("127.0.0.2", HALF_A_HELLO, 7);
    for (int i = 0; i < 5; i++)
        CHECK_INT(lobby_next(lobby, 0, from), -1);
    CHECK(ended(other, WAIT_MS));
    CHECK(send(slow, &HALF_A_HELLO[7], 4, MSG_NOSIGNAL) == 4);
    AUTO_CLOSE int fd = lobby_next(lobby, WAIT_MS, from);
    CHECK(fd >= 0 && text_is(from, "127.0.0.2"));
}
