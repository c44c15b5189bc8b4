#include "tests/model/search.h"

static enum violation add_all(struct space *space, size_t parent, const struct successor *next, int count)
{
    uint64_t keys[SUCCESSOR_MAX];
    for (int i = 0; i < count; i++) {
        keys[i] = space_key(space, &next[i].world);
        space_expect(space, keys[i]);
    }
    for (int i = 0; i < count; i++)
        if (space_add(space, keys[i], parent) && next[i].world.shared.violation != VIOLATION_NONE)
            return next[i].world.shared.violation;
    return VIOLATION_NONE;
}

enum violation search_close(struct space *space, const struct rules *rules, size_t first)
{
    struct successor next[SUCCESSOR_MAX];
    enum violation violation = VIOLATION_NONE;
    for (size_t i = first; i < space->count && violation == VIOLATION_NONE; i++) {
        struct world world = space_world(space, i);
        violation = add_all(space, i, next, world_steps(rules, &world, next));
    }
    return violation;
}

static enum violation add_faults(struct space *space, const struct rules *rules, char kind, size_t first,
                                 size_t end)
{
    struct successor next[SUCCESSOR_MAX];
    enum violation violation = VIOLATION_NONE;
    for (size_t i = first; i < end && violation == VIOLATION_NONE; i++) {
        struct world world = space_world(space, i);
        violation = add_all(space, i, next, world_faults(rules, &world, kind, next));
    }
    return violation;
}

struct outcome search_safety(struct rules rules, int max_faults, bool trace)
{
    struct world start = world_healthy();
    struct space space = space_new(true);
    space_add(&space, space_key(&space, &start), 0);
    struct outcome outcome = {.violation = search_close(&space, &rules, 0)};
    for (size_t first = 0; !outcome.violation && !outcome.closed && outcome.faults < max_faults;) {
        size_t end = space.count;
        outcome.violation =
            add_faults(&space, &rules, rules.script != NULL ? rules.script[outcome.faults] : 0, first, end);
        if (!outcome.violation)
            outcome.violation = search_close(&space, &rules, end);
        outcome.closed = space.count == end;
        outcome.faults += !outcome.closed;
        first = end;
    }
    outcome.states = space.count;
    outcome.steps = trace_length(&space, space.count - 1);
    if (trace && outcome.violation)
        trace_print(&space, &rules, start, space.count - 1);
    space_free(&space);
    return outcome;
}
