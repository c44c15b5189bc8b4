#include "system/mosquitto/replay.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "system/mosquitto/redo.h"
#include "system/mosquitto/save.h"

struct session {
    struct chunk saved;
    uint64_t last_given; /* a message's number */
    struct session *next;
};

struct subscription {
    struct chunk saved;
    struct session *session;
    uint64_t last_given;
    uint64_t last_offered; /* to its group, if it is shared */
    struct subscription *next;
};

/* A saved message of QoS 2. */
struct candidate {
    struct slice whole;
    uint64_t number;
    bool placed; /* it is retained, or in a queue */
};

struct replay {
    FILE *out;
    uint64_t last_number;
    void *sessions_by_client;
    struct session *sessions;
    struct subscription *subscriptions;
    struct candidate *candidates;
    size_t candidate_count;
};

/* After the last level, rest->at is NULL. */
static struct slice take_level(struct slice *rest)
{
    const char *slash = rest->size > 0 ? memchr(rest->at, '/', rest->size) : NULL;
    struct slice level = slice_take(rest, slash != NULL ? (size_t)(slash - rest->at) : rest->size);
    slice_take(rest, 1);
    return level;
}

bool replay_matches(struct slice filter, struct slice topic)
{
    if (slice_starts(filter, SHARED_PREFIX)) {
        take_level(&filter);
        take_level(&filter);
    }
    if (slice_starts(topic, "$") && !slice_starts(filter, "$"))
        return false;
    while (filter.at != NULL) {
        struct slice wanted = take_level(&filter);
        if (slice_is(wanted, slice_of("#")))
            return true;
        if (topic.at == NULL || (!slice_is(wanted, take_level(&topic)) && !slice_is(wanted, slice_of("+"))))
            return false;
    }
    return topic.at == NULL;
}

/* Mosquitto turns a malformed one away only after the plugin has logged it, and would not load it. */
static bool loadable(struct slice topic)
{
    if (topic.size == 0 || memchr(topic.at, '\0', topic.size) != NULL)
        return false;
    if (!slice_is(take_level(&topic), slice_of("$share")))
        return true;
    take_level(&topic);
    return topic.size > 0;
}

/* Sessions and subscriptions */

static int by_client(const void *a, const void *b)
{
    struct slice x = ((const struct session *)a)->saved.client;
    struct slice y = ((const struct session *)b)->saved.client;
    return x.size != y.size ? (x.size > y.size ? 1 : -1) : memcmp(x.at, y.at, x.size);
}

static struct session *find_session(const struct replay *replay, struct slice client)
{
    struct session key = {.saved.client = client};
    struct session **found = tfind(&key, &replay->sessions_by_client, by_client);
    return found != NULL ? *found : NULL;
}

/* Gives the one that is there already, if there is one. */
static struct session *add_session(struct replay *replay, const struct chunk *saved)
{
    struct session *session = find_session(replay, saved->client);
    if (session != NULL)
        return session;
    session = must(malloc(sizeof *session));
    *session = (struct session){.saved = *saved, .next = replay->sessions};
    must(tsearch(session, &replay->sessions_by_client, by_client));
    replay->sessions = session;
    return session;
}

static struct session *need_session(struct replay *replay, const struct redo *record)
{
    return add_session(replay, &(struct chunk){.kind = CHUNK_SESSION,
                                               .client = record->client,
                                               .user = record->user,
                                               .port = record->port,
                                               .expires_after = SESSION_NEVER_EXPIRES});
}

static void add_subscription(struct replay *replay, struct session *session, const struct chunk *saved)
{
    struct subscription *added = must(malloc(sizeof *added));
    *added = (struct subscription){.saved = *saved, .session = session, .next = replay->subscriptions};
    replay->subscriptions = added;
}

static struct subscription **find_subscription(struct replay *replay, const struct redo *record)
{
    const struct session *session = find_session(replay, record->client);
    struct subscription **link = &replay->subscriptions;
    while (*link != NULL && !((*link)->session == session && slice_is((*link)->saved.topic, record->topic)))
        link = &(*link)->next;
    return link;
}

/* The plugin sees neither the options nor the identifier, so those of a saved subscription stay. */
static void subscribe(struct replay *replay, struct session *session, const struct redo *record)
{
    struct subscription *known = *find_subscription(replay, record);
    if (known != NULL)
        known->saved.qos = record->qos;
    else
        add_subscription(replay, session,
                         &(struct chunk){.kind = CHUNK_SUBSCRIPTION,
                                         .client = record->client,
                                         .topic = record->topic,
                                         .qos = record->qos});
}

static void unsubscribe(struct replay *replay, const struct redo *record)
{
    struct subscription **link = find_subscription(replay, record);
    struct subscription *gone = *link;
    if (gone != NULL)
        *link = gone->next;
    free(gone);
}

/* Messages */

static void give(struct replay *replay, struct subscription *to, const struct chunk *message)
{
    struct chunk *session = &to->session->saved;
    session->packet = session->packet == UINT16_MAX ? 1 : session->packet + 1;
    to->last_given = message->message;
    save_put(replay->out,
             &(struct chunk){.kind = CHUNK_QUEUED,
                             .message = message->message,
                             .client = session->client,
                             .packet = session->packet,
                             .qos = to->saved.qos < message->qos ? to->saved.qos : message->qos,
                             .retain = message->retain && (to->saved.options & OPTION_RETAIN_AS_PUBLISHED),
                             .identifier = to->saved.identifier});
}

/* The member that has waited longest. */
static struct subscription *choose_member(struct subscription *first, uint64_t message)
{
    struct subscription *chosen = first;
    for (struct subscription *each = first; each != NULL; each = each->next) {
        if (each->saved.qos == 0 || !slice_is(each->saved.topic, first->saved.topic))
            continue;
        each->last_offered = message;
        if (each->last_given < chosen->last_given)
            chosen = each;
    }
    return chosen;
}

static void distribute(struct replay *replay, const struct chunk *message)
{
    for (struct subscription *each = replay->subscriptions; each != NULL; each = each->next) {
        const struct chunk *wish = &each->saved;
        if (wish->qos == 0 || each->last_offered == message->message ||
            !replay_matches(wish->topic, message->topic) ||
            ((wish->options & OPTION_NO_LOCAL) && slice_is(wish->client, message->client)))
            continue;
        if (slice_starts(wish->topic, SHARED_PREFIX)) {
            give(replay, choose_member(each, message->message), message);
        } else if (wish->identifier != 0 || each->session->last_given != message->message) {
            each->session->last_given = message->message;
            give(replay, each, message);
        }
    }
}

/* Comes after the message's places in the queues: Mosquitto frees a message as soon as nothing holds it. */
static void retain(struct replay *replay, const struct chunk *message)
{
    save_put(replay->out, &(struct chunk){.kind = CHUNK_RETAINED, .message = message->message});
}

static void publish(struct replay *replay, const struct redo *record)
{
    struct chunk message = {.kind = CHUNK_MESSAGE,
                            .message = ++replay->last_number,
                            .qos = record->qos,
                            .retain = record->retain,
                            .port = record->port,
                            .client = record->client,
                            .user = record->user,
                            .topic = record->topic,
                            .payload = record->payload,
                            .properties = record->properties};
    save_put(replay->out, &message);
    distribute(replay, &message);
    if (message.retain)
        retain(replay, &message);
}

/* QoS 2
 *
 * Mosquitto distributes such a message at its PUBREL, which no plugin sees. So a save may hold one that is
 * in no queue yet and no longer in the log, and whose publisher got its PUBCOMP before the crash. Those are
 * distributed here. A PUBREL that is still to come is answered all the same. */

static int by_number(const void *a, const void *b)
{
    uint64_t x = ((const struct candidate *)a)->number;
    uint64_t y = ((const struct candidate *)b)->number;
    return (x > y) - (x < y);
}

static void add_candidate(struct replay *replay, const struct chunk *message)
{
    size_t count = replay->candidate_count++;
    if ((count & (count - 1)) == 0)
        replay->candidates = must(reallocarray(replay->candidates, 2 * count + 1, sizeof(struct candidate)));
    replay->candidates[count] = (struct candidate){.whole = message->whole, .number = message->message};
}

static bool retained_later(struct slice save, const struct chunk *message)
{
    struct chunk other;
    for (struct slice rest = save_chunks(save); save_next(&rest, &other);)
        if (other.kind == CHUNK_MESSAGE && other.retain && other.message > message->message &&
            slice_is(other.topic, message->topic))
            return true;
    return false;
}

static void release_candidates(struct replay *replay, struct slice save)
{
    struct chunk chunk;
    if (replay->candidates == NULL)
        return;
    qsort(replay->candidates, replay->candidate_count, sizeof(struct candidate), by_number);
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);) {
        if (chunk.kind != CHUNK_RETAINED && (chunk.kind != CHUNK_QUEUED || chunk.incoming))
            continue;
        struct candidate *found = bsearch(&(struct candidate){.number = chunk.message}, replay->candidates,
                                          replay->candidate_count, sizeof *found, by_number);
        if (found != NULL)
            found->placed = true;
    }
    for (size_t i = 0; i < replay->candidate_count; i++) {
        if (replay->candidates[i].placed || !save_next(&replay->candidates[i].whole, &chunk))
            continue;
        distribute(replay, &chunk);
        if (chunk.retain && !retained_later(save, &chunk))
            retain(replay, &chunk);
    }
}

/* The whole */

/* Copies what will not change, and notes the rest. */
static void read_save(struct replay *replay, struct slice save)
{
    struct chunk chunk;
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);) {
        if (chunk.kind == CHUNK_COUNTER)
            replay->last_number = chunk.message;
        else if (chunk.kind == CHUNK_SESSION)
            add_session(replay, &chunk);
        else if (chunk.kind == CHUNK_SUBSCRIPTION)
            add_subscription(replay, need_session(replay, &(struct redo){.client = chunk.client}), &chunk);
        else if (!chunk.incoming)
            slice_put(replay->out, chunk.whole);
        if (chunk.kind == CHUNK_MESSAGE && chunk.qos == 2 && !slice_starts(chunk.topic, "$SYS"))
            add_candidate(replay, &chunk);
    }
}

static bool next_record(struct slice *rest, struct redo *record)
{
    enum redo_found found;
    do
        found = redo_next(rest, record);
    while (found == REDO_DAMAGED || (found == REDO_RECORD && !loadable(record->topic)));
    return found == REDO_RECORD;
}

static void apply(struct replay *replay, const struct redo *record, int64_t now)
{
    if (record->kind == REDO_PUBLISH) {
        publish(replay, record);
    } else if (record->kind == REDO_UNSUBSCRIBE) {
        unsubscribe(replay, record);
    } else {
        struct session *session = need_session(replay, record);
        /* Its client has been back since the save. */
        if (session->saved.expires_at != 0)
            session->saved.expires_at = now + session->saved.expires_after;
        subscribe(replay, session, record);
    }
}

void replay_write(const struct replay_input *input, FILE *out)
{
    struct replay replay = {.out = out};
    struct redo record;
    save_put_head(out);
    read_save(&replay, input->save);
    for (struct slice rest = input->shared; next_record(&rest, &record);) {
        struct session *session = find_session(&replay, record.client);
        if (session != NULL)
            subscribe(&replay, session, &record);
    }
    release_candidates(&replay, input->save);
    for (struct slice rest = input->log; next_record(&rest, &record);)
        apply(&replay, &record, input->now);

    save_put(out, &(struct chunk){.kind = CHUNK_COUNTER, .message = replay.last_number});
    for (const struct session *each = replay.sessions; each != NULL; each = each->next)
        save_put(out, &each->saved);
    while (replay.subscriptions != NULL) {
        struct subscription *each = replay.subscriptions;
        save_put(out, &each->saved);
        replay.subscriptions = each->next;
        free(each);
    }
    tdestroy(replay.sessions_by_client, free);
    free(replay.candidates);
}
