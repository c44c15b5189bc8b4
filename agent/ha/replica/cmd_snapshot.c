/* The snapshots of copies that lost a partition. */
#include "ha/replica/cmd_replica.h"
#include "ha/replica/snapshots.h"
#include "programs/cli/session.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"

/* An array of both nodes' snapshots, each with its "node" and whether it is "local". */
static json_t *gather(struct session *session, const char *only, bool locks, struct error *err)
{
    struct qm named;
    if ((only != NULL && !definition_find(only, &named, err)) ||
        !(locks ? session_open : session_look)(session, err))
        return NULL;
    json_auto_t *snapshots = must(json_array());
    FOR_EACH_DEFINITION (qm) {
        bool wanted = qm->phase == PHASE_READY && (only == NULL || text_is(qm->name, only));
        for (int side = SELF; wanted && side <= (qm->replicated && session->peer != NULL ? PEER : SELF);
             side++) {
            json_auto_t *reply = session_ask(session, side, REQUEST_SNAPSHOTS, qm, NULL, err);
            if (reply == NULL)
                return NULL;
            FOR_EACH_ITEM (json_object_get(reply, "snapshots"), index, snapshot) {
                json_put_text(snapshot, "node", session_name(session, side));
                json_put_flag(snapshot, "local", side == SELF);
                json_array_append(snapshots, snapshot);
            }
        }
    }
    return json_incref(snapshots);
}

static void print_snapshot(const json_t *snapshot)
{
    const char *mounted = json_text(snapshot, "mounted_at");
    say("%s  QM(%s)  on %s  taken %s%s%s%s", json_text(snapshot, "name"), json_text(snapshot, "qm"),
        json_text(snapshot, "node"), json_text(snapshot, "created"),
        json_flag(snapshot, "valid") ? "" : "  INVALID", mounted[0] != '\0' ? "  mounted at " : "", mounted);
}

bool op_list_snapshots(const struct options *options, struct error *err)
{
    SESSION(session);
    json_auto_t *snapshots = gather(&session, options->value[OPT_QM], false, err);
    if (snapshots == NULL)
        return false;
    if (session.grouped && session.peer == NULL)
        warn("%s was not reached, so its snapshots are not listed", session.group.peer.name);
    return say_list(options, snapshots, print_snapshot, "There are no snapshots.");
}

static bool find_local(struct session *session, const char *name, struct qm *qm, struct error *err)
{
    json_auto_t *snapshots = gather(session, NULL, true, err);
    FOR_EACH_ITEM (snapshots, index, snapshot) {
        if (!text_is(json_text(snapshot, "name"), name))
            continue;
        if (!json_flag(snapshot, "local"))
            return FAIL(err, FAULT_NOT_FOUND, "that snapshot is on %s; run this there",
                        json_text(snapshot, "node"));
        return definition_find(json_text(snapshot, "qm"), qm, err);
    }
    return snapshots != NULL &&
           FAIL(err, FAULT_NOT_FOUND, "there is no snapshot '%s'; 'mqha snapshot list' shows them",
                text_printable(name).s);
}

bool op_mount_snapshot(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_SNAPSHOT];
    struct qm qm;
    SESSION(session);
    if (!find_local(&session, name, &qm, err) || !snapshot_mount(&qm, name, err))
        return false;
    say("%s", snapshot_directory(name).s);
    return true;
}

bool op_unmount_snapshot(const struct options *options, struct error *err)
{
    struct qm qm;
    SESSION(session);
    return find_local(&session, options->value[OPT_SNAPSHOT], &qm, err) &&
           snapshot_unmount(&qm, options->value[OPT_SNAPSHOT], err);
}

bool op_drop_snapshot(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_SNAPSHOT];
    struct qm qm;
    SESSION(session);
    if (!find_local(&session, name, &qm, err) ||
        !confirm(options,
                 text_of("This destroys the snapshot, and the messages of %s that only it has.", qm.name).s,
                 err) ||
        !snapshot_drop(&qm, name, err))
        return false;
    say("The snapshot is dropped.");
    return true;
}
