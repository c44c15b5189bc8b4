/* Whether a channel's broker serves. An open port is enough only where its protocol is not known. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "addons/router/proxy/router.h"
#include "system/broker/profile.h"
#include "system/net/interfaces.h"
#include "system/net/routes.h"

#define CONNECT_DEADLINE_MS 1500 /* long enough for a second SYN */
#define ANSWER_DEADLINE_MS 5000
#define RETRY_MS 500
#define MISSES_MAX 2 /* a refusal counts at once, and a silence only when it is repeated */

/* It has no login, and a broker that refuses it counts as serving too. */
#define STOMP_GREETING "CONNECT\\naccept-version:1.2\\nhost:/\\n\\n\\x00DISCONNECT\\n\\n\\x00"
#define STOMP_ANSWERS "CONNECTED\\n\nCONNECTED\\r\\n\nERROR\\n\nERROR\\r\\n"

static json_t *bytes_of(const char *pattern)
{
    static const struct values none;
    size_t size = 0;
    AUTO_FREE char *bytes = pattern_expand(pattern, &none, EXPAND_ESCAPES, &size, NULL);
    return must(json_stringn_nocheck(bytes != NULL ? bytes : "", bytes != NULL ? size : 0));
}

/* answers: a line each. */
static json_t *exchange_of(const char *greeting, const char *answers)
{
    json_t *expanded = must(json_array());
    AUTO_FREE char *copy = must(strdup(answers));
    char *rest;
    for (char *line = strtok_r(copy, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest))
        json_array_append_new(expanded, bytes_of(line));
    return must(json_pack("{so so}", "send", bytes_of(greeting), "answers", expanded));
}

json_t *probe_prepare(const struct routing *rules, struct error *err)
{
    if (rules->probe[0] == '\0')
        return rules->mode == MODE_MESSAGES ? exchange_of(STOMP_GREETING, STOMP_ANSWERS)
                                            : exchange_of("", "");
    struct profile profile;
    char answers[sizeof profile.probe_ready + sizeof profile.probe_refused + sizeof profile.probe_full];
    if (!profile_load(rules->probe, &profile, err))
        return NULL;
    TEXT_FORMAT(answers, "%s\n%s%s", profile.probe_ready, profile.probe_refused, profile.probe_full);
    return exchange_of(profile.probe_send, answers);
}

void probe_cancel(struct channel *channel)
{
    loop_close(&channel->router->loop, &channel->probe);
    buffer_drop(&channel->reply, SIZE_MAX);
    channel->probe_connected = false;
    channel->probe_at = 0;
}

/* problem is NULL if it serves. */
static void conclude(struct channel *channel, const char *problem)
{
    const struct router *router = channel->router;
    probe_cancel(channel);
    channel->misses = 0;
    channel_set_state(channel, problem == NULL ? CHANNEL_RUNNING : CHANNEL_RETRYING,
                      problem != NULL ? problem : "");
    channel->probe_at =
        router->loop.now + (problem == NULL ? 1000 * router->rules->probe_interval_s : RETRY_MS);
}

static bool answered(const struct channel *channel)
{
    FOR_EACH_ITEM (json_object_get(channel->router->probing, "answers"), index, answer)
        if (channel->reply.size > 0 && memmem(channel->reply.data, channel->reply.size,
                                              json_string_value(answer), json_string_length(answer)) != NULL)
            return true;
    return false;
}

static void on_probe(void *owner, uint32_t events)
{
    (void)events;
    struct channel *channel = owner;
    struct router *router = channel->router;
    if (channel->probe_connected) {
        bool open = buffer_read(&channel->reply, channel->probe.fd);
        if (answered(channel))
            conclude(channel, NULL);
        else if (!open || channel->reply.size > BUFFER_STEP)
            conclude(channel, "its broker does not answer in the expected protocol");
        return;
    }
    int cause = socket_outcome(channel->probe.fd);
    if (cause != 0 || json_array_size(json_object_get(router->probing, "answers")) == 0) {
        channel->silences += cause == EHOSTUNREACH;
        conclude(channel, cause != 0 ? strerror(cause) : NULL);
        return;
    }
    const json_t *greeting = json_object_get(router->probing, "send");
    send(channel->probe.fd, json_string_value(greeting), json_string_length(greeting), MSG_NOSIGNAL);
    channel->probe_connected = true;
    channel->probe_at = router->loop.now + ANSWER_DEADLINE_MS;
    loop_want(&router->loop, &channel->probe, EPOLLIN);
}

/* The kernel translates replies only where the router's address is. */
static bool on_other_interface(const struct channel *channel)
{
    struct endpoint way;
    return channel->router->rules->mode == MODE_CONNECTIONS && !route_is_local(&channel->address.ip) &&
           interface_towards(ip_text(&channel->address.ip).s, &way, NULL) &&
           !text_is(way.interface, channel->router->endpoint.interface);
}

static void begin(struct channel *channel)
{
    struct router *router = channel->router;
    if (on_other_interface(channel)) {
        conclude(channel, text_of("it is not reached through %s", router->endpoint.interface).s);
        return;
    }
    channel->probe = (struct watch){socket_dial(&channel->address), 0, on_probe, channel};
    channel->probe_at = router->loop.now + CONNECT_DEADLINE_MS;
    if (channel->probe.fd >= 0)
        loop_want(&router->loop, &channel->probe, EPOLLOUT);
    else if (!socket_own_fault(errno))
        conclude(channel, strerror(errno));
}

void probe_tick(struct channel *channel)
{
    const struct router *router = channel->router;
    if (router->loop.now < channel->probe_at)
        return;
    bool heard = channel->state == CHANNEL_RUNNING && channel->heard_at != 0 &&
                 router->loop.now - channel->heard_at < 1000 * router->rules->probe_interval_s;
    if (!heard && channel->probe.fd >= 0 && ++channel->misses >= MISSES_MAX) {
        channel->silences += !channel->probe_connected;
        conclude(channel,
                 channel->probe_connected ? "its broker does not answer" : "its machine does not answer");
        return;
    }
    probe_cancel(channel);
    if (heard)
        channel->misses = 0;
    else
        begin(channel);
}
