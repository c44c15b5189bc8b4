#include "system/drbd/control.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "system/drbd/events.h"
#include "system/drbd/metadata.h"
#include "system/drbd/net_request.h"

#define MODULE_FILE "/proc/drbd"
#define STATE_DEADLINE_MS 10000
#define DEFAULT_AL_EXTENTS 1237

struct text drbd_config_file(struct drbd_resource res)
{
    return text_of("/etc/drbd.d/%s.res", res.name);
}

/* A main file of our own keeps out the site's common section and its usage-count setting. drbdadm
 * remembers it for the kernel's calls, and must work while the replication address is missing. */
static struct text main_file(struct drbd_resource res)
{
    return text_of(QM_DIR "/%s.drbd", res.name + strlen(DRBD_RESOURCE_PREFIX));
}

static struct text minor_of(struct drbd_resource res)
{
    return text_of("%d", res.minor);
}

/* Not for a command that takes the net section: connect on 8.4, new-peer, net-options, up or a whole adjust.
 */
#define ADM(res, err, ...) RUN(err, "drbdadm", "-c", main_file(res).s, __VA_ARGS__, res.name)

int drbd_module(struct error *err)
{
    struct error why;
    if (!file_exists(MODULE_FILE) && !RUN(&why, "modprobe", "drbd")) {
        error_set(err, FAULT_UNAVAILABLE, "the DRBD module does not load; install it for this kernel (%s)",
                  why.text);
        return 0;
    }
    AUTO_FREE char *text = file_read(MODULE_FILE, err);
    if (text == NULL)
        return 0;
    if (text_starts(text, "version: 8.4."))
        return 8;
    if (text_starts(text, "version: 9."))
        return 9;
    error_set(err, FAULT_UNAVAILABLE, "mqha needs DRBD 8.4 or 9, and this kernel has %.16s", text);
    return 0;
}

bool drbd_write_config(const struct drbd_setup *setup, struct error *err)
{
    AUTO_FREE char *text = drbd_config_text(setup);
    struct text resource = drbd_config_file(drbd_of(setup->qm));
    return file_write(resource.s, text, 0600, err) &&
           file_write(main_file(drbd_of(setup->qm)).s,
                      text_of(DRBD_GLOBAL_SECTION "include \"%s\";\n", resource.s).s, 0600, err);
}

bool drbd_remove_config(struct drbd_resource res, struct error *err)
{
    return file_remove(main_file(res).s, err) && file_remove(drbd_config_file(res).s, err);
}

/* A takeover reads the state several times, and this way starts no process. */
static bool steady_state(struct drbd_resource res, struct replica *replica)
{
    int minor = res.minor;
    AUTO_FREE char *text = file_read(MODULE_FILE, NULL);
    AUTO_FREE char *sectors = file_read(text_of("/sys/block/drbd%d/size", minor).s, NULL);
    if (!text_starts(text, "version: 8.4.") || sectors == NULL || !drbd_parse_steady(text, minor, replica))
        return false;
    replica->size_kb = text_int_or(text_trim(sectors), 0) / 2;
    return true;
}

char *drbd_all_states(int deadline_ms, struct error *err)
{
    char *text = NULL;
    spawn_run(ARGV("drbdsetup", "events2", "--now", "--statistics", "all"), NULL, deadline_ms, &text, err);
    return text;
}

bool drbd_state(struct drbd_resource res, struct replica *replica, struct error *err)
{
    *replica = (struct replica){0};
    if (file_missing(MODULE_FILE) || steady_state(res, replica))
        return true;
    AUTO_FREE char *all = drbd_all_states(STATE_DEADLINE_MS, err);
    return all != NULL && drbd_state_among(all, res, replica, err);
}

bool drbd_state_among(const char *all, struct drbd_resource res, struct replica *replica, struct error *err)
{
    AUTO_FREE char *text = must(strdup(all));
    char *rest;
    for (char *row = strtok_r(text, "\n", &rest); row != NULL; row = strtok_r(NULL, "\n", &rest)) {
        struct drbd_line line = drbd_parse_line(row);
        if (line.kind == DRBD_LINE_COMPLETE)
            return true;
        if (text_is(line.resource, res.name))
            drbd_apply_line(&line, replica);
    }
    return FAIL(err, FAULT_FAILED, "drbdsetup did not give the whole state of %s", res.name);
}

bool drbd_state_in_hook(struct drbd_resource res, struct replica *replica, struct error *err)
{
    if (drbd_module(NULL) != 8)
        return drbd_state(res, replica, err);
    AUTO_FREE char *text = file_read(MODULE_FILE, err);
    return text != NULL && (drbd_parse_proc(text, res.minor, replica) ||
                            FAIL(err, FAULT_FAILED, MODULE_FILE " does not show %s", res.name));
}

bool drbd_read_metadata(struct drbd_resource res, struct drbd_metadata *metadata, struct error *err)
{
    AUTO_FREE char *text = NULL;
    if (!RUN_OUTPUT(&text, err, "drbdadm", "-c", main_file(res).s, "get-gi", res.name))
        return false;
    /* Current, bitmap and two history UUIDs, then flags, of which both versions put these two first. */
    enum {
        BITMAP = 1,
        CONSISTENT = 4,
        WAS_UP_TO_DATE,
        FIELDS
    };
    unsigned long long fields[FIELDS];
    char *next = text;
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = strtoull(next, &next, 16);
        if (*next++ != ':')
            return FAIL(err, FAULT_FAILED, "cannot read the DRBD metadata of %s", res.name);
    }
    metadata->disk = !fields[CONSISTENT]       ? DISK_INCONSISTENT
                     : !fields[WAS_UP_TO_DATE] ? DISK_OUTDATED
                                               : DISK_CONSISTENT;
    metadata->has_own_changes = fields[BITMAP] != 0;
    return true;
}

bool drbd_create_metadata(struct drbd_resource res, const char *backing, struct error *err)
{
    return metadata_erase(backing, err) && ADM(res, err, "create-md", "--force");
}

bool drbd_wipe_metadata(struct drbd_resource res, struct error *err)
{
    return !file_exists(main_file(res).s) || ADM(res, err, "wipe-md", "--force");
}

bool drbd_attach(struct drbd_resource res, struct error *err)
{
    struct replica replica;
    if (!drbd_state(res, &replica, err))
        return false;
    if (replica.disk <= DISK_DISKLESS && !metadata_move_to_end(metadata_record_file(res.minor).s, err))
        return false;
    if (drbd_module(NULL) == 9) {
        if (!ADM(res, err, "adjust", "--skip-net"))
            return false;
    } else if ((replica.role == ROLE_NONE && !ADM(res, err, "new-resource")) ||
               (replica.disk == DISK_UNKNOWN && !ADM(res, err, "new-minor")) ||
               (replica.disk <= DISK_DISKLESS && !ADM(res, err, "attach"))) {
        return false;
    }
    return drbd_state(res, &replica, err) &&
           (replica.disk > DISK_DISKLESS ||
            FAIL(err, FAULT_FAILED, "the disk of %s did not attach", res.name));
}

bool drbd_detach(struct drbd_resource res, struct error *err)
{
    struct replica replica;
    return drbd_state(res, &replica, err) &&
           (replica.disk <= DISK_DISKLESS || RUN(err, "drbdsetup", "detach", minor_of(res).s));
}

static bool send_net_section(struct drbd_resource res, enum net_change change, struct error *err)
{
    int module = drbd_module(err);
    AUTO_FREE char *line = NULL;
    struct net_request request;
    if (module == 0 ||
        !RUN_OUTPUT(&line, err, "drbdadm", "-d", "-c", main_file(res).s, module == 9 ? "new-peer" : "connect",
                    res.name) ||
        !net_request_parse(line, module, change, &request, err))
        return false;
    if (request.left_out.s[0] != '\0')
        log_warning("%s was edited, and its %s is ignored", drbd_config_file(res).s, request.left_out.s);
    return drbd_request_send(&request.request, "configure its connection", err);
}

/* On 9 the peer is an object that outlives a disconnect. If it exists these fail, and change nothing. */
static void define_peer(struct drbd_resource res)
{
    send_net_section(res, NET_CREATE, NULL);
    ADM(res, NULL, "new-path");
    ADM(res, NULL, "peer-device-options");
}

bool drbd_invalidate(struct drbd_resource res, struct error *err)
{
    if (drbd_module(NULL) != 9)
        return ADM(res, err, "invalidate");
    define_peer(res);
    return ADM(res, err, "invalidate", "--force");
}

bool drbd_skip_first_copy(struct drbd_resource res, struct error *err)
{
    struct replica replica;
    if (!RUN(err, "drbdsetup", "new-current-uuid", minor_of(res).s, "--clear-bitmap"))
        return false;
    for (int64_t deadline = clock_now() + STATE_DEADLINE_MS; drbd_state(res, &replica, err);) {
        if (replica_in_sync(&replica))
            return true;
        if (!clock_retry(deadline, 20))
            return FAIL(err, FAULT_FAILED, "DRBD did not take the new copies of %s for current", res.name);
    }
    return false;
}

bool drbd_verify(struct drbd_resource res, struct error *err)
{
    /* The drbdadm of 8.4 does not pass the option on. */
    return drbd_module(NULL) == 9 ? ADM(res, err, "verify", "--start=0")
                                  : RUN(err, "drbdsetup", "verify", minor_of(res).s, "--start=0");
}

bool drbd_resend_marked(struct drbd_resource res, struct error *err)
{
    return ADM(res, err, "invalidate-remote", "--reset-bitmap=no");
}

bool drbd_connect(struct drbd_resource res, bool discard, struct error *err)
{
    if (drbd_module(NULL) != 9)
        return send_net_section(res, discard ? NET_CREATE_DISCARD : NET_CREATE, err);
    define_peer(res);
    return discard ? ADM(res, err, "connect", "--discard-my-data") : ADM(res, err, "connect");
}

static bool disconnect(struct drbd_resource res, struct error *err)
{
    if (drbd_module(NULL) == 9)
        return ADM(res, err, "disconnect", "--force");
    /* This host's address comes first. */
    char ends[2][32] = {""};
    AUTO_FREE char *text = file_read(drbd_config_file(res).s, err);
    const char *next = text;
    for (int i = 0; i < 2 && next != NULL && (next = strstr(next + 1, "  address ")) != NULL; i++)
        sscanf(next, " address %31[0-9.:]", ends[i]);
    return text != NULL && drbd_request_disconnect(ends[0], ends[1], err);
}

bool drbd_disconnect(struct drbd_resource res, struct error *err)
{
    struct replica replica;
    return disconnect(res, err) ||
           (drbd_state(res, &replica, NULL) && replica.connection == CONNECTION_STANDALONE);
}

bool drbd_down(struct drbd_resource res, struct error *err)
{
    /* On 9 a primary lets its peer go once that has outdated its disk, which one without a disk cannot do. */
    struct replica replica;
    return RUN(err, "drbdsetup", "down", res.name) ||
           (drbd_state(res, &replica, NULL) && replica.role == ROLE_SECONDARY &&
            replica.disk < DISK_OUTDATED && drbd_disconnect(res, err) &&
            RUN(err, "drbdsetup", "down", res.name));
}

bool drbd_primary(struct drbd_resource res, bool force, struct error *err)
{
    if (drbd_module(NULL) != 9)
        return drbd_request_role(res.minor, COMMAND_PRIMARY, force, err);
    return force ? RUN(err, "drbdsetup", "primary", res.name, "--force")
                 : RUN(err, "drbdsetup", "primary", res.name);
}

static bool await_connection_settled(struct drbd_resource res, struct error *err)
{
    int64_t deadline = clock_now() + STATE_DEADLINE_MS;
    do {
        struct replica replica;
        if (!drbd_state(res, &replica, err))
            return false;
        if (!replica.closing)
            return true;
    } while (clock_retry(deadline, 10));
    return FAIL(err, FAULT_TIMEOUT, "DRBD is still closing the connection of %s; check the disk", res.name);
}

static bool size_activity_log(struct drbd_resource res, int extents, struct error *err)
{
    return RUN(err, "drbdsetup", "disk-options", minor_of(res).s, text_of("--al-extents=%d", extents).s);
}

/* Each change of the log's size empties it. That waits until no write holds an extent, under a lock that
 * closing a connection needs before it lets go of the peer's writes. So the two must never meet. */
bool drbd_empty_activity_log(struct drbd_resource res, struct error *err)
{
    return drbd_module(NULL) != 9 ||
           (await_connection_settled(res, err) && size_activity_log(res, DEFAULT_AL_EXTENTS + 1, err) &&
            size_activity_log(res, DEFAULT_AL_EXTENTS, err));
}

bool drbd_secondary(struct drbd_resource res, struct error *err)
{
    return drbd_module(NULL) == 9 ? RUN(err, "drbdsetup", "secondary", res.name)
                                  : drbd_request_role(res.minor, COMMAND_SECONDARY, false, err);
}

bool drbd_outdate(struct drbd_resource res, struct error *err)
{
    /* With some tools on module 9, drbdadm's outdate fails and leaves the disk UpToDate. */
    struct replica replica;
    if (!RUN(err, "drbdsetup", "outdate", minor_of(res).s) || !drbd_state(res, &replica, err))
        return false;
    return replica.disk == DISK_OUTDATED || replica.disk == DISK_INCONSISTENT ||
           FAIL(err, FAULT_FAILED, "the disk of %s is %s after outdating it", res.name,
                disk_name(replica.disk));
}

bool drbd_resume_io(struct drbd_resource res, struct error *err)
{
    return RUN(err, "drbdsetup", "resume-io", minor_of(res).s);
}

bool drbd_prepare_growth(struct drbd_resource res, const char *backing, struct error *err)
{
    /* After a growth that was cut short, DRBD has yet to move the metadata. */
    struct text record = metadata_record_file(res.minor);
    return metadata_record_end(record.s, backing, NULL) ||
           (drbd_resize(res, err) && metadata_record_end(record.s, backing, err));
}

bool drbd_resize(struct drbd_resource res, struct error *err)
{
    /* 9 moves no metadata until both volumes have grown, but drbdadm would record the new end at once. */
    return drbd_module(NULL) == 9 ? RUN(err, "drbdsetup", "resize", minor_of(res).s)
                                  : ADM(res, err, "resize");
}

bool drbd_resize_alone(struct drbd_resource res, struct error *err)
{
    return RUN(err, "drbdsetup", "resize", minor_of(res).s, "--assume-peer-has-space");
}

bool drbd_apply_net_options(const struct drbd_setup *setup, struct error *err)
{
    return send_net_section(drbd_of(setup->qm), NET_UPDATE, err);
}

bool drbd_drop_peer(struct drbd_resource res, struct error *err)
{
    return drbd_disconnect(res, err) && (drbd_module(NULL) != 9 || ADM(res, err, "del-peer"));
}
