#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "addons/web/metrics.h"
#include "addons/web/routes.h"
#include "base/clock.h"
#include "base/file.h"
#include "state/settings.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(places_to_listen)
{
    static const char *const rows[][2] = {
        {"", "127.0.0.1:7792 [::1]:7792"},
        {"LocalHost:8000", "127.0.0.1:8000 [::1]:8000"},
        {"*", "0.0.0.0:7792 [::]:7792"},
        {":8000", "0.0.0.0:8000 [::]:8000"},
        {"192.0.2.1,\t2001:DB8::1 [::1]:8000,", "192.0.2.1:7792 [2001:db8::1]:7792 [::1]:8000"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct site site;
        struct text places = {""};
        REQUIRE(CHECK_OK(listen_parse(rows[i][0], "", &site, &problem)));
        for (int place = 0; place < site.count; place++)
            TEXT_APPEND(places.s, " %s", listen_place_text(&site.places[place]).s);
        CHECK_TEXT(places.s + 1, rows[i][1]);
    }
}

TEST(mistakes_in_the_settings_stop_only_this_service)
{
    static const char *const rows[][2] = {
        {"listen = 8000", "'8000', which is no address"},
        {"listen = node1:8000", "which is no address"},
        {"listen = http://192.0.2.1:8000", "which is no address"},
        {"listen = .", "which is no address"},
        {"listen = 192.0.2.1:80", "a port from 1024 to 65535"},
        {"listen = 192.0.2.1:", "a port from 1024 to 65535"},
        {"listen = *, 192.0.2.1", "both 0.0.0.0:7792 and 192.0.2.1:7792"},
        {"listen = :2001 :2002 :2003 :2004 :2005", "more than 8"},
        {"hosts = mq1:7792", "write host names alone"},
        {"hosts = *.example.com", "write host names alone"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct settings settings;
        put_file("f", text_of("[web]\n%s\n", rows[i][0]).s);
        CHECK_OK(settings_read("f", &settings, &problem));
        CHECK_FAILS(listen_parse(settings.web_listen.s, settings.web_hosts.s, &(struct site){0}, &problem),
                    FAULT_USAGE, rows[i][1]);
    }
}

TEST(names_that_it_answers_to)
{
    static const struct {
        const char *hosts, *called, *host;
        bool answered;
    } rows[] = {
        {"", "127.0.0.1", NULL, true},
        {"", "127.0.0.1", "LOCALHOST.:8000", true},
        {"", "::1", "[::1]:7792", true},
        {"", "127.0.0.2", "rebound.example", false},
        {"", "::1", "localhost.rebound.example", false},
        {"", "127.0.0.1", "127.0.0.1.rebound.example:7792", false},
        {"", "127.0.0.1", "", false},
        {"", "192.0.2.1", "mq1.example.com", true},
        {"MQ1.example.com., mq2", "127.0.0.1", "mq1.Example.com:443", true},
        {"mq1.example.com, mq2", "192.0.2.1", "example.com", false},
        {"mq1.example.com, mq2", "192.0.2.1", "192.0.2.1:7792", true},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct site site;
        struct in6_addr called = ip_of(rows[i].called);
        CHECK_OK(listen_parse("", rows[i].hosts, &site, &problem));
        CHECK_INT(listen_answers_to(&site, rows[i].host, &called), rows[i].answered);
    }
}

TEST(files_of_one_family_are_joined_and_bad_ones_left_out)
{
#define HEAD "# HELP moved_total Moved.\n# TYPE moved_total counter\n"
    put_file("a.prom", HEAD "moved_total{r=\"a\"} 1\n# TYPE w summary\nw_sum 2\nw_count 1\n");
    put_file("b.prom", HEAD "moved_total{r=\"b } \\\"\"} 2\r\n");
    put_file("broken.prom", "fine 1\nlost{r=\"a} 1\n");
    put_file("cut.prom", "lost 1");
    put_file("old.prom", "lost 1\n");
    put_file("other-type.prom", "# TYPE moved_total gauge\nlost 1\n");
    put_file("usurper.prom", "# TYPE mqha_up gauge\nmqha_up 7\n");
    CHECK(utime("old.prom", &(struct utimbuf){1, 1}) == 0 && mkfifo("pipe.prom", 0600) == 0);
    json_auto_t *metrics = metrics_text(&(struct health){0}, NULL, ".");
    const char *text = json_string_value(metrics);
    CHECK_HAS(text, HEAD "moved_total{r=\"a\"} 1\nmoved_total{r=\"b } \\\"\"} 2\n");
    CHECK_HAS(text, "# TYPE w summary\nw_sum 2\nw_count 1\n");
    CHECK_LACKS(text, "lost");
    CHECK_LACKS(text, "fine");
    CHECK_LACKS(text, "mqha_up 7");
    CHECK_HAS(text, "{file=\"b.prom\"} 1\n");
    static const char *const bad[] = {"broken", "cut", "old", "other-type", "pipe"};
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK_HAS(text, text_of("{file=\"%s.prom\"} 0\n", bad[i]).s);
}

TEST(the_program_holds_the_page_as_it_is_now)
{
    static const char *const rows[][2] = {
        {"/", "index.html"}, {"/page.js", "page.js"}, {"/page.css", "page.css"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct http_reply reply;
        AUTO_FREE char *file =
            file_read(source_path(text_of("agent/addons/web/page/%s", rows[i][1]).s).s, NULL);
        REQUIRE(CHECK(assets_find(rows[i][0], &reply)));
        CHECK(text_is(json_string_value(reply.body), file));
        json_decref(reply.body);
    }
}

/* A real server on loopback, with a clock that the test turns. */

static int64_t now;
static struct http *server;
static struct sockaddr_in address;

static int64_t read_clock(void)
{
    return now;
}

static struct http_reply echo(void *context, const char *path, const char *qm)
{
    (void)context;
    if (!text_is(path, "/large"))
        return http_say(200, text_of("path %s, qm %s", path, qm != NULL ? qm : "none").s);
    return (struct http_reply){200, HTTP_TEXT, json_sprintf("%*s", 32 << 20, "")};
}

static bool start_server(void)
{
    struct site site = {.count = 1, .places = {{.ip = ip_of("127.0.0.1")}}};
    server = NULL;
    for (int port = 20000 + getpid() % 10000; server == NULL && port < 32000; port++) {
        site.places[0].port = port;
        address = (struct sockaddr_in){AF_INET, htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
        server = http_open(&site, echo, NULL, &problem);
    }
    return CHECK_OK(server);
}

static void settle(void)
{
    for (int i = 0; i < 5; i++)
        http_step(server, read_clock, 0);
}

/* From 127.0.0.host. */
static int call(int host, const char *request)
{
    struct sockaddr_in from = {.sin_family = AF_INET,
                               .sin_addr = {htonl(INADDR_LOOPBACK + (unsigned)host - 1)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(fd >= 0 && bind(fd, (struct sockaddr *)&from, sizeof from) == 0 &&
          connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
          send(fd, request, strlen(request), MSG_NOSIGNAL) >= 0);
    settle();
    return fd;
}

static bool comes(int fd, short event, int wait_ms)
{
    struct pollfd wait = {.fd = fd, .events = event};
    for (int64_t deadline = clock_now() + wait_ms; poll(&wait, 1, 0) == 0 && clock_left(deadline) > 0;)
        http_step(server, read_clock, 5);
    return wait.revents != 0;
}

static const char *reply_on(int fd)
{
    static char reply[2048];
    ssize_t size = comes(fd, POLLRDHUP, 30000) ? recv(fd, reply, sizeof reply - 1, 0) : 0;
    reply[size > 0 ? size : 0] = '\0';
    close(fd);
    return reply;
}

TEST(requests_and_their_limits)
{
    static const char *const rows[][2] = {
        {"GET /a%2Fb%2541+?qm=c/%25 HTTP/1.0\r\n\r\n", "path /a/b%41+, qm c/%\n"},
        {"GET /a%00b HTTP/1.0\r\n\r\n", "path /a?b, qm none\n"},
        {"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n", "Content-Security-Policy: default-src 'none';"},
        {"OPTIONS / HTTP/1.0\r\nContent-Length: 0\r\n\r\n", " 200 "},
        {"POST / HTTP/1.0\r\n\r\n", " 405 "},
        {"GET / HTTP/1.0\r\nContent-Length: 1\r\n\r\n", " 413 "},
        {"GET / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n", " 413 "},
        {"GET / HTTP/1.1\r\nHost: rebound.example\r\n\r\n", " 421 "},
    };
    REQUIRE(start_server());
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_HAS(reply_on(call(1, rows[i][0])), rows[i][1]);
    for (int excess = 0; excess <= 1; excess++) {
        int filler = HTTP_HEAD_MAX + excess - (int)strlen("GET / HTTP/1.0\r\nA: \r\n\r\n");
        json_auto_t *request = json_sprintf("GET / HTTP/1.0\r\nA: %0*d\r\n\r\n", filler, 0);
        CHECK_HAS(reply_on(call(1, json_string_value(request))), excess ? " 431 " : " 200 ");
    }
    http_close(server);
}

TEST(slow_senders_and_readers_are_cut_off)
{
    REQUIRE(start_server());
    int64_t began = now;
    AUTO_CLOSE int dripping = call(1, "GET / HTTP/1.0\r\nA: ");
    AUTO_CLOSE int deaf = call(1, "GET /large HTTP/1.0\r\n\r\n");
    CHECK(comes(deaf, POLLIN, 30000));
    for (; now < began + HTTP_REQUEST_MS; now += 1000) {
        CHECK(send(dripping, "x", 1, MSG_NOSIGNAL) == 1);
        CHECK(!comes(dripping, POLLRDHUP, 20));
    }
    CHECK(comes(dripping, POLLRDHUP, 30000));
    CHECK(!comes(deaf, POLLRDHUP, 20));
    now = began + HTTP_CONNECTION_MS;
    CHECK(comes(deaf, POLLRDHUP, 10000));
    http_close(server);
}

TEST(a_crowd_displaces_only_its_own)
{
    REQUIRE(start_server());
    int patient = call(2, "GET / HTTP/1.0\r\n");
    int crowd[HTTP_CONNECTION_MAX + 50];
    for (size_t i = 0; i < COUNT(crowd); i++, now++)
        crowd[i] = call(1, "");
    CHECK(comes(crowd[50], POLLRDHUP, 30000) && !comes(crowd[51], POLLRDHUP, 20));
    CHECK_HAS(reply_on(call(1, "GET / HTTP/1.0\r\n\r\n")), " 200 ");
    CHECK(send(patient, "\r\n", 2, MSG_NOSIGNAL) == 2);
    CHECK_HAS(reply_on(patient), " 200 ");
    for (size_t i = 0; i < COUNT(crowd); i++)
        close(crowd[i]);
    http_close(server);
}
