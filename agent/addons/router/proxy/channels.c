#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "addons/router/proxy/router.h"
#include "addons/router/rules_file.h"
#include "base/log.h"

static struct channel *channel_for(struct router *router, const struct routing_channel *wanted)
{
    struct channel **end = &router->all_channels;
    for (; *end != NULL; end = &(*end)->next)
        if (text_is((*end)->name, wanted->name) && text_is((*end)->qmgr, wanted->qmgr_name) &&
            place_equal(&(*end)->address, &wanted->address))
            return *end;
    struct channel *channel = *end = must(malloc(sizeof *channel));
    *channel = (struct channel){.router = router,
                                .id = ++router->channel_ids,
                                .index = -1,
                                .address = wanted->address,
                                .state = CHANNEL_STARTING,
                                .probe.fd = -1};
    TEXT_COPY(channel->name, wanted->name);
    TEXT_COPY(channel->qmgr, wanted->qmgr_name);
    return channel;
}

static void adopt(struct router *router, struct routing *rules)
{
    struct workload load = {.clock = router->load.clock};
    for (int i = 0; i < rules->channel_count; i++) {
        struct channel *channel = router->channels[i] = channel_for(router, &rules->channels[i]);
        load.states[i] = channel->state;
        load.last_use[i] = channel->index >= 0 ? router->load.last_use[channel->index] : 0;
    }
    for (struct channel *channel = router->all_channels; channel != NULL; channel = channel->next) {
        int index = routing_find_channel(rules, channel->name);
        if (index < 0 && channel->index >= 0)
            report_channel(channel, NOTICE_CHANNEL_REMOVED);
        channel->index = index >= 0 && router->channels[index] == channel ? index : -1;
        probe_cancel(channel);
        if (channel->index < 0)
            channel->state = CHANNEL_STARTING; /* should it come back */
    }
    routing_free(&router->rules);
    router->rules = rules;
    router->digest = rules_file_digest(rules);
    router->generation++;
    router->load = load;
    router->changed = true;
    channels_note_suspensions(router);
}

bool channels_load(struct router *router, struct error *err)
{
    const char *path = router->rules_path;
    struct routing *rules = rules_file_read(path, err);
    json_t *probing = NULL;
    if (rules == NULL || !rules_file_check_runnable(path, rules, err) ||
        (router->rules != NULL && !rules_file_check_change(path, router->rules, rules, err)) ||
        (probing = probe_prepare(rules, err)) == NULL) {
        routing_free(&rules);
        return false;
    }
    json_decref(router->probing);
    router->probing = probing;
    adopt(router, rules);
    return true;
}

static bool node_suspended(const struct router *router, const char *name)
{
    FOR_EACH_ITEM (json_object_get(router->suspended, "nodes"), index, node) {
        const char *full = json_string_value(node);
        if (strcasecmp(full, name) == 0 ||
            (strlen(name) == strcspn(full, ".") && strncasecmp(full, name, strlen(name)) == 0))
            return true;
    }
    return false;
}

void channels_note_suspensions(struct router *router)
{
    for (int i = 0; i < router->rules->qmgr_count; i++) {
        const struct routing_qmgr *qmgr = &router->rules->qmgrs[i];
        bool suspended = qmgr->node[0] != '\0'
                             ? node_suspended(router, qmgr->node)
                             : json_flag(json_object_get(router->suspended, "qms"), qmgr->name);
        if (suspended != router->load.suspended[i]) {
            balance_reset_counts(&router->load);
            router->changed = true;
        }
        router->load.suspended[i] = suspended;
    }
    report_qmgr_states(router);
}

void channel_set_state(struct channel *channel, enum channel_state state, const char *problem)
{
    struct router *router = channel->router;
    if (channel->index < 0)
        return;
    channel->problem = text_of("%s", problem);
    if (state == channel->state)
        return;
    channel->state = router->load.states[channel->index] = state;
    channel->losses += state == CHANNEL_RETRYING;
    balance_reset_counts(&router->load);
    router->changed = true;
    if (state == CHANNEL_RETRYING) {
        log_warning("channel %s at %s: %s", channel->name, place_text(&channel->address).s, problem);
        channel->heard_at = 0;
        if (channel->probe.fd < 0)
            channel->probe_at = 0;
    }
    report_channel(channel, state == CHANNEL_RUNNING ? NOTICE_CHANNEL_UP : NOTICE_CHANNEL_DOWN);
}

void channels_tick(struct router *router)
{
    for (struct channel **link = &router->all_channels, *channel; (channel = *link) != NULL;) {
        if (channel->index >= 0)
            probe_tick(channel);
        if (channel->index >= 0 || channel->connections > 0) {
            link = &channel->next;
            continue;
        }
        *link = channel->next;
        free(channel);
        router->changed = true;
    }
}
