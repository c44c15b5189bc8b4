#include "ops/qm/history.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "state/takeover_times.h"

#define ANSWER_DEADLINE_MS 2000

static const char *const HANDOVER[] = {
    [STEP_STOP_BEGAN] = "stop_began", [STEP_STOPPED] = "stopped", [STEP_DEMOTED] = "demoted"};

static struct text path_of(const struct qm *qm)
{
    return text_of(QM_DIR "/%s.history", qm->id);
}

void history_tell_steps(const struct qm *qm, json_t *reply)
{
    struct steps steps = takeover_times_load(qm);
    int64_t now = clock_now();
    /* Only those that ended its last service. */
    for (size_t step = 0; step < COUNT(HANDOVER); step++)
        if (steps.at[step] > steps.at[STEP_MOUNTED])
            json_put_int(reply, HANDOVER[step], now - steps.at[step]);
}

static void ask_for_steps(const struct qm *qm, const struct group *group, struct steps *steps)
{
    json_auto_t *request = peer_request(REQUEST_STEPS, qm);
    AUTO_LINK struct link *link = peer_open(group, timing_of(group->timing).silence_ms, NULL, NULL);
    json_auto_t *reply = link != NULL ? link_call(link, request, ANSWER_DEADLINE_MS, NULL) : NULL;
    int64_t now = clock_now();
    for (size_t step = 0; step < COUNT(HANDOVER); step++) {
        int64_t ago = json_int(reply, HANDOVER[step]);
        steps->at[step] = ago > 0 ? now - ago : 0;
    }
    /* The reply's own time on its way must not put the demotion after the promotion. */
    if (steps->at[STEP_DEMOTED] > steps->at[STEP_PROMOTE_BEGAN] &&
        steps->at[STEP_DEMOTED] < steps->at[STEP_SERVING])
        steps->at[STEP_DEMOTED] = steps->at[STEP_PROMOTE_BEGAN];
}

static json_t *describe(const struct qm *qm, const struct group *group, enum cause cause,
                        const struct steps *steps)
{
    struct timing timing = timing_of(group->timing);
    struct phases phases = takeover_phases(steps, cause, &timing);
    json_t *list = must(json_array());
    json_int_t total = 0;
    for (int i = 0; i < phases.count; i++) {
        json_array_append_new(
            list, json_pack("{ss sI}", "name", phases.each[i].name, "ms", (json_int_t)phases.each[i].ms));
        total += phases.each[i].ms;
    }
    int64_t began = clock_wall() - (clock_now() - steps->at[STEP_SERVING]) - total;
    return must(json_pack("{ss ss ss ss ss sI so}", "time", clock_iso(began).s, "qm", qm->name, "from",
                          group->peer.name, "to", group->self.name, "cause", cause_name(cause), "total_ms",
                          total, "phases", list));
}

json_t *history_load(const struct qm *qm, struct error *err)
{
    struct error why;
    json_auto_t *object = json_read_file(path_of(qm).s, &why);
    if (json_is_array(json_object_get(object, "takeovers")))
        return json_incref(json_object_get(object, "takeovers"));
    if (object != NULL || why.kind == FAULT_NOT_FOUND)
        return must(json_array());
    return FAIL_NULL(err, why.kind, "%s; remove it to begin a new history", why.text);
}

bool history_record(const struct qm *qm, enum cause cause, int64_t lost_at, struct error *err)
{
    struct group group;
    json_auto_t *takeovers = history_load(qm, err);
    if (takeovers == NULL || !group_load(&group, err))
        return false;
    struct steps steps = takeover_times_load(qm);
    if (steps.at[STEP_SERVING] == 0)
        return FAIL(err, FAULT_NOT_FOUND, "its steps were not noted");
    steps.at[STEP_PEER_LOST] = lost_at;
    if (cause != CAUSE_PEER_LOST)
        ask_for_steps(qm, &group, &steps);

    json_t *takeover = describe(qm, &group, cause, &steps);
    log_info("%s: took over from %s in %d ms, because %s", qm->name, group.peer.name,
             (int)json_int(takeover, "total_ms"), cause_words(cause));
    json_array_append_new(takeovers, takeover);
    while (json_array_size(takeovers) > HISTORY_MAX)
        json_array_remove(takeovers, 0);
    json_auto_t *object = must(json_pack("{sO}", "takeovers", takeovers));
    return json_write_file(path_of(qm).s, object, 0644, err);
}

struct text history_sentence(const json_t *takeover)
{
    return text_of("%s went from %s to %s in %.2f s: %s", json_text(takeover, "qm"),
                   json_text(takeover, "from"), json_text(takeover, "to"),
                   (double)json_int(takeover, "total_ms") / 1000,
                   cause_words(cause_find(json_text(takeover, "cause"))));
}

bool history_remove(const struct qm *qm, struct error *err)
{
    return takeover_times_remove(qm, err) && file_remove(path_of(qm).s, err);
}
