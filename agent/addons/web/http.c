#include "addons/web/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/crowd.h"
#include "base/file.h"
#include "core/facts.h"

/* libmicrohttpd keeps a request's head and the reply's here, and itself refuses what does not fit. */
#define CONNECTION_MEMORY (4 * HTTP_HEAD_MAX)
#define BODY_BLOCK 32768
#define CLOSING_MAX 32
#define SWEEP_MS 250

static const char *const HEADERS[][2] = {
    {"Connection", "close"},
    {"Cache-Control", "no-store"},
    {"Allow", "GET, HEAD, OPTIONS"},
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                                "frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
};

struct client {
    struct MHD_Connection *connection; /* NULL in a free place */
    int fd;
    struct in6_addr from;
    int64_t since;
    bool answered;
};

struct http {
    struct site site;
    http_route_fn *route;
    void *context;
    struct MHD_Daemon *daemon;
    int64_t now;
    struct pollfd waits[1 + SITE_PLACE_MAX]; /* libmicrohttpd's, then the listeners */
    struct client clients[HTTP_CONNECTION_MAX];
};

static struct in6_addr ip_at(int fd, enum side side)
{
    union ip_socket_address address = {.v6 = {0}};
    socklen_t size = sizeof address;
    if ((side == SELF ? getsockname(fd, &address.any, &size) : getpeername(fd, &address.any, &size)) != 0)
        return in6addr_loopback;
    return address.any.sa_family == AF_INET ? ip_from_bytes(AF_INET, &address.v4.sin_addr)
                                            : address.v6.sin6_addr;
}

static struct client *client_of(struct http *http, const struct MHD_Connection *connection)
{
    for (struct client *client = http->clients; client < http->clients + HTTP_CONNECTION_MAX; client++)
        if (client->connection == connection)
            return client;
    return NULL;
}

/* libmicrohttpd then finds the socket ended, and closes it. */
static void cut_off(struct client *client)
{
    setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(client->fd, SHUT_RDWR);
    client->connection = NULL;
}

static struct client *make_room(struct http *http)
{
    struct crowd_member members[HTTP_CONNECTION_MAX];
    for (int i = 0; i < HTTP_CONNECTION_MAX; i++) {
        struct client *client = &http->clients[i];
        if (client->connection == NULL)
            return client;
        members[i] = (struct crowd_member){client->from, client->since, client};
    }
    struct client *loser = crowd_loser(members, HTTP_CONNECTION_MAX);
    cut_off(loser);
    return loser;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode what)
{
    (void)own;
    struct http *http = context;
    struct client *client = client_of(http, connection);
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *make_room(http) = (struct client){connection, fd, ip_at(fd, PEER), http->now, false};
    } else if (client != NULL) {
        client->connection = NULL;
    }
}

struct http_reply http_say(unsigned code, const char *text)
{
    return (struct http_reply){code, HTTP_TEXT, must(json_sprintf("%s\n", text))};
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static struct http_reply reply_to(struct http *http, const struct client *client, const char *method,
                                  const char *path)
{
    struct MHD_Connection *connection = client->connection;
    const char *length = header_of(connection, "Content-Length");
    struct in6_addr called = ip_at(client->fd, SELF);
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        HTTP_HEAD_MAX)
        return http_say(431, text_of("A request's line and headers may have %d bytes.", HTTP_HEAD_MAX).s);
    /* OPTIONS is what HAProxy's health check sends unless it is told otherwise. */
    if (!text_is(method, "GET") && !text_is(method, "HEAD") && !text_is(method, "OPTIONS"))
        return http_say(405, "This service is read-only; use GET.");
    if (header_of(connection, "Transfer-Encoding") != NULL || (length != NULL && !text_is(length, "0")))
        return http_say(413, "A request may have no body.");
    if (!listen_answers_to(&http->site, header_of(connection, "Host"), &called))
        return http_say(421, "This service does not answer to that name. Use its address, or add the name to "
                             "'hosts' under [web] in mqha.conf.");
    return http->route(http->context, path,
                       MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "qm"));
}

/* A body is shared among its replies, and libmicrohttpd 0.9.72 can release only a buffer that it owns. */
static ssize_t read_body(void *body, uint64_t offset, char *buffer, size_t size)
{
    size = MIN(size, json_string_length(body) - offset);
    memcpy(buffer, json_string_value(body) + offset, size);
    return (ssize_t)size;
}

static void release_body(void *body)
{
    json_decref(body);
}

/* Answers at the first call, which comes when the head is whole, so no body is ever read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **own)
{
    (void)version, (void)body, (void)body_size, (void)own;
    struct client *client = client_of(context, connection);
    if (client == NULL)
        return MHD_NO;
    client->answered = true;
    struct http_reply reply = reply_to(context, client, method, path);
    struct MHD_Response *response = must(MHD_create_response_from_callback(
        json_string_length(reply.body), BODY_BLOCK, read_body, reply.body, release_body));
    MHD_add_response_header(response, "Content-Type", reply.type);
    for (size_t i = 0; i < COUNT(HEADERS); i++)
        MHD_add_response_header(response, HEADERS[i][0], HEADERS[i][1]);
    enum MHD_Result queued = MHD_queue_response(connection, reply.code, response);
    MHD_destroy_response(response);
    return queued;
}

/* "%00" must not hide the rest of a name. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    size_t size = MHD_http_unescape(text);
    for (char *nul; (nul = memchr(text, '\0', size)) != NULL;)
        *nul = '?';
    return size;
}

static int listen_at(const struct site_place *place)
{
    int family = ip_family(&place->ip);
    union ip_socket_address address = ip_socket_address(&place->ip, place->port);
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    /* Bounds how long the kernel keeps a reply that nobody reads. */
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){HTTP_CONNECTION_MS}, sizeof(int));
    if (family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){1}, sizeof(int));
    if (bind(fd, &address.any, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0)
        file_close(&fd);
    return fd;
}

static bool start(struct http *http, struct error *err)
{
    for (int i = 0; i < http->site.count; i++) {
        const struct site_place *place = &http->site.places[i];
        http->waits[1 + i].fd = listen_at(place);
        int cause = errno;
        if (http->waits[1 + i].fd < 0 && (!place->optional || cause == EADDRINUSE))
            return FAIL(err, FAULT_UNAVAILABLE,
                        "cannot listen on %s: %s; see 'listen' under [web] in mqha.conf",
                        listen_place_text(place).s, strerror(cause));
    }
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, http,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(HTTP_CONNECTION_MAX + CLOSING_MAX),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, http, MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL, MHD_OPTION_END);
    if (http->daemon == NULL)
        return FAIL_ERRNO(err, "cannot start libmicrohttpd");
    http->waits[0].fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    return true;
}

struct http *http_open(const struct site *site, http_route_fn *route, void *context, struct error *err)
{
    struct http *http = must(malloc(sizeof *http));
    *http = (struct http){.site = *site, .route = route, .context = context};
    for (size_t i = 0; i < COUNT(http->waits); i++)
        http->waits[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    if (start(http, err))
        return http;
    http_close(http);
    return NULL;
}

void http_close(struct http *http)
{
    if (http->daemon != NULL)
        MHD_stop_daemon(http->daemon);
    for (size_t i = 1; i < COUNT(http->waits); i++)
        file_close(&http->waits[i].fd);
    free(http);
}

static void admit(struct http *http, int listener)
{
    union ip_socket_address from;
    socklen_t size = sizeof from;
    int fd = accept4(listener, &from.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0)
        MHD_add_connection(http->daemon, fd, &from.any, size); /* which closes it if it fails */
}

void http_step(struct http *http, int64_t (*now)(void), int wait_ms)
{
    MHD_UNSIGNED_LONG_LONG due;
    for (int i = 0; i < HTTP_CONNECTION_MAX && wait_ms > SWEEP_MS; i++)
        if (http->clients[i].connection != NULL)
            wait_ms = SWEEP_MS;
    if (MHD_get_timeout(http->daemon, &due) == MHD_YES && due < (unsigned)wait_ms)
        wait_ms = (int)due;
    if (poll(http->waits, COUNT(http->waits), wait_ms) < 0)
        return;
    http->now = now();
    for (size_t i = 1; i < COUNT(http->waits); i++)
        if (http->waits[i].revents != 0)
            admit(http, http->waits[i].fd);
    MHD_run(http->daemon);
    for (struct client *client = http->clients; client < http->clients + HTTP_CONNECTION_MAX; client++)
        if (client->connection != NULL &&
            http->now - client->since >= (client->answered ? HTTP_CONNECTION_MS : HTTP_REQUEST_MS))
            cut_off(client);
}
