#include "ha/peer/requests.h"

#include "state/definitions.h"

static bool find_subject(enum subject subject, const json_t *request, struct qm *qm, struct error *err)
{
    struct qm sent;
    if (subject == NO_QM)
        return true;
    if (!definition_from_json(json_object_get(request, "qm"), subject == SENT_QM ? qm : &sent, err))
        return false;
    return subject == SENT_QM || (definition_load(sent.id, qm, NULL) && text_is(qm->uid, sent.uid)) ||
           FAIL(err, FAULT_NOT_FOUND, "it has no copy of %s; 'mqha clean %s' makes one", sent.name,
                sent.name);
}

static json_t *run(const struct request_handler *handler, const json_t *request, struct error *err)
{
    struct qm qm;
    json_auto_t *reply = must(json_object());
    /* The error goes to the peer, so it must be set even if a handler gives no reason. */
    error_set(err, FAULT_FAILED, "the request '%s' failed", handler->name);
    bool done = find_subject(handler->subject, request, &qm, err) &&
                (handler->plain != NULL ? handler->plain(&qm, err)
                                        : handler->handle(&(struct call){&qm, request, reply, err}));
    return done ? json_incref(reply) : NULL;
}

json_t *requests_dispatch(const struct request_handler *const *tables, const json_t *request,
                          struct error *err)
{
    const char *name = json_text(request, "operation");
    for (; *tables != NULL; tables++)
        for (const struct request_handler *handler = *tables; handler->name != NULL; handler++)
            if (text_is(handler->name, name))
                return run(handler, request, err);
    return FAIL_NULL(err, FAULT_FAILED, "its mqha does not know the request '%s'; upgrade it",
                     text_printable(name).s);
}
