/* The state of a queue manager in a shared directory, as any machine that has it mounted can see it. */
#include "addons/contend/board.h"
#include "addons/contend/boottime.h"
#include "addons/contend/migration.h"
#include "addons/contend/slot.h"
#include "addons/contend/store.h"
#include "base/clock.h"

#define WATCH_POLL_MS 20
#define WATCH_MAX_MS 5000

struct age {
    int64_t ms;
    bool exact; /* to a poll; otherwise it is at least that */
};

static struct age age_seen_here(json_t *members, const struct lease_record *record)
{
    struct age age = {0};
    struct text boot = boottime_id();
    FOR_EACH_MEMBER (members, name, member) {
        const json_t *seen = json_object_get(member, "seen");
        int64_t ms = boottime_now() - (json_int(seen, "at") > 0 ? json_int(seen, "at") : 0);
        if (text_is(json_text(member, "boot"), boot.s) && json_int(seen, "epoch") == record->epoch &&
            json_int(seen, "beat") == record->beat && ms >= age.ms)
            age = (struct age){ms, age.exact || json_flag(seen, "fresh")};
    }
    return age;
}

/* A machine that has died keeps its locks for a while, but falls behind the heartbeat. */
static const char *role_of(const char *directory, const char *name, const json_t *member,
                           const struct lease_record *record)
{
    const json_t *seen = json_object_get(member, "seen");
    if (json_text(member, "role")[0] == '\0' || !slot_is_locked(board_member_path(directory, name).s))
        return "Not running";
    if (text_is(json_text(member, "role"), "primary"))
        return json_int(member, "epoch") == record->epoch ? "Primary" : "Silent";
    int64_t own_ms = json_int(member, "deadline_ms");
    int64_t wait_ms = own_ms > record->deadline_ms ? own_ms : record->deadline_ms;
    return seen != NULL && record->epoch > 0 &&
                   json_int(seen, "beat") < record->beat - wait_ms / record->interval_ms
               ? "Silent"
               : "Standby";
}

static json_t *describe(const struct contender *contender, const struct lease_record *record, json_t *members,
                        struct age age)
{
    const char *directory = contender->directory.s;
    const struct qm *qm = &contender->qm;
    json_t *standbys = must(json_array());
    json_t *all = must(json_array());
    json_t *service = NULL;
    FOR_EACH_MEMBER (members, name, member) {
        const char *role = role_of(directory, name, member, record);
        if (text_is(role, "Primary") && text_is(name, record->owner))
            service = json_object_get(member, "service");
        if (text_is(role, "Standby"))
            json_array_append_new(standbys, json_string(name));
        json_array_append_new(all,
                              json_pack("{ss ss ss sI sb}", "node", name, "role", role, "host",
                                        json_text(member, "host"), "pid", (json_int_t)json_int(member, "pid"),
                                        "here", text_is(json_text(member, "boot"), boottime_id().s)));
    }
    const char *state = service == NULL                              ? "No primary"
                        : age.ms >= (int64_t)2 * record->interval_ms ? "Heartbeat overdue"
                                                                     : json_text(service, "state");
    json_t *addresses = json_object_get(service, "addresses");
    json_t *summary = must(json_pack(
        "{ss ss si ss ss ss? sI so sb si si so so sO? so sO? si}", "name", qm->name, "broker", qm->profile,
        "port", qm->port, "directory", directory, "state", state, "primary",
        service != NULL ? record->owner : NULL, "epoch", (json_int_t)record->epoch, "heartbeat_age_ms",
        record->beat > 0 ? json_integer(age.ms) : json_null(), "heartbeat_age_exact", age.exact,
        "heartbeat_interval_ms", record->interval_ms, "deadline_ms", record->deadline_ms, "standbys",
        standbys, "contenders", all, "broker_pid", json_object_get(service, "broker_pid"), "addresses",
        addresses != NULL ? json_incref(addresses) : json_array(), "dns", json_object_get(service, "dns"),
        "directory_percent", board_percent_used(directory)));
    struct store_survey store;
    bool stored = store_survey(directory, &store, NULL) && store.count > 0;
    struct text obstacle = migration_obstacle(contender, members);
    json_object_set_new(summary, "data",
                        stored ? json_string(store_path(directory, store.highest).s) : json_null());
    json_object_set_new(summary, "migration_obstacle", json_null());
    if (obstacle.s[0] != '\0')
        json_put_text(summary, "migration_obstacle", obstacle.s);
    static const char *const promised[] = {"warnings", "loss_window_seconds", "tls"};
    for (size_t i = 0; i < COUNT(promised); i++)
        json_object_set(summary, promised[i],
                        json_object_get(json_object_get(service, "promise"), promised[i]));
    return summary;
}

json_t *summary_take(const struct contender *contender, bool watch, struct error *err)
{
    const char *directory = contender->directory.s;
    struct lease_record first, record;
    if (!slot_refresh(directory, err) || !board_read_record(directory, &first, err))
        return NULL;
    int64_t began = clock_now();
    int64_t wait_ms = watch && slot_is_locked(board_heartbeat_path(directory).s) ? 2 * first.interval_ms : 0;
    int64_t deadline = began + (wait_ms < WATCH_MAX_MS ? wait_ms : WATCH_MAX_MS);
    for (;;) {
        int64_t watched = clock_now() - began;
        json_auto_t *members =
            board_read_record(directory, &record, err) ? board_members(directory, err) : NULL;
        if (members == NULL)
            return NULL;
        struct age age = age_seen_here(members, &record);
        if (!age.exact && record.beat != first.beat)
            age = (struct age){0, true};
        else if (!age.exact && watched > age.ms)
            age.ms = watched;
        if (age.exact || began + watched >= deadline)
            return describe(contender, &record, members, age);
        clock_sleep(WATCH_POLL_MS);
    }
}
