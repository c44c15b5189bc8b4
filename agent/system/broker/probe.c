#include "system/broker/probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/ip.h"
#include "base/lazy.h"

#define TLS_ALERT_RECORD 0x15

enum outcome {
    NOT_LISTENING,
    NOT_UNDERSTOOD, /* so it may want TLS, or want none */
    NOT_READY,
    READY,
    FULL, /* it serves, and says that it takes no more clients */
};

struct channel {
    int fd;
    gnutls_session_t session; /* NULL for plain TCP */
    gnutls_certificate_credentials_t credentials;
    bool refused; /* by a TLS alert */
};

static bool await_socket(int fd, short events, int64_t deadline)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, clock_left(deadline)) == 1;
}

static int dial(const char *address, int port, int64_t deadline)
{
    struct in6_addr ip = ip_of(address != NULL ? address : "127.0.0.1");
    union ip_socket_address broker = ip_socket_address(&ip, port);
    int fd = socket(ip_family(&ip), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int problem = 0;
    if (fd >= 0 &&
        ((connect(fd, &broker.any, sizeof broker) != 0 && errno != EINPROGRESS) ||
         !await_socket(fd, POLLOUT, deadline) ||
         getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem}) != 0 || problem != 0))
        file_close(&fd);
    return fd;
}

/* True if a TLS call that gave `result` should be made again; waits for the socket first. */
static bool again(struct channel *channel, ssize_t result, int64_t deadline)
{
    channel->refused = result == GNUTLS_E_FATAL_ALERT_RECEIVED;
    return result < 0 && !TLS(gnutls_error_is_fatal)((int)result) && clock_left(deadline) > 0 &&
           await_socket(channel->fd, TLS(gnutls_record_get_direction)(channel->session) ? POLLOUT : POLLIN,
                        deadline);
}

static ssize_t receive(struct channel *channel, char *buffer, size_t size, int64_t deadline)
{
    if (channel->session == NULL)
        return await_socket(channel->fd, POLLIN, deadline) ? recv(channel->fd, buffer, size, 0) : -1;
    ssize_t got;
    do
        got = TLS(gnutls_record_recv)(channel->session, buffer, size);
    while (again(channel, got, deadline));
    return got;
}

/* patterns: a line each. */
static bool has_any(const char *reply, size_t size, const char *patterns, const struct values *values)
{
    AUTO_FREE char *copy = must(strdup(patterns));
    char *rest;
    for (char *line = strtok_r(copy, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        size_t length;
        AUTO_FREE char *wanted = pattern_expand(line, values, EXPAND_ESCAPES, &length, NULL);
        if (wanted != NULL && memmem(reply, size, wanted, length) != NULL)
            return true;
    }
    return false;
}

/* A broker that has already hung up may have said why, so a failure is left to the reading. */
static void transmit(struct channel *channel, const char *pattern, const struct values *values)
{
    size_t size = 0;
    AUTO_FREE char *request = pattern_expand(pattern, values, EXPAND_ESCAPES, &size, NULL);
    if (size > 0 && channel->session != NULL)
        TLS(gnutls_record_send)(channel->session, request, size);
    else if (size > 0)
        send(channel->fd, request, size, MSG_NOSIGNAL);
}

static enum outcome converse(const struct probe *probe, struct channel *channel, int64_t deadline)
{
    transmit(channel, probe->profile->probe_send, probe->values);
    char reply[4096];
    size_t used = 0;
    while (used < sizeof reply) {
        ssize_t got = receive(channel, reply + used, sizeof reply - used,
                              used > 0 ? clock_now() + probe->gap_ms : deadline);
        if (got <= 0)
            break;
        used += (size_t)got;
        if (has_any(reply, used, probe->profile->probe_full, probe->values))
            return FULL;
        if (has_any(reply, used, probe->profile->probe_ready, probe->values) ||
            has_any(reply, used, probe->profile->probe_refused, probe->values))
            return READY;
    }
    return used == 0 || reply[0] == TLS_ALERT_RECORD ? NOT_UNDERSTOOD : NOT_READY;
}

static void end_tls(struct channel *channel)
{
    if (channel->session != NULL)
        TLS(gnutls_deinit)(channel->session);
    if (channel->credentials != NULL)
        TLS(gnutls_certificate_free_credentials)(channel->credentials);
}

/* The certificate is not checked: the broker is our own child, on this machine. */
static bool begin_tls(struct channel *channel, int64_t deadline)
{
    if (TLS(gnutls_init)(&channel->session, GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) != 0 ||
        TLS(gnutls_certificate_allocate_credentials)(&channel->credentials) != 0 ||
        TLS(gnutls_set_default_priority)(channel->session) != 0 ||
        TLS(gnutls_credentials_set)(channel->session, GNUTLS_CRD_CERTIFICATE, channel->credentials) != 0)
        return false;
    TLS(gnutls_transport_set_int2)(channel->session, channel->fd, channel->fd);
    int result;
    do
        result = TLS(gnutls_handshake)(channel->session);
    while (again(channel, result, deadline));
    return result == 0;
}

static enum outcome converse_securely(const struct probe *probe, int fd, int64_t deadline)
{
    __attribute__((cleanup(end_tls))) struct channel channel = {.fd = fd};
    bool secure = begin_tls(&channel, deadline);
    enum outcome outcome = secure ? converse(probe, &channel, deadline) : NOT_UNDERSTOOD;
    if (secure && outcome < NOT_READY)
        outcome = NOT_READY;
    /* A broker that wants a client certificate may hang up without an alert. */
    bool asked =
        channel.session != NULL && TLS(gnutls_certificate_client_get_request_status)(channel.session) != 0;
    if (asked && outcome != FULL && (channel.refused || await_socket(fd, POLLRDHUP, 0)))
        return READY;
    if (secure)
        TLS(gnutls_bye)(channel.session, GNUTLS_SHUT_WR);
    return outcome;
}

static enum outcome attempt(const struct probe *probe, bool tls)
{
    int64_t deadline = clock_now() + probe->wait_ms;
    AUTO_CLOSE int fd = dial(probe->address, probe->port, deadline);
    if (fd < 0)
        return NOT_LISTENING;
    return tls ? converse_securely(probe, fd, deadline)
               : converse(probe, &(struct channel){.fd = fd}, deadline);
}

enum probe_answer probe_ask(const struct probe *probe, bool *tls)
{
    enum outcome outcome = attempt(probe, *tls);
    if (outcome == NOT_UNDERSTOOD) {
        outcome = attempt(probe, !*tls);
        if (outcome >= NOT_READY)
            *tls = !*tls;
    }
    return outcome == FULL             ? PROBE_FULL
           : outcome == READY          ? PROBE_READY
           : outcome == NOT_UNDERSTOOD ? PROBE_NO_REPLY
                                       : PROBE_NOT_READY;
}

bool probe_ready(const struct probe *probe, bool *tls)
{
    return probe_ask(probe, tls) >= PROBE_READY;
}

enum probe_verdict probe_exchange(const struct exchange *exchange, char **reply)
{
    int64_t deadline = clock_now() + exchange->wait_ms;
    AUTO_CLOSE int fd = dial(NULL, exchange->port, deadline);
    __attribute__((cleanup(end_tls))) struct channel channel = {.fd = fd};
    *reply = must(calloc(1, FILE_READ_MAX + 1));
    if (fd < 0 || (exchange->tls && !begin_tls(&channel, deadline)))
        return EXCHANGE_OTHER;
    transmit(&channel, exchange->send, exchange->values);
    enum probe_verdict verdict = EXCHANGE_OTHER;
    size_t used = 0;
    for (ssize_t got; verdict == EXCHANGE_OTHER && used < FILE_READ_MAX &&
                      (got = receive(&channel, *reply + used, FILE_READ_MAX - used, deadline)) > 0;) {
        used += (size_t)got;
        verdict = has_any(*reply, used, exchange->expect, exchange->values)    ? EXCHANGE_EXPECTED
                  : has_any(*reply, used, exchange->refused, exchange->values) ? EXCHANGE_REFUSED
                                                                               : EXCHANGE_OTHER;
    }
    for (char *c = *reply; c < *reply + used; c++)
        *c = (char)(*c == '\0' ? ' ' : *c);
    return verdict;
}

bool probe_port_free(int port)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int on = 1;
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(fd, (struct sockaddr *)&any, sizeof any) == 0;
}
