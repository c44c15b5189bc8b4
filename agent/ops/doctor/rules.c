#include "ops/doctor/rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "system/broker/release.h"
#include "system/corosync/config.h"

/* An error's text is its cause, and after a semicolon, its fix. */
static void add_error(const struct findings *to, enum check check, enum weight weight, const char *text,
                      const char *otherwise)
{
    const char *fix = strstr(text, "; ");
    finding_add(to, check, weight, fix != NULL ? text_of("%.*s", (int)(fix - text), text).s : text,
                fix != NULL ? fix + 2 : otherwise);
}

static void diagnose_kernels(const struct findings *to, const json_t *kernel, const json_t *other)
{
    const char *running = json_text(kernel, "running");
    const char *next = json_text(kernel, "next");
    int loaded = (int)json_int(kernel, "loaded");
    int coming = (int)json_int(kernel, "next_major");
    if (loaded == 0 && json_flag(kernel, "running_has_module"))
        finding_add(to, CHECK_MODULE, WEIGHT_BARS_NODE,
                    text_of("the DRBD module of kernel %s is not loaded", running).s,
                    "run 'modprobe drbd' there, which says why; with Secure Boot it must be signed");
    else if (loaded == 0)
        finding_add(to, CHECK_MODULE, WEIGHT_BARS_NODE,
                    text_of("the running kernel, %s, has no DRBD module", running).s,
                    "install it for that kernel and run 'modprobe drbd', or boot a kernel that has it");
    else if (loaded < json_int(other, "loaded"))
        finding_add(
            to, CHECK_MODULE, WEIGHT_WARNING,
            text_of("it runs DRBD %d, and the other appliance %d", loaded, (int)json_int(other, "loaded")).s,
            "install the same major version of the module on both");

    struct text fix = text_of("before it reboots, install DRBD for that kernel and run 'depmod %s', or make "
                              "the running kernel the default",
                              next);
    if (!json_flag(kernel, "next_has_module") && (loaded != 0 || !text_is(next, running)))
        finding_add(to, CHECK_NEXT_KERNEL, WEIGHT_BARS_NODE,
                    text_of("the kernel that boots next, %s, has no DRBD module", next).s, fix.s);
    else if (coming != 0 && loaded != 0 && coming != loaded)
        finding_add(
            to, CHECK_NEXT_KERNEL, WEIGHT_BARS_NODE,
            text_of("the kernel that boots next, %s, has DRBD %d, and the volumes are those of DRBD %d", next,
                    coming, loaded)
                .s,
            fix.s);
}

static void diagnose_software(const struct findings *to, json_t *facts, const json_t *other)
{
    FOR_EACH_ITEM (json_object_get(facts, "missing_programs"), index, each) {
        const char *program = json_is_string(each) ? json_string_value(each) : "";
        finding_add(to, CHECK_PROGRAMS, WEIGHT_BARS_NODE, text_of("%s is not installed", program).s,
                    text_of("install %s there", text_starts(program, "drbd") ? "drbd-utils"
                                                : text_starts(program, "lv") ? "lvm2"
                                                : program[0] == '/'          ? "mqha again"
                                                                    : "Pacemaker's command-line tools")
                        .s);
    }
    FOR_EACH_MEMBER (json_object_get(facts, "services"), unit, each) {
        /* The agents can take over without mqha's own services. */
        if (!json_flag(each, "active"))
            finding_add(to, CHECK_SERVICE, text_starts(unit, "mqha") ? WEIGHT_WARNING : WEIGHT_BARS_NODE,
                        text_of("%s is not running", unit).s,
                        text_of("run 'systemctl start %s' there", unit).s);
        if (!json_flag(each, "enabled"))
            finding_add(to, CHECK_BOOT, WEIGHT_WARNING, text_of("%s would not start at boot", unit).s,
                        text_of("run 'systemctl enable %s' there", unit).s);
    }
    if (other != NULL && strverscmp(json_text(facts, "version"), json_text(other, "version")) < 0)
        finding_add(to, CHECK_MQHA_VERSION, WEIGHT_WARNING,
                    text_of("it runs mqha %s, and the other appliance %s", json_text(facts, "version"),
                            json_text(other, "version"))
                        .s,
                    "suspend it, upgrade it and resume it");
}

static bool reaches_nothing(const json_t *facts)
{
    json_t *links = json_object_get(facts, "links");
    FOR_EACH_MEMBER (links, address, reached)
        if (json_is_true(reached))
            return false;
    return json_object_size(links) > 0;
}

static void diagnose_links(const struct findings *to, json_t *facts, const json_t *other)
{
    FOR_EACH_MEMBER (json_object_get(facts, "links"), address, reached)
        if (!json_is_true(reached) && !reaches_nothing(facts))
            finding_add(
                to, CHECK_PEER_LINK, WEIGHT_WARNING, text_of("it cannot reach mqha-peer at %s", address).s,
                text_of("check that link, and allow TCP port %d on it in both directions", PORT_PEER).s);
    /* The other node's own checkup would find the same. */
    if (reaches_nothing(other))
        finding_add(to, CHECK_PEER, WEIGHT_BARS_NODE, "the other appliance reaches its mqha-peer on no link",
                    text_of("run 'systemctl start mqha-peer' there, and allow TCP port %d", PORT_PEER).s);
    const json_t *witness = json_object_get(facts, "witness");
    if (json_is_object(witness) && !json_flag(witness, "reached"))
        finding_add(
            to, CHECK_WITNESS, WEIGHT_BARS_NODE,
            text_of("it cannot reach the witness at %s", json_text(witness, "addresses")).s,
            text_of("check mqha-witness there, the route, and the firewall for TCP port %d", PORT_WITNESS).s);
    else if (!json_is_object(witness) && json_is_object(json_object_get(other, "witness")))
        finding_add(to, CHECK_WITNESS, WEIGHT_WARNING, "it knows of no witness, and the other appliance does",
                    "run 'mqha witness remove', and add it again");
}

static struct text rewriting(const json_t *facts)
{
    return text_of("run 'mqha timing %s', which writes it afresh", json_text(facts, "timing"));
}

static void diagnose_files(const struct findings *to, const json_t *facts)
{
    const json_t *corosync = json_object_get(facts, "corosync");
    if (!json_flag(corosync, "same_config"))
        finding_add(to, CHECK_COROSYNC_CONFIG, WEIGHT_WARNING,
                    COROSYNC_CONFIG_FILE " is not as mqha writes it", rewriting(facts).s);
    if (!json_flag(corosync, "same_key"))
        finding_add(to, CHECK_COROSYNC_CONFIG, WEIGHT_WARNING,
                    COROSYNC_KEY_FILE " is not the group's key, so it could not join again",
                    "run 'mqha keys renew'");
    const char *problem = json_text(json_object_get(facts, "settings"), "problem");
    if (problem[0] != '\0')
        add_error(to, CHECK_SETTINGS, WEIGHT_WARNING, problem, "correct " SETTINGS_FILE);
    int64_t room_kb = json_int(facts, "state_room_kb");
    if (room_kb < STATE_ROOM_LOW_KB)
        finding_add(to, CHECK_STATE_SPACE, room_kb < STATE_ROOM_NONE_KB ? WEIGHT_BARS_NODE : WEIGHT_WARNING,
                    text_of(STATE_DIR ", which holds the safety records, can take only %s more",
                            text_bytes((uint64_t)room_kb << 10).s)
                        .s,
                    "free some space on its file system, and see that it is writable");
    json_t *rooms = json_object_get(facts, "rooms_kb");
    FOR_EACH_MEMBER (rooms, place, room)
        if (json_integer_value(room) < PLACE_ROOM_NONE_KB)
            finding_add(to, CHECK_STATE_SPACE, WEIGHT_BARS_NODE,
                        text_of("%s, to which a takeover writes, is full or read-only", place).s,
                        "free some space on its file system, and see that it is writable");
}

static void diagnose_release(const struct findings *to, const json_t *broker, const json_t *other)
{
    const char *version = json_text(broker, "version");
    const char *others = json_text(other, "version");
    bool comparable = text_is(json_text(broker, "program"), json_text(other, "program")) &&
                      version[0] != '\0' && others[0] != '\0';
    int series = comparable ? release_compare_series(version, others) : 0;
    if (comparable && (series < 0 || (series == 0 && strverscmp(version, others) < 0)))
        finding_add(to, CHECK_BROKER_VERSION, series < 0 ? WEIGHT_BARS_NODE : WEIGHT_WARNING,
                    text_of("its %s is %s, older than the other appliance's %s%s",
                            json_text(broker, "program"), version, others,
                            series < 0 ? ", whose data it may be unable to read" : "")
                        .s,
                    "upgrade the broker there");
    else if (!comparable && json_int(broker, "bytes") < json_int(other, "bytes"))
        finding_add(to, CHECK_BROKER_VERSION, WEIGHT_WARNING,
                    text_of("its %s is not the same file as the other appliance's %s",
                            json_text(broker, "program"), json_text(other, "program"))
                        .s,
                    "install the same release of the broker on both");
}

static void diagnose_broker(const struct findings *to, const json_t *broker, const json_t *other)
{
    bool installed = json_text(broker, "program")[0] != '\0';
    if (json_text(broker, "problem")[0] != '\0')
        add_error(to, installed ? CHECK_BROKER_USER : CHECK_BROKER, WEIGHT_BARS_NODE,
                  json_text(broker, "problem"), "see 'mqha profiles' there");
    if (json_text(broker, "too_old")[0] != '\0')
        add_error(to, CHECK_BROKER_VERSION, WEIGHT_WARNING, json_text(broker, "too_old"), "");
    const char *writer = json_text(broker, "writer");
    if (installed && writer[0] != '\0' && !text_is(writer, json_text(broker, "program")))
        finding_add(to, CHECK_BROKER_VERSION, WEIGHT_WARNING,
                    text_of("%s wrote the store, and it would run %s, which may be unable to read that",
                            writer, json_text(broker, "program"))
                        .s,
                    text_of("install %s there", writer).s);
    if (!installed || json_text(other, "program")[0] == '\0')
        return;
    diagnose_release(to, broker, other);
    if (json_object_get(other, "uid") != NULL && json_int(broker, "uid") > json_int(other, "uid"))
        finding_add(
            to, CHECK_BROKER_USER, WEIGHT_WARNING,
            text_of("the user %s has the id %lld, and %lld on the other appliance, so each takeover must "
                    "first change the owner of every file",
                    json_text(broker, "user"), (long long)json_int(broker, "uid"),
                    (long long)json_int(other, "uid"))
                .s,
            "give it the same id on both, with 'usermod --uid' on the secondary");
}

static void diagnose_storage(const struct findings *to, const json_t *qm)
{
    const char *pool = json_text(qm, "pool");
    int64_t free_mb = json_int(qm, "pool_free_mb");
    if (free_mb < 0)
        finding_add(to, CHECK_VOLUME_GROUP, WEIGHT_BARS_NODE,
                    text_of("the volume group %s is not available", pool).s,
                    "bring its disks back; 'vgs' and 'pvs' there show what LVM finds");
    else if (json_flag(qm, "volume_missing"))
        finding_add(
            to, CHECK_VOLUME, WEIGHT_BARS_NODE, "its volume is missing",
            text_of("put it back, or have an empty one made and synchronized with 'mqha clean %s'", to->qm)
                .s);
    else if (free_mb < json_int(qm, "snapshot_mb"))
        finding_add(to, CHECK_SNAPSHOT_ROOM, WEIGHT_WARNING,
                    text_of("the volume group %s has %s free, and a snapshot of this copy needs %s", pool,
                            text_bytes((uint64_t)free_mb << 20).s,
                            text_bytes((uint64_t)json_int(qm, "snapshot_mb") << 20).s)
                        .s,
                    "extend the volume group, or drop old snapshots with 'mqha snapshot drop'");
}

static void diagnose_qm(const struct findings *to, const json_t *facts, const json_t *other)
{
    const json_t *qm = json_object_get(json_object_get(facts, "qms"), to->qm);
    diagnose_broker(to, json_object_get(qm, "broker"),
                    json_object_get(json_object_get(json_object_get(other, "qms"), to->qm), "broker"));
    if (json_text(qm, "store_warning")[0] != '\0')
        finding_add(to, CHECK_SETTINGS, WEIGHT_WARNING, json_text(qm, "store_warning"),
                    "a client set that; take it back with the broker's own commands");
    if (json_flag(qm, "port_taken"))
        finding_add(to, CHECK_PORT, WEIGHT_BARS_NODE,
                    text_of("another program listens on port %d", (int)json_int(qm, "port")).s,
                    "stop and disable it; 'ss -ltnp' there shows which");
    diagnose_storage(to, qm);
    json_t *unfit = json_object_get(qm, "unfit_addresses");
    FOR_EACH_MEMBER (unfit, address, interface)
        finding_add(to, CHECK_ADDRESS, WEIGHT_BARS_NODE,
                    text_of("it has no %s in the subnet of the floating address %s",
                            json_text(unfit, address), address)
                        .s,
                    "give it that interface, with an address of its own in that subnet");
    const char *config = json_text(qm, "drbd_config");
    if (text_is(config, "missing"))
        finding_add(to, CHECK_DRBD_CONFIG, WEIGHT_BARS_NODE, "its file in /etc/drbd.d is missing",
                    rewriting(facts).s);
    if (text_is(config, "changed"))
        finding_add(to, CHECK_DRBD_CONFIG, WEIGHT_WARNING, "its file in /etc/drbd.d is not as mqha writes it",
                    rewriting(facts).s);
}

void doctor_rules_node(json_t *facts, const json_t *other, json_t *findings)
{
    struct findings to = {findings, json_text(facts, "node"), NULL};
    diagnose_kernels(&to, json_object_get(facts, "kernel"), json_object_get(other, "kernel"));
    diagnose_software(&to, facts, other);
    diagnose_links(&to, facts, other);
    diagnose_files(&to, facts);
    json_t *qm;
    json_object_foreach (json_object_get(facts, "qms"), to.qm, qm)
        diagnose_qm(&to, facts, other);
}

void doctor_rules_pair(const json_t *own, const json_t *peer, int64_t skew_ms, json_t *findings)
{
    const struct findings to = {findings, json_text(peer, "node"), NULL};
    const char *here = json_text(own, "node");
    if (llabs(skew_ms) > CLOCK_SKEW_MAX_MS)
        finding_add(&to, CHECK_CLOCK, WEIGHT_WARNING,
                    text_of("its clock is %lld s %s that of %s", llabs(skew_ms) / 1000,
                            skew_ms > 0 ? "ahead of" : "behind", here)
                        .s,
                    "have both follow the same time server, with chrony or systemd-timesyncd");
    if (!text_is(json_text(own, "timing"), json_text(peer, "timing")))
        finding_add(&to, CHECK_SETTINGS, WEIGHT_WARNING,
                    text_of("its timing profile is %s, and that of %s is %s", json_text(peer, "timing"), here,
                            json_text(own, "timing"))
                        .s,
                    "run 'mqha timing PROFILE' again");
    const json_t *settings[] = {json_object_get(own, "settings"), json_object_get(peer, "settings")};
    if (json_flag(settings[0], "allow_anonymous") != json_flag(settings[1], "allow_anonymous") &&
        json_text(settings[0], "problem")[0] == '\0' && json_text(settings[1], "problem")[0] == '\0')
        finding_add(&to, CHECK_SETTINGS, WEIGHT_WARNING,
                    text_of("allow_anonymous is not as on %s, so a takeover changes who may connect", here).s,
                    "set it alike in " SETTINGS_FILE " on both");
}

void doctor_rules_routing(const json_t *facts, json_t *findings)
{
    if (json_flag(facts, "lacks_router"))
        finding_add(&(struct findings){findings, json_text(facts, "node"), NULL}, CHECK_PROGRAMS,
                    WEIGHT_BARS_NODE, "mqha-router is not installed, and the pair has a router",
                    "install mqha-router there");
}

void doctor_rules_silence(const char *node, const struct error *why, json_t *findings)
{
    add_error(&(struct findings){findings, node, NULL}, CHECK_PEER, WEIGHT_BARS_NODE,
              text_of("it could not be checked: %s", why->text).s, "see 'journalctl -u mqha-peer' there");
}
