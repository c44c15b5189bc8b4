/* The reference's pages about files: those that operators edit, and those that mqha keeps. */
#include <stddef.h>

#include "addons/router/rules_file.h"
#include "base/ini.h"
#include "base/page.h"
#include "base/paths.h"
#include "core/timing.h"
#include "ops/declare/keys.h"
#include "programs/cli/reference.h"
#include "state/settings.h"
#include "system/broker/field.h"

static void write_syntax(struct page *page)
{
    page_text(page,
              "A file has sections of `key = value`, in lines of at most %d characters. Line ends, a BOM, "
              "indentation and the letter case of sections and keys make no difference. `#` or `;` begins a "
              "comment at the start of a line or after a blank. Quotes around a whole value are dropped. An "
              "unknown key is a mistake, and so is one that is set twice, unless it may repeat.",
              INI_LINE_MAX);
}

static void write_conf(struct page *page)
{
    page_text(page,
              "`" SETTINGS_FILE "` is optional, as is each setting, and is not copied to the other node. "
              "Pairing, and making a volume, refuse a repeated key. It never prevents a takeover: the last "
              "line then counts, and doctor warns.");
    settings_describe(page);
}

void reference_conf(struct page *page, const void *context)
{
    (void)context;
    page_heading(page, "Description");
    write_syntax(page);
    write_conf(page);
}

static void write_timing(struct page *page)
{
#define TIMER(member, meaning)                                                                               \
    {                                                                                                        \
#member, offsetof(struct timing, member), meaning                                                    \
    }
    static const struct {
        const char *name; /* it ends in its unit */
        size_t offset;
        const char *meaning;
    } timers[] = {
        TIMER(token_ms, "Corosync gives up the peer after this and the next"),
        TIMER(consensus_ms, ""),
        TIMER(link_timeout_ms, "A heartbeat link is down"),
        TIMER(silence_ms, "A peer that answers no new connection is silent"),
        TIMER(witnessed_silence_ms, "The same with a witness"),
        TIMER(silence_again_ms, "The same, just after such a silence"),
        TIMER(hang_up_ms, "mqha hangs up on a silent peer's replication"),
        TIMER(witness_hears_ms,
              "The witness no longer hears a node. With `fast`, mqha then hangs up at once"),
        TIMER(detection_ms, "DRBD itself gives up a link; a busy secondary takes up to 1 s more"),
        TIMER(reply_timeout_ms, "DRBD's `timeout`"),
        TIMER(connect_interval_s, "DRBD's `connect-int`"),
        TIMER(witness_poll_ms, "Each node reads the witness's records this often"),
        TIMER(witness_wait_ms, "The witness may take this long to connect, and twice that to answer"),
        TIMER(slow_ms, "A synced write is slow"),
        TIMER(stall_ms, "A stall is remedied once its cause has been seen this long without a break"),
        TIMER(stall_limit_ms, "The stall limit. A longer outage raises MQHA1170S"),
        TIMER(busy_broker_ms,
              "A broker that does not answer, but uses the CPU or says that it is not ready, is restarted"),
        TIMER(monitor_interval_s, "Pacemaker monitors this often"),
        TIMER(action_margin_s, "Added to the timeout of each of its actions"),
        TIMER(dc_deadtime_s, "Its `dc-deadtime`"),
    };
    static const enum timing_profile profiles[] = {TIMING_FAST, TIMING_DEFAULT, TIMING_VM};
    page_table(page, CELLS("Timer", "`fast`, `default`, `vm`", "Meaning"));
    for (size_t i = 0; i < COUNT(timers); i++) {
        struct text values = {""};
        for (size_t j = 0; j < COUNT(profiles); j++) {
            struct timing timing = timing_of(profiles[j]);
            TEXT_APPEND(values.s, "%s%d", j > 0 ? ", " : "", *(int *)((char *)&timing + timers[i].offset));
        }
        page_row(page, CELLS(timers[i].name, values.s, timers[i].meaning));
    }
}

static void write_run_conf(struct page *page)
{
    page_text(page,
              "It lies in the directory that `mqha config` shows, and has the section `[run]`. `mqha apply` "
              "refuses a repeated key; where one is already in use, the last counts.");
    page_item(page, "home",
              "The install directory, such as `/opt/activemq`. It must be the same on both nodes.");
    page_item(page, "user", "Who runs the broker.");
    page_item(page, "memory",
              "ActiveMQ's heap (512M), RabbitMQ's watermark, Valkey's `maxmemory`, NATS's `GOMEMLIMIT`, "
              "Mosquitto's `memory_limit` or PostgreSQL's `shared_buffers`.");
    page_item(page, "environment", "`NAME=VALUE`; it may repeat. `PATH` chooses another Java or Erlang.");
    page_item(page, "warm_standby", "`no` turns it off.");
    page_text(
        page,
        "`--env-file` takes `NAME=VALUE` on each line, as for a shell, systemd or Docker, with `export` and "
        "comments. Quotes go around the whole value, on one line. Within double quotes, a backslash escapes "
        "a quote, a backslash, `$` and a backquote. Nothing is expanded. A repeated name is refused, as is a "
        "value that ends in a blank or has a blank before `#` or `;`.");
}

void reference_settings(struct page *page, const void *context)
{
    (void)context;
    write_syntax(page);
    page_heading(page, "mqha.conf");
    write_conf(page);
    page_heading(page, "Timing profiles");
    page_text(page, "`mqha timing PROFILE` sets all of these together.");
    write_timing(page);
    page_heading(page, "run.conf");
    write_run_conf(page);
    page_heading(page, "The pair as a file");
    page_text(page,
              "`mqha export` prints it, and `mqha ensure` reads it. Every section is optional. With `[node]` "
              "sections, it is refused on any other pair. Letter case counts only in the names of queue "
              "managers, routers, interfaces, users and files. A path counts from the file's directory.");
    keys_describe(page);
    page_heading(page, "A routing file");
    page_text(
        page,
        "Names have letters, digits and `. _ / %% - : + $`: up to %d, or %d for a queue. They keep their "
        "case, though `qmgr` and `local` find a queue manager in any. `[queue *@QM]` stands for every queue "
        "that no section names. A file has up to %d channels and %d queues, and no section twice. A pair "
        "holds up to %d routers, each with %d bytes of rules, not counting comments and defaults.",
        ROUTING_NAME_MAX, ROUTING_QUEUE_MAX, ROUTING_CHANNEL_MAX, ROUTING_INSTANCE_MAX, ROUTER_MAX,
        ROUTER_RULES_MAX);
    rules_file_describe(page);
}

void reference_profiles(struct page *page, const void *context)
{
    (void)context;
    write_syntax(page);
    page_text(
        page,
        "`mqha profiles check` and `create` refuse a repeated key. In a profile that is already in use, the "
        "last number, `syncs` or value of a variable counts.\n"
        "No shell reads `arguments`, `initialize` or `prepare`, so those commands also refuse quotes, pipes, "
        "`&&`, `;` and redirections there; an empty `\"\"` is passed as it is. Put such a command in a "
        "script.\n"
        "The patterns of `[durability]` are extended regular expressions that ignore letter case, whole-line "
        "comments and XML's comments. Only `\\s` matches the end of a line. Those of `[amend NAME]` skip "
        "comments too, but heed letter case and match across lines.");
    page_heading(page, "Keys");
    field_describe(page);
    page_heading(page, "Variables");
    pattern_describe(page);
}

void reference_files(struct page *page, const void *context)
{
    static const char *const files[][2] = {
        {SETTINGS_FILE, "This node's settings."},
        {SITE_PROFILE_DIR "/",
         "Your broker profiles. The shipped ones are in `PREFIX/share/mqha/profiles/`."},
        {SPEC_SECRETS_DIR "/", "What `mqha export --secrets` writes."},
        {GROUP_FILE, "Both nodes' names and links, and the timing profile. Neither mqhad nor mqha-peer "
                     "starts without it."},
        {KEYS_FILE,
         "The group's key, from which the secrets of Corosync, DRBD, mqha-peer and the witness derive."},
        {WITNESS_FILE, "The witness's name, addresses and key, and the pair's id there."},
        {NEIGHBOURS_FILE,
         "The third machines that this node knows, and the peer's address on their network."},
        {PEER_ROOM_FILE, "The room in the peer's volume groups at doctor's last run."},
        {STONITH_FILE, "Exists while fencing is enabled."},
        {ENCRYPTED_FILE, "Exists once replication must be encrypted."},
        {STATE_DIR "/profile-generations", "Which node's edit of each of your profiles is the later."},
        {QM_DIR "/",
         "`ID.json` and `ID.pool` have the definition and its volume group, and `ID.history` this node's "
         "last 100 takeovers. `ID.partition`, `ID.fenced`, `ID.behind`, `ID.differs`, `ID.epoch`, "
         "`ID.fallback` and others are safety records. Never remove them by hand."},
        {VOLUME_DIR "/ID/", "The mounted ext4 volume: `data/`, `config/`, `config-applied.json`, `password`, "
                            "`broker-release.json`, `dns.json` with its TSIG key, the marker "
                            "`mqha-volume.json`, and `.mqha-check`."},
        {JOURNAL_DIR "/",
         "mqhad's notices. Those of a router, a contender, DR and the notice script are under `" JOURNALS_DIR
         "/`."},
        {STATE_DIR "/cursors/",
         "How far the traps (`snmp.json`) and the notice script (`notify.json`) have got."},
        {DR_DIR "/", "The link to the other site, and the queue managers that use it."},
        {STATE_DIR "/contend/", "A contender's unit settings, and that its directory was on NFS."},
        {STATE_DIR "/drills/", "The drills' reports, as `TIME.txt` and `TIME.json`, and `scratch` while its "
                               "queue manager may exist."},
        {STATE_DIR "/unfinished/", "A note of each change that was cut short, until it is run again."},
        {RESERVE_DIR "/", "256 spare files, for safety records on a full disk."},
        {POOL_FILE,
         "The file-backed pool. Each volume and snapshot takes its full size from this disk, which must keep "
         "256 MB free. A file system that copies on write, such as Btrfs, cannot keep space for it."},
        {STATE_DIR "/replaced-TIME/", "The cluster configuration that pairing found."},
        {RUN_DIR "/",
         "Locks, process records, brokers' configuration, clients' addresses, mounted snapshots, routers' "
         "status and metrics, and doctor's last `checkup`. mqha mounts a tmpfs of at most a fifth of memory "
         "there when it finds the directory empty, so that a full `/run` does no harm."},
        {"/etc/drbd.d/mqha-ID.res", "Written each time the replica starts."},
        {"/etc/corosync/", "`corosync.conf` and `authkey` are written by pairing, `timing`, `keys renew`, "
                           "`links set` and `rename-node`."},
        {RECORDS_DIR "/", "On a witness: each pair's key (`PAIR.pair`) and records (`PAIR.records`), and an "
                          "`invitation` while it waits. Leave it out of backups."},
        {HEARD_DIR "/", "On a witness: when each node was last heard."},
    };
    static const char *const shared[][2] = {
        {"mgr_primary_node", "The primary's name on its first line, which is empty once it has let go."},
        {"mgr_heartbeat", "The lock, and a line of JSON: `owner`, `epoch`, which rises with each primary, "
                          "and `beat`. Deleting or restoring it costs a takeover."},
        {"contenders/NAME", "A contender's role and its proof, locked while it runs. Remove the file of one "
                            "that is gone for good."},
        {"definition.json", "The queue manager's name, broker and port, in format 2."},
        {"terms/EPOCH/", "The broker's data; in more than one during a move. Empty files block the paths "
                         "that were given up, `data` among them."},
        {"addresses.json", "The floating addresses."},
        {"clients/", "The connections that a successor resets."},
        {"handover.json", "The last request for a handover."},
    };
    (void)context;
    page_text(
        page,
        "ID is a queue manager's first name, if that has only capitals, digits and `_`. Any other is put in "
        "capitals, shortened and given a hash. Its logical volume and its DRBD resource are `mqha-ID`, and "
        "DRBD's devices are `/dev/drbd%d` to `/dev/drbd%d`. Its definition, preference and addresses are in "
        "Pacemaker's CIB, so a node that was away catches up.\n"
        "mqha's JSON files state their `format`, and it refuses a newer one than its own.",
        MINOR_BASE, MINOR_BASE + QM_MAX - 1);
    page_heading(page, "On a machine");
    for (size_t i = 0; i < COUNT(files); i++)
        page_item(page, files[i][0], "%s", files[i][1]);
    page_heading(page, "In a shared directory");
    for (size_t i = 0; i < COUNT(shared); i++)
        page_item(page, shared[i][0], "%s", shared[i][1]);
    page_text(page,
              "`config/`, `config-applied.json`, `password`, `dns.json` and `mqha-volume.json` are as on a "
              "volume. A contender's journal is `" JOURNALS_DIR
              "/ID.NAME/`, and its broker's files are in `" RUN_DIR
              "/contend/ID.NAME/`. Without root these are under `XDG_STATE_HOME` (`~/.local/state/mqha`) and "
              "`XDG_RUNTIME_DIR`, or `run/` beside the journals.");
}
