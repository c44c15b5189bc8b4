#include "state/control/client.h"

#include <poll.h>
#include <qb/qbipcc.h>
#include <stdlib.h>
#include <string.h>

#define ANSWER_DEADLINE_MS 10000

static qb_ipcc_connection_t *open_connection(void)
{
    int fd;
    qb_ipcc_connection_t *connection = qb_ipcc_connect_async(DAEMON_SERVICE, DAEMON_MESSAGE_MAX, &fd);
    if (connection == NULL)
        return NULL;
    /* libqb cannot drop a connection that is half made, so one that times out stays until the program ends.
     */
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_DEADLINE_MS) != 1)
        return NULL;
    return qb_ipcc_connect_continue(connection) == 0 ? connection : NULL;
}

static json_t *exchange(qb_ipcc_connection_t *connection, const json_t *request)
{
    AUTO_FREE char *text = must(json_dumps(request, JSON_COMPACT));
    struct qb_ipc_request_header header = {.id = QB_IPC_MSG_USER_START,
                                           .size = (int32_t)(sizeof header + strlen(text))};
    struct iovec parts[] = {{&header, sizeof header}, {text, strlen(text)}};
    AUTO_FREE char *reply = must(malloc(DAEMON_MESSAGE_MAX));
    ssize_t size =
        qb_ipcc_sendv_recv(connection, parts, COUNT(parts), reply, DAEMON_MESSAGE_MAX, ANSWER_DEADLINE_MS);
    size_t skip = sizeof(struct qb_ipc_response_header);
    return size > (ssize_t)skip ? json_loadb(reply + skip, (size_t)size - skip, 0, NULL) : NULL;
}

static json_t *ask(json_t *request, struct error *err)
{
    /* Commands ask several times a second while they wait, so the connection is kept until the end. */
    static qb_ipcc_connection_t *connection;
    json_auto_t *reply = NULL;
    for (int attempt = 0; attempt < 2 && reply == NULL; attempt++) {
        if (connection == NULL && (connection = open_connection()) == NULL)
            break;
        reply = exchange(connection, request);
        if (reply == NULL) {
            qb_ipcc_disconnect(connection);
            connection = NULL;
        }
    }
    json_decref(request);
    if (reply == NULL)
        error_set(err, FAULT_UNAVAILABLE, "mqhad does not answer; run 'systemctl restart mqhad'");
    else if (json_object_get(reply, "error") != NULL)
        error_set(err, (enum fault)json_int(reply, "fault"), "%s", json_text(reply, "error"));
    else
        return json_incref(reply);
    return NULL;
}

json_t *daemon_status(struct error *err)
{
    return ask(must(json_pack("{ss}", "operation", "status")), err);
}

bool daemon_record(enum notice_kind kind, const char *qm, struct error *err)
{
    json_auto_t *reply =
        ask(must(json_pack("{ss ss ss*}", "operation", "record", "id", catalogue_entry(kind)->id, "qm", qm)),
            err);
    return reply != NULL;
}
