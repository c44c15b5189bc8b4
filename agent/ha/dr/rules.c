#include "ha/dr/rules.h"

#include <sys/param.h>

#include "base/clock.h"

#define NUMBER_MAX (INT64_C(1) << 50)
#define FACTS_LIFE_MS 30000
/* A round needs room for all that has changed, which may be the whole store. */
#define ROOMY_PERCENT 50

/* These words are stored, and sent between the sites. */
static const char *const ROLES[] = {"none", "primary", "secondary", "superseded"};
static const char *const ERRANDS[] = {"none", "resigning", "resigning-running", "starting"};

static const struct {
    const char *name;
    enum notice_kind notice;
} STATUSES[] = {
    [DR_UNKNOWN] = {"Unknown", NOTICE_NONE},
    [DR_NORMAL] = {"Normal", NOTICE_DR_NORMAL},
    [DR_SYNCHRONIZING] = {"Synchronization in progress", NOTICE_DR_SYNCHRONIZING},
    [DR_UNAVAILABLE] = {"Remote appliance(s) unavailable", NOTICE_DR_UNAVAILABLE},
    [DR_INACTIVE] = {"Inactive", NOTICE_DR_INACTIVE},
    [DR_INCONSISTENT] = {"Inconsistent", NOTICE_DR_INCONSISTENT},
    [DR_PARTITIONED] = {"Partitioned", NOTICE_DR_PARTITIONED},
};

const char *dr_role_name(enum dr_role role)
{
    return role == DR_ROLE_NONE ? "Unknown" : role == DR_SECONDARY ? "Secondary" : "Primary";
}

const char *dr_status_name(enum dr_status status)
{
    return STATUSES[status].name;
}

json_t *dr_state_to_json(const struct dr_state *state, bool stored)
{
    json_t *json =
        must(json_pack("{ss ss sb sb}", "role", ROLES[state->role], "errand", ERRANDS[state->errand],
                       "moving", state->moving, "resigned", state->resigned));
    json_put_int(json, "epoch", state->epoch);
    json_put_int(json, "target_seconds", state->target_s);
    json_put_int(json, "rate_kb", state->rate_kb);
    if (stored)
        return json;
    json_put_text(json, "round", state->round);
    json_put_int(json, "age_ms", state->age_ms);
    json_put_flag(json, "serving", state->serving);
    json_put_int(json, "sent_bytes", state->sent_bytes);
    json_put_int(json, "total_bytes", state->total_bytes);
    json_put_int(json, "used_percent", state->used_percent);
    json_put_text(json, "problem", state->problem.s);
    return json;
}

static int64_t number_or(const json_t *json, const char *key, int64_t least, int64_t most, int64_t otherwise)
{
    int64_t value = json_int(json, key);
    return json_is_integer(json_object_get(json, key)) && value >= least && value <= most ? value : otherwise;
}

static struct text sentence(const json_t *json, const char *key)
{
    struct text text = text_of("%s", json_text(json, key));
    text_blank_controls(text.s);
    return text;
}

struct dr_state dr_state_from_json(const json_t *json)
{
    int role = text_index(json_text(json, "role"), ROLES, COUNT(ROLES));
    int errand = text_index(json_text(json, "errand"), ERRANDS, COUNT(ERRANDS));
    struct dr_state state = {.epoch = number_or(json, "epoch", 0, NUMBER_MAX, -1),
                             .target_s =
                                 number_or(json, "target_seconds", 1, DR_TARGET_MAX_S, DR_TARGET_DEFAULT_S),
                             .rate_kb = number_or(json, "rate_kb", 0, NUMBER_MAX, 0),
                             .moving = json_flag(json, "moving"),
                             .resigned = json_flag(json, "resigned"),
                             .age_ms = number_or(json, "age_ms", 0, NUMBER_MAX, -1),
                             .serving = json_flag(json, "serving"),
                             .sent_bytes = number_or(json, "sent_bytes", 0, NUMBER_MAX, 0),
                             .total_bytes = number_or(json, "total_bytes", 0, NUMBER_MAX, 0),
                             .used_percent = number_or(json, "used_percent", 0, 100, 0),
                             .problem = sentence(json, "problem")};
    if (role <= DR_ROLE_NONE || errand < 0 || state.epoch < 0 ||
        !TEXT_COPY(state.round, json_text(json, "round")))
        return (struct dr_state){.age_ms = -1};
    state.role = (enum dr_role)role;
    state.errand = (enum dr_errand)errand;
    return state;
}

int64_t dr_age_ms(const struct dr_moment *then, const struct dr_moment *now)
{
    if (then->wall <= 0 || then->uptime < 0)
        return -1;
    int64_t by_wall = now->wall - then->wall;
    if (text_is(then->boot, now->boot))
        return MAX(by_wall, MAX(now->uptime - then->uptime, 0));
    return by_wall >= 0 ? by_wall : -1;
}

bool dr_superseded(const struct dr_state *own, int64_t rival)
{
    return own->role == DR_SUPERSEDED || (own->role == DR_PRIMARY && rival >= own->epoch);
}

int64_t dr_next_epoch(const struct dr_state *own, int64_t rival)
{
    return MAX(own->epoch, rival) + 1;
}

const char *dr_bar(const struct dr_state *own, int64_t rival)
{
    if (own->role == DR_SECONDARY)
        return "this site is its DR secondary; 'mqha dr switch' or 'mqha dr promote' changes that";
    if (dr_superseded(own, rival))
        return "the other site was promoted; run 'mqha dr demote' here, or 'mqha dr promote' to keep this "
               "copy";
    if (own->moving || own->errand == DR_RESIGNING || own->errand == DR_RESIGNING_RUNNING)
        return "its DR role is changing; try again in a moment";
    return NULL;
}

static bool same_round(const struct dr_state *own, const struct dr_state *other)
{
    return own->role == DR_SECONDARY && other->role == DR_SECONDARY && own->round[0] != '\0' &&
           text_is(own->round, other->round);
}

enum dr_promotion dr_judge_promotion(const struct dr_state *own, const struct dr_state *other)
{
    if (own->role == DR_PRIMARY)
        return DR_PROMOTED_ALREADY;
    if (own->role == DR_SUPERSEDED)
        return DR_WINS_PARTITION;
    if (other->role == DR_PRIMARY)
        return DR_OTHER_IS_PRIMARY;
    if (own->round[0] == '\0')
        return DR_NO_COPY;
    return same_round(own, other) ? DR_LOSES_NOTHING : DR_LOSES_RECENT;
}

enum dr_switch dr_judge_switch(const struct dr_state *own, const struct dr_state *other)
{
    if (own->role == DR_PRIMARY && other->role == DR_SECONDARY)
        return own->errand == DR_STARTING ? DR_TAKE_ENDED : DR_GIVE;
    if (own->role == DR_SECONDARY && other->role == DR_PRIMARY)
        return other->errand == DR_STARTING ? DR_GIVE_ENDED : DR_TAKE;
    if (!same_round(own, other))
        return DR_SWITCH_REFUSED;
    return own->resigned ? DR_GIVE_ENDED : DR_TAKE_ENDED;
}

json_t *dr_facts_to_json(const struct dr_facts *facts)
{
    json_t *json = must(json_pack("{so so sb}", "own", dr_state_to_json(&facts->own, false), "other",
                                  dr_state_to_json(&facts->other, false), "unconfirmed", facts->unconfirmed));
    json_put_int(json, "at", facts->at);
    json_put_int(json, "own_at", facts->own_at);
    json_put_int(json, "other_at", facts->other_at);
    json_put_int(json, "began", facts->began);
    json_put_text(json, "silence", facts->silence.s);
    json_put_text(json, "concern", facts->concern.s);
    return json;
}

struct dr_facts dr_facts_from_json(const json_t *json)
{
    return (struct dr_facts){.at = number_or(json, "at", 0, NUMBER_MAX, 0),
                             .own = dr_state_from_json(json_object_get(json, "own")),
                             .other = dr_state_from_json(json_object_get(json, "other")),
                             .own_at = number_or(json, "own_at", 0, NUMBER_MAX, 0),
                             .other_at = number_or(json, "other_at", 0, NUMBER_MAX, 0),
                             .began = number_or(json, "began", 0, NUMBER_MAX, 0),
                             .unconfirmed = json_flag(json, "unconfirmed"),
                             .silence = sentence(json, "silence"),
                             .concern = sentence(json, "concern")};
}

/* An answer is aged from when it was asked for, so its time on the way counts too. */
static int64_t recovery_point_ms(const struct dr_facts *facts, bool connected, int64_t now)
{
    const struct dr_state *own = &facts->own, *other = &facts->other;
    if (connected && same_round(own, other))
        return 0;
    const struct dr_state *holder = own->role == DR_SECONDARY ? own : other;
    if (own->role == DR_SUPERSEDED || holder->role != DR_SECONDARY || holder->round[0] == '\0' ||
        holder->age_ms < 0)
        return -1;
    return holder->age_ms + MAX(now - (holder == own ? facts->own_at : facts->other_at), 0);
}

static enum dr_status status_of(const struct dr_facts *facts, bool connected, bool within, int64_t now)
{
    const struct dr_state *own = &facts->own, *other = &facts->other;
    if (own->role == DR_SUPERSEDED || (connected && other->role == DR_SUPERSEDED) ||
        (connected && own->role == DR_PRIMARY && other->role == DR_PRIMARY))
        return DR_PARTITIONED;
    if (!connected && now - facts->began < DR_SILENCE_MS)
        return DR_UNKNOWN;
    if (own->role == DR_SECONDARY && own->round[0] == '\0' && !(connected && other->role == DR_PRIMARY))
        return DR_INCONSISTENT;
    if (!connected)
        return DR_UNAVAILABLE;
    if (own->role == other->role)
        return DR_INACTIVE;
    return within ? DR_NORMAL : DR_SYNCHRONIZING;
}

static void complain(struct dr_report *report, struct text problem, struct text fix)
{
    if (report->problem.s[0] != '\0')
        return;
    report->problem = problem;
    report->fix = fix;
}

static void explain(struct dr_report *report, const struct dr_facts *facts, const char *qm)
{
    const struct dr_state *primary = facts->own.role == DR_PRIMARY ? &facts->own : &facts->other;
    if (report->status == DR_PARTITIONED)
        complain(report, text_of("both sites have been primary, and only the newer may serve"),
                 text_of("run 'mqha dr demote %s' at %s site; a snapshot keeps what only it holds", qm,
                         facts->own.role == DR_SUPERSEDED ? "this" : "the other"));
    if (report->unconfirmed)
        complain(report, text_of("it serves although the other site could not be asked"),
                 text_of("make sure that the other site was not promoted, and repair the link"));
    if (report->status == DR_UNAVAILABLE)
        complain(report, facts->silence, text_of("check mqha-dr there, and TCP port %d", PORT_DR));
    if (report->status == DR_INCONSISTENT)
        complain(report, text_of("this site has no copy yet, and is receiving none"),
                 text_of("run 'mqha dr add %s' at the other site", qm));
    if (report->status == DR_INACTIVE)
        complain(report, text_of("both sites are secondary, so neither serves"),
                 text_of("run 'mqha dr promote %s' where it should serve", qm));
    if (report->status == DR_SYNCHRONIZING && report->failing)
        complain(report, text_of("the last round failed: %s", primary->problem.s), text_of("%s", ""));
    if (report->late)
        complain(report, text_of("the recovery point is beyond its target of %d s", (int)report->target_s),
                 text_of("give the link more bandwidth, or set a target with 'mqha dr add %s --target'", qm));
    if (report->status == DR_SYNCHRONIZING)
        complain(report, text_of("the far copy is being made"), text_of("%s", ""));
    if (facts->concern.s[0] != '\0')
        complain(report, facts->concern, text_of("run 'mqha dr add %s' again", qm));
    if (MAX(facts->own.used_percent, facts->other.used_percent) > ROOMY_PERCENT)
        complain(report, text_of("its volume is over half full, so a round may find no room at the far site"),
                 text_of("enlarge it with 'mqha grow %s SIZE'", qm));
}

struct dr_report dr_judge(const struct dr_facts *facts, const char *qm, int64_t now)
{
    struct dr_report report = {true, .point_s = -1, .target_s = -1, .percent = -1, .left_bytes = -1};
    if (facts->at == 0 || now - facts->at > FACTS_LIFE_MS) {
        complain(&report, text_of("mqha-dr does not report"), text_of("see 'systemctl status mqha-dr'"));
        return report;
    }
    if (facts->own.role == DR_ROLE_NONE || now - facts->own_at > FACTS_LIFE_MS) {
        complain(&report, text_of("its volume is not mounted at this site, or DR was only half added"),
                 text_of("once its volume is mounted, run 'mqha dr add %s' or 'mqha dr remove %s'", qm, qm));
        return report;
    }
    bool connected = facts->other_at != 0 && now - facts->other_at < DR_SILENCE_MS;
    int64_t point_ms = recovery_point_ms(facts, connected, now);
    report.role = facts->own.role;
    report.target_s = facts->own.target_s;
    report.point_s = point_ms < 0 ? -1 : (point_ms + 999) / 1000;
    report.late = report.point_s > report.target_s;
    report.status = status_of(facts, connected, point_ms >= 0 && !report.late, now);
    report.unconfirmed = facts->unconfirmed && facts->own.serving;
    const struct dr_state *primary = facts->own.role == DR_PRIMARY ? &facts->own : &facts->other;
    if (report.status == DR_SYNCHRONIZING && point_ms < 0 && primary->total_bytes > 0) {
        report.percent = MIN(primary->sent_bytes * 100 / primary->total_bytes, 99);
        report.left_bytes = MAX(primary->total_bytes - primary->sent_bytes, 0);
    }
    report.failing = primary->problem.s[0] != '\0';
    explain(&report, facts, qm);
    return report;
}

void dr_notices(const struct dr_report *report, enum notice_kind kinds[DR_SUBJECTS])
{
    bool known = report->role != DR_ROLE_NONE, gone = !report->configured;
    kinds[0] = gone                           ? NOTICE_DR_NO_ROLE
               : !known                       ? NOTICE_NONE
               : report->role == DR_SECONDARY ? NOTICE_DR_SECONDARY
                                              : NOTICE_DR_PRIMARY;
    kinds[1] = gone ? NOTICE_DR_NO_STATUS : STATUSES[report->status].notice;
    kinds[2] = report->late                   ? NOTICE_DR_LATE
               : gone || report->point_s >= 0 ? NOTICE_DR_NOT_LATE
                                              : NOTICE_NONE;
    kinds[3] = report->unconfirmed ? NOTICE_DR_UNCONFIRMED
               : gone || known     ? NOTICE_DR_CONFIRMED
                                   : NOTICE_NONE;
}

static json_t *measure(int64_t value)
{
    return value >= 0 ? json_integer(value) : json_null();
}

static json_t *text_or_null(const char *text)
{
    json_t *value = text[0] != '\0' ? json_string(text) : json_null();
    return value != NULL ? value : json_string(text_printable(text).s);
}

json_t *dr_report_to_json(const struct dr_report *report, int64_t wall)
{
    if (!report->configured)
        return json_null();
    return must(
        json_pack("{ss ss so so so so so sb sb so so}", "role", dr_role_name(report->role), "status",
                  dr_status_name(report->status), "recovery_point_seconds", measure(report->point_s),
                  "target_seconds", measure(report->target_s), "last_in_sync",
                  text_or_null(report->point_s >= 0 ? clock_iso(wall - report->point_s * 1000).s : ""),
                  "sync_percent", measure(report->percent), "out_of_sync_bytes", measure(report->left_bytes),
                  "late", report->late, "unconfirmed", report->unconfirmed, "problem",
                  text_or_null(report->problem.s), "fix", text_or_null(report->fix.s)));
}
