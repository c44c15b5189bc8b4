#include "addons/router/rules.h"

#include <stdlib.h>
#include <string.h>

void routing_free(struct routing **rules)
{
    if (*rules != NULL)
        free((*rules)->instances);
    free(*rules);
    *rules = NULL;
}

int routing_find_qmgr(const struct routing *rules, const char *name)
{
    for (int i = 0; i < rules->qmgr_count; i++)
        if (text_is(rules->qmgrs[i].name, name))
            return i;
    return -1;
}

int routing_find_channel(const struct routing *rules, const char *name)
{
    for (int i = 0; i < rules->channel_count; i++)
        if (text_is(rules->channels[i].name, name))
            return i;
    return -1;
}

const char *routing_queue_name(const char *destination)
{
    static const char *const prefixes[] = {"/queue/", "/amq/queue/"};
    for (size_t i = 0; i < COUNT(prefixes);) {
        bool found = text_starts(destination, prefixes[i]);
        destination += found ? strlen(prefixes[i]) : 0;
        i = found ? 0 : i + 1; /* so that a name, once stored, names itself */
    }
    return destination;
}

static const struct routing_instance *find_exactly(const struct routing *rules, const char *name, int *count)
{
    int first = 0;
    for (int end = rules->instance_count; first < end;) {
        int middle = (first + end) / 2;
        if (strcmp(rules->instances[middle].name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (*count = 0; first + *count < rules->instance_count; ++*count)
        if (!text_is(rules->instances[first + *count].name, name))
            break;
    return *count > 0 ? &rules->instances[first] : NULL;
}

const struct routing_instance *routing_find_queue(const struct routing *rules, const char *name, int *count)
{
    const struct routing_instance *found = find_exactly(rules, name, count);
    return found != NULL ? found : find_exactly(rules, ROUTING_ANY_QUEUE, count);
}

bool place_parse(const char *text, struct place *place)
{
    return ip_parse_with_port(text, 0, &place->ip, &place->port);
}

struct text place_text(const struct place *place)
{
    return ip_text_with_port(&place->ip, place->port);
}

bool place_equal(const struct place *a, const struct place *b)
{
    return a->port == b->port && ip_equal(&a->ip, &b->ip);
}

bool router_check_name(const char *name, struct error *err)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    size_t length = name != NULL ? strlen(name) : 0;
    if (text_is(name, "mqhad") || text_is(name, "notify"))
        return FAIL(err, FAULT_USAGE, "'%s' names one of mqha's own journals; give the router another name",
                    name);
    return (length > 0 && length <= ROUTER_NAME_MAX && strspn(name, allowed) == length) ||
           FAIL(err, FAULT_USAGE, "'%s' cannot name a router; use 1 to %d letters, digits and '_'",
                text_printable(name != NULL ? name : "").s, ROUTER_NAME_MAX);
}
