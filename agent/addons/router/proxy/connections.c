/* Keeps the kernel's table at what the algorithm says. No packet passes through the router. */
#include <stdlib.h>

#include "addons/router/ipvs.h"
#include "addons/router/proxy/router.h"
#include "addons/router/return_path.h"
#include "system/net/interfaces.h"

bool connections_open(struct router *router, struct error *err)
{
    const struct place *listen = &router->rules->listen;
    struct endpoint *endpoint = &router->endpoint;
    TEXT_COPY(endpoint->address, ip_text(&listen->ip).s);
    if (endpoint->interface[0] == '\0')
        return FAIL(err, FAULT_USAGE, "mode = connections needs the clients' interface; give --interface");
    if (!interface_exists(endpoint->interface))
        return FAIL(err, FAULT_NOT_FOUND, "there is no interface %s", endpoint->interface);
    return ipvs_prepare(err) && return_path_open(listen, endpoint->interface, err) &&
           connections_update(router, err);
}

/* Each eligible channel has its weight, and every other 0, which keeps its connections and gives it none. */
static void weigh(const struct router *router, int weights[ROUTING_CHANNEL_MAX])
{
    const struct routing *rules = router->rules;
    struct choice choice;
    balance_choose(rules, &router->load, rules->queue[0] != '\0' ? rules->queue : NULL, &choice, NULL);
    for (const struct candidate *each = choice.candidates; each < choice.candidates + choice.count; each++)
        if (each->removed_by >= WORKLOAD_WEIGHT)
            weights[each->channel] = rules->channels[each->channel].weight;
}

static int index_at(const struct router *router, const struct place *address)
{
    for (int i = 0; i < router->rules->channel_count; i++)
        if (place_equal(&router->channels[i]->address, address))
            return i;
    return -1;
}

static void take_counts(struct router *router, const struct ipvs_server *servers, int count)
{
    for (struct channel *channel = router->all_channels; channel != NULL; channel = channel->next) {
        bool replaced = channel->index < 0 && index_at(router, &channel->address) >= 0;
        channel->connections = 0;
        for (int i = 0; i < count && !replaced; i++) {
            if (!place_equal(&servers[i].address, &channel->address))
                continue;
            if (channel->index >= 0 && servers[i].total > channel->routed)
                router->load.last_use[channel->index] = ++router->load.clock;
            channel->connections = servers[i].active;
            channel->routed = servers[i].total;
        }
    }
}

bool connections_update(struct router *router, struct error *err)
{
    const struct place *service = &router->rules->listen;
    int count, weights[ROUTING_CHANNEL_MAX] = {0};
    bool present[ROUTING_CHANNEL_MAX] = {false};
    struct ipvs_server *servers = ipvs_ensure_service(service, &count, err);
    if (servers == NULL)
        return false;
    take_counts(router, servers, count);
    weigh(router, weights);
    for (int i = 0; i < count; i++)
        if (index_at(router, &servers[i].address) >= 0)
            present[index_at(router, &servers[i].address)] = true;
    bool done = true;
    for (int i = 0; done && i < router->rules->channel_count; i++)
        done = present[i] || ipvs_set_server(service, &router->channels[i]->address, weights[i], err);
    /* Weights rise before any falls, so that there is no moment with none. */
    for (int pass = 0; pass < 2; pass++) {
        for (const struct ipvs_server *each = servers; done && each < servers + count; each++) {
            int index = index_at(router, &each->address), weight = index >= 0 ? weights[index] : 0;
            if (pass == 0 ? weight > each->weight : weight < each->weight)
                done = ipvs_set_server(service, &each->address, weight, err);
            else if (pass == 1 && index < 0 && each->active + each->inactive == 0)
                done = ipvs_remove_server(service, &each->address, err);
        }
    }
    free(servers);
    return done;
}
