#include "ha/peer/client.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/peer/neighbours.h"
#include "state/definitions.h"
#include "state/witness_file.h"
#include "system/tls/tcp.h"

#define ANSWER_DEADLINE_MS 5000
#define POLL_DIAL_MS 200

struct link_key peer_link_key(const struct group_key *key)
{
    struct link_key link_key;
    TEXT_FORMAT(link_key.name, "key-%" PRId64, key->generation);
    crypto_derive(key->hex, "peer link", link_key.bytes, sizeof link_key.bytes);
    return link_key;
}

void peer_note_heard(void)
{
    unlink(SILENCE_FILE);
}

/* A witness or a fence device decides by itself, so with one there are none. A peer that had outdated its
 * copy over the clients' network might be the one that survives the fencing. */
static bool load_neighbours(struct neighbours *known)
{
    *known = (struct neighbours){0};
    return witness_exists() || file_exists(STONITH_FILE) || neighbours_load(known, NULL);
}

static int dial(const struct group *group, const struct neighbours *known, int wait_ms, enum reach *reach,
                struct error *err)
{
    const char *addresses[HEARTBEAT_MAX + 1 + NEIGHBOURS_PEER_MAX];
    int count = 0;
    for (int link = 0; link < group->heartbeats; link++)
        addresses[count++] = group->peer.heartbeat[link].address;
    if (text_index(group->peer.replication.address, addresses, (size_t)count) < 0)
        addresses[count++] = group->peer.replication.address;
    int links = count;
    for (int i = 0; i < known->peer_count; i++)
        if (text_index(known->peer[i], addresses, (size_t)count) < 0)
            addresses[count++] = known->peer[i];

    int fd = tcp_dial_with_spares(addresses, count, count - links, PORT_PEER, wait_ms);
    *reach = fd >= 0                 ? REACH_ACCEPTED
             : errno == ECONNREFUSED ? REACH_REFUSED
             : errno == ETIMEDOUT    ? REACH_SILENT
                                     : REACH_UNKNOWN;
    if (*reach == REACH_UNKNOWN)
        error_set(err, FAULT_UNAVAILABLE, "this appliance cannot open a connection to %s: %s",
                  group->peer.name, strerror(errno));
    else if (fd < 0)
        error_set(err, FAULT_UNAVAILABLE,
                  *reach == REACH_REFUSED
                      ? "appliance %s refuses port %d; run 'systemctl start mqha-peer' there"
                      : "appliance %s is unavailable on every link (port %d); bring it back and try again",
                  group->peer.name, PORT_PEER);
    if (*reach != REACH_SILENT)
        peer_note_heard();
    return fd;
}

static int silence_ms(const struct group *group)
{
    struct timing timing = timing_of(group->timing);
    return file_exists(WITNESS_FILE) ? timing.witnessed_silence_ms : timing.silence_ms;
}

/* Every question is fresh. But one that follows a whole silence, with no word from the peer since, need not
 * wait as long again. */
static int patience_ms(const struct group *group)
{
    struct timing timing = timing_of(group->timing);
    int64_t now = clock_now();
    int64_t ended;
    AUTO_FREE char *text = file_read(SILENCE_FILE, NULL);
    bool recent = text != NULL && text_to_int(text, now - timing.silence_holds_ms, now, &ended);
    return recent ? timing.silence_again_ms : silence_ms(group);
}

/* A silence counts only between two answers from a neighbour. An old silence and a fresh answer, as when a
 * cable is put back, prove nothing. */
static int dial_for_proof(const struct group *group, enum reach *reach, struct error *err)
{
    struct neighbours known;
    bool heard = load_neighbours(&known) && (known.count == 0 || !neighbours_cut_off()) &&
                 neighbours_answer(&known, group);
    int64_t began = clock_now();
    int wait_ms = patience_ms(group);
    int fd = dial(group, &known, wait_ms, reach, err);
    if (*reach != REACH_SILENT)
        return fd;
    bool whole = wait_ms >= silence_ms(group) && clock_now() - began >= wait_ms;
    if (!neighbours_answer(&known, group) || !heard)
        *reach = REACH_CUT_OFF;
    else if (whole)
        file_write(SILENCE_FILE, text_of("%" PRId64, clock_now()).s, 0644, NULL);
    return fd;
}

bool peer_silent(const struct group *group)
{
    enum reach reach;
    AUTO_CLOSE int fd = dial_for_proof(group, &reach, NULL);
    return reach == REACH_SILENT;
}

static struct link *shake_hands(int fd, struct error *err)
{
    struct keys keys;
    if (!keys_load(&keys, err)) {
        file_close(&fd);
        return NULL;
    }
    struct link_key key = peer_link_key(&keys.current);
    return link_connect(fd, &key, ANSWER_DEADLINE_MS, err);
}

struct link *peer_open(const struct group *group, int wait_ms, enum reach *reach, struct error *err)
{
    enum reach unused;
    struct neighbours known;
    load_neighbours(&known);
    int fd = dial(group, &known, wait_ms, reach != NULL ? reach : &unused, err);
    return fd >= 0 ? shake_hands(fd, err) : NULL;
}

struct link *peer_open_replication(const struct group *group, struct error *err)
{
    const char *address = group->peer.replication.address;
    int fd = tcp_dial(&address, 1, PORT_PEER, timing_of(group->timing).silence_ms);
    return fd >= 0 ? shake_hands(fd, err) : FAIL_ERRNO_NULL(err, "cannot reach %s", address);
}

json_t *peer_request(const char *operation, const struct qm *qm)
{
    json_t *request = must(json_pack("{ss}", "operation", operation));
    if (qm != NULL)
        json_object_set_new(request, "qm", definition_to_json(qm));
    return request;
}

json_t *peer_ask(const struct group *group, json_t *request, enum reach *reach, struct error *err)
{
    enum reach unused;
    int fd = dial_for_proof(group, reach != NULL ? reach : &unused, err);
    AUTO_LINK struct link *link = fd >= 0 ? shake_hands(fd, err) : NULL;
    return link != NULL ? link_call(link, request, ANSWER_DEADLINE_MS, err) : NULL;
}

json_t *peer_poll(struct link **link, json_t *request, int wait_ms)
{
    struct group group;
    struct error why;
    if (*link == NULL &&
        (!group_load(&group, NULL) || (*link = peer_open(&group, POLL_DIAL_MS, NULL, NULL)) == NULL))
        return NULL;
    json_t *reply = link_call(*link, request, wait_ms, &why);
    if (reply == NULL && (why.kind == FAULT_UNAVAILABLE || why.kind == FAULT_TIMEOUT))
        link_close(link);
    return reply;
}
