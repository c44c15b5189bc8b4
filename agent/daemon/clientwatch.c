/* mqha-clientwatch: keeps both nodes' lists of the clients that this node serves up to date. It ends with
 * mqhad. */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"
#include "node/clients.h"
#include "node/peer.h"
#include "store/definitions.h"

#define SURVEY_EVERY_MS 250
#define DIAL_WAIT_MS 200 /* too short to count as a silence */
#define PEER_RETRY_MS 2000
#define REFUSED_RETRY_MS 20000 /* as by a peer that is not upgraded yet */
#define ANSWER_DEADLINE_MS 5000

struct watch {
    json_t *told[2]; /* by side, the survey that each node has */
    struct link *peer;
    int64_t dial_at;
};

static void drop_peer(struct watch *watch)
{
    link_close(&watch->peer);
    json_object_clear(watch->told[PEER]);
    watch->dial_at = clock_now() + PEER_RETRY_MS;
}

static bool tell_peer(struct watch *watch, const struct qm *qm, json_t *connections)
{
    struct group group;
    if (clock_left(watch->dial_at) > 0)
        return false;
    if (watch->peer == NULL && group_load(&group, NULL))
        watch->peer = peer_open(&group, DIAL_WAIT_MS, NULL, NULL);
    json_auto_t *request = peer_request("clients", qm);
    json_object_set(request, "connections", connections);
    struct error why = {.kind = FAULT_UNAVAILABLE};
    json_auto_t *reply =
        watch->peer != NULL ? link_call(watch->peer, request, ANSWER_DEADLINE_MS, &why) : NULL;
    /* A peer that lacks this queue manager still takes the others' lists. */
    if (reply != NULL || why.kind == FAULT_NOT_FOUND)
        return true;
    drop_peer(watch);
    if (why.kind == FAULT_FAILED)
        watch->dial_at = clock_now() + REFUSED_RETRY_MS;
    return false;
}

static void tell(struct watch *watch, enum side side, json_t *survey)
{
    const char *id;
    json_t *connections;
    void *next;
    json_object_foreach_safe (watch->told[side], next, id, connections)
        if (json_object_get(survey, id) == NULL)
            json_object_del(watch->told[side], id);
    json_object_foreach (survey, id, connections) {
        struct qm qm;
        if (!json_equal(connections, json_object_get(watch->told[side], id)) &&
            definition_load(id, &qm, NULL) &&
            (side == SELF ? clients_store(&qm, SELF, connections, NULL) : tell_peer(watch, &qm, connections)))
            json_object_set(watch->told[side], id, connections);
    }
}

int main(void)
{
    spawn_prepare_process();
    log_open("mqha-clientwatch");
    struct watch watch = {.told = {must(json_object()), must(json_object())}};
    bool failing = false;
    while (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, SURVEY_EVERY_MS) <= 0) {
        struct error err;
        json_auto_t *survey = clients_survey(&err);
        if (survey == NULL && !failing)
            log_error("dead connections will not be reset after a takeover: %s", err.text);
        failing = survey == NULL;
        if (watch.peer != NULL && link_hung_up(watch.peer))
            drop_peer(&watch); /* a peer that reboots loses its lists */
        for (int side = SELF; survey != NULL && side <= PEER; side++)
            tell(&watch, side, survey);
    }
    return 0;
}
