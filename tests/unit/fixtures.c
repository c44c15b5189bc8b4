#include "tests/unit/fixtures.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/jobs.h"
#include "tests/unit/check.h"

const struct group GROUP = {
    .heartbeats = 2,
    .self = {1, "alpha", {{"eth13", "192.0.2.1"}, {"eth17", "198.51.100.1"}}, {"eth21", "203.0.113.1"}},
    .peer = {2, "beta", {{"eth13", "192.0.2.2"}, {"eth17", "198.51.100.2"}}, {"eth21", "203.0.113.2"}},
};

const struct qm QM1 = {.name = "QM1",
                       .id = "QM1",
                       .uid = "0123456789abcdef",
                       .profile = "valkey",
                       .size_mb = 3072,
                       .port = 6379,
                       .replicated = true,
                       .slot = 3};

static const char *const ROLES[] = {"None", "Secondary", "Primary"};
static const char *const DISKS[] = {"Unknown",      "Diskless", "Changing",   "Failed",
                                    "Inconsistent", "Outdated", "Consistent", "UpToDate"};
static const char *const CONNECTIONS[] = {"StandAlone", "Trying", "Connected"};
static const char *const REPLICATIONS[] = {"Off", "Established", "BeforeTarget", "Source", "Target", "Other"};

static int next_word(char **rest, const char *const *names, size_t count)
{
    int index = text_index(strsep(rest, "/ "), names, count);
    assert(index >= 0);
    return index;
}

struct replica replica_of(const char *description)
{
    struct text copy = text_of("%s", description);
    char *rest = copy.s;
    struct replica replica = {0};
    replica.role = next_word(&rest, ROLES, COUNT(ROLES));
    replica.peer_role = next_word(&rest, ROLES, COUNT(ROLES));
    replica.disk = next_word(&rest, DISKS, COUNT(DISKS));
    replica.peer_disk = next_word(&rest, DISKS, COUNT(DISKS));
    replica.connection = next_word(&rest, CONNECTIONS, COUNT(CONNECTIONS));
    replica.replication = next_word(&rest, REPLICATIONS, COUNT(REPLICATIONS));
    replica.frozen = text_is(rest, "frozen");
    return replica;
}

struct text replica_text(const struct replica *replica)
{
    return text_of("%s/%s %s/%s %s %s%s", ROLES[replica->role], ROLES[replica->peer_role],
                   DISKS[replica->disk], DISKS[replica->peer_disk], CONNECTIONS[replica->connection],
                   REPLICATIONS[replica->replication], replica->frozen ? " frozen" : "");
}

struct replica nth_replica(int n)
{
    struct replica replica = {n % 3,     n / 3 % 3, n / 9 % 8, n / 72 % 8, n / 576 % 3, n / 1728 % 6,
                              n / 10368, false,     false,     0,          0,           0};
    check_row("%s", replica_text(&replica).s);
    return replica;
}

char verdict_letter(struct fence_decision decision)
{
    static const char letters[] = {
        [VERDICT_PROCEED] = 'P', [VERDICT_RETRY] = 'w',    [VERDICT_REFUSE] = 'r', [VERDICT_OUTDATE] = 'o',
        [VERDICT_LET_GO] = 'l',  [VERDICT_NEEDLESS] = '-', [VERDICT_CLAIM] = 'c',  [VERDICT_STONITH] = 's'};
    return (char)(strlen(decision.reason) > 0 ? letters[decision.verdict] : '?');
}

const struct qm_facts *facts_of(const char *replica, int conditions, int score)
{
    static struct {
        struct membership membership;
        struct cib_node nodes[2];
        struct cib_qm cib;
        struct replica replica;
        struct marks marks;
        struct witness_facts witness;
        struct witness_record record;
        struct qm_facts facts;
    } all;

    memset(&all, 0, sizeof all);
    all.replica = replica_of(replica);
    all.membership.peer = conditions & PEER_GONE      ? PRESENCE_DOWN
                          : conditions & PEER_UNKNOWN ? PRESENCE_UNKNOWN
                                                      : PRESENCE_UP;
    all.nodes[SELF] = (struct cib_node){"alpha", true, conditions & SELF_STANDBY,
                                        .suspending = conditions & SELF_SUSPENDING};
    all.nodes[PEER] =
        (struct cib_node){"beta", !(conditions & PEER_GONE), .standby = conditions & PEER_STANDBY};
    all.cib = (struct cib_qm){.def = QM1, .has_resources = true, .ended = conditions & ENDED};
    all.cib.def.preferred = conditions & PREFERRED ? 1 : 2;
    all.cib.def.preferred_since = 77;
    all.cib.on[SELF] = (struct placement){.replica_active = !(conditions & SELF_STOPPED),
                                          .broker_running = conditions & BROKER_RUNS,
                                          .barred_by_failures = conditions & BARRED,
                                          .score = score};
    all.cib.on[PEER].replica_active = !(conditions & PEER_STOPPED);
    all.cib.on[PEER].score = conditions & PEER_SCORED_HIGH ? 200 : conditions & PEER_SCORED ? 100 : 0;
    all.marks = (struct marks){.must_outdate = conditions & FENCED, .settled = conditions & SETTLED ? 77 : 0};
    all.marks.behind = conditions & BEHIND;
    all.marks.refused = conditions & REFUSED;
    all.marks.differs = conditions & DIFFERS;
    all.marks.fallback = conditions & HAS_FALLBACK ? 1000 : 0;
    if (conditions & (WITNESS_UP | WITNESS_DOWN | NO_RECORD | SELF_OWNS | PEER_OWNS))
        all.witness = (struct witness_facts){true, "gamma",
                                             conditions & WITNESS_DOWN ? PRESENCE_DOWN : PRESENCE_UP, false};
    all.record.epoch = conditions & NO_RECORD ? 0 : 5;
    all.record.owner = conditions & SELF_OWNS ? 1 : conditions & PEER_OWNS ? 2 : 0;
    if (conditions & (PARTITION_KEPT | PARTITION_LOST))
        all.marks.partition = (struct partition){true, conditions & PARTITION_KEPT ? 1 : 2, 1, 0};
    all.facts = (struct qm_facts){.group = &GROUP,
                                  .membership = &all.membership,
                                  .nodes = conditions & CIB_UNKNOWN ? NULL : all.nodes,
                                  .cib = conditions & CIB_UNKNOWN ? NULL : &all.cib,
                                  .replica = &all.replica,
                                  .marks = &all.marks,
                                  .witness = &all.witness,
                                  .record = all.witness.presence == PRESENCE_UP ? &all.record : NULL,
                                  .clients_cut_off = conditions & CABLE_OUT,
                                  .disk_failed = conditions & DISK_BROKEN,
                                  .peer_still_primary = conditions & PEER_PRIMARY_STILL};
    return &all.facts;
}

/* A status by its name, a link or role by its subject and state, and the rest by id. */
static struct text notice_in_short(const struct notice *notice)
{
    const struct catalogue_entry *entry = catalogue_entry(notice->kind);
    if (entry->status != NULL)
        return text_of("%s", entry->status);
    if (notice->kind > NOTICE_PEER_UP)
        return text_of("%s", entry->id);
    bool heartbeat = text_starts(notice->subject, "heartbeat:");
    const char *subject = heartbeat ? notice->interface : notice->subject;
    return text_of("%.*s%s", (int)strcspn(subject, ":"), subject, strrchr(notice->text, ' '));
}

static void record(void *context, const struct effect *effect)
{
    static const char *const names[] = {[EFFECT_SCORE] = "score",
                                        [EFFECT_CLEAR_FAILURES] = "clear",
                                        [EFFECT_FORGET_REFUSAL] = "forget",
                                        [EFFECT_MARK_SETTLED] = "settled",
                                        [EFFECT_MARK_IN_SYNC] = "in-sync",
                                        [EFFECT_STORE_PREFERRED] = "preferred",
                                        [EFFECT_REWRITE_ATTRIBUTES] = "rewrite",
                                        [EFFECT_MARK_DISK_STALLED] = "disk-stalled",
                                        [EFFECT_MARK_VOLUME_STALLED] = "volume-stalled",
                                        [EFFECT_MARK_MAY_HAND_OVER] = "hand over",
                                        [EFFECT_MARK_MAY_GIVE_WAY] = "give way",
                                        [EFFECT_LOADING] = "loading",
                                        [EFFECT_RESET] = "reset"};
    struct probe *probe = context;
    if (effect->kind == EFFECT_NOTICE && text_starts(effect->notice->subject, "served:"))
        TEXT_APPEND(probe->outages, "%s; ", effect->notice->text);
    else if (effect->kind == EFFECT_NOTICE)
        TEXT_APPEND(probe->notices, "%s%s", probe->notices[0] != '\0' ? ", " : "",
                    notice_in_short(effect->notice).s);
    else if (effect->kind == EFFECT_MARK_EPOCH)
        probe->epoch = effect->value;
    else if (effect->kind == EFFECT_GO_AHEAD)
        TEXT_APPEND(probe->ahead, "go; ");
    else if (effect->kind >= EFFECT_MARK_MAY_HAND_OVER && effect->kind <= EFFECT_LOADING)
        TEXT_APPEND(probe->ahead, "%s %d; ", names[effect->kind], (int)effect->value);
    else if (effect->kind == EFFECT_HANG_UP)
        TEXT_APPEND(probe->haste, "hang up; ");
    else if (effect->kind == EFFECT_MARK_MAY_RESTART)
        TEXT_APPEND(probe->haste, "may %srestart; ", effect->value ? "" : "not ");
    else if (effect->kind == EFFECT_TAKEOVER)
        TEXT_APPEND(probe->haste, "%s since %" PRId64 "; ", cause_name((enum cause)effect->value),
                    effect->since);
    else if (effect->kind == EFFECT_JOB)
        TEXT_APPEND(probe->jobs, "%s%s", probe->jobs[0] != '\0' ? ", " : "",
                    job_name((enum job)effect->value));
    else
        TEXT_APPEND(probe->orders, "%s%s %" PRId64, probe->orders[0] != '\0' ? ", " : "", names[effect->kind],
                    effect->value);
}

struct probe *probe_start(const struct qm *qm, struct marks marks)
{
    static struct probe probe;
    memset(&probe, 0, sizeof probe);
    core_init(&probe.core, &GROUP, record, &probe);
    probe_step(&probe, (struct event){.kind = EVENT_QM, .qm = qm, .marks = &marks});
    return &probe;
}

void probe_step(struct probe *probe, struct event event)
{
    event.now = probe->now;
    event.wall = 1000000 + probe->now;
    event.id = "QM1";
    core_step(&probe->core, &event);
}

void probe_replica(struct probe *probe, const char *description)
{
    struct replica replica = replica_of(description);
    probe_step(probe, (struct event){.kind = EVENT_REPLICA, .replica = &replica});
}

void probe_wait(struct probe *probe, int ms)
{
    for (int64_t end = probe->now + ms; probe->now < end;) {
        probe->now = probe->now + 500 < end ? probe->now + 500 : end;
        probe_step(probe, (struct event){.kind = EVENT_TICK});
    }
}

void see_members(struct probe *probe, enum presence peer, enum presence first, enum presence second)
{
    probe_step(probe,
               (struct event){.kind = EVENT_MEMBERSHIP,
                              .membership = &(struct membership){.peer = peer, .links = {first, second}}});
}

void see_vitals(struct probe *probe, struct vitals own, struct peer_vitals peer)
{
    own.known = true;
    probe_step(probe, (struct event){.kind = EVENT_VITALS, .vitals = &own});
    probe_step(probe, (struct event){.kind = EVENT_PEER_VITALS, .peer_vitals = &peer});
}

void see_cib(struct probe *probe)
{
    probe_step(probe, (struct event){.kind = EVENT_CIB, .cib = &probe->cib});
}

struct probe *probe_pair(const char *replica, struct marks marks)
{
    struct probe *probe = probe_start(&QM1, marks);
    probe->cib.known = probe->cib.nodes[SELF].online = probe->cib.nodes[PEER].online = true;
    probe->cib.qm_count = 1;
    probe->cib.qms[0] = (struct cib_qm){.def = QM1, .has_resources = true};
    probe->cib.qms[0].on[SELF] = (struct placement){.replica_active = true, .score = 100};
    see_cib(probe);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    probe_replica(probe, replica);
    probe_step(probe, (struct event){.kind = EVENT_DRBD_KNOWN});
    probe->notices[0] = probe->orders[0] = '\0';
    return probe;
}

void put_file(const char *path, const char *text)
{
    FILE *out = must(fopen(path, "we"));
    fputs(text, out);
    fclose(out);
}
