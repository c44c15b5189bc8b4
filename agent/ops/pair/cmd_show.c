/* The group's nodes, links and keys. */
#include "base/clock.h"
#include "ops/pair/cmd_pair.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/group_file.h"

#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)

static json_t *group_status(struct group *group, struct error *err)
{
    return group_load(group, err) ? daemon_status(err) : NULL;
}

bool op_group(const struct options *options, struct error *err)
{
    struct group group;
    json_auto_t *status = group_status(&group, err);
    if (status == NULL)
        return false;
    const json_t *nodes = json_object_get(status, "nodes");
    if (GIVEN(options, OPT_JSON))
        return say_json(nodes);
    say("This Appliance: %s", json_text(json_array_get(nodes, 0), "state"));
    say("Appliance %s: %s", group.peer.name, json_text(json_array_get(nodes, 1), "state"));
    const json_t *witness = json_object_get(status, "witness");
    if (json_is_object(witness))
        say("Witness %s: %s", json_text(witness, "name"),
            text_is(json_text(witness, "state"), "available")     ? "Online"
            : text_is(json_text(witness, "state"), "unavailable") ? "Offline"
                                                                  : "Unknown");
    if (json_text(witness, "problem")[0] != '\0')
        say("Witness problem: %s", json_text(witness, "problem"));
    if (json_flag(status, "shut_down"))
        say("Shut down: run 'mqha startup', or reboot both appliances");
    if (json_flag(status, "fencing"))
        say("Fencing: Enabled");
    return true;
}

static void print_link(const char *kind, const json_t *link)
{
    say_field(text_of("HA %s interface:", kind).s, "%s, %s to %s, %s", json_text(link, "interface"),
              json_text(link, "address"), json_text(link, "remote_address"), json_text(link, "state"));
}

bool op_links(const struct options *options, struct error *err)
{
    struct group group;
    json_auto_t *status = group_status(&group, err);
    if (status == NULL)
        return false;
    json_auto_t *links = must(json_pack("{sO? sO}", "replication", json_object_get(status, "replication"),
                                        "heartbeats", json_object_get(status, "heartbeats")));
    if (GIVEN(options, OPT_JSON))
        return say_json(links);
    print_link("replication", json_object_get(links, "replication"));
    size_t index;
    json_t *link;
    json_array_foreach (json_object_get(links, "heartbeats"), index, link)
        print_link(index == 0 ? "primary heartbeat" : "alternate heartbeat", link);
    return true;
}

bool op_keys(const struct options *options, struct error *err)
{
    struct group group;
    struct keys keys;
    if (!group_load(&group, err) || !keys_load(&keys, err))
        return false;
    int days = (int)((clock_wall() - keys.current.created) / DAY_MS);
    bool unfinished = keys.other.generation > 0;
    json_auto_t *facts = must(json_pack("{sI ss si sb}", "generation", (json_int_t)keys.current.generation,
                                        "created", clock_iso(keys.current.created).s, "age_days", days,
                                        "renewal_unfinished", unfinished));
    if (GIVEN(options, OPT_JSON))
        return say_json(facts);
    say_field("HA keys generation:", "%d", (int)keys.current.generation);
    say_field("HA keys created:", "%s", clock_iso(keys.current.created).s);
    say_field("HA keys age:", "%d day%s", days, days == 1 ? "" : "s");
    if (unfinished)
        warn("a renewal was interrupted; run 'mqha keys renew' to finish it");
    return true;
}
