#include "programs/cli/details.h"

#include "programs/cli/audit.h"

static const struct {
    const char *command, *text;
} DETAILS[] = {
    {"mqha status",
     "`HA status` tells the state of the two copies, and can be Normal while no client is served. `Clients "
     "served` tells that, for either node, with the cause and what to do. The worst trouble comes first. It "
     "reads nothing from a volume, so it answers while a disk hangs.\n"
     "A stand-alone queue manager is judged by its broker's process and port, and by whether its volume is "
     "full or has errors. A hung broker or disk is not found there.\n"
     "With `--watch`, `q` or Ctrl-C ends it. The marks are `[ok]`, `[--]` for planned, `[??]` for unknown, "
     "`[! ]` for a warning and `[!!]` for an error, and `NO_COLOR=1` leaves out the colours. Into a pipe it "
     "prints whenever something has changed; with `--json` each change is a line in the form of mqha-web's "
     "`/status.json`.\n"
     "JSON: one object for a named queue manager, and otherwise an array. Each has `name`, `broker`, `port`, "
     "`size_mb`, `replicated`, `volume_group`, `trial_storage` (that is the file-backed pool) and `state`: "
     "`Starting`, `Running`, `Running elsewhere`, `Running outside HA control`, `Ending`, `Ended normally`, "
     "`Ended unexpectedly`, `Not running` or `Being changed`.\n"
     "`clients` has `served` (true, false or null), `cause`, `reason` and `fix` (text or null), `node` (the "
     "one at fault, or else the primary; null if it is stand-alone) and `turned_away` (the broker on this "
     "node takes no new client).\n"
     "`syncs` says whether the broker, as configured, syncs before it acknowledges; it is absent if the "
     "profile cannot be read. Of the broker that was last started there are `warnings` (settings that break "
     "durability), `loss_window_seconds` (what a power cut can lose if it saves at an interval), `tls`, "
     "`no_dial_out` and `older_broker` (a warning, or null). Where they apply there are `warm_standby_here`, "
     "`dr` (as in `mqha dr`) and `dns` (`name`, `addresses`, `interfaces`, `published`, `problem`).\n"
     "Measured where they apply: `cpu_percent`, `memory_bytes`, `file_system` (`total_bytes`, `used_bytes`, "
     "`percent`), `out_of_sync_bytes`, `sync_percent` and `sync_seconds_left`.\n"
     "A replicated one also has `status` and `status_id` (`Unknown` and null before there is one), `role` "
     "(`Primary`, `Secondary`, `None` or `Unknown`), `control` (`Enabled`, `Disabled` or `Unknown`), `phase` "
     "(`ready`, `creating`, `deleting`, `joining` or `leaving`), `encryption` (as in `mqha links`), "
     "`fail_back`, `addresses` (each with `address` and `interface`) and `constraints` (the ids of up to "
     "four of an operator's).\n"
     "Its booleans are `ended`, `maintenance`, `replicating`, `in_sync`, `frozen`, `verifying`, `stalled`, "
     "`fail_back_held`, `ahead` (Pacemaker does not show this node's takeover or handover yet) and "
     "`unjudged_rule` (a constraint has a rule that mqha cannot judge).\n"
     "These may be null: `preferred`, `last_in_sync`, `advice` (the next step), `waiting` (why it cannot "
     "start here), `dropped` (why this node has dropped its peer), `client_link_down` (an interface), "
     "`fallback` (when this node's fall-back snapshot was taken), `can_fail_over` (doctor's answer), "
     "`volume_percent`, and `witness`, which has `name`, `state` (`available`, `unavailable` or `unknown`), "
     "`recorded` (it answers, and has a record of this queue manager) and `sole_owner`.\n"
     "`local` and `remote` have `node`, `role`, `disk`, `failure` (text or null), and the booleans "
     "`replica_active`, `promoted`, `running`, `eligible` (it has a positive score), `blocked`, "
     "`blocked_by_failures`, `banned` (by a constraint), `clients_cut_off`, `disk_stalled` and `parked` (its "
     "broker waits for room on the volume, though Pacemaker has it `running`)."},
    {"mqha list", "`'B*'` picks those that start with B. Each line ends with `SERVED(...)`.\n"
                  "JSON: always an array, with the fields of `mqha status` but for the measured ones."},
    {"mqha group", "Each node is Online, Standby, Offline or Unknown. The text also shows the witness, and "
                   "whether fencing is enabled.\n"
                   "JSON: an array of `name`, `id`, `local` and `state`, this node first."},
    {"mqha links",
     "Replication is `available` while any queue manager replicates, and `unavailable` if one cannot connect "
     "or was dropped because of the link. It is `unused` with no queue manager, and while a node is "
     "suspended or the group is shut down. Copies that are Partitioned, or wait for a disk, do not try the "
     "link; it then has the state that doctor last found, or `unknown`.\n"
     "Encryption is `on` (replication is encrypted or does not happen), `pending` (it is still in clear, and "
     "doctor says why), `off` or `external` (as set), or `unknown` (mqhad has only just started).\n"
     "JSON: `replication` and the array `heartbeats`, each link with `interface`, `address`, "
     "`remote_address` and `state`. `encryption` has `state`, `problem` and `fix` (text or null), and "
     "`blocks` (the problem may stop replication)."},
    {"mqha events", "It works without mqhad, and prints `TIME NUMBER ID: TEXT`.\n"
                    "JSON: a record on each line, with `seq` (it rises by one on this node, across restarts "
                    "and rotation), `time`, `id`, `severity`, `subject` and `text`, and `qm`, `node` and "
                    "`interface` if the text names one."},
    {"mqha history", "It asks both nodes, and warns if one is unreachable. The oldest comes first.\n"
                     "JSON: an array of `time`, `qm`, `from`, `to`, `cause`, `total_ms` and `phases`, each "
                     "with `name` and `ms`."},
    {"mqha audit",
     "Each command that is no report is logged to journald, with the facility `authpriv`, as it begins and "
     "as it ends. `mqha contend` counts as done once it begins to compete.\n"
     "The result is `done` (exit code 0), `refused` (2, 3, 4 or 7), `failed` (1 or 5), `timed out` (6), or, "
     "with no second entry, `running` or `interrupted`. Anyone can write to journald, so an entry that root "
     "did not write is shown as `refused` or `unverified`, under the user that journald saw.\n"
     "The user is the kernel's login user, which `sudo` and `su` do not change. A process without one is "
     "logged under `SUDO_USER` if it is root's, and otherwise under its own user, with its systemd unit.\n"
     "The trail has `[removed]` for a secret, for the value in `--env`, for a secret's file that does not "
     "exist and an address that is none (either may be the secret itself), and for all arguments if they "
     "were not understood. These are also overwritten in the process's command line; `sudo` keeps a log of "
     "its own. Other values are cut at 300 bytes, and what is not printable ASCII is written as `\\xNN`.\n"
     "JSON: `began` (the same in both entries), `user`, `user_source` (`login`, `sudo` or `process`), "
     "`sudo_user`, `unit`, `node`, `program`, `command`, `arguments` (in the order of the help), `qm`, "
     "`result`, `exit`, `reason` and `ended`. What is absent is null.\n"
     "In journald these are `MQHA_BEGAN`, `MQHA_USER`, `MQHA_USER_SOURCE`, `MQHA_SUDO_USER`, "
     "`_SYSTEMD_UNIT`, `MQHA_NODE`, `SYSLOG_IDENTIFIER`, `MQHA_COMMAND`, `MQHA_ARGUMENTS`, `MQHA_QM`, "
     "`MQHA_RESULT` (`begun` in the first entry), `MQHA_EXIT` and `MQHA_REASON`, under "
     "`MESSAGE_ID=" AUDIT_MESSAGE_ID "`."},
    {"mqha catalogue", "JSON: an array of `id`, `severity`, `subject` and `text`."},
    {"mqha doctor",
     "It exits 0 if they could, with or without warnings, and 1 if there is an error. It exits 5 if it "
     "cannot tell, as when mqhad is stopped here, or an operator's constraint has a lifetime or another "
     "rule.\n"
     "It repairs nothing, loads no module and starts no broker. It does not judge stand-alone queue "
     "managers, and of routers checks only the package. An ended queue manager counts only when it is named. "
     "A fault of the node that serves is a warning, and becomes an error once that node is the standby. What "
     "an operator asked for is printed as `Planned`, and still prevents a takeover.\n"
     "It leaves out the checks that would wait for a disk that is known to hang, and gives up on a node "
     "after 40 s.\n"
     "JSON: `can_fail_over` (true, false, or null for unknown), `qms` (the same by name), `clients` (by "
     "name, as in `mqha status`), `checked` (a time) and `findings`, errors first. Each has `check`, "
     "`severity` (`error` or `warning`), `node`, `qm` (or null), `problem`, `fix`, `planned` and `live` (it "
     "comes from this moment, not from the run at `checked`). Findings about the CIB name the group's first "
     "node."},
    {"mqha support-bundle",
     "It writes a tar.gz that only root can read, with a directory for each node that answers. It replaces "
     "no file, and needs neither Pacemaker nor mqhad. A node gives at most 7 MB, the last 1 MB of each file, "
     "within about a minute; its `collection.txt` lists what was cut or failed.\n"
     "It holds status, notices, history, safety records and doctor's report; the logs of mqha, Corosync, "
     "Pacemaker, systemd and the kernel; the CIB and the state and configuration of DRBD and Corosync; and "
     "`mqha.conf`, package versions, addresses, routes, volumes and processes. It leaves out everything on "
     "the volumes, the brokers' logs (which can quote messages), mqha's key files, and processes' arguments "
     "and environments.\n"
     "These become `[removed]`: the CIB's parameters of other resources and alerts, except `pcmk_*`, also in "
     "Pacemaker's log; the passwords, `environment` values and TSIG keys that either node can read; and "
     "whatever has the form of a secret, such as 32 hexadecimal digits, long base64, private keys, logins in "
     "URLs and values named like `password`. Host names and addresses stay. So does a value under 3 "
     "characters or 6 digits, or a yes or no."},
    {"mqha export", "The file holds no messages, passwords or brokers' configuration (a backup does), and "
                    "neither `mqha.conf` nor your profiles. `--secrets` writes the DNS keys and the brokers' "
                    "variables, and makes the command no report.\n"
                    "An ended stand-alone queue manager has no volume mounted, so its DNS name and its "
                    "broker's settings are left out. With the other node away, it prints what this one "
                    "knows, says what is missing and exits 5."},
    {"mqha ensure",
     "It first checks the whole file, names the line of each fault and exits 2 with nothing changed. Room, "
     "ports and addresses are checked by the step that needs them. Each step is one of the other commands; "
     "if one fails, the run stops with its exit code. With the other node away, it takes the steps that need "
     "only this one.\n"
     "A setting that the file leaves out stays as it is, or gets its default in something new. A queue "
     "manager, address, DNS name, router, witness or DR that it leaves out is kept and listed; `--prune` "
     "deletes it. A missing file of secrets is a fault only if something must be made from it.\n"
     "On bare machines, run it on both nodes within ten minutes. The file's second node only waits for the "
     "first. For `[witness]`, `mqha witness prepare --secret-file FILE` must be waiting there, and for "
     "`[dr]`, `mqha dr prepare`. If the pairing itself is cut short, run `mqha unpair` on both.\n"
     "JSON: `changed` (with `--dry-run`, whether there is a step), `steps`, `notes`, `faults` and `error`. "
     "The progress goes to standard error."},
    {"mqha prepare",
     "It returns once both nodes are members, and ends after 5 wrong secrets. `--heartbeat` and "
     "`--replication` override `mqha.conf`. `--overwrite` keeps a copy of the old configuration."},
    {"mqha pair",
     "The nodes need different host names, the same number of heartbeat links, and the same major versions "
     "of DRBD's module and of Pacemaker. It refuses a node of an older release, and a replication link that "
     "does not pass full-sized ESP packets. It enables the services at boot. `--replace` is refused while "
     "the old node is alive, and waits until the copies are current."},
    {"mqha links set", "It needs both nodes. Give the interfaces their addresses, and open the ports on "
                       "them, first. Heartbeat links are added and removed one at a time, and one goes only "
                       "while the other works. A new link that passes nothing is taken away again. Replacing "
                       "the only link, or keeping only the second, uses UDP ports 5405 and 5406 both for a "
                       "moment. When replication moves, there is one copy until the resync ends.\n"
                       "To renumber a link, add addresses in a new subnet, run this, and remove the old "
                       "ones. Within one subnet a node sends from just one address, so move off that link, "
                       "change the addresses, and move back."},
    {"mqha rename-node",
     "A node keeps its name when its host is renamed, until this command; never give a host the other node's "
     "name. It needs both nodes. This one is suspended, leaves the cluster, joins under the new name and is "
     "resumed. Disable fencing first, and afterwards change the name in your fence devices, constraints and "
     "routing files. Pacemaker forgets the node's attributes."},
    {"mqha unpair", "It leaves the witness, stops the cluster and removes its configuration and keys, on "
                    "both nodes, or on this one if the peer is unreachable. It is refused while there are "
                    "queue managers, routers or other resources."},
    {"mqha suspend",
     "It returns once this node's replicas have stopped. It changes nothing and exits 4 if a queue manager "
     "would be down afterwards: if the peer is off, suspended or blocked, has no current copy or no client "
     "cable, serves from this node's disk, or has an error in doctor's `module`, `programs`, `broker`, "
     "`broker-version`, `broker-user`, `port`, `volume`, `address`, `drbd-config` or `fencing`.\n"
     "While the copies are current, a lost witness or heartbeat link, a stopped mqha-peer or a fault of the "
     "next kernel does not prevent it. `--force` warns of what it stops. Standby by pcs or crm is never "
     "checked."},
    {"mqha resume", "It returns once the copies are current and preferred queue managers are back; trouble "
                    "with one is only a warning.\n"
                    "After `--hold` this node replicates, and takes over from a peer that fails, but status "
                    "shows `HA fail-back: Held`. The hold outlasts reboots. `mqha move` brings back a single "
                    "queue manager. When both nodes start together, either may get a held one."},
    {"mqha shutdown",
     "It ends every queue manager where it runs, then stops the replicas and Pacemaker on both nodes, or on "
     "this one if the peer is off. The copies are left equal. Corosync, mqhad and stand-alone queue managers "
     "keep running. It stores nothing, so booting both nodes undoes it.\n"
     "It is refused in maintenance mode, and if the peer is in the cluster while its mqhad or mqha-peer is "
     "stopped or its mqha is too old."},
    {"mqha startup", "It returns once every queue manager runs that is not ended. Run it also if only one "
                     "node was rebooted after a shutdown."},
    {"mqha drill",
     "With both nodes online, it makes `MQHA_DRILL`, keeps a client writing to it, and takes four steps: "
     "`broker crash`, `move`, `replication loss` and `move back`. Other queue managers are not touched. "
     "Monitors get its notices, and `can_fail_over` is false while it is out of sync. It needs a free place "
     "among the queue managers, about 300 MB in each volume group (or twice the broker's least size), and "
     "its port open between the first heartbeat addresses.\n"
     "With a profile whose probe expects `+PONG`, the client writes up to 50 numbered messages a second, and "
     "counts the lost ones. With any other it repeats the probe, which shows outages but not frozen writes.\n"
     "It exits 1 unless every step was completed, nothing was lost and the scratch queue manager is gone. "
     "The report is kept in `/var/lib/mqha/drills`. If the scratch queue manager cannot be made, it exits as "
     "`create` would, with no report. It cleans up even after SIGKILL; after a reboot, the next drill on "
     "that node does. It never touches a queue manager that no drill there has made.\n"
     "JSON: `started`, `node`, `peer`, `broker`, `timing`, `witness` (a name or null), `counts_messages`, "
     "`acknowledged` and `lost` (null where nothing was counted), `problem` (why it ended early, or null), "
     "`cleaned_up`, `passed` and `steps`. Each step has `name`, `acknowledged`, `lost`, `passed` and "
     "`outage_ms`: the longest time between two acknowledgements, with the client's pause of 20 ms."},
    {"mqha ports",
     "Run it on each machine. Before pairing it has names in place of the addresses. Let replies pass too, "
     "and everything on loopback. mqha's own ports are fixed, so a new queue manager adds only its clients' "
     "port. Open the addresses of a new node or witness before you add it.\n"
     "Only the nodes' own firewalls see DRBD's TCP ports, unless encryption is off. The resets of dead "
     "connections are bare ACKs that belong to no connection that a firewall knows. Replies of routed "
     "connections come in on the interfaces `mqha*`, even those that it would call invalid.\n"
     "It does not list SSH, time, name lookups, fence devices, further listeners in a broker's "
     "configuration, or a network's members on other pairs. A DNS server is printed only where its queue "
     "manager runs; open it on both nodes. Routers are printed only while Pacemaker runs, a contender's "
     "clients once it is enabled, and another site once it is linked.\n"
     "JSON: an array, with an object for each direction in which a conversation may be opened: `purpose`, "
     "`direction` (`in` or `out`), `interface`, `source` and `destination` (`this machine`, a name or a "
     "role), `source_address`, `destination_address`, `protocol` (`tcp`, `udp`, `esp`, `arp`, `icmp` or "
     "`icmpv6`), `ports` and `source_ports` (text, such as `7800-7863`), `types` (of ICMP) and `only_if`. "
     "Null means any, or always."},
    {"mqha keys", "JSON: `generation`, `created`, `age_days` and `renewal_unfinished`."},
    {"mqha keys renew", "It replaces the keys of Corosync, DRBD, its encryption and the peer service. It "
                        "needs both nodes, and no command on the witness."},
    {"mqha timing",
     "With a PROFILE it is no report: it needs both nodes, and sets the timers of Corosync, DRBD, Pacemaker "
     "and the hook while they serve. It writes the operations of mqha's resources afresh, so changes to "
     "those are lost.\n"
     "JSON: `profile`, `token_ms`, `consensus_ms`, `replication_detection_ms` and `monitor_interval_ms`."},
    {"mqha witness", "JSON: null without one. Otherwise `name`, `addresses` (text, with commas), `state` and "
                     "`problem` (text or null)."},
    {"mqha witness add",
     "It needs both nodes, checks that both reach the witness, and waits for the record of each queue "
     "manager whose copies are current. Any other cannot fail over until it has been Normal."},
    {"mqha witness move", "It needs both nodes. Give the witness its new address first. It keeps its "
                          "records, and the pair is never without it. A machine that lacks the pair's key is "
                          "refused, and so is a copy of a witness that still serves."},
    {"mqha witness remove",
     "It needs both nodes, but not the witness. It is refused while a queue manager is not replicating, "
     "because the witness may be all that holds a stale copy back."},
    {"mqha witness prepare",
     "It enables `mqha-witness`, and waits for one pair. Wrong secrets do not end it."},
    {"mqha witness pairs", "JSON: an array of `id`, `records` (a count) and `nodes`, each with `name`, "
                           "`heard` (in the last 5 s) and `sole_owner_of` (a count)."},
    {"mqha witness forget",
     "It destroys the pair's key and records. PAIR may be left out if there is just one."},
    {"mqha create",
     "It prefers this node, and returns once the broker runs and both copies are current. It needs both "
     "nodes online and neither suspended. A stand-alone queue manager runs under systemd, and needs no "
     "pair.\n"
     "A new volume is never copied. The disks hold different old bytes, so the first 256 MB or more are "
     "zeroed on both and get the file system. The primary zeroes the rest in the background and grows the "
     "file system to its whole size; status shows how far it is, and `verify` and `grow` wait for the end. "
     "That pauses during a backup and while there is one current copy, unless the volume is half full. A "
     "volume from `--adopt`, `restore` or `replicate` is copied in full.\n"
     "`--home`, `--user`, `--memory`, `--env`, `--env-file` and `--no-warm-standby` go into `run.conf`. "
     "Other users can see `--env` in the process list.\n"
     "`--adopt` copies a stopped broker's directory, and never changes it. It is refused if that is in use, "
     "or if the broker would start empty or stale. The settings that the store needs are worked out and "
     "printed; carry the others over with `mqha apply`.\n"
     "Give Valkey's directory that holds `appendonlydir`. A server without one needs `CONFIG SET appendonly "
     "yes` before it stops. A dump that is newer than the log is refused; move it away if the log was on. "
     "For ActiveMQ give `kahadb`, for NATS the `store_dir`, and for Mosquitto the directory of "
     "`mosquitto.db`. For RabbitMQ give `mnesia/rabbit@HOST`: the node keeps its name, HOST resolves to "
     "loopback for it alone, and its enabled plugins are copied. For PostgreSQL give the directory of "
     "`PG_VERSION`; a standby, and tablespaces, are refused."},
    {"mqha start", "`--isolated` runs an ended queue manager on its primary. It does not stop the broker's "
                   "own connectors."},
    {"mqha stop", "Replication goes on. It returns once the process has gone."},
    {"mqha delete", "It destroys the volume and its snapshots on both nodes, which must be online."},
    {"mqha replicate", "It needs both nodes online and neither suspended, and returns once the broker runs "
                       "and both copies are current."},
    {"mqha unreplicate",
     "It needs both nodes online, and removes the floating addresses and the peer's copy."},
    {"mqha prefer", "The queue manager moves there at once, if its copies are current. The node then stops "
                    "pulling, so a later move stays where it was put. It pulls again after the preference is "
                    "set anew, after it was suspended, blocked or without its client cable, and after the "
                    "pair has been out of sync or out of touch. An operator's constraint outweighs it."},
    {"mqha set",
     "A new name or port needs both nodes. A renamed queue manager keeps its ID, so its volume, directory, "
     "resources and log tag show its first name. That name is free for a new one, but not for a restore. "
     "Change the name in your alert rules and routing files. One with disaster recovery cannot be renamed.\n"
     "Open a new port in the firewall first. If that change is cut short, the queue manager may be left "
     "ended.\n"
     "The policy says when the preferred node takes it back, and never delays a takeover. `at-once`, the "
     "default, does so as soon as both copies are current, and `never` only when both nodes start afresh. "
     "With a time from `1s` to `168h`, the node must have been well for that long: in sync, in touch, with "
     "its client cable and a prompt disk, and neither blocked nor suspended. Any lapse, or a restart of its "
     "mqhad, starts the time again."},
    {"mqha move", "Both copies must be current. It returns once the broker runs there."},
    {"mqha address add",
     "It needs no restart. Only now is the address checked to be free, by ARP or a neighbour solicitation. "
     "The node's own connections keep its own address as their source. mqhad puts back an address that "
     "something removes.\n"
     "IPv4 is dotted, with no leading zeros, and is added as a /32. Each node's interface needs an address "
     "in its subnet. Loopback, multicast and reserved addresses are refused, and the subnet's first and "
     "last.\n"
     "IPv6 has any spelling, with no prefix length or zone. It is shown in the short form, and added as a "
     "deprecated /128 with no duplicate address detection. Each interface needs a global or unique local "
     "address, and the subnet as its prefix or as a route with no gateway. Link-local and multicast "
     "addresses, `::/8` and the subnet's first are refused. The queue manager cannot start on a node that "
     "has IPv6 off there, or whose mqha knows only IPv4; that is refused too, unless the node is "
     "unreachable."},
    {"mqha dns", "Run it where the queue manager runs.\n"
                 "JSON: null if there is no name. Otherwise `name`, `zone`, `server`, `ttl`, `interfaces`, "
                 "`key` (its name), `algorithm`, `published`, `addresses` and `problem`."},
    {"mqha dns set",
     "Run it where the queue manager runs, and again to change anything. It replaces all A and AAAA records "
     "of the name by an RFC 2136 update over UDP, and stores nothing unless the server confirms that. A name "
     "that it replaces loses its records. In BIND, allow it with `update-policy { grant KEY name NAME. A "
     "AAAA; };`. Give `--zone` if a wildcard CNAME covers the name. With a port, an IPv6 server is "
     "`[2001:db8::53]:5353`. The TTL is from 0 to 86400.\n"
     "The file holds one key: from BIND's `tsig-keygen`, from Knot's `keymgr -t`, or as "
     "`[algorithm:]name:secret`. The algorithms are hmac-sha256 (the default), hmac-sha512, hmac-sha1 and "
     "hmac-md5; ldns 1.8 cannot sign with the others. The key is kept on the volume, and so in its "
     "snapshots, and is in no log, status, command line or CIB.\n"
     "A node publishes the first IPv4 and the lowest global IPv6 address of the first of the interfaces that "
     "it has. Floating, link-local, temporary and deprecated addresses do not count. It does so when a "
     "broker begins to serve, when mqhad starts, when the other node is back or has stopped serving, and "
     "within 10 s of a change of address; never while writes are frozen. No takeover waits for it. An update "
     "has 2 s, and is tried again after 0.25 s, a pause that doubles up to 8 s.\n"
     "A client must look the name up again when it reconnects. It follows after the TTL, the delay of the "
     "zone's secondary servers, and any cache of its own. Connections to a dead node are not reset, and a "
     "lost link moves the queue manager only if the interface has a floating address. While both nodes "
     "serve, the name points at the one that published last. It is updated only under HA and while mqhad "
     "runs, and a change by somebody else is not noticed."},
    {"mqha dns remove", "Run it while the queue manager runs: stopping or deleting that leaves the records. "
                        "If the server is down, the updates end all the same, with a warning."},
    {"mqha grow",
     "It needs room in both volume groups, and both copies current or the peer away. LVM cannot enlarge a "
     "volume that has a snapshot, so each kept snapshot is first copied into a volume of its own. That needs "
     "the volume's size free for a while, and must end within 30 minutes.\n"
     "While the other node is down or suspended, run it on the one that serves. It goes by that node's room "
     "at doctor's last run, less what has been promised since. It refuses if there was no run since the "
     "queue manager was made, if the extent sizes differ, or if the other copy is half synchronized or has "
     "diverged. The copies connect only once that node has enlarged its own. If its room has gone, "
     "`journalctl -t mqha-worker` there says so, and it keeps trying."},
    {"mqha config", "Run it on the primary.\n"
                    "JSON: `directory`, `broker_file`, `run_file` and `not_applied` (names)."},
    {"mqha apply",
     "Run it on the primary. It asks about any new setting that breaks durability, checks that both nodes "
     "could start the broker, and restarts it in place. If that does not answer, or only on loopback, the "
     "last working configuration is started again, your files stay as they are, and it exits 1.\n"
     "For an ended queue manager it tries the broker on loopback and ends it again, so only the next start "
     "shows whether clients reach it. One that no longer starts at all needs `mqha stop` first."},
    {"mqha uri", "It has the floating addresses or, without any, both nodes. ActiveMQ and NATS get one URI; "
                 "the others a line for each node, to be tried in turn. With `--with-password` it is no "
                 "report, and must be run on the primary.\n"
                 "JSON: `hosts`, `port`, `tls`, `user` (null without a login) and `uris`."},
    {"mqha profiles", "JSON: an array of `name`, `file`, `valid`, `installed`, `problem` (unless both hold) "
                      "and, if valid, `description`, `syncs`, `port` and `warm_standby`."},
    {"mqha profiles check", "It names the first mistake, and then exits 2."},
    {"mqha password",
     "Run it on the primary. It first tries the password on the running broker, and fails if that refuses it "
     "or the profile has no login.\n"
     "After `--rotate`, connected clients of Valkey, RabbitMQ and PostgreSQL stay. Those of NATS and "
     "Mosquitto are disconnected. ActiveMQ is restarted, as is a broker that mqha cannot log in to. If a "
     "rotation is interrupted, the broker has one of the two passwords, and the next `mqha password` "
     "finishes it. A backup holds the password of its own time."},
    {"mqha exec", "Run it on the primary. The tool runs as the broker's user, with its environment and a "
                  "terminal of its own, and in your directory if that user may read it. The exit code is the "
                  "tool's. The audit trail has none of its arguments.\n"
                  "These get the port and the login: `valkey-cli` and `redis-cli`; `activemq` (for `dstat`, "
                  "`bstat`, `query`, `list` and `purge`, with Java 9 or later, by JMX on loopback); "
                  "`rabbitmqctl`, `rabbitmq-diagnostics`, `rabbitmq-queues` and `rabbitmq-plugins`; `nats`; "
                  "`mosquitto_sub` and `mosquitto_pub`; and PostgreSQL's clients, as its superuser. Those of "
                  "NATS and Mosquitto need their own options for TLS.\n"
                  "A tool that writes to the broker's files, such as `rabbitmq-plugins enable`, changes a "
                  "copy that lasts until the next start. Make the same change with `mqha apply`."},
    {"mqha logs", "The lines are in the order of the nodes' clocks, up to 10,000, and `-f` follows through "
                  "takeovers. They come from each node's system journal, under the tag `mqha-ID`, so those "
                  "of a node that is down are left out, with a warning. For a user who is not root, whatever "
                  "looks like a password or a key is left out; a broker may still log a client's data.\n"
                  "JSON: a line for each, with `time`, `node` and `text`."},
    {"mqha restart", "It uses the configuration that was last applied. Clients are disconnected, the "
                     "addresses stay up, and no failure is counted."},
    {"mqha queues",
     "It lists up to 10,000, and warns if there may be more. A broker has 30 s to answer.\n"
     "For Valkey these are the streams and lists among the first 100,000 keys of database 0, and the members "
     "of a stream's groups. ActiveMQ and RabbitMQ count unacknowledged messages; RabbitMQ does so every 5 s "
     "for a queue with consumers, and names one outside `/` as `VHOST/NAME`. NATS gives its first 256 "
     "streams, and cannot be asked while it wants TLS. Mosquitto gives its persistent sessions at the last "
     "save, and PostgreSQL the rows of each table in the database `postgres`.\n"
     "JSON: `complete`, and `queues`, each with `name`, `depth` and `consumers`. A number that the broker "
     "does not give is null."},
    {"mqha clean",
     "It also accepts an older broker. A node whose replica failed for want of a volume gets an empty one, "
     "if the other is primary. If the failures blocked a node, it returns once the queue manager runs."},
    {"mqha backup",
     "Run it on either node. It is refused, with exit code 4, where the copy is outdated, being "
     "synchronized, frozen or suspended. If the pair is Partitioned, it warns that the other copy's messages "
     "are missing. In a directory it writes `ID-NODE-TIME.tar.gz`.\n"
     "It reads an LVM snapshot, at a low priority and in a fixed amount of memory. Writes pause while that "
     "is added and removed, and are slower while it exists. It takes the volume's size or half of what is "
     "free, whichever is less, and needs 32 MB; if more is overwritten, only the backup fails. Takeovers, "
     "moves and resyncs neither wait for it nor spoil it. `grow`, `delete`, `replicate`, `unreplicate` and a "
     "second backup on that node are refused meanwhile.\n"
     "If it is killed or lasts 24 hours, there is no file and the snapshot is dropped; after a power cut, at "
     "boot. On NFS an unfinished archive is `.ID-NODE.partial`, which the next backup there removes.\n"
     "The archive is a pax tar, which can be compressed or decompressed, but not unpacked and packed again. "
     "`ID/backup.json` has `format` (1), `mqha` (its version), `taken`, `node`, `definition`, `addresses`, "
     "`setup` (the applied configuration) and any `dns` and `site_profile`. `ID/volume/` has the files, up "
     "to 64 levels deep. `ID/SHA256` is the digest of the uncompressed tar without its last 1,536 bytes, "
     "which are that file's content and zeros.\n"
     "Sparse files stay sparse, and hard links become separate files. Pipes, devices, links at the top of "
     "the volume and links that may lead out of it are left out, with a warning. Extended attributes and "
     "set-user-id bits are not restored."},
    {"mqha restore",
     "It first reads the whole archive, and refuses one that is truncated or altered, or has a path or link "
     "that leaves the volume. It then goes on as `create` does, and never overwrites a queue manager. While "
     "it unpacks, backups and commands that change the pair wait and may time out; failover does not wait.\n"
     "The data, password, configuration, unapplied edits and the record of the newest broker release come "
     "back. Owners go by name. A profile of your own is installed if the node has none of that name, even if "
     "the restore fails; otherwise the node's is used, with a warning if it differs.\n"
     "Floating addresses and the DNS name are not set, since the original may still serve; the commands for "
     "them are printed. Its place in a network of brokers is dropped, so that it hands no old message to "
     "live consumers; your own connectors stay. The TSIG key, the group, routers, `mqha.conf` and the "
     "broker's software are not in the archive.\n"
     "Under another name the configuration gets the file `no-dial-out`, so that bridges pass no old message "
     "on. While a queue manager has that file, its broker reaches only Unix sockets, name servers and its "
     "own ports on loopback, and has no warm standby; status shows `Dialling out: Blocked`. A bridge that "
     "another broker opens towards it is not blocked. Remove the file and run `mqha apply` to allow it.\n"
     "`--name` needs `--force` if the profile uses `${id}`, as those of RabbitMQ, ActiveMQ and NATS do, or "
     "if the configuration names the original's volume. Try such a backup under its own name on another "
     "machine, with `--standalone`."},
    {"mqha dr", "This and the other `dr` commands work on either node of a pair.\n"
                "JSON: `addresses`, `port` and `qms`, by name. Each has `role`, `status`, "
                "`recovery_point_seconds`, `target_seconds`, `last_in_sync`, `sync_percent`, "
                "`out_of_sync_bytes`, `late`, `unconfirmed`, `problem` and `fix`."},
    {"mqha dr add", "It waits until the far copy is usable."},
    {"mqha dr switch", "Run it at either site. It returns once the other serves."},
    {"mqha dr demote", "It ends the queue manager here."},
    {"mqha dr test", "It lists that broker's queues.\n"
                     "JSON: among others `recovery_point_seconds`, `start_ms`, `messages` and `queues`."},
    {"mqha contend",
     "It prints its notices, and runs until SIGTERM, SIGINT or SIGHUP, which end the broker in good order; a "
     "second signal kills it. The first contender records the broker, the port and the options of `mqha "
     "create`, and one that disagrees is refused. Several may run on one machine under different names.\n"
     "The heartbeat's interval is from 0.1 to 60 s, and standbys try the lock four times in each. The "
     "deadline is from four intervals, and 1 s, to 600 s; contenders may differ, and a successor waits for "
     "the longest.\n"
     "DIR must exist, and its path has at most 160 characters of `A-Z a-z 0-9 / . _ + - @`. If it hangs, the "
     "other `contend` commands give up with exit code 6."},
    {"mqha contend enable",
     "The unit is `mqha-contend@ID.service`. Run again with other options, this restarts it."},
    {"mqha contend status",
     "Where no contender runs, it watches the heartbeat for up to two intervals, or 5 s.\n"
     "JSON: `name`, `broker`, `port`, `directory`, `directory_percent`, `state` (`Starting`, `Running`, "
     "`Ending`, `No primary`, or `Heartbeat overdue` after two intervals), `primary` (or null), `epoch`, "
     "`broker_pid`, `heartbeat_age_ms`, `heartbeat_age_exact` (false for a lower bound), "
     "`heartbeat_interval_ms`, `deadline_ms`, `data` (its present path), `migration_obstacle` (or null) and "
     "`standbys`. `addresses`, `dns`, `warnings`, `loss_window_seconds` and `tls` are as in `mqha status`.\n"
     "`contenders` has `node`, `host`, `pid`, `here` and `role`: `Primary`, `Standby`, `Not running`, or "
     "`Silent` for one that has its lock but has missed a deadline's heartbeats."},
    {"mqha contend check",
     "It exits 4 for NFS before version 4; the mount options `nolock`, `local_lock`, `nocto`, `nobrl`, "
     "`localflocks` and `ro`; `nfs.recover_lost_locks`; a file that cannot be made, synced and locked; a "
     "squashed user, or another than the contenders'; a lock that keeps no other process out; and a "
     "contender elsewhere whose lock is not seen. A contender makes all these tests but the last before it "
     "joins.\n"
     "It warns of `soft`, tmpfs and untried file systems; NFS with neither `xprtsec=tls` nor `sec=krb5p`; a "
     "server that takes a write to an open file after its owner has changed; no root; broker users with "
     "different ids; and no contender elsewhere to try.\n"
     "JSON: `trusted` and `findings`."},
    {"mqha contend handover", "It ends the broker in good order, and waits until that standby serves."},
    {"mqha contend address", "An address can be removed on any contender."},
    {"mqha contend apply", "It checks only this machine."},
    {"mqha route explain",
     "It needs no cluster. It shows what each step removes from the first put, and where the others go. It "
     "exits 4 for a refused put, naming the step, and 3 for a queue that nobody hosts.\n"
     "JSON: `counts` (by channel), `steps` and `refused`."},
    {"mqha route create",
     "It needs both nodes, and waits until the router serves. The rules go into the CIB, and the file is not "
     "read again. A name has up to 20 letters, digits and `_`, and is neither `mqhad` nor `notify`, as those "
     "journals are."},
    {"mqha route apply",
     "It changes all but `listen` and `mode`, and breaks no connection. A new channel gets its share once a "
     "probe has passed. Of a removed one, receipts that are on their way still come and routed connections "
     "go on, but producers that were bound to it get an ERROR."},
    {"mqha route rules", "They have no comments and no defaults."},
    {"mqha route status",
     "A channel is starting until its first probe, and then running or retrying. A refused connection counts "
     "at once. A silence counts the second time: 1.5 s for the machine, and 5 s for the broker. A retrying "
     "channel is probed twice a second, and one that is answering producers not at all.\n"
     "JSON: for each router, `name`, `running` (null if unknown), `node`, and `failures` by node. One that "
     "runs adds `mode`, `listen`, `clients`, `buffered_bytes`, `errors` by cause, and `channels`, each with "
     "`name`, `qmgr`, `address`, `state`, `problem`, `standing`, `weight`, `connections` and `routed`; and "
     "`also_on`, `rules_refused` or `problem` if it has such a fault."},
    {"mqha route events", "In these notices DETAIL begins with the router's name, and a channel is "
                          "`ROUTER/CHANNEL`, which its subject also carries."},
    {"mqha route suspend",
     "A higher rank, or being local, still outweighs this. `mqha suspend` also suspends a replicated queue "
     "manager of the same name until it runs on the other node, and one with `node` for as long as that node "
     "is suspended. Another pair's suspensions are not seen."},
    {"mqha route drain", "Bound producers, open transactions and routed connections go on until they end."},
    {"mqha route network",
     "Each must be running, with a floating address. The command edits and applies each `activemq.xml`, "
     "restarting one broker at a time. It adds a connector `mqha-to-NAME` for each other member, a policy "
     "that lets messages follow their consumers back, and the login `mqha-network`. It refuses a broker with "
     "unapplied edits, TLS only, or JAAS logins.\n"
     "Run it again with the whole list to change the members; `--leave` leaves the policy. With members on "
     "other pairs, run it on each pair with the same `--secret-file`."},
    {"mqha compare",
     "It shows when they diverged, when each was last written, how much changed and in which files.\n"
     "JSON: `name`, `partitioned` and `diverged` (a time or null). `local` and `remote` have `node`, `role`, "
     "`disk`, `wrote_alone`, `changed_bytes` and `last_written`, and `error` if that side could not be read "
     "in full. `files` has those whose size or time differs: `path`, and `local` and `remote` as `bytes` and "
     "`written`, or null where absent. It is null if a side could not be listed."},
    {"mqha make-primary",
     "It returns once this copy serves; after a partition, once both are current and the queue manager is at "
     "its preferred location. What only the other copy had is kept in a snapshot. `--force` accepts that the "
     "peer is unreachable or has newer data, and is outside mqha's promises."},
    {"mqha fall-back", "It loses all that was written since this copy was last current, and says when that "
                       "was. It is refused without a whole snapshot, and while the peer is there with a "
                       "current copy; `--force` overrides the latter if the peer's replica is stopped."},
    {"mqha verify", "Both copies must be current. It exits 1 if they differ and are not repaired. `--repair` "
                    "compares again afterwards; the secondary's version, which it overwrites, may be the "
                    "sound one. `--scheduled` takes no QM."},
    {"mqha snapshot list", "JSON: an array of `name`, `qm`, `node`, `local`, `size_mb`, `created`, `valid` "
                           "and `mounted_at`, for both nodes."},
    {"mqha snapshot mount", "Run it on the node that has the snapshot. The broker's files are in `data/`."},
    {"mqcli prepareha",
     "See `mqha prepare`. Other users can see the secret in the process list for a moment."},
    {"mqcli crthagrp", "See `mqha pair`."},
    {"mqcli dsphagrp", "See `mqha group`."},
    {"mqcli sethagrp", "See `mqha suspend`, `mqha resume`, `mqha replicate` and `mqha unreplicate`."},
    {"mqcli dlthagrp", "See `mqha unpair`."},
    {"mqcli crtmqm", "See `mqha create`. Without `-sx` it is stand-alone."},
    {"mqcli endmqm", "See `mqha stop`."},
    {"mqcli strmqm", "See `mqha start`."},
    {"mqcli dltmqm", "See `mqha delete`."},
    {"mqcli dspmq", "See `mqha list`, which is `-o all`."},
    {"mqcli status", "See `mqha status`."},
    {"mqcli dspmqerr", "See `mqha logs`."},
    {"mqcli runmqras", "See `mqha support-bundle`."},
    {"mqcli mqbackup", "See `mqha backup`."},
    {"mqcli mqrestore", "See `mqha restore`."},
    {"mqcli sethapreferred", "See `mqha prefer`."},
    {"mqcli clearhapreferred", "See `mqha prefer --none`."},
    {"mqcli makehaprimary", "See `mqha make-primary`."},
    {"mqcli sethaint", "See `mqha address add` and `mqha address remove`."},
    {"mqcli setmqsize", "See `mqha grow`."},
    {"mqcli cleanha", "See `mqha clean`."},
    {"mqcli dsphalink", "See `mqha links`."},
    {"mqcli sethalink", "See `mqha links set`."},
    {"mqcli crthakeys", "See `mqha keys renew`."},
    {"mqcli dsphakeys", "See `mqha keys`."},
    {"mqcli crtdrprimary",
     "With `crtdrsecondary`, it does what `mqha dr add` does. Link the sites with `mqha dr link` first."},
    {"mqcli makedrprimary", "See `mqha dr promote`."},
    {"mqcli makedrsecondary", "See `mqha dr demote`."},
    {"mqcli dltdrprimary", "Unlike `mqha dr remove`, it leaves the far copy."},
};

const char *details_of(const char *program, const char *command)
{
    struct text name = text_of("%s %s", program, command);
    for (size_t i = 0; i < COUNT(DETAILS); i++)
        if (text_is(DETAILS[i].command, name.s))
            return DETAILS[i].text;
    return "";
}
