/* mqha-worker peer-sync: sends the peer what it needs to take over from this node: the clients that
 * this node serves, the handoffs of its brokers, and the site's profiles. It ends with mqhad. */
#include <glob.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/profile_sync.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"

#define SURVEY_EVERY_MS 250
#define FILES_EVERY 4 /* surveys */
#define DIAL_WAIT_MS 200
#define PEER_RETRY_MS 2000
#define ANSWER_DEADLINE_MS 5000

struct watch {
    json_t *told[2];        /* by side, the survey that each node has */
    json_t *handoffs;       /* by the path of each handoff that the peer has, its stamp */
    json_t *refused;        /* by the name of each thing that the peer has refused, when to send it again */
    uint64_t profiles_told; /* their stamp */
    struct link *peer;
    int64_t dial_at;
};

static void drop_peer(struct watch *watch)
{
    link_close(&watch->peer);
    json_object_clear(watch->told[PEER]);
    json_object_clear(watch->handoffs);
    json_object_clear(watch->refused);
    watch->profiles_told = 0;
    watch->dial_at = clock_now() + PEER_RETRY_MS;
}

enum answer {
    TAKEN,
    REFUSED,
    UNREACHABLE
};

/* A refusal leaves the connection open, so the peer still takes everything else. */
static enum answer tell_peer(struct watch *watch, const char *operation, const struct qm *qm, const char *key,
                             json_t *value, struct error *why)
{
    struct group group;
    if (clock_left(watch->dial_at) > 0)
        return UNREACHABLE;
    if (watch->peer == NULL && group_load(&group, NULL))
        watch->peer = peer_open(&group, DIAL_WAIT_MS, NULL, NULL);
    json_auto_t *request = peer_request(operation, qm);
    json_object_set(request, key, value);
    json_auto_t *reply =
        watch->peer != NULL ? link_call(watch->peer, request, ANSWER_DEADLINE_MS, why) : NULL;
    if (reply != NULL)
        return TAKEN;
    if (watch->peer != NULL && why->kind != FAULT_UNAVAILABLE && why->kind != FAULT_TIMEOUT)
        return REFUSED;
    drop_peer(watch);
    return UNREACHABLE;
}

/* True once the peer has taken it. The peer may have no copy of the queue manager yet, so what it refuses is
 * sent again after a pause. */
static bool offer(struct watch *watch, const char *operation, const struct qm *qm, const char *key,
                  json_t *value)
{
    struct text name = text_of("%s %s", operation, qm->id);
    int64_t again_at = json_int(watch->refused, name.s);
    if (clock_now() < again_at)
        return false;
    struct error why;
    enum answer answer = tell_peer(watch, operation, qm, key, value, &why);
    if (answer == REFUSED && again_at == 0 && why.kind != FAULT_NOT_FOUND)
        log_warning("the other appliance says: %s", why.text);
    json_put_int(watch->refused, name.s, answer == REFUSED ? clock_now() + PEER_RETRY_MS : 0);
    return answer == TAKEN;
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
            (side == SELF ? connections_store(&qm, SELF, connections, NULL)
                          : offer(watch, REQUEST_CLIENTS, &qm, "connections", connections)))
            json_object_set(watch->told[side], id, connections);
    }
}

static void send_handoff(struct watch *watch, const char *path)
{
    struct qm qm;
    const char *name = strrchr(path, '/') + 1;
    int64_t stamp = (int64_t)file_stamp(path);
    if (json_int(watch->handoffs, path) == stamp)
        return;
    json_auto_t *handoff = json_read_file(path, NULL);
    if (handoff != NULL && definition_load(text_of("%.*s", (int)strcspn(name, "."), name).s, &qm, NULL) &&
        offer(watch, REQUEST_BRIEFING, &qm, "briefing", handoff))
        json_put_int(watch->handoffs, path, stamp);
}

static void send_handoffs(struct watch *watch)
{
    glob_t files;
    if (glob(RUN_DIR "/*." HANDOFF_SUFFIX, GLOB_NOSORT, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc && clock_left(watch->dial_at) == 0; i++)
        send_handoff(watch, files.gl_pathv[i]);
    globfree(&files);
}

/* A profile that the peer refuses needs an operator, so it waits for a change or a new connection. */
static void send_profiles(struct watch *watch)
{
    uint64_t stamp = profile_sync_stamp();
    if (stamp == watch->profiles_told)
        return;
    json_auto_t *profiles = profile_sync_survey(NULL);
    if (profiles == NULL)
        return;
    FOR_EACH_MEMBER (profiles, name, profile) {
        struct error why;
        enum answer answer = tell_peer(watch, REQUEST_PROFILE, NULL, "profile", profile, &why);
        if (answer == UNREACHABLE)
            return;
        if (answer == REFUSED)
            log_warning("the other appliance says: %s", why.text);
    }
    watch->profiles_told = stamp;
}

int worker_peer_sync(void)
{
    struct watch watch = {.told = {must(json_object()), must(json_object())},
                          .handoffs = must(json_object()),
                          .refused = must(json_object())};
    bool failing = false;
    for (unsigned round = 0; poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, SURVEY_EVERY_MS) <= 0; round++) {
        struct error err;
        json_auto_t *survey = connections_survey(&err);
        if (survey == NULL && !failing)
            log_error("dead connections will not be reset after a takeover: %s", err.text);
        failing = survey == NULL;
        if (watch.peer != NULL && link_hung_up(watch.peer))
            drop_peer(&watch); /* a peer that reboots loses its lists */
        for (int side = SELF; survey != NULL && side <= PEER; side++)
            tell(&watch, side, survey);
        if (round % FILES_EVERY == 0 && clock_left(watch.dial_at) == 0) {
            send_profiles(&watch);
            send_handoffs(&watch);
        }
    }
    return 0;
}
