#include "ha/encryption/probe.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ha/peer/client.h"
#include "system/tls/tcp.h"

#define DIAL_WAIT_MS 1500 /* long enough for a second SYN */
#define ANSWER_WAIT_MS 3000
#define PADDING_BYTES (32 << 10) /* more than two jumbo frames */
#define PROBE_PORTS (PORT_REPLICATION_BASE - PORT_PROBE_BASE)

/* Another probe may have a port, and the peer may remember one whose last connection was cut. */
static int dial(const struct group *group, bool encrypted)
{
    int fd = -1;
    int64_t first = clock_now();
    errno = EADDRINUSE;
    for (int tries = 0; fd < 0 && errno == EADDRINUSE && tries < PROBE_PORTS; tries++)
        fd = tcp_dial_from(group->self.replication.address,
                           encrypted ? PORT_PROBE_BASE + (int)((first + tries) % PROBE_PORTS) : 0,
                           group->peer.replication.address, PORT_PEER, DIAL_WAIT_MS);
    return fd;
}

static struct link *open_link(const struct group *group, bool encrypted, const struct link_key *key,
                              struct error *err)
{
    struct keys keys;
    if (key == NULL && !keys_load(&keys, err))
        return NULL;
    struct link_key chosen = key != NULL ? *key : peer_link_key(&keys.current);
    int fd = dial(group, encrypted);
    return fd >= 0 ? link_connect(fd, &chosen, ANSWER_WAIT_MS, err)
                   : FAIL_ERRNO_NULL(err, "cannot reach %s", group->peer.replication.address);
}

struct link *probe_open(const struct group *group, struct error *err)
{
    return open_link(group, true, NULL, err);
}

static bool echoes(const struct group *group, bool encrypted, const struct link_key *key)
{
    AUTO_FREE char *padding = must(calloc(PADDING_BYTES + 1, 1));
    memset(padding, '.', PADDING_BYTES);
    json_auto_t *request = peer_request(REQUEST_ECHO, NULL);
    json_put_text(request, "padding", padding);
    AUTO_LINK struct link *link = open_link(group, encrypted, key, NULL);
    json_auto_t *reply = link != NULL ? link_call(link, request, ANSWER_WAIT_MS, NULL) : NULL;
    return text_is(json_text(reply, "padding"), padding);
}

bool probe_run(const struct group *group, const struct link_key *key, struct error *err)
{
    const struct endpoint *own = &group->self.replication, *other = &group->peer.replication;
    if (echoes(group, true, key))
        return true;
    if (!echoes(group, false, key))
        return FAIL(err, FAULT_UNAVAILABLE,
                    "the replication link from %s (%s) to %s does not work; check its cable and its MTU, and "
                    "allow TCP "
                    "port %d and IP protocol 50 (ESP) on it, in both directions",
                    own->address, own->interface, other->address, PORT_PEER);
    /* The link may have come back just now. */
    return echoes(group, true, key) || FAIL(err, FAULT_REFUSED,
                                            "a firewall blocks encrypted replication; allow IP protocol 50 "
                                            "(ESP) between %s (%s) and %s (%s), "
                                            "in both directions",
                                            own->address, own->interface, other->address, other->interface);
}

static void answer_one(int listener, const struct group *group, const struct link_key *key)
{
    char from[16];
    int fd = tcp_accept(listener, ANSWER_WAIT_MS, from);
    if (fd < 0 || !text_is(from, group->peer.replication.address)) {
        file_close(&fd);
        return;
    }
    AUTO_LINK struct link *link = link_accept(fd, key, 1, ANSWER_WAIT_MS / 2, NULL);
    json_auto_t *request = link != NULL ? link_receive(link, ANSWER_WAIT_MS / 2, NULL) : NULL;
    if (request != NULL && link_send(link, request, NULL))
        json_decref(link_receive(link, ANSWER_WAIT_MS / 2, NULL)); /* the caller hangs up first */
}

pid_t probe_answer(const struct group *group, const struct link_key *key, struct error *err)
{
    AUTO_CLOSE int listener = tcp_listen(PORT_PEER, err);
    pid_t child = listener >= 0 ? fork() : -1;
    if (child < 0 && listener >= 0)
        error_set_errno(err, "cannot start a process to test the replication link");
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;)
        answer_one(listener, group, key);
}

void probe_stop(pid_t *child)
{
    if (*child > 0 && kill(*child, SIGKILL) == 0)
        spawn_wait(*child, ANSWER_WAIT_MS);
    *child = -1;
}
