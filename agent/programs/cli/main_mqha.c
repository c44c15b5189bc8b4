/* mqha: the native command. */
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "addons/contend/cmd_contend.h"
#include "addons/router/cmd_route.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/cmd_replica.h"
#include "ha/service/cmd_service.h"
#include "ha/witness/cmd_witness.h"
#include "ops/admin/cmd_admin.h"
#include "ops/backup/cmd_backup.h"
#include "ops/declare/cmd_declare.h"
#include "ops/dns/cmd_dns.h"
#include "ops/doctor/cmd_doctor.h"
#include "ops/dr/cmd_dr.h"
#include "ops/drill/cmd_drill.h"
#include "ops/pair/cmd_pair.h"
#include "ops/qm/cmd_qm.h"
#include "ops/status/cmd_status.h"
#include "programs/cli/audit.h"
#include "programs/cli/parameters.h"
#include "programs/cli/proxy.h"
#include "programs/cli/reference.h"

static bool list_with_ha(const struct options *options, struct error *err)
{
    struct options wide = *options;
    wide.value[OPT_OUTPUT] = "all";
    return op_list(&wide, err);
}

/* clang-format off */
#define P_YES {OPT_YES, "--yes", NULL, false, "do not ask"}
#define P_SECRET_FILE {OPT_SECRET_FILE, "--secret-file", "FILE", false, "read the secret here, and do not ask for it"}
#define P_OFFER \
    {OPT_SECRET_FILE, "--secret-file", "FILE", false, "use this secret; - is standard input"}, \
    {OPT_TIMEOUT, "--timeout", "SECONDS", false, "how long to wait (600)"}
#define P_EVENTS \
    {OPT_FOLLOW, "--follow", NULL, false, "keep printing new ones"}, \
    {OPT_SINCE, "--after", "NUMBER", false, "only those after that one"}, P_JSON
#define P_SNAPSHOT {OPT_SNAPSHOT, NULL, "NAME", true, "as 'mqha snapshot list' shows it"}
#define P_ROUTER {OPT_ROUTER, NULL, "ROUTER", true, "the router's name"}
#define P_RULES {OPT_RULES, NULL, "FILE", true, "a routing file"}
#define SNAPSHOT "mqha-ORDERS.20260131T093000Z.2"

static const struct command COMMANDS[] = {
    {"status", op_status, true, "Show queue managers in full", "status ORDERS",
     {P_ANY_QM, {OPT_FOLLOW, "--watch", NULL, false, "keep showing the pair, its links and the last notices"}, P_JSON}},
    {"list", list_with_ha, true, "Show queue managers, a line each", "list", {P_ANY_QM, P_JSON}},
    {"group", op_group, true, "Show whether each appliance is online", "group", {P_JSON}},
    {"links", op_links, true, "Show the replication and heartbeat links", "links", {P_JSON}},
    {"events", op_events, true, "Print this appliance's notices, oldest first", "events --follow",
     {P_EVENTS}},
    {"history", op_history, false, "Show past takeovers, their causes and how long each phase took", "history ORDERS",
     {P_ANY_QM, P_JSON}},
    {"audit", op_audit, false, "Show who ran which command on this appliance, and its result", "audit ORDERS --last 20",
     {P_ANY_QM, {OPT_LAST, "--last", "NUMBER", false, "how many commands (100)"}, P_JSON}},
    {"catalogue", op_catalogue, true, "List every notice that mqha can give", "catalogue", {P_JSON}},
    {"doctor", op_doctor, false, "Check both appliances: could they fail over right now?", "doctor ORDERS",
     {P_ANY_QM, P_JSON}},
    {"support-bundle", op_support_bundle, false, "Pack both appliances' state and logs, without secrets",
     "support-bundle /tmp/pair.tar.gz", {{OPT_STREAM, NULL, "FILE", false, "a new file (mqha-support-TIME.tar.gz); - is standard output"}}},

    {"export", op_export, false, "Print the whole pair as one file, which names its secrets and has none", "export >pair.conf",
     {{OPT_WITH_PASSWORD, "--secrets", NULL, false, "also write the secrets that it names, under " SPEC_SECRETS_DIR}}},
    {"ensure", op_ensure, false, "Make the pair as a file says; this can be repeated", "ensure pair.conf --dry-run",
     {{OPT_STREAM, NULL, "FILE", true, "as 'mqha export' prints it; - is standard input"},
      {OPT_CHECK, "--dry-run", NULL, false, "only show the steps, and which of them interrupt clients"},
      {OPT_DELETE, "--prune", NULL, false, "also delete what the file does not have"}, P_YES, P_JSON}},

    {"prepare", op_prepare, false, "Make a secret and wait for the other appliance to pair", "prepare 10.0.1.1",
     {{OPT_ADDRESS, NULL, "PEER_IP", true, HELP_PEER}, P_OFFER, P_LINKS, P_YES}},
    {"pair", op_pair, false, "Form the HA group with an appliance that is waiting", "pair 10.0.1.2",
     {{OPT_ADDRESS, NULL, "PEER_IP", true, HELP_PEER}, P_SECRET_FILE,
      {OPT_REPLACE, "--replace", NULL, false, HELP_REPLACE}, P_LINKS, P_YES}},
    {"links set", op_set_links, false, "Change the links; no client is interrupted, though writes pause while replication moves",
     "links set --heartbeat eth13,eth17 --replication eth21",
     {{OPT_HEARTBEAT, "--heartbeat", "IFACE[,IFACE]", false, "this appliance's ends; each may also be IP@IFACE"},
      {OPT_REPLICATION, "--replication", "IFACE", false, "likewise"},
      {OPT_PEER_HEARTBEAT, "--peer-heartbeat", "IFACE[,IFACE]", false, "the other's ends (on the same interfaces)"},
      {OPT_PEER_REPLICATION, "--peer-replication", "IFACE", false, "likewise"}}},
    {"rename-node", op_rename_node, false, "Take this host's new name; its clients are interrupted by a move away and back",
     "rename-node node3", {{OPT_NAME, NULL, "NAME", true, "the name that the host has now"}}},
    {"unpair", op_unpair, false, "Dissolve an HA group that has no queue managers", "unpair", {P_YES}},
    {"suspend", op_suspend, false, "Move everything away and put this appliance in standby", "suspend",
     {{OPT_FORCE, "--force", NULL, false, HELP_FORCE_SUSPEND}}},
    {"resume", op_resume, false, "Bring this appliance back from standby", "resume --hold",
     {{OPT_HOLD, "--hold", NULL, false, "take nothing back until the next 'mqha resume'"}}},
    {"shutdown", op_shutdown, false, "Stop the whole group cleanly, with no failover", "shutdown", {P_YES}},
    {"startup", op_startup, false, "Start the whole group after a shutdown, without a reboot", "startup", {{0}}},
    {"drill", op_drill, false, "Prove this pair on a scratch queue manager, and write a report", "drill --broker valkey",
     {{OPT_PORT, "--port", "PORT", false, "the scratch broker's port (7864)"}, P_BROKER_TO_RUN,
      {OPT_DELETE, "--clean", NULL, false, "only remove what an earlier drill left"}, P_JSON}},
    {"ports", op_ports, false, "Print what a firewall must let through to and from this machine", "ports --json",
     {{OPT_WITNESS, "--witness", NULL, false, "for a machine that is to be a witness"}, P_JSON}},
    {"keys", op_keys, false, "Show the age of the group's keys", "keys", {P_JSON}},
    {"keys renew", op_renew_keys, false, "Replace the group's keys while it runs", "keys renew", {{0}}},
    {"timing", op_timing, false, "Show or change how soon a quiet appliance counts as lost", "timing vm",
     {{OPT_PROFILE, NULL, "PROFILE", false, "fast, default or vm"}, P_JSON}},

    {"witness", op_witness, true, "Show the group's witness", "witness", {P_JSON}},
    {"witness add", op_add_witness, false, "Give the group a witness that is waiting", "witness add 192.0.2.30",
     {{OPT_ADDRESS, NULL, "IP[,IP]", true, "up to four addresses of the witness"}, P_SECRET_FILE}},
    {"witness move", op_move_witness, false, "Reach the same witness at other addresses; no client is interrupted",
     "witness move 192.0.2.31", {{OPT_ADDRESS, NULL, "IP[,IP]", true, "up to four addresses that it has now"}}},
    {"witness remove", op_remove_witness, false, "Go on without a witness", "witness remove",
     {{OPT_FORCE, "--force", NULL, false, "even while a queue manager is not replicating"}}},
    {"witness prepare", op_prepare_witness, false, "On a third machine: make a secret and wait for a pair",
     "witness prepare", {P_OFFER}},
    {"witness pairs", op_witness_pairs, false, "On a witness: show the pairs that it serves", "witness pairs", {P_JSON}},
    {"witness forget", op_forget_pair, false, "On a witness: drop a pair, and stop if none is left", "witness forget node1",
     {{OPT_NODE, NULL, "PAIR", false, "its id, or the name of one of its appliances"}, P_YES}},

    {"create", op_create, false, "Create a queue manager on both appliances and start it",
     "create ORDERS --size 10G --port 6380",
     {P_QM, {OPT_SIZE, "--size", "SIZE", false, HELP_SIZE " (3G)"}, {OPT_PORT, "--port", "PORT", false, HELP_PORT},
      P_BROKER, {OPT_STANDALONE, "--standalone", NULL, false, "on this appliance only, without HA"}}},
    {"start", op_start, false, "Start a queue manager and enable HA control", "start ORDERS",
     {P_QM, {OPT_ISOLATED, "--isolated", NULL, false, HELP_ISOLATED}}},
    {"stop", op_stop, false, "End a queue manager and disable HA control", "stop ORDERS",
     {P_QM, {OPT_TIMEOUT, "--timeout", "SECONDS", false, "kill a broker that takes longer (as its profile says)"}}},
    {"delete", op_delete, false, "Delete an ended queue manager and its data", "delete ORDERS", {P_QM, P_YES}},
    {"replicate", op_replicate, false, "Put an ended stand-alone queue manager under HA", "replicate ORDERS", {P_QM}},
    {"unreplicate", op_unreplicate, false, "Take an ended queue manager out of HA, keeping its data here",
     "unreplicate ORDERS", {P_QM, P_YES}},
    {"prefer", op_prefer, false, "Set where a queue manager returns to once it is Normal", "prefer ORDERS node2",
     {P_QM, {OPT_NODE, NULL, "NODE", false, "the appliance (this one)"},
      {OPT_NONE, "--none", NULL, false, "prefer neither"}}},
    {"set", op_set, false, "Change a queue manager in place, keeping its data", "set ORDERS --fail-back 10m",
     {P_QM, {OPT_NAME, "--name", "NAME", false, "a new name; clients are not interrupted"},
      {OPT_PORT, "--port", "PORT", false, "a new port; clients are interrupted while the broker restarts"},
      {OPT_FAIL_BACK, "--fail-back", "POLICY", false, "at-once, never, or a time to be well for; clients are interrupted only by the fail-back itself"}}},
    {"move", op_move, false, "Move a queue manager now, leaving its preference as it is", "move ORDERS node2",
     {P_QM, {OPT_NODE, NULL, "NODE", true, "the appliance to run it"}}},
    {"address add", op_add_address, false, "Give a queue manager a floating address",
     "address add ORDERS 192.0.2.100 eth0",
     {P_QM, {OPT_ADDRESS, NULL, "IP", true, "a free IPv4 or IPv6 address in the interface's subnet"},
      {OPT_INTERFACE, NULL, "IFACE", true, "the clients' interface, on both appliances"}}},
    {"address remove", op_remove_address, false, "Remove a queue manager's floating addresses",
     "address remove ORDERS", {P_QM, {OPT_ADDRESS, NULL, "IP", false, "only this one"}}},
    {"dns", op_dns, false, "Show the DNS name that follows a queue manager", "dns ORDERS", {P_QM, P_JSON}},
    {"dns set", op_set_dns, false, "Keep a DNS name pointing at the appliance that runs a queue manager",
     "dns set ORDERS orders.example.com eth0 --server 192.0.2.53 --key-file orders.key",
     {P_QM, {OPT_NAME, NULL, "NAME", true, "the name that clients use"},
      {OPT_INTERFACE, NULL, "IFACE[,IFACE]", true, "the clients' interface; give two if the appliances differ"},
      {OPT_SERVER, "--server", "IP[:PORT]", true, "the zone's primary server"},
      {OPT_KEY_FILE, "--key-file", "FILE", true, "its TSIG key; - is standard input"},
      {OPT_ZONE, "--zone", "ZONE", false, "the zone (as the server says)"},
      {OPT_TTL, "--ttl", "SECONDS", false, "how long clients may cache it (5)"}}},
    {"dns remove", op_remove_dns, false, "Stop updating a queue manager's DNS name, and delete its records",
     "dns remove ORDERS", {P_QM}},
    {"grow", op_grow, false, "Enlarge a queue manager's volume while it runs", "grow ORDERS 20G",
     {P_QM, {OPT_SIZE, NULL, "SIZE", true, HELP_SIZE}}},
    {"config", op_config, false, "Show where a broker's configuration is, and what is not applied", "config ORDERS",
     {P_QM, P_JSON}},
    {"apply", op_apply, false, "Restart a broker with its edited configuration, or else the last working one",
     "apply ORDERS", {P_QM, P_YES}},
    {"uri", op_uri, false, "Print the URI by which the broker's clients find it", "uri ORDERS --with-password",
     {P_QM, {OPT_INTERFACE, "--interface", "IFACE[,IFACE]", false, "list both appliances by their addresses there"},
      {OPT_WITH_PASSWORD, "--with-password", NULL, false, "put the whole login into it"}, P_JSON}},
    {"profiles", op_profiles, true, "List the broker profiles", "profiles", {P_JSON}},
    {"profiles check", op_check_profiles, true, "Check broker profiles for mistakes", "profiles check ./beanstalkd.profile",
     {{OPT_PROFILE, NULL, "PROFILE", false, "a name or a file (all of them)"}}},
    {"password", op_password, false, "Print the password that clients need", "password ORDERS",
     {P_QM, {OPT_ROTATE, "--rotate", NULL, false, "replace it first; the old one stops working"}}},
    {"exec", op_exec, false, "Run one of the broker's own tools, logged in to it", "exec ORDERS -- valkey-cli info",
     {P_QM, {OPT_COMMAND, NULL, "COMMAND...", true, "the tool and its arguments"}}},
    {"logs", op_logs, false, "Print what the broker has logged, on both appliances", "logs ORDERS -f",
     {P_QM, {OPT_FOLLOW, "-f", NULL, false, "keep printing new lines"}, {OPT_FOLLOW, "--follow", NULL, false, "the same"},
      {OPT_LAST, "--last", "NUMBER", false, "how many lines (100)"}, P_JSON}},
    {"restart", op_restart, false, "Restart a broker where it runs, with no takeover", "restart ORDERS", {P_QM}},
    {"queues", op_queues, false, "Show each queue's depth and consumers, deepest first", "queues ORDERS", {P_QM, P_JSON}},
    {"clean", op_clean, false, "Clear failed actions", "clean ORDERS", {P_ANY_QM}},

    {"backup", op_backup, false, "Write a queue manager's data and definition to an archive while it runs",
     "backup ORDERS /var/backups/orders.tar.gz",
     {P_QM, {OPT_FILE, NULL, "FILE", true, "a .tar, .tar.gz or .tar.zst, or a directory for a dated one"},
      {OPT_YES, "--yes", NULL, false, "replace FILE without asking"}}},
    {"restore", op_restore, false, "Create a queue manager from a backup and start it", "restore /var/backups/orders.tar.gz",
     {{OPT_FILE, NULL, "FILE", true, "an archive of 'mqha backup'"},
      {OPT_CHECK, "--check", NULL, false, "only check the archive, and show what it holds"},
      {OPT_NAME, "--name", "NAME", false, "another name than it had"}, {OPT_PORT, "--port", "PORT", false, "another port"},
      {OPT_SIZE, "--size", "SIZE", false, "another size: " HELP_SIZE},
      {OPT_STANDALONE, "--standalone", NULL, false, "on this appliance only, without HA"},
      {OPT_FORCE, "--force", NULL, false, "rename it although its broker may depend on the name"}}},

    {"dr", op_dr, false, "Show the link to the other site, and the queue managers that use it", "dr", {P_JSON}},
    {"dr prepare", op_dr_prepare, false, "Make a secret and wait for another site to link", "dr prepare", {P_OFFER}},
    {"dr link", op_dr_link, false, "Link this site to one that is waiting", "dr link 198.51.100.4",
     {{OPT_ADDRESS, NULL, "IP[,IP]", true, "the other site's machines"}, P_SECRET_FILE}},
    {"dr unlink", op_dr_unlink, false, "Forget the other site, once no queue manager uses it", "dr unlink", {{0}}},
    {"dr add", op_dr_add, false, "Keep a copy of a queue manager at the other site", "dr add ORDERS --rate 2M",
     {P_QM, {OPT_TARGET, "--target", "SECONDS", false, "the recovery point beyond which there is an alarm (60)"},
      {OPT_RATE, "--rate", "SIZE", false, "the most that the first copy sends in a second (none)"}}},
    {"dr remove", op_dr_remove, false, "End a queue manager's disaster recovery, and delete its far copy", "dr remove ORDERS",
     {P_QM, {OPT_FORCE, "--force", NULL, false, "even without the other site; at the secondary, delete its copy"}}},
    {"dr switch", op_dr_switch, false, "Hand a queue manager to the site that does not serve it, with no loss",
     "dr switch ORDERS", {P_QM}},
    {"dr promote", op_dr_promote, false, "In a disaster: serve a queue manager from this site's copy", "dr promote ORDERS",
     {P_QM, P_YES}},
    {"dr demote", op_dr_demote, false, "Make this site the secondary of a queue manager", "dr demote ORDERS",
     {P_QM, P_NO_SNAPSHOT, P_YES}},
    {"dr test", op_dr_test, false, "Start a scratch broker on the far copy, while replication goes on", "dr test ORDERS",
     {P_QM, P_JSON}},
    {"dr events", op_dr_events, true, "Print this appliance's notices of disaster recovery", "dr events --follow",
     {P_EVENTS}},
    {"contend", op_contend, true, "Compete to run a queue manager from a shared directory, with no cluster",
     "contend --dir /mnt/orders ORDERS", {P_CONTEND}},
    {"contend enable", op_contend_enable, false, "Contend under systemd, now and after each boot",
     "contend enable --dir /mnt/orders ORDERS", {P_CONTEND}},
    {"contend disable", op_contend_disable, false, "Stop contending under systemd", "contend disable ORDERS", {P_QM}},
    {"contend status", op_contend_status, true, "Show the primary, its heartbeat's age and the standbys",
     "contend status --dir /mnt/orders", {P_DIRECTORY, P_JSON}},
    {"contend check", op_contend_check, true, "Tell whether a directory's locking can be trusted",
     "contend check --dir /mnt/orders", {P_DIRECTORY, P_JSON}},
    {"contend handover", op_contend_handover, true, "Have a standby take over now", "contend handover --dir /mnt/orders node2",
     {P_DIRECTORY, {OPT_NODE, NULL, "NAME", false, "the standby (the first)"}}},
    {"contend events", op_contend_events, true, "Print a contender's notices, oldest first", "contend events ORDERS",
     {P_QM, P_CONTENDER, P_EVENTS}},
    {"contend password", op_contend_password, true, "Print the password that its clients need",
     "contend password --dir /mnt/orders", {P_DIRECTORY}},
    {"contend uri", op_contend_uri, true, "Print the contenders as a host list", "contend uri --dir /mnt/orders",
     {P_DIRECTORY, P_JSON}},
    {"contend address", op_contend_address, true, "On the primary: add a floating address, or remove one",
     "contend address --dir /mnt/orders 192.0.2.100 eth0",
     {P_DIRECTORY, {OPT_ADDRESS, NULL, "IP", true, "a free IPv4 or IPv6 address in the interface's subnet"},
      {OPT_INTERFACE, NULL, "IFACE", false, "the clients' interface, on every contender"},
      {OPT_DELETE, "--remove", NULL, false, "remove it"}}},
    {"contend dns", op_contend_dns, true, "On the primary: have a DNS name follow it, or stop that",
     "contend dns --dir /mnt/orders orders.example.com eth0 --server 192.0.2.53 --key-file orders.key",
     {P_DIRECTORY, {OPT_NAME, NULL, "NAME", false, "the name that clients use"},
      {OPT_INTERFACE, NULL, "IFACE[,IFACE]", false, "the clients' interface"},
      {OPT_SERVER, "--server", "IP[:PORT]", false, "the zone's primary server"},
      {OPT_KEY_FILE, "--key-file", "FILE", false, "its TSIG key; - is standard input"},
      {OPT_ZONE, "--zone", "ZONE", false, "the zone (as the server says)"},
      {OPT_TTL, "--ttl", "SECONDS", false, "how long clients may cache it (5)"},
      {OPT_DELETE, "--remove", NULL, false, "delete its records, and stop"}}},
    {"contend config", op_contend_config, true, "Show where its broker's configuration is", "contend config --dir /mnt/orders",
     {P_DIRECTORY, P_JSON}},
    {"contend apply", op_contend_apply, true, "On the primary: restart the broker with its edited configuration",
     "contend apply --dir /mnt/orders", {P_DIRECTORY, P_YES}},

    {"route explain", op_route_explain, true, "Show where puts to a queue would go, and why",
     "route explain routes.conf INVENTQ --count 100 --state TO.PARIS=retrying",
     {P_RULES, {OPT_QUEUE, NULL, "QUEUE", true, "the queue's name"}, {OPT_PUTS, "--count", "N", false, "how many puts (1)"},
      {OPT_STATE, "--state", "CHANNEL=STATE", false, "a channel that is not running; may repeat"}, P_JSON}},
    {"route check", op_route_check, true, "Check that a router could run by a routing file", "route check routes.conf", {P_RULES}},
    {"route create", op_route_create, false, "Put queue managers behind one highly available address",
     "route create FRONT routes.conf eth0",
     {P_ROUTER, P_RULES, {OPT_INTERFACE, NULL, "IFACE", true, "the clients' interface, on both appliances"}}},
    {"route apply", op_route_apply, false, "Give a router new rules while it runs", "route apply FRONT routes.conf",
     {P_ROUTER, P_RULES}},
    {"route rules", op_route_rules, false, "Print the rules that the pair holds for a router", "route rules FRONT", {P_ROUTER}},
    {"route status", op_route_status, false, "Show routers and their channels", "route status FRONT",
     {{OPT_ROUTER, NULL, "ROUTER", false, "only this router"}, P_JSON}},
    {"route events", op_route_events, true, "Print a router's notices on this appliance", "route events FRONT --follow",
     {P_ROUTER, P_EVENTS}},
    {"route suspend", op_route_suspend, false, "Have a router avoid a queue manager", "route suspend FRONT PARIS",
     {P_ROUTER, P_QM}},
    {"route drain", op_route_drain, false, "Send a queue manager nothing new, and wait for its connections to end",
     "route drain FRONT PARIS", {P_ROUTER, P_QM, {OPT_TIMEOUT, "--timeout", "SECONDS", false, "how long to wait (60)"}}},
    {"route resume", op_route_resume, false, "Undo a router's suspend or drain", "route resume FRONT PARIS", {P_ROUTER, P_QM}},
    {"route delete", op_route_delete, false, "Stop a router and discard its rules", "route delete FRONT", {P_ROUTER, P_YES}},
    {"route network", op_route_network, false, "Join ActiveMQ queue managers, so that any delivers what was sent to any",
     "route network PARIS,TOKYO",
     {{OPT_QM, NULL, "QM,QM...", true, "all its members; one of another pair as NAME=IP:PORT"},
      {OPT_SECRET_FILE, "--secret-file", "FILE", false, "the password that they share (a new one)"},
      {OPT_LEAVE, "--leave", NULL, false, "take these out of their network"}, P_YES}},

    {"compare", op_compare, false, "Show both copies of a queue manager and how they differ", "compare ORDERS",
     {P_QM, P_JSON}},
    {"make-primary", op_make_primary, false, "Make this appliance's copy win a partition", "make-primary ORDERS",
     {P_QM, P_FORCE, P_NO_SNAPSHOT, P_YES}},
    {"fall-back", op_fall_back, false, "Start from the copy as it was before an unfinished synchronization",
     "fall-back ORDERS", {P_QM, P_FORCE, P_YES}},
    {"verify", op_verify, false, "Compare both copies block by block while they are in use", "verify ORDERS --repair",
     {P_ANY_QM, {OPT_REPAIR, "--repair", NULL, false, "overwrite what differs with the primary's data"},
      {OPT_SCHEDULED, "--scheduled", NULL, false, "as the timer does: those primary here, repaired if auto_repair is set"},
      P_YES}},
    {"snapshot list", op_list_snapshots, false, "List the kept copies that lost a partition", "snapshot list",
     {P_ANY_QM, P_JSON}},
    {"snapshot mount", op_mount_snapshot, false, "Mount a snapshot read-only and print where",
     "snapshot mount " SNAPSHOT, {P_SNAPSHOT}},
    {"snapshot unmount", op_unmount_snapshot, false, "Unmount a snapshot", "snapshot unmount " SNAPSHOT, {P_SNAPSHOT}},
    {"snapshot sweep", op_sweep_snapshots, false, "Drop the snapshots of interrupted backups now", "snapshot sweep", {{0}}},
    {"snapshot drop", op_drop_snapshot, false, "Destroy a snapshot", "snapshot drop " SNAPSHOT, {P_SNAPSHOT, P_YES}},
};
/* clang-format on */

/* For mqha-reports@.service. mqcli lies beside this program. */
static int serve_report(void)
{
    struct error err = {FAULT_FAILED, "cannot find this program"};
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (self != NULL && proxy_serve(STDIN_FILENO, dirname(self), &err))
        return 0;
    fprintf(stderr, "mqha: %s\n", err.text);
    return (int)err.kind;
}

int main(int argc, char **argv)
{
    static const struct command_table table = {
        "mqha",
        "Runs message brokers on a pair of machines, so that they survive the loss of one.",
        true,
        COMMANDS,
        COUNT(COMMANDS),
        NULL};
    spawn_prepare_process();
    log_open("mqha");
    if (argc == 2 && text_is(argv[1], "--serve-report"))
        return serve_report();
    if (argc == 3 && text_is(argv[1], "--reference"))
        return reference_of_mqha(&table, argv[2]);
    return command_dispatch(&table, argc - 1, argv + 1);
}
