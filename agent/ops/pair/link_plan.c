#include "ops/pair/link_plan.h"

_Static_assert(HEARTBEAT_MAX == 2, "a link is replaced by way of the other");

/* The link of one number. */
struct slot {
    bool used, up;
    struct endpoint self, peer;
};

bool link_plan_same(const struct endpoint *one, const struct endpoint *other)
{
    return text_is(one->address, other->address) && text_is(one->interface, other->interface);
}

static struct slot slot_of(const struct group *group, int number, const bool *up)
{
    int at = number - group->first_link;
    if (at < 0 || at >= group->heartbeats)
        return (struct slot){0};
    return (struct slot){true, up != NULL && up[at], group->self.heartbeat[at], group->peer.heartbeat[at]};
}

/* To Corosync a link is its addresses. */
static bool is_right(const struct slot *slot, const struct slot *wanted)
{
    return slot->used == wanted->used && text_is(slot->self.address, wanted->self.address) &&
           text_is(slot->peer.address, wanted->peer.address);
}

static void store(struct group *group, const struct slot slots[HEARTBEAT_MAX])
{
    group->first_link = slots[0].used ? 0 : 1;
    group->heartbeats = slots[0].used + slots[1].used;
    for (int at = 0; at < HEARTBEAT_MAX; at++) {
        struct slot slot = at < group->heartbeats ? slots[at + group->first_link] : (struct slot){0};
        group->self.heartbeat[at] = slot.self;
        group->peer.heartbeat[at] = slot.peer;
    }
}

enum link_step link_plan_step(struct group *group, const struct group *wanted, const bool up[HEARTBEAT_MAX],
                              int *changed)
{
    struct slot slots[] = {slot_of(group, 0, up), slot_of(group, 1, up)};
    const struct slot goals[] = {slot_of(wanted, 0, NULL), slot_of(wanted, 1, NULL)};
    bool right[] = {is_right(&slots[0], &goals[0]), is_right(&slots[1], &goals[1])};
    if (right[0] && right[1]) {
        store(group, goals);
        return LINKS_DONE;
    }
    if (group->heartbeats == 1) {
        *changed = slots[0].used ? 1 : 0;
        slots[*changed] = goals[*changed].used ? goals[*changed] : goals[0];
        store(group, slots);
        return LINKS_ADDED;
    }
    for (*changed = 0; *changed < HEARTBEAT_MAX; ++*changed) {
        if (!right[*changed] && slots[1 - *changed].up) {
            slots[*changed] = (struct slot){0};
            store(group, slots);
            return LINKS_REMOVED;
        }
    }
    return LINKS_STUCK;
}
