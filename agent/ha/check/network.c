#include "ha/check/network.h"

#include "ha/peer/neighbours.h"
#include "ha/peer/requests.h"
#include "state/group_file.h"
#include "system/net/interfaces.h"

static struct neighbours on_interface(const struct neighbours *list, const char *interface)
{
    struct neighbours some = {0};
    for (const struct endpoint *each = list->each; each < list->each + list->count; each++)
        if (text_is(each->interface, interface))
            neighbours_add(&some, each);
    return some;
}

bool network_has_interface(const struct neighbours *list, const char *interface)
{
    return on_interface(list, interface).count > 0;
}

struct roll_call network_call_roll(const struct neighbours *asked, const struct group *group)
{
    struct roll_call call = {0};
    for (const struct endpoint *each = asked->each; each < asked->each + asked->count; each++) {
        if (network_has_interface(&call.heard, each->interface) ||
            network_has_interface(&call.silent, each->interface))
            continue;
        struct neighbours some = on_interface(asked, each->interface);
        int first = neighbours_ask(&some, group);
        neighbours_add(first >= 0 ? &call.heard : &call.silent, first >= 0 ? &some.each[first] : each);
    }
    return call;
}

struct neighbours network_remember(const struct neighbours *known, const struct neighbours *asked,
                                   const struct roll_call *call)
{
    struct neighbours kept = call->heard;
    for (const struct endpoint *each = asked->each; each < asked->each + asked->count; each++)
        if (on_interface(&kept, each->interface).count < NEIGHBOURS_PER_INTERFACE &&
            (network_has_interface(known, each->interface) ||
             network_has_interface(&call->heard, each->interface)))
            neighbours_add(&kept, each);
    return kept;
}

static void put_address(void *addresses, const struct in6_addr *ip)
{
    json_put_flag(addresses, ip_text(ip).s, true);
}

/* The reply has every address of this node, its neighbours, and its own address on each of their interfaces.
 * With "roll_call" it has only the neighbours that answer now. */
static bool describe(const struct call *call)
{
    struct group group;
    struct neighbours known;
    if (!group_load(&group, call->err) || !neighbours_load(&known, call->err))
        return false;
    struct neighbours told =
        json_flag(call->request, "roll_call") ? network_call_roll(&known, &group).heard : known;
    struct neighbours own = {0};
    for (const struct endpoint *each = known.each; each < known.each + known.count; each++) {
        struct endpoint endpoint = *each;
        if (interface_own_address(each->interface, endpoint.address, NULL) &&
            address_check(endpoint.address, NULL))
            neighbours_add(&own, &endpoint);
    }
    json_t *addresses = must(json_object());
    interface_each_address(put_address, addresses);
    json_object_set_new(call->reply, "addresses", addresses);
    json_object_set_new(call->reply, "known", neighbours_to_json(&told));
    json_object_set_new(call->reply, "own", neighbours_to_json(&own));
    return true;
}

const struct request_handler NETWORK_REQUESTS[] = {{REQUEST_NEIGHBOURS, NO_QM, describe, NULL}, {0}};
