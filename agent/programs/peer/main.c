/* mqha-peer: answers the other node, a process for each connection. It is apart from mqhad because a frozen
 * primary needs its answer whatever else is down. */
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/peer/client.h"
#include "ops/pair/relink.h"
#include "programs/peer/requests.h"
#include "state/neighbours_file.h"
#include "state/runtime.h"
#include "system/tls/tcp_server.h"

#define CONNECTION_MAX (3 * QM_MAX + 16)
#define HANDSHAKE_DEADLINE_MS 5000
#define IDLE_DEADLINE_MS (60 * 60 * 1000)

static bool is_peer(const char *address)
{
    struct group group;
    if (!group_load(&group, NULL))
        return false;
    for (int link = 0; link < group.heartbeats; link++)
        if (text_is(address, group.peer.heartbeat[link].address))
            return true;
    struct neighbours known;
    neighbours_load(&known, NULL);
    for (int i = 0; i < known.peer_count; i++)
        if (text_is(address, known.peer[i]))
            return true;
    return text_is(address, group.peer.replication.address) || relink_admits(address);
}

static bool admits(const char *from, const void *unused)
{
    (void)unused;
    if (!is_peer(from))
        return false;
    peer_note_heard();
    return true;
}

static void converse(int fd, const char *from)
{
    struct error err;
    struct keys keys;
    if (!keys_load(&keys, &err)) {
        log_error("%s", err.text);
        return;
    }
    struct link_key accepted[] = {peer_link_key(&keys.current), peer_link_key(&keys.other)};
    AUTO_LINK struct link *link =
        link_accept(fd, accepted, keys.other.generation > 0 ? 2 : 1, HANDSHAKE_DEADLINE_MS, &err);
    if (link == NULL && err.kind == FAULT_DENIED)
        log_warning("refused %s: %s", from, err.text);
    if (link == NULL)
        return;
    tcp_server_trust();

    AUTO_CLOSE int lock = -1;
    for (;;) {
        json_auto_t *request = link_receive(link, IDLE_DEADLINE_MS, NULL);
        if (request == NULL)
            return;
        json_auto_t *reply = NULL;
        if (!text_is(json_text(request, "operation"), REQUEST_LOCK))
            reply = requests_serve(request, &err);
        else if (lock >= 0 || (lock = requests_lock((int)json_int(request, "wait_ms"),
                                                    json_text(request, "who"), &err)) >= 0)
            reply = must(json_object());
        if (reply != NULL ? !link_send(link, reply, NULL) : !link_send_error(link, &err))
            return;
    }
}

int main(void)
{
    spawn_prepare_process();
    log_open("mqha-peer");
    runtime_mount();
    struct error err;
    tcp_server_run(&(struct tcp_server){PORT_PEER, CONNECTION_MAX, admits, converse}, &err);
    fprintf(stderr, "mqha-peer: %s\n", err.text);
    return (int)err.kind;
}
