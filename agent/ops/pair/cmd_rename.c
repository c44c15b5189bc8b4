/* Giving this node its host's new name. It leaves the cluster and joins again, while the other serves. */
#include <strings.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "ops/pair/cluster_setup.h"
#include "ops/pair/cmd_pair.h"
#include "ops/pair/relink.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"

/* Corosync finds its own node by the host's name. */
static bool check_name(const struct group *group, const char *name, struct error *err)
{
    struct utsname host;
    uname(&host);
    if (!name_is_plain(name) || !text_is(host.nodename, name))
        return FAIL(err, FAULT_REFUSED,
                    "this host is called %s; give it the name '%s' first, as with hostnamectl",
                    text_printable(host.nodename).s, text_printable(name).s);
    return strcasecmp(name, group->peer.name) != 0 ||
           FAIL(err, FAULT_REFUSED, "the other appliance is called %s; choose another name", name);
}

static bool check_cluster(struct error *err)
{
    SESSION(session);
    if (!recovery_open(&session, err) || !session_need_peer(&session, err) ||
        !session_do(&session, PEER, REQUEST_RELINK, NULL, json_pack("{ss}", "step", "look-peer"), err))
        return false;
    if (session.cib->stonith)
        return FAIL(err, FAULT_REFUSED,
                    "the fence devices know this appliance by its name; disable fencing first");
    for (int i = 0; i < session.cib->qm_count; i++)
        if (session.cib->qms[i].unmanaged)
            return FAIL(err, FAULT_REFUSED, "Pacemaker is not managing %s; end maintenance mode first",
                        session.cib->qms[i].def.name);
    return !cib_node_suspended(&session.cib->nodes[SELF]) ||
           FAIL(err, FAULT_REFUSED,
                "this appliance is suspended, and would not be afterwards; resume it first");
}

/* After a run that was killed, Pacemaker may have stopped already. */
static bool leave(struct error *err)
{
    SESSION(session);
    return session_look(&session, err) && (!session.cib->known || op_suspend(&(struct options){0}, err));
}

/* This node's own record changes last. */
static bool change_name(const char *name, struct error *err)
{
    SESSION(session);
    if (!session_open(&session, err))
        return false;
    if (session.peer == NULL)
        return FAIL(err, FAULT_UNAVAILABLE, "this needs both appliances, and %s", session.peer_problem.text);
    struct group group = session.group;
    TEXT_COPY(group.self.name, name);
    say("Stopping the cluster on this appliance.");
    if (!cluster_setup_stop(err))
        return false;
    say("Telling %s the new name.", group.peer.name);
    return session_do(&session, PEER, REQUEST_RELINK, NULL,
                      json_pack("{ss ss}", "step", "rename", "name", name), err) &&
           cluster_setup_write_corosync(&group, true, err) && group_save(&group, err);
}

static bool rejoin(struct error *err)
{
    say("Starting the cluster on this appliance.");
    if (!cluster_setup_restart_daemon(err) || !cluster_setup_start(err) || !await_group(err) ||
        !op_resume(&(struct options){0}, err) || !file_remove(RENAME_UNFINISHED, err))
        return false;
    SESSION(session);
    if (!session_look(&session, err))
        return false;
    struct error why;
    for (const struct cib_qm *qm = session.cib->qms; qm < session.cib->qms + session.cib->qm_count; qm++)
        if (qm->on[PEER].replica_active &&
            (!await_in_sync(&qm->def, &why) || !await_preferred(&qm->def, &session.group, &why)))
            warn("%s", why.text);
    return true;
}

bool op_rename_node(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_NAME];
    struct group group;
    if (!group_load(&group, err) || !check_name(&group, name, err))
        return false;
    bool begun = file_exists(RENAME_UNFINISHED), renamed = text_is(group.self.name, name);
    if (!begun && !renamed && (!check_cluster(err) || !file_write(RENAME_UNFINISHED, name, 0644, err)))
        return false;
    if (!renamed && !leave(err)) {
        if (!begun && err->kind == FAULT_REFUSED)
            file_remove(RENAME_UNFINISHED, NULL);
        return false;
    }
    if ((!renamed && !change_name(name, err)) || ((begun || !renamed) && !rejoin(err)))
        return FAIL(err, err->kind, "%s. Run this again to finish it", err->text);
    say("This appliance is called %s.", name);
    return true;
}
