/* Each queue's depth and consumers, from whichever node runs the broker. */
#include <string.h>

#include "ha/peer/glance.h"
#include "ops/admin/cmd_admin.h"
#include "ops/admin/running.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/broker/query.h"

#define DIAL_WAIT_MS 1000

static json_t *ask_peer(const struct qm *qm, struct error *err)
{
    struct group group;
    if (!group_load(&group, err))
        return NULL;
    AUTO_LINK struct link *peer = peer_open_for_report(&group, DIAL_WAIT_MS, err);
    if (peer == NULL)
        return FAIL_NULL(err, err->kind, "%s is not running here, and %s", qm->name, err->text);
    json_auto_t *request = peer_request(REQUEST_QUEUES, qm);
    return link_call(peer, request, 2 * QUERY_WAIT_MS, err);
}

static struct text number(const json_t *queue, const char *key)
{
    return json_is_integer(json_object_get(queue, key)) ? text_of("%lld", (long long)json_int(queue, key))
                                                        : text_of("-");
}

bool op_queues(const struct options *options, struct error *err)
{
    struct qm qm;
    if (!definition_find(options->value[OPT_QM], &qm, err))
        return false;
    json_auto_t *list = qm.replicated && !running_here(&qm) ? ask_peer(&qm, err) : running_queues(&qm, err);
    if (list == NULL)
        return false;
    json_t *queues = json_object_get(list, "queues");
    json_auto_t *shown =
        must(json_pack("{sO? sb}", "queues", queues, "complete", json_flag(list, "complete")));
    if (GIVEN(options, OPT_JSON))
        return say_json(shown);
    say("%12s %10s  %s", "DEPTH", "CONSUMERS", "QUEUE");
    FOR_EACH_ITEM (queues, index, queue) {
        struct text name = text_of("%s", json_text(queue, "name"));
        text_blank_controls(name.s);
        say("%12s %10s  %s", number(queue, "depth").s, number(queue, "consumers").s, name.s);
    }
    if (!json_flag(list, "complete"))
        warn("there may be more than these %zu; the broker's own tool shows all, through 'mqha exec'",
             json_array_size(queues));
    return true;
}
