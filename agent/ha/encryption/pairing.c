#include "ha/encryption/pairing.h"

#include "base/paths.h"
#include "ha/encryption/exchange.h"
#include "ha/encryption/probe.h"
#include "ha/encryption/seal.h"
#include "ha/encryption/steps.h"
#include "state/group_file.h"
#include "state/runtime.h"

/* What an interrupted 'unpair' or pairing has left goes first. */
static bool begin(const struct group *group, const struct link *link, struct error *err)
{
    if (link_protocol(link) < PROTOCOL_ENCRYPTS)
        return FAIL(err, FAULT_REFUSED,
                    "%s runs an older release of mqha, which cannot encrypt replication; upgrade it first",
                    group->peer.name);
    runtime_mount();
    return group_exists() || seal_remove(group, err);
}

bool pairing_lead(const struct group *group, struct link *link, const struct link_key *key, bool *encrypted,
                  struct error *err)
{
    EXCHANGE(exchange, group, link);
    struct view views[2];
    if (!begin(group, link, err) || !exchange_look(&exchange, SELF, &views[SELF], err) ||
        !exchange_look(&exchange, PEER, &views[PEER], err))
        return false;
    views[SELF].committed = false; /* a survivor's settings count as a new node's do */
    if (!plan_check_settings(views, group, err))
        return false;
    *encrypted = views[SELF].wanted == ENCRYPTION_ON;
    return !*encrypted || exchange_rehearse(&exchange, key, err) ||
           FAIL(err, err->kind,
                "%s; or go without, by 'encryption = off' under [network] in " SETTINGS_FILE " on both",
                err->text);
}

json_t *pairing_follow(const struct group *group, struct link *link, const struct link_key *key,
                       json_t *introduction, int wait_ms, struct error *err)
{
    __attribute__((cleanup(probe_stop))) pid_t child =
        begin(group, link, err) ? probe_answer(group, key, err) : -1;
    json_t *message = child > 0 ? link_call(link, introduction, wait_ms, err) : NULL;
    while (text_is(json_text(message, "operation"), REQUEST_ENCRYPTION)) {
        json_auto_t *reply = steps_serve(group, message, err);
        json_decref(message);
        message = reply != NULL ? link_call(link, reply, wait_ms, err) : NULL;
    }
    return message;
}

bool pairing_adopt(const struct group *group, bool encrypted, struct error *err)
{
    return encrypted ? seal_commit(group, true, err) : seal_remove(group, err);
}
