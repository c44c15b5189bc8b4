/* The takeovers that both nodes have recorded. */
#include <string.h>

#include "ha/peer/glance.h"
#include "ops/qm/cmd_qm.h"
#include "ops/qm/history.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"

#define DIAL_WAIT_MS 1000
#define ANSWER_DEADLINE_MS 5000

static void insert_by_time(json_t *sorted, const json_t *takeovers)
{
    for (size_t i = 0; i < json_array_size(takeovers); i++) {
        json_t *takeover = json_array_get(takeovers, i);
        const char *time = json_text(takeover, "time");
        size_t at = json_array_size(sorted);
        while (at > 0 && strcmp(json_text(json_array_get(sorted, at - 1), "time"), time) > 0)
            at--;
        json_array_insert(sorted, at, takeover);
    }
}

static bool gather(const struct definitions *all, const struct group *group, json_t *takeovers,
                   struct error *err)
{
    struct error why;
    AUTO_LINK struct link *peer = peer_open_for_report(group, DIAL_WAIT_MS, &why);
    for (int i = 0; i < all->count; i++) {
        if (!all->qms[i].replicated)
            continue;
        json_auto_t *own = history_load(&all->qms[i], err);
        if (own == NULL)
            return false;
        insert_by_time(takeovers, own);
        json_auto_t *request = peer_request(REQUEST_HISTORY, &all->qms[i]);
        json_auto_t *reply = peer != NULL ? link_call(peer, request, ANSWER_DEADLINE_MS, &why) : NULL;
        insert_by_time(takeovers, json_object_get(reply, "takeovers"));
        if (reply == NULL && peer != NULL && why.kind != FAULT_NOT_FOUND)
            link_close(&peer);
    }
    if (peer == NULL)
        warn("takeovers by %s are left out: %s", group->peer.name, why.text);
    return true;
}

static void print_takeover(const json_t *takeover)
{
    say("%s %s", json_text(takeover, "time"), history_sentence(takeover).s);
    struct text line = {""};
    FOR_EACH_ITEM (json_object_get(takeover, "phases"), index, phase)
        TEXT_APPEND(line.s, "%s%s %.2f", index > 0 ? ", " : "", json_text(phase, "name"),
                    (double)json_int(phase, "ms") / 1000);
    say("    %s", line.s);
}

bool op_history(const struct options *options, struct error *err)
{
    struct group group;
    struct definitions all = {.count = 1};
    if (!GIVEN(options, OPT_QM))
        definitions_load(&all);
    else if (!definition_find(options->value[OPT_QM], &all.qms[0], err))
        return false;
    json_auto_t *takeovers = must(json_array());
    return group_load(&group, err) && gather(&all, &group, takeovers, err) &&
           say_list(options, takeovers, print_takeover, "No takeover is on record.");
}
