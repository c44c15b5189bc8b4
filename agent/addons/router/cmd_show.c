/* Routers: what they do, and by which rules. */
#include "addons/router/cmd_route.h"
#include "addons/router/resource.h"
#include "base/file.h"
#include "ha/peer/glance.h"
#include "ops/status/cmd_status.h"
#include "programs/cli/terminal.h"
#include "system/pacemaker/cib.h"

#define DIAL_WAIT_MS 400
#define ANSWER_DEADLINE_MS 10000

void routers_free(struct routers *routers)
{
    xml_free(&routers->cib);
}

bool routers_read(struct routers *routers, struct error *err)
{
    routers->cib = pacemaker_query(err);
    routers->count =
        routers->cib != NULL ? cib_read_routers(xmlDocGetRootElement(routers->cib), routers->each) : 0;
    return routers->cib != NULL;
}

const struct router_definition *routers_find(const struct routers *routers, const char *name,
                                             struct error *err)
{
    for (int i = 0; i < routers->count; i++)
        if (text_is(routers->each[i].name, name))
            return &routers->each[i];
    return FAIL_NULL(err, FAULT_NOT_FOUND,
                     "the pair has no router %s; 'mqha route status' shows those it has",
                     text_printable(name).s);
}

static void take_reply(json_t *survey, const char *node, const json_t *reply)
{
    json_t *status = json_object_get(reply, "status");
    if (status != NULL && json_flag(survey, "running")) {
        json_put_text(survey, "also_on", node);
    } else if (status != NULL) {
        json_object_update(survey, status);
        json_put_flag(survey, "running", true);
        json_put_text(survey, "node", node);
    }
    json_put_flag(survey, "held", json_flag(survey, "held") || json_flag(reply, "held"));
    if (json_object_get(reply, "failure") != NULL)
        json_put_text(json_object_get(survey, "failures"), node, json_text(reply, "failure"));
}

json_t *router_survey(const struct group *group, const char *name)
{
    json_t *survey = must(json_pack("{ss sb sn s{}}", "name", name, "running", false, "node", "failures"));
    json_auto_t *here = must(json_object());
    router_describe(name, false, here, NULL);
    take_reply(survey, group != NULL ? group->self.name : "this machine", here);
    if (group != NULL) {
        json_auto_t *request = peer_request(REQUEST_ROUTER, NULL);
        json_put_text(request, "name", name);
        AUTO_LINK struct link *peer = peer_open_for_report(group, DIAL_WAIT_MS, NULL);
        json_auto_t *there = peer != NULL ? link_call(peer, request, ANSWER_DEADLINE_MS, NULL) : NULL;
        take_reply(survey, group->peer.name, there);
        if (there == NULL && !json_flag(survey, "running"))
            json_object_set_new(survey, "running", json_null());
    }
    json_object_del(survey, "format");
    json_object_del(survey, "at");
    return survey;
}

static void print_channel(const json_t *channel, const char *mode)
{
    const char *problem = json_text(channel, "problem");
    say_field(text_of("Channel %s:", json_text(channel, "name")).s,
              "%s%s%s%s; to %s at %s, %s; weight %d, %d open, %lld %s", json_text(channel, "state"),
              problem[0] != '\0' ? " (" : "", problem, problem[0] != '\0' ? ")" : "",
              json_text(channel, "qmgr"), json_text(channel, "address"), json_text(channel, "standing"),
              (int)json_int(channel, "weight"), (int)json_int(channel, "connections"),
              (long long)json_int(channel, "routed"), mode);
}

static void print_router(json_t *survey)
{
    bool running = json_flag(survey, "running");
    say_field(text_of("Router %s:", json_text(survey, "name")).s, "%s%s",
              running ? "Running on "
              : json_is_null(json_object_get(survey, "running"))
                  ? "Not running here, and the other appliance does not answer"
                  : "Stopped",
              json_text(survey, "node"));
    if (json_object_get(survey, "also_on") != NULL)
        say_field("Also running on:", "%s", json_text(survey, "also_on"));
    FOR_EACH_MEMBER (json_object_get(survey, "failures"), node, each)
        say_field(text_of("Last start on %s:", node).s, "%s", json_string_value(each));
    if (!running)
        return;
    say_field("Routes:", "%s at %s", json_text(survey, "mode"), json_text(survey, "listen"));
    say_field("Clients:", "%d", (int)json_int(survey, "clients"));
    if (json_object_get(survey, "rules_refused") != NULL)
        say_field("New rules refused:", "%s", json_text(survey, "rules_refused"));
    if (json_object_get(survey, "problem") != NULL)
        say_field("Problem:", "%s", json_text(survey, "problem"));
    FOR_EACH_ITEM (json_object_get(survey, "channels"), index, each)
        print_channel(each, json_text(survey, "mode"));
}

bool op_route_status(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_ROUTER];
    struct group group;
    ROUTERS(routers);
    if (name != NULL && !router_check_name(name, err))
        return false;
    /* One that was started by hand is in no CIB. */
    bool grouped = group_load(&group, err);
    bool here = name != NULL && file_exists(router_files(name, NULL).status.s);
    if (!here && (!grouped || !routers_read(&routers, err) ||
                  (name != NULL && routers_find(&routers, name, err) == NULL)))
        return false;
    json_auto_t *all = must(json_array());
    for (int i = 0; i < (name != NULL ? 1 : routers.count); i++) {
        json_t *survey = router_survey(grouped ? &group : NULL, name != NULL ? name : routers.each[i].name);
        json_object_del(survey, "held");
        json_array_append_new(all, survey);
        if (!GIVEN(options, OPT_JSON))
            print_router(survey);
    }
    if (GIVEN(options, OPT_JSON))
        return say_json(name != NULL ? json_array_get(all, 0) : all);
    if (json_array_size(all) == 0)
        say("The pair has no router; 'mqha route create' makes one.");
    return true;
}

bool op_route_rules(const struct options *options, struct error *err)
{
    ROUTERS(routers);
    const struct router_definition *router =
        routers_read(&routers, err) ? routers_find(&routers, options->value[OPT_ROUTER], err) : NULL;
    if (router == NULL)
        return false;
    for (const char *c = router->rules; c != NULL && *c != '\0'; c++)
        fputs(text_starts(c, "|[") ? "\n\n" : *c == '|' ? "\n" : (char[]){*c, '\0'}, stdout);
    return true;
}

bool op_route_events(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_ROUTER];
    return router_check_name(name, err) && say_events(options, router_files(name, NULL).journal.s, err);
}
