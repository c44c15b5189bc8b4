#include "system/pacemaker/cib_fencing.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/spawn.h"

#define SET_PREFIX "mqha-delay-"
#define DELAY "pcmk_delay_base"
#define LONGEST_S 3600

const char *cib_fencing_property(const xmlNode *cib)
{
    const char *version = xml_property(cib, "dc-version");
    bool renamed = version != NULL && strverscmp(version, "3.0.2") >= 0;
    return renamed && xml_property(cib, "fencing-enabled") != NULL ? "fencing-enabled" : "stonith-enabled";
}

/* It is true by default, and when its value is no boolean. */
bool cib_fencing_enabled(const xmlNode *cib)
{
    return !xml_means(xml_property(cib, cib_fencing_property(cib)), "false");
}

static bool is_device(const xmlNode *node)
{
    return text_is((const char *)node->name, "primitive") && text_is(xml_get(node, "class"), "stonith") &&
           xml_get(node, "id") != NULL;
}

static bool is_ours(const xmlNode *set)
{
    return text_starts(xml_get(set, "id"), SET_PREFIX);
}

static xmlNode *our_set(const xmlNode *device)
{
    FOR_EACH_ELEMENT (set, device, "instance_attributes")
        if (is_ours(set))
            return set;
    return NULL;
}

/* The two would add up, and might come out alike for both nodes. */
static bool operator_delays(const xmlNode *resources)
{
    static const char *const names[] = {DELAY, "pcmk_delay_max", "delay"};
    FOR_EACH_WITHIN (node, resources)
        if (text_is((const char *)node->name, "nvpair") && !is_ours(node) &&
            is_device(node->parent->parent) && text_index(xml_get(node, "name"), names, COUNT(names)) >= 0)
            return true;
    return false;
}

/* Pacemaker adds this for one node, and only to its own requests. A form that is not known here, such as
 * ISO 8601, counts as a minute. */
static int priority_delay_s(const xmlNode *cib)
{
    const char *value = xml_property(cib, "priority-fencing-delay");
    if (value == NULL)
        return 0;
    char *unit;
    long number = strtol(value, &unit, 10);
    if (unit == value || number < 0 || number > LONGEST_S)
        return 60;
    return (int)number * (unit[0] == '\0' || unit[0] == 's' ? 1 : 60);
}

/* Pacemaker 2.1.5 takes the first name with which the target's begins, so they are in descending order. */
static struct text delays(const xmlNode *cib, const struct cib_facts *facts, enum side protected)
{
    int seconds[2] = {0, 0};
    seconds[protected] = FENCE_DELAY_S + priority_delay_s(cib);
    int first = strcasecmp(facts->nodes[PEER].name, facts->nodes[SELF].name) > 0 ? PEER : SELF;
    return text_of("%s:%ds;%s:%ds", facts->nodes[first].name, seconds[first], facts->nodes[!first].name,
                   seconds[!first]);
}

/* Whether mqha's delay is that on every device; NULL stands for none. */
static bool all_have(const xmlNode *resources, const char *wanted)
{
    FOR_EACH_WITHIN (node, resources) {
        if (!is_device(node))
            continue;
        const char *value = xml_get(xml_child_with(our_set(node), "nvpair", "name", DELAY), "value");
        if (wanted != NULL ? !text_is(value, wanted) : value != NULL)
            return false;
    }
    return true;
}

bool cib_fence_delay_due(const xmlNode *cib, const struct cib_facts *facts, int self)
{
    const xmlNode *resources = xml_section(cib, "resources");
    /* Apart, each would protect itself. */
    if (!facts->nodes[SELF].online || !facts->nodes[PEER].online)
        return false;
    int lead = 0;
    for (int i = 0; i < facts->qm_count; i++)
        lead += facts->qms[i].on[SELF].broker_running - facts->qms[i].on[PEER].broker_running;
    if (lead < 0 || (lead == 0 && self != 1))
        return false;
    if (operator_delays(resources))
        return !all_have(resources, NULL);
    return !all_have(resources, delays(cib, facts, SELF).s) &&
           (lead > 0 || !all_have(resources, delays(cib, facts, PEER).s));
}

void cib_set_fence_delay(xmlNode *cib, const struct cib_facts *facts)
{
    const xmlNode *resources = xml_section(cib, "resources");
    bool wanted = !operator_delays(resources);
    FOR_EACH_WITHIN (device, resources) {
        if (!is_device(device))
            continue;
        struct text id = text_of(SET_PREFIX "%s", xml_get(device, "id"));
        xmlNode *set = our_set(device);
        xmlNode *pair = xml_child_with(set, "nvpair", "name", DELAY);
        if (!wanted) {
            xml_remove(is_ours(pair) ? pair : NULL);
            xml_remove(xml_child(set, NULL) == NULL ? set : NULL);
            continue;
        }
        if (set == NULL)
            set = xml_add(device, "instance_attributes", ARGV("id", id.s));
        if (pair == NULL)
            pair = xml_add(set, "nvpair", ARGV("id", text_of("%s-base", id.s).s, "name", DELAY));
        xml_set(pair, "value", delays(cib, facts, SELF).s);
    }
}
