/* A pair without a witness, each node on one cable to a switch that also has a third machine. Replication
 * may fail, and then either cable, or both at once, may be pulled and put back. The two nodes must never both
 * write alone. The steps are those of dial_for_proof in ha/peer/client.c, and the verdict is fence_decide's.
 *
 * The rule rests on two facts about time. A break that falls wholly between a node's two questions to the
 * third machine is too short for its peer to take over. And after a longer one, the nodes find each other
 * within NEIGHBOURS_SETTLE_MS. */
#include "tests/model/cables.h"

#include <stdio.h>
#include <string.h>

#include "core/fence_rules.h"

enum part {
    PART_NONE,
    PART_FIRST_ANSWER,
    PART_SECOND_ANSWER,
    PART_SETTLING,
    PARTS
};

enum step {
    ASK_FIRST,
    ASK_PEER,
    ASK_SECOND,
    ALONE,
    OUT, /* outdated, or it has let go */
};

struct side {
    uint8_t step : 3;
    uint8_t heard : 1; /* the first answer of this try */
    uint8_t unplugged : 1;
    uint8_t noted : 1; /* it has noted a break, which has not settled yet */
    uint8_t spans : 1; /* it has been between its two questions since before the break */
    uint8_t unused : 1;
};

union state {
    struct {
        struct side sides[2]; /* the first was primary */
        uint8_t lost : 1;     /* replication */
        uint8_t pulled : 1;
        uint8_t lagging : 1; /* a cable is back, and the nodes do not find each other yet */
    } is;
    uint32_t index;
};
#define STATES (1 << 19)

struct search {
    enum part removed;
    bool seen[STATES];
    uint32_t queue[STATES];
    size_t count;
};

static void reach(struct search *search, union state state)
{
    if (!search->seen[state.index]) {
        search->seen[state.index] = true;
        search->queue[search->count++] = state.index;
    }
}

static enum step decide(int node, enum fence_answer answer)
{
    struct replica local = {.role = node == 0 ? ROLE_PRIMARY : ROLE_SECONDARY, .disk = DISK_UP_TO_DATE};
    enum fence_verdict verdict = fence_decide(&local, answer, false, false).verdict;
    return verdict == VERDICT_PROCEED ? ALONE : verdict == VERDICT_RETRY ? ASK_FIRST : OUT;
}

static enum fence_answer answer_of(struct side *peer, int node)
{
    bool primary = peer->step == ALONE || (node == 0 && peer->step != OUT);
    enum fence_answer answer = fence_respond(&(struct replica){
        .role = primary ? ROLE_PRIMARY : ROLE_SECONDARY, .disk = DISK_UP_TO_DATE, .peer_disk = DISK_UNKNOWN});
    if (answer == ANSWER_OUTDATED)
        peer->step = OUT;
    return answer;
}

static void take_step(struct search *search, union state state, int node)
{
    struct side *self = &state.is.sides[node];
    struct side *peer = &state.is.sides[1 - node];
    bool answers = !self->unplugged;
    if (self->step == ASK_FIRST) {
        self->heard = search->removed == PART_FIRST_ANSWER || (answers && !self->noted);
        self->noted |= !answers && search->removed != PART_FIRST_ANSWER;
        self->step = ASK_PEER;
    } else if (self->step == ASK_PEER) {
        self->step = answers && !peer->unplugged && !state.is.lagging
                         ? decide(node, answer_of(peer, 1 - node))
                         : ASK_SECOND;
    } else if (self->step == ASK_SECOND) {
        bool heard = self->heard && (answers || search->removed == PART_SECOND_ANSWER);
        self->noted |= !answers;
        self->step = decide(node, heard ? ANSWER_SILENT : ANSWER_CUT_OFF);
    }
    self->spans &= self->step == ASK_PEER || self->step == ASK_SECOND;
    self->noted &= search->removed != PART_SETTLING;
    reach(search, state);
}

static void pull(struct search *search, union state state, int cables)
{
    state.is.pulled = state.is.lost = true;
    for (int node = 0; node < 2; node++) {
        struct side *side = &state.is.sides[node];
        side->unplugged = cables >> node & 1;
        side->spans = side->unplugged && side->step == ASK_PEER;
        side->noted = side->unplugged && search->removed != PART_SETTLING; /* by mqhad's worker */
    }
    reach(search, state);
}

static void expand(struct search *search, union state state)
{
    const struct side *sides = state.is.sides;
    union state next = state;
    next.is.lost = true;
    reach(search, next);
    next = state;
    next.is.lagging = false;
    reach(search, next);
    for (int cables = 1; cables <= 3 && !state.is.pulled; cables++)
        pull(search, state, cables);
    for (int node = 0; node < 2; node++) {
        /* The secondary tries only once Corosync has lost the peer. */
        bool tries = node == 0 ? state.is.lost : state.is.pulled;
        bool brief = sides[1 - node].spans && search->removed != PART_SECOND_ANSWER;
        if (tries && !brief)
            take_step(search, state, node);
        next = state;
        next.is.sides[node].unplugged = false;
        next.is.lagging |= sides[node].unplugged && !sides[node].spans;
        reach(search, next);
        next = state;
        next.is.sides[node].noted &= sides[node].unplugged || state.is.lagging;
        reach(search, next);
    }
}

static bool two_writers(enum part removed, size_t *states)
{
    static struct search search;
    memset(&search, 0, sizeof search);
    search.removed = removed;
    reach(&search, (union state){.index = 0});
    bool found = false;
    for (size_t i = 0; i < search.count && !found; i++) {
        union state state = {.index = search.queue[i]};
        found = state.is.sides[0].step == ALONE && state.is.sides[1].step == ALONE;
        expand(&search, state);
    }
    *states = search.count;
    return found;
}

bool cables_check(void)
{
    static const char *const names[PARTS] = {"the whole rule", "without the answer before the silence",
                                             "without the answer after it", "without the wait after a break"};
    bool good = true;
    puts("\nWithout a witness: one pulled cable, or the switch off and on");
    for (enum part part = PART_NONE; part < PARTS; part++) {
        size_t states;
        bool found = two_writers(part, &states);
        good = good && found == (part != PART_NONE);
        printf("  %-4s %s: %s in %zu states\n", found == (part != PART_NONE) ? "ok" : "FAIL", names[part],
               found ? "two nodes write alone" : "no violation", states);
    }
    return good;
}
