#include <errno.h>
#include <qb/qbipcs.h>
#include <string.h>

#include "base/clock.h"
#include "programs/mqhad/daemon.h"
#include "state/control/client.h"

#define REQUEST_MAX 4096
#define UNPRIVILEGED_CONNECTION_MAX 32

/* libqb's callbacks take no context. A connection's own context is set only for root. */
static struct {
    struct daemon *daemon;
    qb_ipcs_service_t *service;
} server;

static int32_t on_accept(qb_ipcs_connection_t *connection, uid_t uid, gid_t gid)
{
    (void)gid;
    struct qb_ipcs_stats statistics;
    if (uid == 0)
        qb_ipcs_context_set(connection, &server);
    else if (qb_ipcs_stats_get(server.service, &statistics, 0) == 0 &&
             statistics.active_connections >= UNPRIVILEGED_CONNECTION_MAX)
        return -EBUSY;
    return 0;
}

static bool record(const json_t *request, bool root, struct error *err)
{
    enum notice_kind kind = catalogue_find(json_text(request, "id"));
    if (!root)
        return FAIL(err, FAULT_DENIED, "only root may record a notice");
    if (kind != NOTICE_CHOSEN && kind != NOTICE_FORCED && kind != NOTICE_KEYS_RENEWED &&
        kind != NOTICE_VERIFIED && kind != NOTICE_FELL_BACK)
        return FAIL(err, FAULT_USAGE, "only the daemon gives that notice");
    struct text now = clock_iso(clock_wall());
    struct notice notice =
        notice_make(kind, (struct notice_fields){json_text(request, "qm"),
                                                 server.daemon->core.group.peer.name, NULL, now.s});
    daemon_step(server.daemon, (struct event){.kind = EVENT_NOTICE, .notice = &notice});
    return true;
}

static json_t *answer(const json_t *request, bool root)
{
    struct error err = {FAULT_USAGE, "mqhad does not know that request"};
    const char *operation = json_text(request, "operation");
    if (text_is(operation, "status"))
        return report_build(server.daemon);
    if (text_is(operation, "record") && record(request, root, &err))
        return must(json_object());
    return must(json_pack("{ss si}", "error", err.text, "fault", (int)err.kind));
}

static int32_t on_message(qb_ipcs_connection_t *connection, void *data, size_t size)
{
    size_t skip = sizeof(struct qb_ipc_request_header);
    json_auto_t *request =
        size > skip && size <= REQUEST_MAX ? json_loadb((char *)data + skip, size - skip, 0, NULL) : NULL;
    json_auto_t *reply = answer(request, qb_ipcs_context_get(connection) != NULL);
    AUTO_FREE char *text = must(json_dumps(reply, JSON_COMPACT));
    struct qb_ipc_response_header header = {.id = QB_IPC_MSG_USER_START,
                                            .size = (int32_t)(sizeof header + strlen(text))};
    qb_ipcs_response_sendv(connection, (struct iovec[]){{&header, sizeof header}, {text, strlen(text)}}, 2);
    return 0;
}

static int32_t job_add(enum qb_loop_priority priority, void *data, qb_loop_job_dispatch_fn dispatch)
{
    return qb_loop_job_add(server.daemon->loop, priority, data, dispatch);
}

static int32_t poll_add(enum qb_loop_priority priority, int32_t fd, int32_t events, void *data,
                        qb_ipcs_dispatch_fn_t dispatch)
{
    return qb_loop_poll_add(server.daemon->loop, priority, fd, events, data, dispatch);
}

static int32_t poll_change(enum qb_loop_priority priority, int32_t fd, int32_t events, void *data,
                           qb_ipcs_dispatch_fn_t dispatch)
{
    return qb_loop_poll_mod(server.daemon->loop, priority, fd, events, data, dispatch);
}

static int32_t poll_remove(int32_t fd)
{
    return qb_loop_poll_del(server.daemon->loop, fd);
}

bool server_open(struct daemon *daemon, struct error *err)
{
    static struct qb_ipcs_service_handlers handlers = {.connection_accept = on_accept,
                                                       .msg_process = on_message};
    static struct qb_ipcs_poll_handlers polling = {job_add, poll_add, poll_change, poll_remove};
    server.daemon = daemon;
    server.service = must(qb_ipcs_create(DAEMON_SERVICE, 0, QB_IPC_SHM, &handlers));
    qb_ipcs_poll_handlers_set(server.service, &polling);
    int32_t result = qb_ipcs_run(server.service);
    return result == 0 || FAIL(err, FAULT_FAILED, "cannot open the daemon's socket: %s", strerror(-result));
}

void server_close(void)
{
    qb_ipcs_destroy(server.service);
}
