/* The decisions of disaster recovery, and the JSON of what they rest on. No I/O or clock.
 *
 * A site's role and epoch are on the queue manager's volume. Each promotion takes an epoch above all that the
 * site knows. A primary that hears of another primary, with an epoch as high as its own, serves no more. */
#pragma once

#include "base/json.h"
#include "core/catalogue.h"
#include "core/dr_report.h"

#define DR_SILENCE_MS 10000 /* after which the other site counts as unavailable */
#define DR_TARGET_DEFAULT_S 60
#define DR_TARGET_MAX_S 86400
#define DR_ROUND_ID_SIZE 33

/* What a command still has to do. mqha-dr does it if the command dies. */
enum dr_errand {
    DR_NO_ERRAND,
    DR_RESIGNING,         /* the last round is being sent, and no broker may start */
    DR_RESIGNING_RUNNING, /* likewise, and the broker starts again if that round fails */
    DR_STARTING,          /* it has been promoted, and its broker is to start */
};

/* A site's part in one queue manager's DR. */
struct dr_state {
    enum dr_role role;
    int64_t epoch;
    int64_t target_s;
    int64_t rate_kb; /* the limit of the first copy, each second; 0 for none */
    bool moving;     /* its files are on their way to where this role has them */
    bool resigned;   /* a secondary that was the last primary */
    enum dr_errand errand;

    /* The rest is not stored, but looked up when the site is asked. */
    char round[DR_ROUND_ID_SIZE]; /* that a secondary holds, or "" */
    int64_t age_ms;               /* of that round, or -1 */
    bool serving;
    int64_t sent_bytes, total_bytes; /* of a first copy that is being sent */
    int64_t used_percent;            /* of its volume */
    struct text problem;             /* why the primary's last round failed */
};

/* stored: leave out what is only looked up. */
json_t *dr_state_to_json(const struct dr_state *state, bool stored);
/* It takes any JSON. What makes no sense has no role. */
struct dr_state dr_state_from_json(const json_t *json);

/* One moment, on both of a node's clocks. `wall` is 0 if the moment is not known. */
struct dr_moment {
    int64_t wall;
    int64_t uptime;
    char boot[40];
};

/* Never too little, as far as these clocks can tell; -1 if they cannot. */
int64_t dr_age_ms(const struct dr_moment *then, const struct dr_moment *now);

/* rival: the highest epoch in which the other site is known to have been primary. */
bool dr_superseded(const struct dr_state *own, int64_t rival);
int64_t dr_next_epoch(const struct dr_state *own, int64_t rival);

/* Why its broker may not start, or NULL. */
const char *dr_bar(const struct dr_state *own, int64_t rival);

/* In these, `other` has no role if that site did not answer. */
enum dr_promotion {
    DR_PROMOTED_ALREADY,
    DR_NO_COPY,
    DR_OTHER_IS_PRIMARY,
    DR_LOSES_NOTHING,
    DR_LOSES_RECENT, /* what the other site took after this copy's round */
    DR_WINS_PARTITION,
};
enum dr_promotion dr_judge_promotion(const struct dr_state *own, const struct dr_state *other);

enum dr_switch {
    DR_SWITCH_REFUSED,
    DR_GIVE,       /* this site resigns, and the other takes over */
    DR_TAKE,       /* the reverse */
    DR_GIVE_ENDED, /* these two finish a switch that was cut short */
    DR_TAKE_ENDED,
};
enum dr_switch dr_judge_switch(const struct dr_state *own, const struct dr_state *other);

/* What a node knows. Times are monotonic. */
struct dr_facts {
    int64_t at;
    struct dr_state own, other;
    int64_t own_at, other_at; /* when each was asked; 0 if it has never answered */
    int64_t began;            /* when this node began to ask */
    bool unconfirmed;
    struct text silence; /* why the other site last gave no answer */
    struct text concern; /* about this site's other node */
};

json_t *dr_facts_to_json(const struct dr_facts *facts);
struct dr_facts dr_facts_from_json(const json_t *json);

struct dr_report dr_judge(const struct dr_facts *facts, const char *qm, int64_t now);

/* The notice that is true on each subject, or NOTICE_NONE where that is not known. */
#define DR_SUBJECTS 4
void dr_notices(const struct dr_report *report, enum notice_kind kinds[DR_SUBJECTS]);

const char *dr_role_name(enum dr_role role);
const char *dr_status_name(enum dr_status status);
json_t *dr_report_to_json(const struct dr_report *report, int64_t wall);
