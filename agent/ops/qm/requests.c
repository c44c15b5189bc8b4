/* The requests about creating, changing and deleting a queue manager. */
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/peer/requests.h"
#include "ha/service/pid_files.h"
#include "ops/backup/snapshot.h"
#include "ops/qm/history.h"
#include "ops/qm/provision.h"
#include "state/definitions.h"
#include "system/net/interfaces.h"

#define ASKED_WITHIN_MS 60000
#define ASKED_POLL_MS 20

static bool tell_own_address(const struct call *call)
{
    char address[INET6_ADDRSTRLEN];
    if (!interface_own_address(json_text(call->request, "interface"), address, call->err))
        return false;
    json_put_text(call->reply, "address", address);
    return true;
}

static bool tell_steps(const struct call *call)
{
    history_tell_steps(call->qm, call->reply);
    return true;
}

static bool tell_history(const struct call *call)
{
    json_t *takeovers = history_load(call->qm, call->err);
    return takeovers != NULL && json_object_set_new(call->reply, "takeovers", takeovers) == 0;
}

static bool define(const struct call *call)
{
    struct qm local;
    return !definition_load(call->qm->id, &local, NULL) || !text_is(local.uid, call->qm->uid) ||
           !local.replicated || definition_save(call->qm, call->err);
}

/* Sets this node's name or port of it, if either is given, and tells the port that it had. */
static bool amend(const struct call *call)
{
    struct qm qm = *call->qm;
    const char *name = json_text(call->request, "name"), *port = json_text(call->request, "port");
    json_put_int(call->reply, "port", qm.port);
    return (name[0] == '\0' && port[0] == '\0') ||
           ((name[0] == '\0' || qm_rename(&qm, name, call->err)) &&
            (port[0] == '\0' || qm_parse_port(port, &qm.port, call->err)) && definition_save(&qm, call->err));
}

static bool check_growth(const struct call *call)
{
    return provision_check_growth(call->qm, json_int(call->request, "size_mb"), call->err);
}

static bool grow_volume(const struct call *call)
{
    return provision_grow_volume(call->qm, json_int(call->request, "size_mb"), call->err);
}

static bool grow_filesystem(const struct call *call)
{
    return provision_grow_filesystem(call->qm, json_int(call->request, "size_mb"), call->err);
}

static bool look_at_address(const struct call *call)
{
    struct endpoint endpoint;
    int count;
    if (!endpoints_parse(json_text(call->request, "address"), &endpoint, 1, &count, call->err) || count != 1)
        return false;
    json_put_flag(call->reply, "present", interface_has_address(NULL, endpoint.address));
    return !json_flag(call->request, "check") || interface_check_subnet(&endpoint, call->err);
}

static bool look_at_broker(const struct call *call)
{
    json_put_flag(call->reply, "running", service_state(call->qm, NULL) != SERVICE_STOPPED);
    return !json_flag(call->request, "idle") || backup_snapshot_sweep(call->qm, call->err);
}

/* Kills the broker that runs now, if it outlasts the request to end by that long. Under HA the request comes
 * from Pacemaker, and a kill before it would count as a failure. */
static bool hurry(const struct call *call)
{
    struct process broker = {0};
    if (service_state(call->qm, &broker) == SERVICE_STOPPED)
        return true;
    pid_t child = spawn_detach(-1);
    if (child != 0)
        return child > 0 || FAIL_ERRNO(call->err, "cannot start a process");
    int64_t deadline = clock_now() + ASKED_WITHIN_MS;
    while (call->qm->replicated && service_state(call->qm, NULL) != SERVICE_STOPPING)
        if (!process_alive(broker) || !clock_retry(deadline, ASKED_POLL_MS))
            _exit(0);
    if (!process_await_end(broker, (int)json_int(call->request, "wait_ms"))) {
        log_warning("the broker of %s has not ended in the time that was given; sending SIGKILL",
                    call->qm->name);
        process_signal(broker, SIGKILL);
    }
    _exit(0);
}

const struct request_handler QM_REQUESTS[] = {
    {REQUEST_OWN_ADDRESS, NO_QM, tell_own_address, NULL},
    {REQUEST_STEPS, OWN_QM, tell_steps, NULL},
    {REQUEST_HISTORY, OWN_QM, tell_history, NULL},
    {REQUEST_CHECK, SENT_QM, NULL, provision_check},
    {REQUEST_PROVISION, SENT_QM, NULL, provision_create},
    {REQUEST_DEFINE, SENT_QM, define, NULL},
    {REQUEST_REMOVE, SENT_QM, NULL, provision_remove},
    {REQUEST_UNREPLICATE, SENT_QM, NULL, provision_unreplicate},
    {REQUEST_CHECK_GROWTH, OWN_QM, check_growth, NULL},
    {REQUEST_GROW_VOLUME, OWN_QM, grow_volume, NULL},
    {REQUEST_GROW_FILESYSTEM, OWN_QM, grow_filesystem, NULL},
    {REQUEST_ADDRESS, NO_QM, look_at_address, NULL},
    {REQUEST_BROKER, SENT_QM, look_at_broker, NULL},
    {REQUEST_HURRY, OWN_QM, hurry, NULL},
    {REQUEST_CHECK_AMENDMENT, SENT_QM, NULL, provision_check_amendment},
    {REQUEST_AMEND, OWN_QM, amend, NULL},
    {0},
};
