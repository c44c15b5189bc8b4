/* The requests about the pair's keys, timing and shutdown. */
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ha/peer/requests.h"
#include "ops/pair/cluster_setup.h"
#include "ops/pair/relink.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/witness_file.h"
#include "system/net/interfaces.h"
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

static bool resolve_link(const struct group *group, const struct call *call)
{
    struct endpoint endpoint;
    const char *towards = json_text(call->request, "towards");
    if (towards[0] != '\0' ? !interface_towards(towards, &endpoint, call->err)
                           : !relink_resolve(group, json_text(call->request, "link"), &endpoint, call->err))
        return false;
    json_put_text(call->reply, "endpoint", endpoints_text(&endpoint, 1).s);
    return true;
}

/* Without its first link, Corosync can find its own node only by the host's name. */
static bool check_host_name(const struct group *group, struct error *err)
{
    struct utsname host;
    int id;
    uname(&host);
    return (group_find_node(group, host.nodename, &id, NULL) && id == group->self.id) ||
           FAIL(err, FAULT_REFUSED, "its host has been renamed; run 'mqha rename-node %s' there first",
                text_printable(host.nodename).s);
}

/* One step of changing the links, or a node's name; ops/pair/relink.h has them. */
static bool relink(const struct call *call)
{
    const char *step = json_text(call->request, "step");
    struct error *err = call->err;
    struct group group, sent;
    struct endpoint ends[2];
    int count;
    if (!group_load(&group, err))
        return false;
    json_put_flag(call->reply, "unfinished", file_exists(RELINK_UNFINISHED));
    if (text_is(step, "look"))
        return check_host_name(&group, err);
    if (text_is(step, "look-peer"))
        return !json_flag(call->reply, "unfinished") ||
               FAIL(err, FAULT_REFUSED,
                    "a change of the links was cut short; run 'mqha links set' again first");
    if (text_is(step, "resolve"))
        return resolve_link(&group, call);
    if (text_is(step, "check"))
        return endpoints_parse(json_text(call->request, "ends"), ends, 2, &count, err) && count == 2 &&
               relink_check(&ends[0], &ends[1], err);
    if (text_is(step, "restart"))
        return cluster_setup_restart_daemon(err);
    if (text_is(step, "finish"))
        return file_remove(RELINK_UNFINISHED, err);
    if (text_is(step, "rename"))
        return relink_rename_peer(json_text(call->request, "name"), err);
    if (!group_from_json(json_object_get(call->request, "group"), &sent, NULL) ||
        sent.self.id != group.self.id)
        return FAIL(err, FAULT_FAILED, "the step '%s' came without this node's group",
                    text_printable(step).s);
    if (text_is(step, "begin"))
        return relink_begin(&group, &sent, err);
    if (text_is(step, "store"))
        return relink_store(&sent, err);
    if (text_is(step, "replicas"))
        return relink_replicas(&sent, err);
    return FAIL(err, FAULT_FAILED, "its mqha does not know the step '%s'; upgrade it",
                text_printable(step).s);
}

/* It is the same witness, so the marks that depend on its records stay. */
static bool move_witness(const struct call *call)
{
    struct witness witness;
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_WITNESS_FILE, call->err);
    return lock >= 0 && witness_load(&witness, call->err) &&
           witness_set_addresses(&witness, json_text(call->request, "addresses"), call->err) &&
           witness_save(&witness, call->err);
}

const struct request_handler PAIR_REQUESTS[] = {
    {REQUEST_STAGE_KEY, NO_QM, stage_key, NULL},
    {REQUEST_SWITCH_KEY, NO_QM, switch_key, NULL},
    {REQUEST_RETIRE_KEY, NO_QM, retire_key, NULL},
    {REQUEST_RELOAD, NO_QM, reload, NULL},
    {REQUEST_SET_TIMING, NO_QM, set_timing, NULL},
    {REQUEST_LEAVE_GROUP, NO_QM, leave_group, NULL},
    {REQUEST_HALT, NO_QM, halt, NULL},
    {REQUEST_RELINK, NO_QM, relink, NULL},
    {REQUEST_MOVE_WITNESS, NO_QM, move_witness, NULL},
    {0},
};
