#include "ops/pair/cluster_setup.h"

#include <glob.h>
#include <pwd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/encryption/pairing.h"
#include "ha/encryption/seal.h"
#include "ha/replica/replica.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "system/corosync/config.h"
#include "system/drbd/control.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_read.h"
#include "system/pacemaker/tools.h"
#include "system/tls/crypto.h"

#define SERVICE_DEADLINE_MS (5 * 60 * 1000)
#define SYSTEMCTL(err, ...) spawn_run(ARGV("systemctl", __VA_ARGS__), NULL, SERVICE_DEADLINE_MS, NULL, err)

bool cluster_setup_check_unused(struct error *err)
{
    AUTO_FREE char *config = file_read(COROSYNC_CONFIG_FILE, NULL);
    if (config != NULL && !corosync_config_is_example(config) && !text_starts(config, "# Written by mqha"))
        return FAIL(err, FAULT_REFUSED, COROSYNC_CONFIG_FILE " already describes a cluster");
    AUTO_FREE char *text = file_read(CIB_FILE, NULL);
    AUTO_XML xmlDoc *cib = text != NULL ? xml_parse(text, NULL) : NULL;
    int foreign = cib != NULL ? cib_count_foreign_resources(xmlDocGetRootElement(cib)) : 0;
    return foreign == 0 || FAIL(err, FAULT_REFUSED, "Pacemaker already has %d resources here", foreign);
}

static bool put_aside(const char *pattern, const char *directory, struct error *err)
{
    glob_t found;
    bool done = true;
    if (glob(pattern, 0, NULL, &found) != 0)
        return true;
    for (size_t i = 0; done && i < found.gl_pathc; i++)
        done = directory == NULL ? file_remove(found.gl_pathv[i], err)
                                 : file_make_directories(directory, err) &&
                                       RUN(err, "mv", "--", found.gl_pathv[i], directory);
    globfree(&found);
    return done;
}

/* directory may be NULL, to keep nothing. */
static bool clear_cluster_files(const char *directory, struct error *err)
{
    return put_aside(COROSYNC_CONFIG_FILE, directory, err) && put_aside(COROSYNC_KEY_FILE, directory, err) &&
           put_aside(CIB_FILE, directory, err) && put_aside(CIB_DIR "/cib*", NULL, err);
}

static bool write_corosync_key(const struct group_key *key, struct error *err)
{
    uint8_t bytes[COROSYNC_KEY_BYTES];
    crypto_derive(key->hex, "corosync", bytes, sizeof bytes);
    return file_write_bytes(COROSYNC_KEY_FILE, bytes, sizeof bytes, 0400, err);
}

bool cluster_setup_write_corosync(const struct group *group, bool with_peer, struct error *err)
{
    AUTO_FREE char *text = corosync_config_text(group, with_peer);
    return file_write(COROSYNC_CONFIG_FILE, text, 0644, err);
}

static bool write_initial_cib(struct error *err)
{
    const struct passwd *owner = getpwnam("hacluster");
    if (owner == NULL)
        return FAIL(err, FAULT_UNAVAILABLE, "Pacemaker is not installed; install it");
    /* Pacemaker 3 would convert a CIB of the older schema anew for every decision. */
    bool three = file_exists("/usr/share/pacemaker/pacemaker-4.0.rng");
    AUTO_FREE char *text = cib_initial_text(three ? "pacemaker-4.0" : "pacemaker-3.7");
    return file_write(CIB_FILE, text, 0600, err) && (chown(CIB_FILE, owner->pw_uid, owner->pw_gid) == 0 ||
                                                     FAIL_ERRNO(err, "cannot change the owner of " CIB_FILE));
}

bool cluster_setup_stop(struct error *err)
{
    return SYSTEMCTL(err, "stop", "pacemaker", "corosync");
}

bool cluster_setup_restart_daemon(struct error *err)
{
    return SYSTEMCTL(err, "restart", "mqhad");
}

bool cluster_setup_configure(const struct group *group, const struct group_key *key, bool founding,
                             struct error *err)
{
    struct text backup = text_of(STATE_DIR "/replaced-%.19s", clock_iso(clock_wall()).s);
    return cluster_setup_stop(err) && clear_cluster_files(backup.s, err) && write_corosync_key(key, err) &&
           cluster_setup_write_corosync(group, true, err) && (!founding || write_initial_cib(err)) &&
           keys_save(&(struct keys){.current = *key}, err) && group_save(group, err);
}

bool cluster_setup_start(struct error *err)
{
    if (!SYSTEMCTL(err, "enable", "--now", "mqha-peer", "mqhad", "corosync", "pacemaker",
                   "mqha-verify.timer"))
        return false;
    sync(); /* systemd does not sync the links that it makes */
    return true;
}

bool cluster_setup_remove(struct error *err)
{
    struct group group;
    bool described = group_load(&group, NULL);
    /* The peer service may be the one running this, so it is not waited for. */
    return SYSTEMCTL(err, "stop", "mqhad") &&
           SYSTEMCTL(err, "disable", "--now", "mqha-verify.timer", "mqhad", "pacemaker", "corosync") &&
           clear_cluster_files(NULL, err) && file_remove(GROUP_FILE, err) && file_remove(KEYS_FILE, err) &&
           file_remove(WITNESS_FILE, err) && (!described || seal_remove(&group, err)) &&
           file_remove(STONITH_FILE, err) && file_remove(NEIGHBOURS_FILE, err) &&
           file_remove(PEER_ROOM_FILE, err) && file_remove_tree(STATE_DIR "/unfinished", err) &&
           SYSTEMCTL(err, "disable", "--now", "--no-block", "mqha-peer");
}

static bool each_replica(bool (*action)(const struct qm *qm, const struct replica *state, struct error *err),
                         struct error *err)
{
    FOR_EACH_DEFINITION (qm) {
        struct replica state;
        AUTO_CLOSE int lock = qm->replicated ? lock_take(qm, LOCK_REPLICA, err) : -1;
        if (qm->replicated && (lock < 0 || !drbd_state(drbd_of(qm), &state, err) || !action(qm, &state, err)))
            return false;
    }
    return true;
}

bool cluster_setup_switch_key(const struct group_key *key, struct error *err)
{
    struct keys keys;
    if (!keys_load(&keys, err))
        return false;
    if (!text_is(keys.current.hex, key->hex))
        keys = (struct keys){.current = *key, .other = keys.current};
    return keys_save(&keys, err) && write_corosync_key(key, err) && each_replica(replica_reconfigure, err);
}

bool cluster_setup_set_timing(enum timing_profile profile, struct error *err)
{
    struct group group;
    if (!group_load(&group, err))
        return false;
    group.timing = profile;
    return group_save(&group, err) && cluster_setup_write_corosync(&group, true, err) &&
           each_replica(replica_reconfigure, err) && cluster_setup_restart_daemon(err);
}

bool cluster_setup_reload(struct error *err)
{
    return RUN(err, "corosync-cfgtool", "-R");
}

static bool drop_old_peer(const struct qm *qm, const struct replica *state, struct error *err)
{
    return state->role == ROLE_NONE || drbd_drop_peer(drbd_of(qm), err);
}

static bool connect_new_peer(const struct qm *qm, const struct replica *state, struct error *err)
{
    return state->role == ROLE_NONE || (replica_configure(qm, err) && replica_reconnect(qm, err));
}

bool cluster_setup_replace_peer(const struct group *old, const struct group *fresh,
                                const struct group_key *key, bool encrypted, struct error *err)
{
    if (!cluster_setup_write_corosync(old, false, err) || !cluster_setup_reload(err))
        return false;
    pacemaker_forget_node(old->peer.name, NULL); /* fails if an earlier attempt has done it */
    return write_corosync_key(key, err) && cluster_setup_write_corosync(fresh, true, err) &&
           cluster_setup_reload(err) && each_replica(drop_old_peer, err) &&
           keys_save(&(struct keys){.current = *key}, err) && group_save(fresh, err) &&
           pairing_adopt(fresh, encrypted, err) && each_replica(connect_new_peer, err) &&
           cluster_setup_restart_daemon(err);
}
