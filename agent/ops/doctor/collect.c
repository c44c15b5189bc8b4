#include "ops/doctor/collect.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/replica/replica.h"
#include "ha/replica/snapshots.h"
#include "ha/service/config.h"
#include "ha/service/pid_files.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/settings.h"
#include "state/witness_file.h"
#include "system/broker/durability.h"
#include "system/broker/installation.h"
#include "system/broker/probe.h"
#include "system/broker/release.h"
#include "system/corosync/config.h"
#include "system/drbd/control.h"
#include "system/drbd/kernels.h"
#include "system/net/interfaces.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"
#include "system/tls/tcp.h"

#define BACKGROUND_NICE 10
#define DIAL_WAIT_MS 1500 /* long enough for a second SYN */
#define SYSTEMD_DEADLINE_MS 10000
#define AGENT_DIR "/usr/lib/ocf/resource.d/mqha/"
#define UNITS "corosync", "pacemaker", "mqhad", "mqha-peer"

struct node {
    struct group group;
    struct keys keys;
    struct utsname host;
    int module;
    json_t *pools; /* by name, the free megabytes or -1 */
    json_t *extents;
    json_t *releases; /* by file */
    json_t *too_old;  /* by profile and file, the error or "" */
};

static bool is_frozen(const struct qm *qm)
{
    struct replica state;
    return qm->replicated &&
           (mark_get(qm, MARK_DISK_STALLED) != 0 || !drbd_state(drbd_of(qm), &state, NULL) || state.frozen);
}

bool collect_frozen(void)
{
    FOR_EACH_DEFINITION (qm)
        if (is_frozen(qm))
            return true;
    return false;
}

int collect_take_slot(const char *directory, struct error *err)
{
    for (int slot = 0; slot < COLLECT_SLOTS; slot++) {
        int lock = file_lock(text_of("%s/%d.lock", directory, slot).s, 0, NULL);
        if (lock >= 0)
            return lock;
    }
    error_set(err, FAULT_UNAVAILABLE,
              "%d earlier checks have not ended; look there for a disk, a mount or a name service that hangs",
              COLLECT_SLOTS);
    return -1;
}

static void look_at_store(const struct qm *qm, json_t *need)
{
    struct profile profile;
    if (!profile_load(qm->profile, &profile, NULL))
        return;
    struct writer writer = version_guard_writer(qm, &profile);
    json_put_text(need, "program", writer.program);
    json_put_text(need, "series", writer.series);
    json_put_text(need, "store_warning", durability_judge_store(&profile, volume_layout_data(qm).s).s);
}

json_t *collect_needs(void)
{
    json_t *needs = must(json_object());
    FOR_EACH_DEFINITION (qm) {
        struct usage usage;
        if (!qm->replicated || is_frozen(qm) || !volume_layout_check(qm, NULL) ||
            !filesystem_usage(path_mount(qm).s, &usage))
            continue;
        json_t *need = must(json_pack("{si}", "volume_percent", usage.percent));
        json_auto_t *setup = config_applied(qm, NULL);
        AUTO_FREE char *run = setup != NULL ? bundle_text(setup, RUN_SETTINGS_NAME, NULL) : NULL;
        if (run != NULL)
            json_put_text(need, "run", run);
        look_at_store(qm, need);
        json_object_set_new(needs, qm->name, need);
    }
    return needs;
}

static json_t *look_at_kernels(const struct node *node)
{
    struct text path;
    const char *running = node->host.release;
    struct text next = kernel_next("", running);
    json_t *kernel = must(json_pack("{si}", "loaded", node->module));
    json_put_text(kernel, "running", running);
    json_put_flag(kernel, "running_has_module", kernel_find_module("", running, &path));
    json_put_text(kernel, "next", next.s);
    json_put_flag(kernel, "next_has_module", kernel_find_module("", next.s, &path));
    if (!text_is(next.s, running) && file_exists(path.s))
        json_put_int(kernel, "next_major", kernel_module_major(path.s));
    return kernel;
}

static json_t *missing_programs(void)
{
    static const char *const programs[] = {
        "drbdadm",      "drbdsetup",         "drbdmeta",        "lvs",
        "cibadmin",     "attrd_updater",     "crm_resource",    HOOK_PROGRAM,
        WORKER_PROGRAM, AGENT_DIR "replica", AGENT_DIR "broker"};
    const struct installation system = {.path = {SYSTEM_PATH}};
    json_t *missing = must(json_array());
    struct text found;
    for (size_t i = 0; i < COUNT(programs); i++)
        if (!installation_locate(&system, programs[i], &found))
            json_array_append_new(missing, json_string(programs[i]));
    return missing;
}

/* systemctl prints a paragraph for each, in order. */
static json_t *look_at_services(void)
{
    static const char *const units[] = {UNITS};
    json_t *services = must(json_object());
    AUTO_FREE char *text = NULL;
    if (!spawn_run(ARGV("systemctl", "show", "--property=ActiveState,UnitFileState", UNITS), NULL,
                   SYSTEMD_DEADLINE_MS, &text, NULL))
        return services;
    char *rest = text;
    for (size_t i = 0; i < COUNT(units) && rest != NULL; i++) {
        json_auto_t *unit = must(json_object());
        for (const char *line; (line = strsep(&rest, "\n")) != NULL && line[0] != '\0';) {
            if (text_starts(line, "ActiveState="))
                json_put_flag(unit, "active", text_is(line, "ActiveState=active"));
            if (text_starts(line, "UnitFileState="))
                json_put_flag(unit, "enabled", text_is(line, "UnitFileState=enabled"));
        }
        if (json_object_size(unit) > 0)
            json_object_set(services, units[i], unit);
    }
    return services;
}

static bool accepts(const char *const *addresses, int count, int port)
{
    AUTO_CLOSE int fd = tcp_dial(addresses, count, port, DIAL_WAIT_MS);
    return fd >= 0;
}

/* By the peer's address on each link, whether its service takes a connection. */
static json_t *look_at_links(const struct group *group)
{
    json_t *links = must(json_object());
    for (int link = 0; link <= group->heartbeats; link++) {
        const char *address =
            link < group->heartbeats ? group->peer.heartbeat[link].address : group->peer.replication.address;
        if (json_object_get(links, address) == NULL)
            json_put_flag(links, address, accepts(&address, 1, PORT_PEER));
    }
    return links;
}

static json_t *look_at_witness(void)
{
    struct witness witness;
    if (!witness_load(&witness, NULL))
        return json_null();
    const char *addresses[WITNESS_ADDRESS_MAX];
    for (int i = 0; i < witness.address_count; i++)
        addresses[i] = witness.addresses[i];
    return must(json_pack("{ss sb}", "addresses", witness_addresses_text(&witness).s, "reached",
                          accepts(addresses, witness.address_count, PORT_WITNESS)));
}

static json_t *look_at_corosync(const struct node *node)
{
    AUTO_FREE char *wanted = corosync_config_text(&node->group, true);
    AUTO_FREE char *config = file_read(COROSYNC_CONFIG_FILE, NULL);
    uint8_t derived[COROSYNC_KEY_BYTES];
    uint8_t stored[COROSYNC_KEY_BYTES + 1];
    crypto_derive(node->keys.current.hex, "corosync", derived, sizeof derived);
    AUTO_CLOSE int fd = open(COROSYNC_KEY_FILE, O_RDONLY | O_CLOEXEC);
    bool same_key = fd >= 0 && read(fd, stored, sizeof stored) == sizeof derived &&
                    memcmp(stored, derived, sizeof derived) == 0;
    return must(json_pack("{sb sb}", "same_config", text_is(config, wanted), "same_key", same_key));
}

static json_t *look_at_settings(void)
{
    struct settings settings;
    struct error why;
    json_t *facts = must(json_object());
    if (!settings_read_strictly(SETTINGS_FILE, &settings, &why))
        json_put_text(facts, "problem", why.text);
    json_put_flag(facts, "allow_anonymous", settings.allow_anonymous);
    return facts;
}

/* Root may also use the reserved blocks. Some file systems count no inodes. */
static int64_t room_kb(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || (disk.f_flag & ST_RDONLY) != 0 ||
        (disk.f_files > 0 && disk.f_ffree == 0))
        return 0;
    return (int64_t)((disk.f_bfree * disk.f_frsize) >> 10);
}

/* The room in each other file system that a takeover or a replica's start writes to. */
static json_t *look_at_places(void)
{
    static const char *const places[] = {STATE_DIR,
                                         RUN_DIR,
                                         "/run",
                                         "/run/lock",
                                         "/dev/shm",
                                         "/var/lib/corosync",
                                         "/var/lib/pacemaker",
                                         "/var/lib/drbd",
                                         "/etc/drbd.d"};
    json_t *rooms = must(json_object());
    json_auto_t *seen = must(json_object());
    for (size_t i = 0; i < COUNT(places); i++) {
        struct stat info;
        if (stat(places[i], &info) != 0)
            continue;
        struct text device = text_of("%ju", (uintmax_t)info.st_dev);
        if (i > 0 && json_object_get(seen, device.s) == NULL)
            json_put_int(rooms, places[i], room_kb(places[i]));
        json_put_flag(seen, device.s, true);
    }
    return rooms;
}

static json_t *look_at_broker(const struct node *node, const struct qm *qm, const json_t *need)
{
    struct writer writer = {0};
    TEXT_COPY(writer.program, json_text(need, "program"));
    TEXT_COPY(writer.series, json_text(need, "series"));
    struct profile profile;
    struct run_settings settings;
    struct installation installation = {0};
    struct error why;
    json_t *broker = must(json_object());
    if (profile_load(qm->profile, &profile, &why) &&
        run_settings_parse(RUN_SETTINGS_NAME, json_text(need, "run"), &settings, &why) &&
        installation_find_for(&profile, &settings, &writer, &installation, &why))
        json_put_int(broker, "uid", installation.uid);
    else
        json_put_text(broker, "problem", why.text);
    const char *file = installation.file.s;
    if (file[0] == '\0')
        return broker;
    if (json_object_get(node->releases, file) == NULL)
        json_object_set_new(node->releases, file, release_of(file));
    struct text key = text_of("%s %s", qm->profile, file);
    if (json_object_get(node->too_old, key.s) == NULL)
        json_put_text(node->too_old, key.s,
                      installation_check_version(&profile, &installation, &why) ? "" : why.text);
    json_put_text(broker, "too_old", json_text(node->too_old, key.s));
    json_put_text(broker, "writer", writer.program);
    json_object_update(broker, json_object_get(node->releases, file));
    json_put_text(broker, "program", strrchr(file, '/') + 1);
    json_put_text(broker, "user", installation.user);
    return broker;
}

/* A volume that is not active has no device, so LVM is asked only then. */
static bool has_volume(const char *pool, const struct qm *qm)
{
    if (file_exists(path_backing(qm).s))
        return true;
    json_auto_t *volumes = volumes_list(pool, qm, NULL);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), volume_name(qm).s))
            return true;
    return false;
}

static void look_at_storage(const struct node *node, const struct qm *qm, json_t *facts)
{
    struct text pool = definition_pool(qm);
    json_put_text(facts, "pool", pool.s);
    /* The trial pool is attached when a replica starts. */
    if (text_is(pool.s, TRIAL_POOL) && file_exists(POOL_FILE) && !file_exists("/dev/" TRIAL_POOL))
        return;
    if (json_object_get(node->pools, pool.s) == NULL) {
        if (collect_frozen())
            return;
        json_put_int(node->pools, pool.s, pool.s[0] != '\0' ? pool_free_mb(pool.s, NULL) : -1);
        if (json_int(node->pools, pool.s) >= 0)
            json_put_int(node->extents, pool.s, pool_extent_kb(pool.s));
    }
    json_put_int(facts, "pool_free_mb", json_int(node->pools, pool.s));
    json_put_int(facts, "extent_kb", json_int(node->extents, pool.s));
    json_put_int(facts, "size_mb", qm->size_mb);
    json_put_text(facts, "uid", qm->uid);
    json_put_flag(facts, "volume_missing", json_int(node->pools, pool.s) >= 0 && !has_volume(pool.s, qm));
    json_put_int(facts, "snapshot_mb", mark_get(qm, MARK_FALLBACK) > 0 ? 0 : snapshot_room_mb(qm));
}

/* It is written afresh when the replica starts, so it matters only while that runs. */
static const char *drbd_config_state(const struct node *node, const struct qm *qm)
{
    struct text backing = path_disk(qm);
    struct text secret = replica_secret(qm, node->keys.current.hex);
    AUTO_FREE char *wanted =
        drbd_config_text(&(struct drbd_setup){node->module, qm, &node->group, backing.s, secret.s});
    AUTO_FREE char *config = file_read(drbd_config_file(drbd_of(qm)).s, NULL);
    return config == NULL ? "missing" : text_is(config, wanted) ? "same" : "changed";
}

/* By each address that this node could not take, its interface. */
static json_t *look_at_addresses(const char *text)
{
    json_t *unfit = must(json_object());
    struct endpoint addresses[QM_ADDRESS_MAX];
    int count = 0;
    if (!endpoints_parse(text, addresses, QM_ADDRESS_MAX, &count, NULL))
        return unfit;
    for (int i = 0; i < count; i++)
        if (!interface_check_subnet(&addresses[i], NULL))
            json_put_text(unfit, addresses[i].address, addresses[i].interface);
    return unfit;
}

static json_t *look_at_qm(const struct node *node, const char *name, const json_t *need)
{
    struct qm qm;
    struct replica state = {0};
    if (!definition_find(name, &qm, NULL) || !text_is(qm.uid, json_text(need, "uid")))
        return must(json_pack("{sb}", "volume_missing", true));
    json_t *facts = must(json_pack("{si so}", "port", qm.port, "unfit_addresses",
                                   look_at_addresses(json_text(need, "addresses"))));
    if (drbd_state(drbd_of(&qm), &state, NULL) && state.role != ROLE_NONE)
        json_put_text(facts, "drbd_config", drbd_config_state(node, &qm));
    json_put_flag(facts, "port_taken",
                  state.role != ROLE_PRIMARY && service_state(&qm, NULL) == SERVICE_STOPPED &&
                      !probe_port_free(qm.port));
    if (json_object_get(need, "run") != NULL)
        json_object_set_new(facts, "broker", look_at_broker(node, &qm, need));
    if (state.role == ROLE_PRIMARY)
        json_put_text(facts, "store_warning", json_text(need, "store_warning"));
    look_at_storage(node, &qm, facts);
    return facts;
}

void collect_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, BACKGROUND_NICE);
}

json_t *collect_facts(json_t *needs, struct error *err)
{
    json_auto_t *pools = must(json_object());
    json_auto_t *extents = must(json_object());
    json_auto_t *releases = must(json_object());
    json_auto_t *too_old = must(json_object());
    struct node node = {.module = kernel_loaded_major(),
                        .pools = pools,
                        .extents = extents,
                        .releases = releases,
                        .too_old = too_old};
    uname(&node.host);
    if (!group_load(&node.group, err) || !keys_load(&node.keys, err))
        return NULL;

    json_t *qms = must(json_object());
    FOR_EACH_MEMBER (needs, name, need)
        json_object_set_new(qms, name, look_at_qm(&node, name, need));
    json_t *facts = must(json_pack(
        "{ss ss ss so so so so so so so sI so}", "node", node.group.self.name, "version", MQHA_VERSION,
        "timing", timing_name(node.group.timing), "kernel", look_at_kernels(&node), "missing_programs",
        missing_programs(), "services", look_at_services(), "links", look_at_links(&node.group), "witness",
        look_at_witness(), "corosync", look_at_corosync(&node), "settings", look_at_settings(),
        "state_room_kb", (json_int_t)room_kb(STATE_DIR), "qms", qms));
    json_object_set_new(facts, "rooms_kb", look_at_places());
    json_put_flag(facts, "lacks_router", !file_exists(ROUTER_PROGRAM));
    json_put_int(facts, "time", clock_wall());
    return facts;
}
