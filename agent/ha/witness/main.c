/* mqha-witness: keeps the records of the pairs that it serves, a process for each connection. It needs no
 * DRBD, Corosync or Pacemaker, and never opens a connection itself. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/witness/keys.h"
#include "ha/witness/server.h"
#include "system/tls/tcp_server.h"

#define CONNECTION_MAX 256
#define HANDSHAKE_DEADLINE_MS 5000
#define IDLE_DEADLINE_MS 60000

static int64_t started;

static void converse(int fd, const char *from)
{
    struct records_pair pairs[RECORDS_PAIR_MAX + 1];
    int count = records_pairs(RECORDS_DIR, pairs);
    if (records_invitation(RECORDS_DIR, &pairs[count].key)) {
        TEXT_COPY(pairs[count].id, INVITED);
        count++;
    }
    struct link_key keys[COUNT(pairs)];
    for (int i = 0; i < count; i++)
        keys[i] = witness_link_key(pairs[i].id, &pairs[i].key);

    struct error err;
    AUTO_LINK struct link *link = link_accept(fd, keys, count, HANDSHAKE_DEADLINE_MS, &err);
    if (link == NULL) {
        if (err.kind == FAULT_DENIED)
            log_warning("refused %s, which has no key of this witness", from);
        return;
    }
    tcp_server_trust();
    const struct records_pair *pair = &pairs[link_key_index(link)];
    struct witness_caller caller = {
        .directory = RECORDS_DIR, .runtime_directory = HEARD_DIR, .key = pair->key, .started = started};
    TEXT_COPY(caller.name, pair->id);
    for (;;) {
        json_auto_t *request = link_receive(link, IDLE_DEADLINE_MS, NULL);
        if (request == NULL)
            return;
        json_auto_t *reply = witness_serve(&caller, request, &err);
        if (reply != NULL ? !link_send(link, reply, NULL) : !link_send_error(link, &err))
            return;
    }
}

int main(void)
{
    spawn_prepare_process();
    log_open("mqha-witness");
    started = clock_now();
    struct error err;
    if (file_make_directories(RECORDS_DIR, &err) && file_make_directories(HEARD_DIR, &err))
        tcp_server_run(&(struct tcp_server){PORT_WITNESS, CONNECTION_MAX, NULL, converse}, &err);
    fprintf(stderr, "mqha-witness: %s\n", err.text);
    return (int)err.kind;
}
