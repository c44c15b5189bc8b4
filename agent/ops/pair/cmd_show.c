/* The group's nodes, links and keys. */
#include "base/clock.h"
#include "core/health.h"
#include "ops/pair/cmd_pair.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/group_file.h"

#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)

static struct pair_report *group_status(struct error *err)
{
    struct group group;
    return group_load(&group, err) ? daemon_status(err) : NULL;
}

bool op_group(const struct options *options, struct error *err)
{
    AUTO_REPORT struct pair_report *status = group_status(err);
    if (status == NULL)
        return false;
    json_auto_t *json = report_to_json(status);
    if (GIVEN(options, OPT_JSON))
        return say_json(json_object_get(json, "nodes"));
    say("This Appliance: %s", report_node_state_name(status->nodes[SELF].state));
    say("Appliance %s: %s", status->nodes[PEER].name, report_node_state_name(status->nodes[PEER].state));
    const struct witness_report *witness = &status->witness;
    if (witness->configured)
        say("Witness %s: %s", witness->name, report_node_state_name(health_of_witness(witness)));
    if (witness->problem[0] != '\0')
        say("Witness problem: %s", witness->problem);
    if (status->shut_down)
        say("Shut down: run 'mqha startup', or reboot both appliances");
    if (status->fencing)
        say("Fencing: Enabled");
    return true;
}

static void print_link(const char *kind, const struct link_report *link)
{
    say_field(text_of("HA %s interface:", kind).s, "%s, %s to %s, %s", link->own.interface, link->own.address,
              link->remote_address, report_link_state_name(link->state));
}

bool op_links(const struct options *options, struct error *err)
{
    AUTO_REPORT struct pair_report *status = group_status(err);
    if (status == NULL)
        return false;
    json_auto_t *json = report_to_json(status);
    json_auto_t *links = must(json_pack("{sO sO sO}", "replication", json_object_get(json, "replication"),
                                        "encryption", json_object_get(json, "encryption"), "heartbeats",
                                        json_object_get(json, "heartbeats")));
    if (GIVEN(options, OPT_JSON))
        return say_json(links);
    print_link("replication", &status->replication);
    const struct encryption_report *encryption = &status->encryption;
    say_field("HA replication encryption:", "%s", encryption_name(encryption->state));
    if (encryption->problem.s[0] != '\0')
        say_field("HA encryption problem:", "%s; %s", encryption->problem.s, encryption->fix.s);
    for (int i = 0; i < status->heartbeat_count; i++)
        print_link(i == 0 ? "primary heartbeat" : "alternate heartbeat", &status->heartbeats[i]);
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
