#include "core/takeover_cause.h"

static const struct {
    const char *name;
    const char *words;
} CAUSES[CAUSE_KINDS] = {
    [CAUSE_NONE] = {"", "a cause that this version does not know"},
    [CAUSE_PEER_LOST] = {"peer-lost", "that appliance was lost"},
    [CAUSE_CHOSEN] = {"chosen", "this copy was chosen after a partition"},
    [CAUSE_SHUTDOWN] = {"shutdown", "that appliance shut down"},
    [CAUSE_SUSPENDED] = {"suspended", "that appliance was suspended"},
    [CAUSE_DISK_FAILED] = {"disk-failed", "the disk there failed"},
    [CAUSE_STALLED] = {"stalled", "the disk or the file system there stalled"},
    [CAUSE_FAILURES] = {"failures", "the broker or the replica there failed"},
    [CAUSE_CLIENT_LINK] = {"client-link", "the client link there was lost"},
    [CAUSE_MOVED] = {"moved", "an operator moved it"},
    [CAUSE_CONSTRAINT] = {"constraint", "an operator's constraint moved it"},
    [CAUSE_PREFERRED] = {"preferred", "it returned to its preferred appliance"},
    [CAUSE_OTHER] = {"other", "Pacemaker moved it; its log says why"},
};

const char *cause_name(enum cause cause)
{
    return CAUSES[cause].name;
}

const char *cause_words(enum cause cause)
{
    return CAUSES[cause].words;
}

enum cause cause_find(const char *name)
{
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_KINDS; cause++)
        if (text_is(CAUSES[cause].name, name))
            return (enum cause)cause;
    return CAUSE_NONE;
}

enum cause takeover_cause(const struct qm_facts *facts)
{
    if (facts->peer_leaving)
        return CAUSE_SHUTDOWN;
    if (facts->membership->peer == PRESENCE_DOWN ||
        (facts->marks->replica_ahead && !replica_replicating(facts->replica)))
        return CAUSE_PEER_LOST;
    if (facts->marks->partition.exists)
        return CAUSE_CHOSEN;
    if (facts->peer_resigned)
        return CAUSE_STALLED;
    if (disk_lost(facts->replica->peer_disk))
        return CAUSE_DISK_FAILED;
    if (facts->cib == NULL)
        return CAUSE_OTHER;
    const struct placement *there = &facts->cib->on[PEER];
    const struct {
        bool holds;
        enum cause cause;
    } rows[] = {
        {!facts->nodes[PEER].online, CAUSE_PEER_LOST},
        {cib_node_suspended(&facts->nodes[PEER]), CAUSE_SUSPENDED},
        {facts->cib->moving, CAUSE_MOVED},
        {there->barred_by_failures, CAUSE_FAILURES},
        {there->score == SCORE_AILING || there->score == SCORE_LAST_RESORT, CAUSE_CLIENT_LINK},
        {facts->cib->constraint_count > 0, CAUSE_CONSTRAINT},
        {facts->claims_back || facts->cib->on[SELF].score == SCORE_PREFERRED, CAUSE_PREFERRED},
        {there->replica_failures > 0, CAUSE_FAILURES},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        if (rows[i].holds)
            return rows[i].cause;
    return CAUSE_OTHER;
}

/* Each phase is named by the step that ends it. */
static const char *const PHASES[STEP_KINDS] = {
    [STEP_STOPPED] = "stop",         [STEP_DEMOTED] = "demote",  [STEP_PEER_LOST] = "detect",
    [STEP_PROMOTE_BEGAN] = "decide", [STEP_PRIMARY] = "promote", [STEP_MOUNTED] = "mount",
    [STEP_START_BEGAN] = "dispatch", [STEP_READY] = "start",     [STEP_SERVING] = "announce",
};

static bool belongs(const struct steps *steps, int step, int next, enum cause cause,
                    const struct timing *timing)
{
    int64_t gap = steps->at[next] - steps->at[step];
    if (steps->at[step] == 0 || gap < 0)
        return false;
    if (step == STEP_PEER_HEARD)
        return next == STEP_PEER_LOST && gap <= 2 * (int64_t)timing->detection_ms;
    if (step <= STEP_PEER_LOST)
        return (step == STEP_PEER_LOST) == (cause == CAUSE_PEER_LOST);
    return true;
}

struct phases takeover_phases(const struct steps *steps, enum cause cause, const struct timing *timing)
{
    int kept[STEP_KINDS] = {STEP_SERVING};
    int count = 1;
    for (int step = STEP_SERVING - 1; step >= 0; step--)
        if (belongs(steps, step, kept[count - 1], cause, timing))
            kept[count++] = step;

    struct phases phases = {0};
    for (int i = count - 1; i > 0; i--, phases.count++) {
        phases.each[phases.count].name = PHASES[kept[i - 1]];
        phases.each[phases.count].ms = steps->at[kept[i - 1]] - steps->at[kept[i]];
    }
    return phases;
}
