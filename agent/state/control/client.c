#include "state/control/client.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"

#define STATUS_REQUEST "{\"operation\":\"status\"}"

struct question {
    int fd;
    int64_t deadline;
};

/* Its descriptor is -1 if it could not be sent. Any user can take an abstract name while mqhad is down, so
 * only a listener of root's is believed. */
static struct question send_question(const char *request, int wait_ms)
{
    struct question question = {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), clock_now() + wait_ms};
    struct timeval limit = {.tv_sec = wait_ms / 1000};
    struct ucred daemon;
    if (question.fd < 0 || setsockopt(question.fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
        connect(question.fd, (struct sockaddr *)&DAEMON_ADDRESS, DAEMON_ADDRESS_SIZE) != 0 ||
        getsockopt(question.fd, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon}) != 0 ||
        daemon.uid != 0 || send(question.fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        file_close(&question.fd);
    return question;
}

bool daemon_listens(void)
{
    AUTO_CLOSE int fd = send_question("", DAEMON_PATIENCE_MS).fd;
    return fd >= 0;
}

static bool readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms) == 1;
}

static size_t receive(void *buffer, size_t size, void *context)
{
    const struct question *question = context;
    bool ready = question->fd >= 0 && readable(question->fd, clock_left(question->deadline));
    return (size_t)(ready ? recv(question->fd, buffer, size, 0) : -1);
}

static json_t *ask(const char *request, struct error *err)
{
    struct question question = send_question(request, DAEMON_DEADLINE_MS);
    json_auto_t *reply = json_load_callback(receive, &question, JSON_DISABLE_EOF_CHECK, NULL);
    file_close(&question.fd);
    if (reply == NULL)
        error_set(err, FAULT_UNAVAILABLE, "mqhad does not answer; run 'systemctl restart mqhad'");
    else if (json_object_get(reply, "error") != NULL)
        error_set(err, (enum fault)json_int(reply, "fault"), "%s", json_text(reply, "error"));
    else
        return json_incref(reply);
    return NULL;
}

struct pair_report *daemon_status(struct error *err)
{
    json_auto_t *reply = ask(STATUS_REQUEST, err);
    return reply != NULL ? report_from_json(reply) : NULL;
}

struct pair_report *daemon_status_promptly(void)
{
    static struct question last = {.fd = -1};
    if (last.fd >= 0 && !readable(last.fd, 0))
        return NULL;
    file_close(&last.fd); /* a late answer is dropped, since nobody knows how old it is */
    last = send_question(STATUS_REQUEST, DAEMON_PATIENCE_MS);
    json_auto_t *reply = json_load_callback(receive, &last, JSON_DISABLE_EOF_CHECK, NULL);
    if (reply == NULL)
        return NULL;
    file_close(&last.fd);
    return report_from_json(reply);
}

json_t *daemon_vitals(struct error *err)
{
    return ask("{\"operation\":\"vitals\"}", err);
}

bool daemon_record(enum notice_kind kind, const char *qm, struct error *err)
{
    json_auto_t *request =
        must(json_pack("{ss ss ss*}", "operation", "record", "id", catalogue_entry(kind)->id, "qm", qm));
    AUTO_FREE char *text = must(json_dumps(request, JSON_COMPACT));
    json_auto_t *reply = ask(text, err);
    return reply != NULL;
}
