/* Both ends of the link between the nodes, over a socket pair, with the server in a thread. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "system/tls/link.h"
#include "tests/unit/check.h"

#define PATIENCE_MS 60000

static const struct link_key KEYS[] = {{"key-1", {1, 2, 3}}, {"key-2", {4, 5, 6}}};

struct server {
    pthread_t thread;
    int fd;
    int key_index;
    struct error end; /* why it stopped */
};

/* Echoes each message, but answers "refuse" with an error and hangs up on "leave". */
static void *serve(void *context)
{
    struct server *server = context;
    AUTO_LINK struct link *link = link_accept(server->fd, KEYS, 2, PATIENCE_MS, &server->end);
    server->key_index = link != NULL ? link_key_index(link) : -1;
    while (link != NULL) {
        json_auto_t *request = link_receive(link, PATIENCE_MS, &server->end);
        if (request == NULL || json_flag(request, "leave"))
            break;
        if (json_flag(request, "refuse"))
            link_send_error(link, &(struct error){FAULT_REFUSED, "not now"});
        else
            link_send(link, request, NULL);
    }
    return NULL;
}

static struct link *connect_with(const struct link_key *key, struct server *server)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        abort();
    *server = (struct server){.fd = ends[1]};
    if (pthread_create(&server->thread, NULL, serve, server) != 0)
        abort();
    return link_connect(ends[0], key, PATIENCE_MS, &problem);
}

static void finish(struct link **link, struct server *server)
{
    link_close(link);
    pthread_join(server->thread, NULL);
}

static bool echoes(struct link *link, size_t size)
{
    AUTO_FREE char *text = must(calloc(1, size + 1));
    memset(text, 'x', size);
    json_auto_t *request = json_pack("{ss}", "t", text);
    json_auto_t *reply = link != NULL ? link_call(link, request, PATIENCE_MS, &problem) : NULL;
    return text_is(json_text(reply, "t"), text) && json_int(reply, "format") == 1;
}

TEST(each_end_learns_the_protocol_of_the_other)
{
    struct server server;
    struct link *link = connect_with(&KEYS[0], &server);
    REQUIRE(CHECK_OK(link));
    json_auto_t *request = json_object();
    json_auto_t *reply = link_call(link, request, PATIENCE_MS, &problem);
    CHECK_INT(json_int(request, "protocol"), LINK_PROTOCOL);
    CHECK_INT(link_protocol(link), LINK_PROTOCOL);
    CHECK(reply != NULL && json_object_get(reply, "protocol") == NULL);
    finish(&link, &server);
}

TEST(either_key_of_a_renewal_is_accepted)
{
    for (size_t i = 0; i < COUNT(KEYS); i++) {
        struct server server;
        struct link *link = connect_with(&KEYS[i], &server);
        CHECK_OK(echoes(link, 5));
        finish(&link, &server);
        CHECK_INT(server.key_index, i);
    }
}

TEST(both_ends_deny_a_wrong_key)
{
    static const struct link_key wrong[] = {{"key-1", {1, 2, 4}}, {"key-1", {4, 5, 6}}, {"key-3", {1, 2, 3}}};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        check_row("%zu", i);
        struct server server;
        struct link *link = connect_with(&wrong[i], &server);
        CHECK_FAILS(link, FAULT_DENIED, "do not hold the same key");
        finish(&link, &server);
        CHECK_INT(server.end.kind, FAULT_DENIED);
    }
}

TEST(the_limit_of_a_message)
{
    const size_t largest = (16 << 20) - strlen("{\"t\":\"\",\"format\":1,\"protocol\":1}");
    struct server server;
    struct link *link = connect_with(&KEYS[0], &server);
    CHECK_FAILS(echoes(link, largest + 1), FAULT_FAILED, "over the limit of 16 MB");
    CHECK_OK(echoes(link, largest));
    finish(&link, &server);
}

TEST(errors_silence_and_loss_are_told_apart)
{
    struct server server;
    struct link *link = connect_with(&KEYS[0], &server);
    json_auto_t *refuse = json_pack("{sb}", "refuse", true);
    json_auto_t *leave = json_pack("{sb}", "leave", true);
    if (CHECK_OK(link)) {
        CHECK_FAILS(link_call(link, refuse, PATIENCE_MS, &problem), FAULT_REFUSED, "not now");
        CHECK_FAILS(link_receive(link, 0, &problem), FAULT_TIMEOUT, "did not answer in time");
        CHECK_FAILS(link_call(link, leave, PATIENCE_MS, &problem), FAULT_UNAVAILABLE, "was lost");
    }
    finish(&link, &server);
}

TEST(derived_secrets_never_change)
{
    CHECK_TEXT(crypto_derive_hex("a key", "drbd", 16).s, "3771836066ba83218e9be11c7c263b3b");
    uint8_t key[LINK_KEY_BYTES];
    crypto_stretch("a secret", key);
    CHECK_TEXT(text_of("%02x%02x%02x%02x", key[0], key[1], key[2], key[31]).s, "c3e6eecf");
}
