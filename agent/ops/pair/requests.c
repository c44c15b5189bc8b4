/* The requests about the pair's keys, timing and shutdown. */
#include <stdlib.h>

#include "base/spawn.h"
#include "ha/peer/requests.h"
#include "ops/pair/cluster_setup.h"
#include "state/group_file.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_read.h"
#include "system/pacemaker/tools.h"

#define SERVICE_DEADLINE_MS (15 * 60 * 1000)

/* A renewal stages the new key, switches to it, and retires the old one. Both nodes take each step before
 * either takes the next. */
static bool stage_key(const struct call *call)
{
    struct group_key key;
    struct keys keys;
    if (!key_from_json(json_object_get(call->request, "key"), &key, call->err) ||
        !keys_load(&keys, call->err))
        return false;
    if (!text_is(keys.current.hex, key.hex))
        keys.other = key;
    return keys_save(&keys, call->err);
}

static bool switch_key(const struct call *call)
{
    struct group_key key;
    return key_from_json(json_object_get(call->request, "key"), &key, call->err) &&
           cluster_setup_switch_key(&key, call->err);
}

static bool retire_key(const struct call *call)
{
    struct keys keys;
    return keys_load(&keys, call->err) && keys_save(&(struct keys){.current = keys.current}, call->err);
}

static bool reload(const struct call *call)
{
    return cluster_setup_reload(call->err);
}

static bool set_timing(const struct call *call)
{
    enum timing_profile profile;
    return timing_parse(json_text(call->request, "profile"), &profile, call->err) &&
           cluster_setup_set_timing(profile, call->err);
}

static bool leave_group(const struct call *call)
{
    return cluster_setup_remove(call->err);
}

static bool runs(const char *unit)
{
    return RUN(NULL, "systemctl", "--quiet", "is-active", unit);
}

static bool check_managed(struct error *err)
{
    struct group group;
    AUTO_XML xmlDoc *document = group_load(&group, err) ? pacemaker_query(err) : NULL;
    if (document == NULL)
        return false;
    struct cib_facts *cib = must(calloc(1, sizeof *cib));
    cib_read(xmlDocGetRootElement(document), group.self.id, cib);
    bool managed = true;
    for (int i = 0; managed && i < cib->qm_count; i++)
        if (cib->qms[i].unmanaged)
            managed =
                FAIL(err, FAULT_REFUSED,
                     "Pacemaker is not managing %s, and would leave it running; end maintenance mode with "
                     "pcs or crm first",
                     cib->qms[i].def.name);
    free(cib);
    return managed;
}

/* One step of stopping the whole group or starting it again. Both nodes take each step before either takes
 * the next. All are safe to repeat, and none is stored on disk, so booting both nodes undoes them.
 *
 *   check        that mqhad runs, since it is the scores that end the queue managers (core/score.c), and
 *                that Pacemaker manages them all
 *   announce     tells both mqhads; does nothing where Pacemaker is stopped
 *   begin-stop   has Pacemaker stop, without waiting, so that neither node takes on the other's resources
 *   stop         waits for that
 *
 *   begin-start  withdraws the announcement, or has the cluster start
 *   start        waits for that */
static bool halt(const struct call *call)
{
    const char *step = json_text(call->request, "step");
    struct error *err = call->err;
    if (text_is(step, "check"))
        return (runs("mqhad") ||
                FAIL(err, FAULT_UNAVAILABLE, "mqhad is not running; run 'systemctl start mqhad' there")) &&
               (!runs("pacemaker") || check_managed(err));
    if (text_is(step, "announce"))
        return !runs("pacemaker") || pacemaker_set_halting(true, err);
    if (text_is(step, "begin-stop"))
        return RUN(err, "systemctl", "--no-block", "stop", "pacemaker");
    if (text_is(step, "stop"))
        return spawn_run(ARGV("systemctl", "stop", "pacemaker"), NULL, SERVICE_DEADLINE_MS, NULL, err);
    if (text_is(step, "begin-start"))
        return (!runs("pacemaker") || pacemaker_set_halting(false, err)) &&
               RUN(err, "systemctl", "--no-block", "start", "mqhad", "corosync", "pacemaker");
    if (text_is(step, "start"))
        return spawn_run(ARGV("systemctl", "start", "pacemaker"), NULL, SERVICE_DEADLINE_MS, NULL, err);
    return FAIL(err, FAULT_FAILED, "its mqha does not know the step '%s'; upgrade it",
                text_printable(step).s);
}

const struct request_handler PAIR_REQUESTS[] = {
    {REQUEST_STAGE_KEY, NO_QM, stage_key, NULL},
    {REQUEST_SWITCH_KEY, NO_QM, switch_key, NULL},
    {REQUEST_RETIRE_KEY, NO_QM, retire_key, NULL},
    {REQUEST_RELOAD, NO_QM, reload, NULL},
    {REQUEST_SET_TIMING, NO_QM, set_timing, NULL},
    {REQUEST_LEAVE_GROUP, NO_QM, leave_group, NULL},
    {REQUEST_HALT, NO_QM, halt, NULL},
    {0},
};
