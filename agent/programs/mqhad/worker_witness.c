/* mqha-worker witness: reads the witness's records for mqhad, and prints a line of JSON whenever they or the
 * witness's presence change. Its reads also tell the witness that this node is alive. It ends when the group
 * no longer has that witness. */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "ha/replica/ownership.h"
#include "ha/witness/client.h"
#include "ha/witness/keys.h"
#include "programs/mqhad/workers.h"

#define REFUSED_PAUSE_MS 5000

static void note_key(const struct witness *witness, int64_t generation)
{
    struct keys keys;
    struct error err;
    if (generation <= witness->key.generation || !keys_load(&keys, NULL))
        return;
    struct group_key key =
        witness_key_of(keys.current.generation == generation ? &keys.current : &keys.other);
    if (key.generation == generation && !ownership_note_key(witness->pair, &key, &err))
        log_error("%s", err.text);
}

/* A connection that breaks gets one new one at once, which may take another route. */
static json_t *read_records(struct link **link, const struct group *group, const struct witness *witness,
                            struct error *err)
{
    json_t *reply = *link != NULL ? witness_read(*link, group, err) : NULL;
    struct keys keys;
    if (reply != NULL &&
        (!keys_load(&keys, NULL) || json_int(reply, "generation") >= keys.current.generation))
        return reply;
    json_decref(reply);
    link_close(link);
    *link = witness_open(group, witness, err);
    reply = *link != NULL ? witness_read(*link, group, err) : NULL;
    if (reply == NULL)
        link_close(link);
    return reply;
}

int worker_witness(void)
{
    AUTO_LINK struct link *link = NULL;
    json_auto_t *told = NULL;
    char pair[PAIR_ID_SIZE] = "";
    struct text addresses = {""};
    int64_t heard_since = clock_now(); /* a witness that has just started has heard nobody */
    while (witness_exists()) {
        struct group group = {0};
        struct witness witness = {0};
        struct error err = {0};
        bool loaded = witness_load(&witness, &err) && group_load(&group, &err);
        if (pair[0] != '\0' && !text_is(pair, witness.pair))
            break;
        TEXT_COPY(pair, witness.pair);
        if (!text_is(addresses.s, witness_addresses_text(&witness).s))
            link_close(&link); /* it has moved */
        addresses = witness_addresses_text(&witness);
        json_auto_t *reply = loaded ? read_records(&link, &group, &witness, &err) : NULL;
        note_key(&witness, json_int(reply, "generation"));

        json_auto_t *news =
            must(json_pack("{ss ss sO*}", "name", witness.name, "addresses",
                           witness_addresses_text(&witness).s, "records", json_object_get(reply, "records")));
        /* That also shows a 'witness add' or 'witness remove' that reached only one node. */
        int64_t quiet = json_int(reply, "peer_quiet_ms");
        if (reply == NULL || quiet >= 0)
            heard_since = clock_now();
        if (reply == NULL)
            json_put_text(news, "problem", err.text);
        else if (quiet > WITNESS_MISSES_MS || clock_now() - heard_since > WITNESS_MISSES_MS)
            json_put_text(news, "problem",
                          text_of("it does not hear %s; see 'mqha witness' there", group.peer.name).s);
        if (!json_equal(news, told)) {
            if (!json_print_line(news))
                break;
            json_decref(told);
            told = json_incref(news);
        }
        bool refused = reply == NULL && err.kind == FAULT_DENIED;
        int pause_ms = refused ? REFUSED_PAUSE_MS : timing_of(group.timing).witness_poll_ms;
        if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, pause_ms) > 0)
            break; /* mqhad has gone */
    }
    return 0;
}
