#include "addons/router/cib.h"

#include "base/spawn.h"

#define ROUTER_ID(router) text_of("mqha-router-%s", (router)->name).s

static xmlNode *resource_of(const xmlNode *cib, const struct router_definition *router)
{
    return xml_child_with(xml_section(cib, "resources"), "primitive", "id", ROUTER_ID(router));
}

int cib_read_routers(const xmlNode *cib, struct router_definition routers[ROUTER_MAX])
{
    static const char set[] = "instance_attributes";
    int count = 0;
    FOR_EACH_ELEMENT (each, xml_section(cib, "resources"), "primitive") {
        struct router_definition router = {xml_nvpair(each, set, "router"),
                                           xml_nvpair(each, set, "interface"), xml_nvpair(each, set, "rules"),
                                           xml_nvpair(each, set, "suspended"),
                                           xml_nvpair(each, set, "drained")};
        if (count < ROUTER_MAX && router_check_name(router.name, NULL) && resource_of(cib, &router) == each)
            routers[count++] = router;
    }
    return count;
}

static xmlNode *add_part(xmlNode *parent, const char *kind, const char *suffix)
{
    return xml_add(parent, kind, ARGV("id", text_of("%s-%s", xml_get(parent, "id"), suffix).s));
}

static void put_pair(xmlNode *set, const char *name, const char *value)
{
    xmlNode *pair = xml_child_with(set, "nvpair", "name", name);
    if (value == NULL || value[0] == '\0') {
        xml_remove(pair);
        return;
    }
    if (pair == NULL)
        pair = add_part(set, "nvpair", name);
    xml_set(pair, "name", name);
    xml_set(pair, "value", value);
}

static xmlNode *add_resource(xmlNode *cib, const struct router_definition *router)
{
    static const char *const operations[][2] = {
        {"start", "0s"}, {"stop", "0s"}, {"reload-agent", "0s"}, {"monitor", "2s"}};
    xmlNode *primitive =
        xml_add(xml_section(cib, "resources"), "primitive",
                ARGV("id", ROUTER_ID(router), "class", "ocf", "provider", "mqha", "type", "router"));
    add_part(primitive, "instance_attributes", "parameters");
    xmlNode *meta = add_part(primitive, "meta_attributes", "meta");
    /* A move ends every connection, so it never moves back by itself. */
    put_pair(meta, "resource-stickiness", "100");
    put_pair(meta, "multiple-active", "stop_unexpected");
    /* It has no data to protect, so a node where it failed is soon tried again. */
    put_pair(meta, "migration-threshold", "3");
    put_pair(meta, "failure-timeout", "20s");
    xmlNode *list = xml_add(primitive, "operations", NULL);
    for (size_t i = 0; i < COUNT(operations); i++)
        xml_add(list, "op",
                ARGV("id", text_of("%s-%s", ROUTER_ID(router), operations[i][0]).s, "name", operations[i][0],
                     "interval", operations[i][1], "timeout", "120s", "record-pending", "false"));
    return primitive;
}

void cib_put_router(xmlNode *cib, const void *definition)
{
    const struct router_definition *router = definition;
    xmlNode *primitive = resource_of(cib, router);
    xmlNode *set =
        xml_child(primitive != NULL ? primitive : add_resource(cib, router), "instance_attributes");
    put_pair(set, "router", router->name);
    put_pair(set, "format", "1");
    put_pair(set, "interface", router->interface);
    put_pair(set, "rules", router->rules);
    put_pair(set, "suspended", router->suspended);
    put_pair(set, "drained", router->drained);
}

void cib_remove_router(xmlNode *cib, const void *definition)
{
    static const char *const references[] = {"rsc", "with-rsc", "first", "then"};
    const struct router_definition *router = definition;
    for (size_t i = 0; i < COUNT(references); i++)
        FOR_EACH_ELEMENT (constraint, xml_section(cib, "constraints"), NULL)
            if (text_is(xml_get(constraint, references[i]), ROUTER_ID(router)))
                xml_remove(constraint);
    xml_remove(resource_of(cib, router));
}
