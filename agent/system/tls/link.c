#include "system/tls/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lazy.h"

#define PRIORITY "NORMAL:-VERS-ALL:+VERS-TLS1.3:-KX-ALL:+ECDHE-PSK"
#define SEND_DEADLINE_MS 30000
#define RELAY_BYTES 16380 /* with its length, one TLS record */
#define RELAY_LOOK_MS 200

struct link {
    int fd;
    gnutls_session_t session;
    gnutls_psk_client_credentials_t client;
    gnutls_psk_server_credentials_t server;
    const struct link_key *keys; /* during a server's handshake */
    int key_count;
    int key_index;
    int64_t protocol;
};

void link_preload(void)
{
    TLS(gnutls_check_version)(NULL);
}

int link_key_index(const struct link *link)
{
    return link->key_index;
}

int64_t link_protocol(const struct link *link)
{
    return link->protocol > 1 ? link->protocol : 1;
}

void link_close(struct link **link)
{
    if (*link == NULL)
        return;
    if ((*link)->session != NULL)
        TLS(gnutls_deinit)((*link)->session);
    if ((*link)->client != NULL)
        TLS(gnutls_psk_free_client_credentials)((*link)->client);
    if ((*link)->server != NULL)
        TLS(gnutls_psk_free_server_credentials)((*link)->server);
    close((*link)->fd);
    free(*link);
    *link = NULL;
}

bool link_hung_up(const struct link *link)
{
    return poll(&(struct pollfd){.fd = link->fd, .events = POLLRDHUP}, 1, 0) != 0;
}

/* True if a call that gave `result` should be made again; waits for the socket first. */
static bool again(struct link *link, ssize_t result, int64_t deadline)
{
    if ((result != GNUTLS_E_AGAIN && result != GNUTLS_E_INTERRUPTED) || clock_left(deadline) == 0)
        return false;
    struct pollfd socket = {link->fd, TLS(gnutls_record_get_direction)(link->session) ? POLLOUT : POLLIN, 0};
    poll(&socket, 1, clock_left(deadline));
    return true;
}

static bool broken(ssize_t result, struct error *err)
{
    if (result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED)
        return FAIL(err, FAULT_TIMEOUT, "the other appliance did not answer in time");
    return FAIL(err, FAULT_UNAVAILABLE, "the connection to the other appliance was lost");
}

static struct link *shake_hands(struct link *link, bool ready, int wait_ms, struct error *err)
{
    int result =
        ready ? TLS(gnutls_priority_set_direct)(link->session, PRIORITY, NULL) : GNUTLS_E_INTERNAL_ERROR;
    if (result < 0) {
        error_set(err, FAULT_FAILED, "cannot set up TLS: %s", TLS(gnutls_strerror)(result));
        link_close(&link);
        return NULL;
    }
    fcntl(link->fd, F_SETFL, O_NONBLOCK);
    TLS(gnutls_transport_set_int2)(link->session, link->fd, link->fd);
    TLS(gnutls_handshake_set_timeout)(link->session, 0);
    int64_t deadline = clock_now() + wait_ms;
    do
        result = TLS(gnutls_handshake)(link->session);
    while (again(link, result, deadline));
    if (result == 0)
        return link;

    if (result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED || result == GNUTLS_E_PULL_ERROR ||
        result == GNUTLS_E_PUSH_ERROR || result == GNUTLS_E_PREMATURE_TERMINATION) {
        broken(result, err);
    } else {
        TLS(gnutls_alert_send_appropriate)(link->session, result);
        error_set(err, FAULT_DENIED, "the two appliances do not hold the same key");
    }
    link_close(&link);
    return NULL;
}

struct link *link_connect(int fd, const struct link_key *key, int wait_ms, struct error *err)
{
    struct link *link = must(calloc(1, sizeof *link));
    link->fd = fd;
    gnutls_datum_t secret = {(unsigned char *)key->bytes, sizeof key->bytes};
    bool ready =
        TLS(gnutls_init)(&link->session, GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) == 0 &&
        TLS(gnutls_psk_allocate_client_credentials)(&link->client) == 0 &&
        TLS(gnutls_psk_set_client_credentials)(link->client, key->name, &secret, GNUTLS_PSK_KEY_RAW) == 0 &&
        TLS(gnutls_credentials_set)(link->session, GNUTLS_CRD_PSK, link->client) == 0;
    return shake_hands(link, ready, wait_ms, err);
}

static int find_key(gnutls_session_t session, const char *name, gnutls_datum_t *secret)
{
    struct link *link = TLS(gnutls_session_get_ptr)(session);
    for (int i = 0; i < link->key_count; i++) {
        if (text_is(link->keys[i].name, name)) {
            link->key_index = i;
            secret->size = LINK_KEY_BYTES;
            secret->data = must(TLS(gnutls_malloc)(secret->size));
            memcpy(secret->data, link->keys[i].bytes, secret->size);
            return 0;
        }
    }
    return -1;
}

struct link *link_accept(int fd, const struct link_key *keys, int key_count, int wait_ms, struct error *err)
{
    struct link *link = must(malloc(sizeof *link));
    *link = (struct link){.fd = fd, .keys = keys, .key_count = key_count};
    bool ready = TLS(gnutls_init)(&link->session, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) == 0 &&
                 TLS(gnutls_psk_allocate_server_credentials)(&link->server) == 0 &&
                 TLS(gnutls_credentials_set)(link->session, GNUTLS_CRD_PSK, link->server) == 0;
    if (ready) {
        TLS(gnutls_session_set_ptr)(link->session, link);
        TLS(gnutls_psk_set_server_credentials_function)(link->server, find_key);
    }
    return shake_hands(link, ready, wait_ms, err);
}

static bool transfer(struct link *link, bool sending, void *data, size_t size, int64_t deadline,
                     struct error *err)
{
    for (char *next = data; size > 0;) {
        ssize_t done = sending ? TLS(gnutls_record_send)(link->session, next, size)
                               : TLS(gnutls_record_recv)(link->session, next, size);
        if (done > 0) {
            next += done;
            size -= (size_t)done;
        } else if (!again(link, done, deadline)) {
            return broken(done, err);
        }
    }
    return true;
}

static bool within_limit(size_t size, struct error *err)
{
    return size <= LINK_MESSAGE_MAX ||
           FAIL(err, FAULT_FAILED, "a message between the appliances is over the limit of %d MB",
                LINK_MESSAGE_MAX >> 20);
}

bool link_send(struct link *link, json_t *message, struct error *err)
{
    json_put_int(message, "format", FORMAT_VERSION);
    json_put_int(message, "protocol", LINK_PROTOCOL);
    AUTO_FREE char *text = must(json_dumps(message, JSON_COMPACT));
    size_t size = strlen(text);
    uint32_t prefix = htonl((uint32_t)size);
    int64_t deadline = clock_now() + SEND_DEADLINE_MS;
    return within_limit(size, err) && transfer(link, true, &prefix, sizeof prefix, deadline, err) &&
           transfer(link, true, text, size, deadline, err);
}

json_t *link_receive(struct link *link, int wait_ms, struct error *err)
{
    int64_t deadline = clock_now() + wait_ms;
    uint32_t prefix = 0;
    if (!transfer(link, false, &prefix, sizeof prefix, deadline, err) || !within_limit(ntohl(prefix), err))
        return NULL;
    size_t size = ntohl(prefix);
    AUTO_FREE char *text = must(malloc(size + 1));
    if (!transfer(link, false, text, size, deadline, err))
        return NULL;
    json_auto_t *message = json_loadb(text, size, 0, NULL);
    link->protocol = json_int(message, "protocol");
    json_object_del(message, "protocol");
    return json_check_format(message, "the other appliance's message", err) ? json_incref(message) : NULL;
}

json_t *link_call(struct link *link, json_t *request, int wait_ms, struct error *err)
{
    json_auto_t *reply = link_send(link, request, err) ? link_receive(link, wait_ms, err) : NULL;
    if (json_object_get(reply, "error") == NULL)
        return json_incref(reply);
    int64_t kind = json_int(reply, "fault");
    return FAIL_NULL(err, kind >= FAULT_FAILED && kind <= FAULT_DENIED ? (enum fault)kind : FAULT_FAILED,
                     "%s", json_text(reply, "error"));
}

bool link_send_error(struct link *link, const struct error *problem)
{
    json_auto_t *reply = must(json_pack("{si}", "fault", (int)problem->kind));
    json_put_text(reply, "error", problem->text);
    return link_send(link, reply, NULL);
}

bool link_readable(struct link *link, int wait_ms)
{
    return TLS(gnutls_record_check_pending)(link->session) > 0 ||
           poll(&(struct pollfd){.fd = link->fd, .events = POLLIN}, 1, wait_ms) > 0;
}

/* One direction of a relay. A frame is a length and that many bytes, and an empty one is the last. */
struct frame {
    struct {
        uint32_t length;
        char bytes[RELAY_BYTES];
    } wire;
    size_t filled, passed; /* of the wire */
    bool ended;
};

static size_t frame_size(const struct frame *frame)
{
    return sizeof frame->wire.length +
           (frame->filled >= sizeof frame->wire.length ? ntohl(frame->wire.length) : 0);
}

static void frame_finish(struct frame *frame)
{
    frame->ended = frame->wire.length == 0;
    frame->filled = frame->passed = 0;
}

/* Each of the next two moves what it can without waiting. It gives the number of bytes, or else an error of
 * GnuTLS and, in *wait, what it waits for. */
static ssize_t relay_out(struct link *link, int fd, struct frame *frame, struct pollfd *wait)
{
    if (frame->filled == 0) {
        *wait = (struct pollfd){fd, POLLIN, 0};
        ssize_t got = recv(fd, frame->wire.bytes, RELAY_BYTES, MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return GNUTLS_E_AGAIN;
        frame->wire.length = htonl(got > 0 ? (uint32_t)got : 0);
        frame->filled = sizeof frame->wire.length + ntohl(frame->wire.length);
    }
    *wait = (struct pollfd){link->fd, POLLOUT, 0};
    ssize_t done = TLS(gnutls_record_send)(link->session, (char *)&frame->wire + frame->passed,
                                           frame->filled - frame->passed);
    if (done > 0 && (frame->passed += (size_t)done) == frame->filled)
        frame_finish(frame);
    return done;
}

static ssize_t relay_in(struct link *link, int fd, struct frame *frame, struct pollfd *wait)
{
    size_t size = frame_size(frame);
    if (size > sizeof frame->wire)
        return GNUTLS_E_UNEXPECTED_PACKET_LENGTH;
    if (frame->filled < size) {
        *wait = (struct pollfd){link->fd, POLLIN, 0};
        ssize_t got = TLS(gnutls_record_recv)(link->session, (char *)&frame->wire + frame->filled,
                                              size - frame->filled);
        frame->filled += got > 0 ? (size_t)got : 0;
        return got;
    }
    *wait = (struct pollfd){fd, POLLOUT, 0};
    size_t left = ntohl(frame->wire.length) - frame->passed;
    ssize_t done = left > 0 ? send(fd, frame->wire.bytes + frame->passed, left, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : shutdown(fd, SHUT_WR);
    if (done < 0 && (errno == EAGAIN || errno == EINTR))
        return GNUTLS_E_AGAIN;
    /* What comes for a socket that has closed is dropped. */
    if (done <= 0 || (frame->passed += (size_t)done) == ntohl(frame->wire.length))
        frame_finish(frame);
    return 1;
}

bool link_relay(struct link *link, int fd, link_watch_fn *watch, void *context, struct error *err)
{
    struct frame out = {0}, in = {0};
    for (int64_t sent = 0; !out.ended || !in.ended;) {
        struct pollfd waits[2] = {{.fd = -1}, {.fd = -1}};
        const ssize_t results[2] = {out.ended ? GNUTLS_E_AGAIN : relay_out(link, fd, &out, &waits[0]),
                                    in.ended ? GNUTLS_E_AGAIN : relay_in(link, fd, &in, &waits[1])};
        for (size_t i = 0; i < COUNT(results); i++)
            if (results[i] <= 0 && results[i] != GNUTLS_E_AGAIN && results[i] != GNUTLS_E_INTERRUPTED)
                return broken(results[i], err);
        sent += results[0] > 0 ? results[0] : 0;
        if (results[0] < 0 && results[1] < 0)
            poll(waits, COUNT(waits), RELAY_LOOK_MS);
        if (!watch(context, sent, err))
            return false;
    }
    return true;
}
