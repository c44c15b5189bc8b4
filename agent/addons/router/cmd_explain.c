/* What a routing file means, with no cluster and no router. */
#include <string.h>

#include "addons/router/balance.h"
#include "addons/router/cmd_route.h"
#include "addons/router/rules_file.h"
#include "programs/cli/terminal.h"

#define PUTS_MAX 10000000

static bool set_state(const struct routing *rules, struct workload *load, const char *given,
                      struct error *err)
{
    struct text name = text_of("%s", given);
    char *equals = strchr(name.s, '=');
    if (equals == NULL)
        return FAIL(err, FAULT_USAGE, "--state takes CHANNEL=STATE, such as TO.PARIS=retrying");
    *equals = '\0';
    int channel = routing_find_channel(rules, text_trim(name.s));
    if (channel < 0)
        return FAIL(err, FAULT_USAGE, "--state names '%s', and the file has no such channel",
                    text_printable(name.s).s);
    return channel_state_parse(text_trim(equals + 1), &load->states[channel], err);
}

static json_t *describe_steps(const struct routing *rules, const struct workload *load,
                              const struct choice *choice)
{
    json_t *steps = must(json_array());
    for (int i = 0, left = choice->count; i < WORKLOAD_STEPS && left > 0; i++) {
        enum workload_step step = balance_order(rules)[i];
        json_t *removed = must(json_array());
        for (const struct candidate *each = choice->candidates; each < choice->candidates + choice->count;
             each++)
            if (each->removed_by == step)
                json_array_append_new(removed,
                                      json_pack("{ss ss ss}", "channel", rules->channels[each->channel].name,
                                                "qmgr", rules->channels[each->channel].qmgr_name, "reason",
                                                balance_reason(rules, load, each).s));
        left -= (int)json_array_size(removed);
        if (step != WORKLOAD_DRAINED || json_array_size(removed) > 0)
            json_array_append_new(steps,
                                  json_pack("{si ss sO si}", "step", step, "name", balance_step_name(step),
                                            "removed", removed, "left", left));
        json_decref(removed);
    }
    return steps;
}

static void print_explanation(json_t *shown, int candidates, int64_t puts)
{
    say("Channels that lead to %s: %d", json_text(shown, "queue"), candidates);
    FOR_EACH_ITEM (json_object_get(shown, "steps"), index, step) {
        struct text label = text_of("Step %d, %s:", (int)json_int(step, "step"), json_text(step, "name"));
        if (json_array_size(json_object_get(step, "removed")) == 0)
            say_field(label.s, "keeps all");
        FOR_EACH_ITEM (json_object_get(step, "removed"), each, removed)
            say_field(each == 0 ? label.s : "", "removes %s: %s", json_text(removed, "channel"),
                      json_text(removed, "reason"));
    }
    FOR_EACH_MEMBER (json_object_get(shown, "counts"), name, count)
        say_field(text_of("Puts to %s:", name).s, "%lld (%.1f%%)", (long long)json_integer_value(count),
                  100.0 * (double)json_integer_value(count) / (double)puts);
}

bool op_route_explain(const struct options *options, struct error *err)
{
    int64_t puts = 1;
    if (GIVEN(options, OPT_PUTS) && !text_to_int(options->value[OPT_PUTS], 1, PUTS_MAX, &puts))
        return FAIL(err, FAULT_USAGE, "--count takes a number from 1 to %d", PUTS_MAX);
    AUTO_ROUTING struct routing *rules = rules_file_read(options->value[OPT_RULES], err);
    if (rules == NULL)
        return false;
    struct workload load = {0};
    for (int i = 0; i < options->state_count; i++)
        if (!set_state(rules, &load, options->states[i], err))
            return false;

    const char *queue = routing_queue_name(options->value[OPT_QUEUE]);
    struct choice choice;
    bool placed = balance_choose(rules, &load, queue, &choice, err);
    if (choice.count == 0)
        return false;
    json_auto_t *shown = must(json_pack(
        "{so so}", "steps", describe_steps(rules, &load, &choice), "refused",
        placed ? json_null() : json_pack("{si ss}", "step", choice.refused_by, "reason", err->text)));
    json_put_text(shown, "queue", queue);
    for (int64_t put = 0; put < puts && balance_choose(rules, &load, queue, &choice, NULL); put++)
        balance_use(&load, choice.chosen->channel);
    json_t *counts = must(json_object());
    for (int i = 0; i < rules->channel_count; i++)
        if (load.uses[i] > 0)
            json_put_int(counts, rules->channels[i].name, (int64_t)load.uses[i]);
    json_object_set_new(shown, "counts", counts);
    if (GIVEN(options, OPT_JSON))
        say_json(shown);
    else
        print_explanation(shown, choice.count, puts);
    return placed;
}

bool op_route_check(const struct options *options, struct error *err)
{
    const char *path = options->value[OPT_RULES];
    AUTO_ROUTING struct routing *rules = rules_file_read(path, err);
    if (rules == NULL || !rules_file_check_runnable(path, rules, err))
        return false;
    say("The rules are valid: %s at %s, over %d channels.",
        rules->mode == MODE_MESSAGES ? "messages" : "connections", place_text(&rules->listen).s,
        rules->channel_count);
    return true;
}
