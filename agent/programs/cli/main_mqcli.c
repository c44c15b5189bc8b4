/* mqcli: the commands of the IBM MQ Appliance. It also runs under each of their names. */
#include <editline/readline.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/cmd_replica.h"
#include "ops/admin/cmd_admin.h"
#include "ops/backup/cmd_backup.h"
#include "ops/doctor/cmd_doctor.h"
#include "ops/dr/cmd_dr.h"
#include "ops/pair/cmd_pair.h"
#include "ops/qm/cmd_qm.h"
#include "ops/status/cmd_status.h"
#include "programs/cli/parameters.h"
#include "programs/cli/reference.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"

static bool crtmqm(const struct options *options, struct error *err)
{
    struct options native = *options;
    native.value[OPT_STANDALONE] = GIVEN(options, OPT_REPLICATED) ? NULL : "";
    return op_create(&native, err);
}

static bool sethagrp(const struct options *options, struct error *err)
{
    if (GIVEN(options, OPT_SUSPEND) + GIVEN(options, OPT_RESUME) + GIVEN(options, OPT_JOIN) +
            GIVEN(options, OPT_LEAVE) !=
        1)
        return FAIL(err, FAULT_USAGE, "give one of -s, -r, -i QM and -e QM");
    if (GIVEN(options, OPT_FORCE) && !GIVEN(options, OPT_SUSPEND))
        return FAIL(err, FAULT_USAGE, "--force goes only with -s");
    struct options native = *options;
    native.value[OPT_QM] = options->value[GIVEN(options, OPT_JOIN) ? OPT_JOIN : OPT_LEAVE];
    if (GIVEN(&native, OPT_QM))
        return GIVEN(options, OPT_JOIN) ? op_replicate(&native, err) : op_unreplicate(&native, err);
    return GIVEN(options, OPT_SUSPEND) ? op_suspend(options, err) : op_resume(options, err);
}

static bool clearhapreferred(const struct options *options, struct error *err)
{
    struct options native = *options;
    native.value[OPT_NONE] = "";
    return op_prefer(&native, err);
}

static bool sethaint(const struct options *options, struct error *err)
{
    if (GIVEN(options, OPT_DELETE) && !GIVEN(options, OPT_ADD))
        return op_remove_address(options, err);
    if (GIVEN(options, OPT_DELETE) || !GIVEN(options, OPT_ADD) || !GIVEN(options, OPT_ADDRESS) ||
        !GIVEN(options, OPT_INTERFACE))
        return FAIL(err, FAULT_USAGE, "give either -a -f IP -l IFACE, or -d");
    return op_add_address(options, err);
}

static bool cleanha(const struct options *options, struct error *err)
{
    if (GIVEN(options, OPT_QM) == GIVEN(options, OPT_ALL))
        return FAIL(err, FAULT_USAGE, "give either -m QM or -a");
    return op_clean(options, err);
}

static bool endmqm(const struct options *options, struct error *err)
{
    if (GIVEN(options, OPT_ORDERLY) + GIVEN(options, OPT_IMMEDIATE) + GIVEN(options, OPT_PREEMPTIVE) > 1)
        return FAIL(err, FAULT_USAGE, "give only one of -w, -i and -p");
    struct options native = *options;
    native.value[OPT_TIMEOUT] = GIVEN(options, OPT_IMMEDIATE)    ? "5"
                                : GIVEN(options, OPT_PREEMPTIVE) ? "1"
                                                                 : NULL;
    return op_stop(&native, err);
}

static bool dspmq(const struct options *options, struct error *err)
{
    struct options native = *options;
    if (GIVEN(options, OPT_BRIEF) && !GIVEN(options, OPT_OUTPUT))
        native.value[OPT_OUTPUT] = "status";
    return op_list(&native, err);
}

static bool dspmqver(const struct options *options, struct error *err)
{
    (void)options, (void)err;
    say("Name:        mqha");
    say("Version:     " MQHA_VERSION);
    return true;
}

/* IBM's takes no name for the system's own log. Ours has one for each broker. */
static bool dspmqerr(const struct options *options, struct error *err)
{
    struct definitions all;
    definitions_load(&all);
    if (!GIVEN(options, OPT_QM) && all.count != 1)
        return FAIL(err, FAULT_USAGE,
                    "name the queue manager with -m; 'mqha events' has the appliance's own notices");
    struct options native = *options;
    native.value[OPT_QM] = GIVEN(options, OPT_QM) ? options->value[OPT_QM] : all.qms[0].name;
    return op_logs(&native, err);
}

static bool mqbackup(const struct options *options, struct error *err)
{
    struct options native = *options;
    native.value[OPT_FILE] = GIVEN(options, OPT_FILE) ? options->value[OPT_FILE] : ".";
    return op_backup(&native, err);
}

/* clang-format off */
#define P_M {OPT_QM, "-m", "QM", true, "the queue manager's name"}
#define P_PEER {OPT_SECRET, "-s", "SECRET", true, "at least 12 varied characters, the same on both appliances"}, \
    {OPT_ADDRESS, "-a", "PEER_IP", true, HELP_PEER}

#define P_SITE(flag) {OPT_NODE, flag, "NAME[,NAME]", true, "the other site's machines"}, \
    {OPT_ADDRESS, "-i", "IP[,IP]", true, "their addresses, as linked by 'mqha dr link'"}, \
    {OPT_PORT, "-p", "PORT", true, "7793, which all queue managers share"}, {OPT_TYPE, "-t", "TYPE", false, "a, for asynchronous"}
static const struct command COMMANDS[] = {
    {"prepareha", op_prepare, false, "Wait for the other appliance to form the HA group",
     "prepareha -s \"$SECRET\" -a 10.0.1.1", {P_PEER, {OPT_TIMEOUT, "-t", "SECONDS", false, "how long to wait (600)"}, P_LINKS}},
    {"crthagrp", op_pair, false, "Form the HA group", "crthagrp -s \"$SECRET\" -a 10.0.1.2",
     {P_PEER, {OPT_REPLACE, "-r", NULL, false, HELP_REPLACE}, P_LINKS}},
    {"dsphagrp", op_group, true, "Show whether each appliance is online", "dsphagrp", {{0}}},
    {"sethagrp", sethagrp, false, "Suspend or resume this appliance; take a queue manager into HA or out", "sethagrp -s",
     {{OPT_SUSPEND, "-s", NULL, false, "suspend"}, {OPT_RESUME, "-r", NULL, false, "resume"},
      {OPT_FORCE, "--force", NULL, false, HELP_FORCE_SUSPEND},
      {OPT_JOIN, "-i", "QM", false, "put an ended stand-alone queue manager under HA"},
      {OPT_LEAVE, "-e", "QM", false, "take an ended queue manager out of HA, keeping its data here"}}},
    {"dlthagrp", op_unpair, false, "Dissolve an HA group that has no queue managers", "dlthagrp", {{0}}},
    {"crtmqm", crtmqm, false, "Create a queue manager and start it", "crtmqm -sx -fs 10 -p 6380 QM_HA",
     {{OPT_REPLICATED, "-sx", NULL, false, "on both appliances, under HA"},
      {OPT_SIZE, "-fs", "SIZE", false, HELP_SIZE " (3)"}, {OPT_PORT, "-p", "PORT", false, HELP_PORT}, P_BROKER, P_QM}},
    {"endmqm", endmqm, false, "End a queue manager and disable HA control", "endmqm -w QM_HA",
     {{OPT_ORDERLY, "-w", NULL, false, "in good order, and wait, as it does anyway"}, {OPT_ORDERLY, "-c", NULL, false, "the same"},
      {OPT_IMMEDIATE, "-i", NULL, false, "kill a broker that takes over 5 s"},
      {OPT_PREEMPTIVE, "-p", NULL, false, "kill a broker that takes over 1 s"},
      {OPT_IGNORED, "-r", NULL, false, "accepted: clients always may reconnect"}, {OPT_IGNORED, "-s", NULL, false, "the same"}, P_QM}},
    {"strmqm", op_start, false, "Start a queue manager and enable HA control", "strmqm QM_HA",
     {{OPT_ISOLATED, "-ns", NULL, false, HELP_ISOLATED}, P_QM}},
    {"dltmqm", op_delete, false, "Delete an ended queue manager and its data", "dltmqm QM_HA", {P_QM}},
    {"dspmq", dspmq, true, "Show queue managers, a line each", "dspmq -o ha",
     {{OPT_QM, "-m", "QM", false, "only this one, or with a * at the end, those that start so"},
      {OPT_OUTPUT, "-o", "ha", false, "with HA's role, status and addresses; or default, status, dr, fs or all"},
      {OPT_BRIEF, "-s", NULL, false, "as -o status"}, {OPT_ACTIVE, "-a", NULL, false, "only those that run here"},
      {OPT_IGNORED, "-n", NULL, false, "accepted: nothing is translated"}}},
    {"status", op_status, true, "Show queue managers in full", "status QM_HA",
     {P_ANY_QM, {OPT_ALL, "-a", NULL, false, "with the details of failures on each appliance"}}},
    {"dspmqver", dspmqver, true, "Show the version", "dspmqver", {{0}}},
    {"dspmqerr", dspmqerr, false, "Print what a broker has logged, on both appliances", "dspmqerr -m QM_HA",
     {{OPT_QM, "-m", "QM", false, "the queue manager, if there is more than one"}}},
    {"runmqras", op_support_bundle, false, "Pack both appliances' state and logs, without secrets", "runmqras", {{0}}},
    {"mqbackup", mqbackup, false, "Write a queue manager to an archive while it runs", "mqbackup -m QM_HA -o qm.tar.gz",
     {P_M, {OPT_FILE, "-o", "FILE", false, "a .tar, .tar.gz or .tar.zst, or a directory for a dated one (this one)"}}},
    {"mqrestore", op_restore, false, "Create a queue manager from a backup and start it", "mqrestore -f qm.tar.gz",
     {{OPT_FILE, "-f", "FILE", true, "an archive of mqbackup"}}},
    {"sethapreferred", op_prefer, false, "Prefer this appliance, and move here once Normal", "sethapreferred QM_HA", {P_QM}},
    {"clearhapreferred", clearhapreferred, false, "Prefer neither appliance", "clearhapreferred QM_HA", {P_QM}},
    {"makehaprimary", op_make_primary, false, "Make this appliance's copy win a partition", "makehaprimary QM_HA",
     {P_FORCE, P_NO_SNAPSHOT, P_QM}},
    {"sethaint", sethaint, false, "Add or remove a floating address", "sethaint -m QM_HA -a -f 192.0.2.100 -l eth0",
     {P_M, {OPT_ADD, "-a", NULL, false, "add"}, {OPT_DELETE, "-d", NULL, false, "remove all, or the one named by -f"},
      {OPT_ADDRESS, "-f", "IP", false, "a free IPv4 or IPv6 address in the interface's subnet"},
      {OPT_INTERFACE, "-l", "IFACE", false, "the clients' interface, on both appliances"}}},
    {"setmqsize", op_grow, false, "Enlarge a queue manager's volume while it runs", "setmqsize -m QM_HA -s 20",
     {P_M, {OPT_SIZE, "-s", "SIZE", true, HELP_SIZE}}},
    {"cleanha", cleanha, false, "Clear failed actions", "cleanha -m QM_HA",
     {{OPT_QM, "-m", "QM", false, "of this queue manager"}, {OPT_ALL, "-a", NULL, false, "of all"}}},
    {"dsphalink", op_links, true, "Show the replication and heartbeat links", "dsphalink", {{0}}},
    {"sethalink", op_sethalink, false, "Move replication; no client is interrupted, though writes pause", "sethalink -r 10.0.3.1",
     {{OPT_ADDRESS, "-r", "IP", false, "to this address of this appliance"},
      {OPT_DELETE, "-d", NULL, false, "to eth21, or else the first heartbeat link"}}},
    {"crthakeys", op_renew_keys, false, "Replace the group's keys while it runs", "crthakeys", {{0}}},
    {"dsphakeys", op_keys, false, "Show the age of the group's keys", "dsphakeys", {{0}}},
    {"crtdrprimary", op_crtdrprimary, false, "Prepare a queue manager for disaster recovery, and print the other site's command",
     "crtdrprimary -m QM_HA -r recovery -i 198.51.100.4 -p 7793",
     {P_M, P_SITE("-r"), {OPT_NAME, "-f", "FLOATING_IP", false, "accepted, and not needed"}}},
    {"crtdrsecondary", op_crtdrsecondary, false, "Make the far copy of a queue manager",
     "crtdrsecondary -m QM_HA -s 3072 -l node1,node2 -i 192.0.2.1,192.0.2.2 -p 7793",
     {P_M, {OPT_SIZE, "-s", "MB", true, "its size, which is taken from the primary"}, P_SITE("-l"),
      {OPT_NAME, "-v", "IP", false, "accepted, and not needed"}}},
    {"dspdrsecondary", op_dspdrsecondary, false, "Print the command that makes the far copy", "dspdrsecondary -m QM_HA", {P_M}},
    {"makedrprimary", op_makedrprimary, false, "Make this site the DR primary; strmqm then starts it", "makedrprimary -m QM_HA",
     {P_M}},
    {"makedrsecondary", op_dr_demote, false, "Make this site the DR secondary", "makedrsecondary -m QM_HA",
     {P_M, P_NO_SNAPSHOT}},
    {"dltdrprimary", op_dltdrprimary, false, "Take a queue manager out of disaster recovery", "dltdrprimary -m QM_HA", {P_M}},
    {"dltdrsecondary", op_dltdrsecondary, false, "Delete the far copy at this site", "dltdrsecondary -m QM_HA", {P_M}},
};
/* clang-format on */

static const struct absent_command ABSENT[] = {
    {" runmqsc dmpmqcfg dmpmqmsg ",
     "'mqha queues QM' lists its queues, and 'mqha exec QM -- TOOL' runs the broker's own tools"},
    {" dspmqini setmqini dspmqvar setmqvar ",
     "'mqha config QM' shows where the broker's settings are, and 'mqha apply QM' applies them"},
    {" setmqaut dspmqaut dmpmqaut usercreate userdelete userlist usermodify ",
     "'mqha password QM' prints the clients' password, and further users belong in the broker's settings; "
     "see 'mqha config QM'"},
    {" createcert createcertrequest receivecert addcert deletecert detailcert listcert keybackup keyrestore ",
     "certificates go beside the broker's settings; see 'mqha config QM'"},
    {" strmqtrc endmqtrc dspmqtrc ", "'mqha logs QM' prints the broker's log, and runmqras packs all logs"},
    {" strmqweb endmqweb dspmqweb setmqweb ", "the status page is the service mqha-web"},
    {" rcdmqimg rcrmqobj dmpmqlog ", "mqbackup and mqrestore save and restore a queue manager"},
    {0},
};

static const struct command_table TABLE = {
    "mqcli",
    "Runs one appliance command; without one, it is a prompt for them. These commands never ask.",
    false,
    COMMANDS,
    COUNT(COMMANDS),
    ABSENT};

/* Each command gets a process, so that all it holds ends with it and an interrupt ends only the command. */
static int run_apart(int argc, char **argv)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        int code = command_dispatch(&TABLE, argc, argv);
        fflush(stdout);
        _exit(code);
    }
    int status = child > 0 ? spawn_wait(child, INT_MAX) : -1;
    return status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : FAULT_FAILED;
}

static const char *offered[COUNT(COMMANDS) + PARAMETER_MAX + 2 * QM_MAX + 2];

static char *next_offer(const char *typed, int again)
{
    static int at;
    for (at = again ? at + 1 : 0; offered[at] != NULL; at++)
        if (text_starts(offered[at], typed))
            return strdup(offered[at]);
    return NULL;
}

/* A command first; then its flags and the queue managers. Where none of those fits, the library offers files.
 */
static char **complete(const char *typed, int start, int end)
{
    static struct definitions all;
    (void)end;
    const char *first = rl_line_buffer + strspn(rl_line_buffer, " \t");
    bool naming = first >= rl_line_buffer + start || text_starts(first, "help ");
    int count = 0;
    for (const struct command *command = COMMANDS; command < COMMANDS + COUNT(COMMANDS); command++) {
        if (naming)
            offered[count++] = command->name;
        else if (typed[0] == '-' && text_starts(first, text_of("%s ", command->name).s))
            for (int i = 0; i < PARAMETER_MAX; i++)
                if (command->parameters[i].flag != NULL)
                    offered[count++] = command->parameters[i].flag;
    }
    if (naming) {
        offered[count++] = "help";
        offered[count++] = "exit";
    } else {
        definitions_load(&all);
        for (int i = 0; i < all.count; i++)
            offered[count++] = all.qms[i].name;
    }
    offered[count] = NULL;
    rl_attempted_completion_over = naming;
    return rl_completion_matches(typed, next_offer);
}

/* The history is never saved, since a line may hold a secret. */
static char *read_line(bool terminal)
{
    static const char text[] = "mqa(mqcli)# ";
    char *line = NULL;
    if (terminal && isatty(STDOUT_FILENO)) {
        rl_readline_name = "mqcli";
        rl_attempted_completion_function = complete;
        rl_catch_signals = 0;
        setlocale(LC_CTYPE, "");
        line = readline(text);
        if (line != NULL && line[0] != '\0')
            add_history(line);
        setlocale(LC_CTYPE, "C");
        return line;
    }
    if (terminal)
        fputs(text, stderr);
    size_t room = 0;
    if (getline(&line, &room, stdin) >= 0)
        return line;
    free(line);
    return NULL;
}

/* From a script, the exit code is that of the last command that failed. */
static int prompt(void)
{
    bool terminal = isatty(STDIN_FILENO);
    if (terminal)
        signal(SIGINT, SIG_IGN);
    int result = 0;
    for (;;) {
        AUTO_FREE char *line = read_line(terminal);
        if (line == NULL)
            break;
        struct words words;
        struct error err;
        int code = 0;
        if (!command_split(line, &words, &err)) {
            fprintf(stderr, "mqcli: %s\n", err.text);
            code = (int)err.kind;
        } else if (words.count > 0 && (text_is(words.each[0], "exit") || text_is(words.each[0], "quit"))) {
            break;
        } else if (words.count > 0) {
            code = run_apart(words.count, words.each);
        }
        result = code != 0 && !terminal ? code : result;
    }
    return result;
}

int main(int argc, char **argv)
{
    spawn_prepare_process();
    log_open("mqcli");
    argv[0] = basename(argv[0]);
    for (size_t i = 0; i < COUNT(COMMANDS); i++)
        if (text_is(argv[0], COMMANDS[i].name))
            return command_dispatch(&TABLE, argc, argv);
    if (argc == 3 && text_is(argv[1], "--reference"))
        return reference_of_mqcli(&TABLE, argv[2]);
    return argc > 1 ? command_dispatch(&TABLE, argc - 1, argv + 1) : prompt();
}
