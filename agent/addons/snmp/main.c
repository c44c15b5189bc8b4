/* mqha-snmp: an AgentX subagent that sends a trap for each notice and answers polls. It also prints its MIB.
 */
#include <stdlib.h>
#include <unistd.h>

#include "addons/snmp/agentx.h"
#include "addons/snmp/view.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ops/status/survey.h"
#include "state/journal/follow.h"
#include "state/settings.h"

#define USAGE "usage: mqha-snmp [--mib [ROOT_OID]]; see mqha-snmp(8)"
#define DEFAULT_SOCKET "/var/agentx/master"

/* A walk is many requests, and mqhad is asked once for them. */
#define VIEW_LIFE_MS 1000
/* A backlog must not overrun the receiver's socket. */
#define TRAP_PAUSE_MS 10
#define RESTART_PAUSE_MS 500

static struct object_id root;

static const struct values *present_values(void)
{
    static struct values values;
    static int64_t stale_at;
    if (clock_left(stale_at) == 0) {
        json_auto_t *view = view_gather();
        values_free(&values);
        values = values_of_view(&root, view);
        stale_at = clock_now() + VIEW_LIFE_MS;
    }
    return &values;
}

static void send_trap(json_t *record)
{
    json_put_text(record, "host", survey_host().s);
    struct object_id trap = values_trap_id(&root, record);
    struct values fields = values_of_notice(&root, record);
    agentx_send(&trap, &fields);
    values_free(&fields);
}

/* One trap at a time, and the cursor moves only when snmpd has answered. Returns when snmpd is lost. */
static void serve(struct follow *follow, const char *socket)
{
    bool said_waiting = false;
    bool said_connected = false;
    for (enum agentx_state state; (state = agentx_wait()) != AGENTX_LOST;) {
        if (state == AGENTX_WAITING && !said_waiting)
            log_warning("traps wait until snmpd listens at %s; it needs 'master agentx' in snmpd.conf",
                        socket);
        if (state != AGENTX_WAITING && !said_connected)
            log_info("connected to snmpd, with the root %s", oid_text(&root).s);
        said_waiting = true;
        said_connected = state != AGENTX_WAITING;

        if (state == AGENTX_TAKEN) {
            follow_done(follow);
            clock_sleep(TRAP_PAUSE_MS);
        }
        json_t *record = follow_next(follow);
        if (record != NULL && (state == AGENTX_READY || state == AGENTX_TAKEN))
            send_trap(record);
    }
}

static bool run(char **argv, struct error *err)
{
    struct settings settings;
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (program == NULL)
        return FAIL_ERRNO(err, "cannot find this program's file");
    log_open("mqha-snmp");
    if (!settings_read(SETTINGS_FILE, &settings, err) || !oid_parse_root(settings.root_oid, &root, err))
        return false;
    const char *socket = settings.agentx_socket[0] != '\0' ? settings.agentx_socket : DEFAULT_SOCKET;
    struct follow *follow = follow_open(STATE_DIR, "snmp", err);
    if (follow == NULL || !agentx_open(socket, &root, present_values, follow_fd(follow), err))
        return false;
    serve(follow, socket);

    /* All that matters is in the cursor, and a fresh process has no request of the old session in flight. */
    log_warning("lost snmpd");
    closelog();
    closefrom(STDERR_FILENO + 1);
    clock_sleep(RESTART_PAUSE_MS);
    execv(program, argv);
    return FAIL_ERRNO(err, "cannot run %s again", program);
}

static bool print_mib(const char *root_oid, struct error *err)
{
    if (!oid_parse_root(root_oid, &root, err))
        return false;
    mib_print(stdout, &root);
    return (fflush(stdout) == 0 && !ferror(stdout)) || FAIL_ERRNO(err, "cannot write the MIB");
}

int main(int argc, char **argv)
{
    spawn_prepare_process();
    struct error err = {FAULT_USAGE, USAGE};
    if (argc == 2 && text_is(argv[1], "--help"))
        return puts(USAGE) < 0;
    if (argc == 3 && text_is(argv[1], "--reference") && oid_parse_root("", &root, &err))
        return reference_of_snmp(argv[2], &root);
    if (argc == 1 ? run(argv, &err)
                  : argc <= 3 && text_is(argv[1], "--mib") && print_mib(argc == 3 ? argv[2] : "", &err))
        return 0;
    fprintf(stderr, "mqha-snmp: %s\n", err.text);
    return (int)err.kind;
}
