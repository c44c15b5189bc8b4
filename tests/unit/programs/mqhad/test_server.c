/* mqhad's socket and its client. Each test has a network namespace, and so an abstract name, of its own. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ops/doctor/finding.h"
#include "programs/mqhad/daemon.h"
#include "state/control/client.h"
#include "tests/unit/fixtures.h"
#include "tests/unit/namespaces.h"

#define FINDINGS 100
#define NOBODY 65534

static void hang(const struct qm *qm, enum mark mark, int64_t value)
{
    (void)qm;
    (void)mark;
    (void)value;
    pause();
}

static void ignore(void *context, const struct effect *effect)
{
    (void)context;
    (void)effect;
}

/* Its report is larger than a socket's buffer. */
static pid_t start_daemon(bool disk_hangs)
{
    static struct daemon daemon;
    int ready[2];
    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        char text[1000] = "";
        daemon.core = probe_pair(PRIMARY_IN_SYNC, (struct marks){0})->core;
        daemon.checkups.last = json_pack("{s[]}", "findings");
        memset(text, '"', sizeof text - 1);
        for (int i = 0; i < FINDINGS; i++)
            finding_add(&(struct findings){json_object_get(daemon.checkups.last, "findings"), "beta", NULL},
                        CHECK_MODULE, WEIGHT_BARS_BOTH, text, text);
        daemon.core.emit = ignore;
        daemon.writer = must(writer_open(must(journal_open("j", JOURNAL_FILE_BYTES, NULL)), hang, NULL));
        if (disk_hangs)
            writer_queue_mark(daemon.writer, &daemon.core.qms[0].def, MARK_PREFERRED, 1);
        daemon.loop = qb_loop_create();
        alarm(60);
        if (server_open(&daemon, NULL) && write(ready[1], "", 1) == 1)
            qb_loop_run(daemon.loop);
        _exit(1);
    }
    close(ready[1]);
    CHECK(child > 0 && read(ready[0], &(char){0}, 1) == 1);
    close(ready[0]);
    return child;
}

static void signal_daemon(pid_t daemon, int number)
{
    CHECK(daemon > 0 && kill(daemon, number) == 0 && waitpid(daemon, NULL, WUNTRACED | WCONTINUED) == daemon);
}

static int dial(const char *request)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&DAEMON_ADDRESS, DAEMON_ADDRESS_SIZE) == 0);
    CHECK(send(fd, request, strlen(request), MSG_NOSIGNAL) == (ssize_t)strlen(request));
    return fd;
}

static bool whole(struct pair_report *given)
{
    AUTO_REPORT struct pair_report *report = given;
    return report_find(report, "QM1") != NULL && report->finding_count == FINDINGS;
}

NETWORK_TEST(idle_slow_and_wrong_clients_keep_nobody_out)
{
    CHECK_FAILS(daemon_status(&problem), FAULT_UNAVAILABLE, "mqhad does not answer");
    pid_t daemon = start_daemon(false);
    int crowd[80];
    for (size_t i = 0; i < COUNT(crowd); i++)
        crowd[i] = dial(i % 8 == 7 ? "{\"operation\":\"status\"}" : "");
    CHECK(whole(daemon_status(NULL)));
    CHECK(poll(&(struct pollfd){.fd = crowd[0]}, 1, 0) == 1);
    for (size_t i = 0; i < COUNT(crowd); i++)
        close(crowd[i]);

    AUTO_CLOSE int wrong = dial("{\"operation\":");
    json_auto_t *reply = json_loadfd(wrong, 0, NULL);
    CHECK_HAS(json_text(reply, "error"), "does not know that request");
    CHECK_FAILS(daemon_record(NOTICE_PRIMARY, "QM1", &problem), FAULT_USAGE, "only the daemon");
    CHECK(whole(daemon_status(NULL)));
    /* A user namespace may have no user but root. */
    if (seteuid(NOBODY) == 0) {
        CHECK(whole(daemon_status(NULL)));
        CHECK_FAILS(daemon_record(NOTICE_VERIFIED, "QM1", &problem), FAULT_DENIED, "only root");
        CHECK(seteuid(0) == 0);
    }
    signal_daemon(daemon, SIGKILL);
}

NETWORK_TEST(one_users_crowd_takes_no_other_users_place)
{
    pid_t daemon = start_daemon(false);
    AUTO_CLOSE int first = dial("");
    /* A user namespace may have no user but root. */
    bool users = seteuid(NOBODY - 1) == 0;
    AUTO_CLOSE int second = dial("");
    CHECK(!users || (seteuid(0) == 0 && seteuid(NOBODY) == 0));
    int crowd[80];
    for (size_t i = 0; i < COUNT(crowd); i++)
        crowd[i] = dial("");
    CHECK(whole(daemon_status(NULL)) && seteuid(0) == 0);
    CHECK_INT(poll((struct pollfd[]){{.fd = first}, {.fd = second}}, 2, 0), users ? 0 : 2);
    for (size_t i = 0; i < COUNT(crowd); i++)
        close(crowd[i]);
    signal_daemon(daemon, SIGKILL);
}

NETWORK_TEST(a_record_waits_for_the_disk_and_status_does_not)
{
    pid_t daemon = start_daemon(false);
    CHECK_OK(daemon_record(NOTICE_VERIFIED, "QM1", &problem));
    signal_daemon(daemon, SIGKILL);

    daemon = start_daemon(true);
    AUTO_CLOSE int record =
        dial(text_of("{\"operation\":\"record\",\"id\":\"%s\"}", catalogue_entry(NOTICE_VERIFIED)->id).s);
    CHECK(whole(daemon_status(NULL)) && whole(daemon_status(NULL)));
    CHECK_INT(poll(&(struct pollfd){.fd = record, .events = POLLIN}, 1, 0), 0);
    signal_daemon(daemon, SIGKILL);
}

NETWORK_TEST(a_daemon_that_hangs_is_waited_for_once)
{
    pid_t daemon = start_daemon(false);
    signal_daemon(daemon, SIGSTOP);
    CHECK(daemon_status_promptly() == NULL);
    int64_t deadline = clock_now() + DAEMON_PATIENCE_MS;
    CHECK(daemon_status_promptly() == NULL && clock_left(deadline) > 0);
    signal_daemon(daemon, SIGCONT);
    CHECK(whole(daemon_status(NULL)));
    CHECK(whole(daemon_status_promptly()));
    signal_daemon(daemon, SIGKILL);
    CHECK(daemon_status_promptly() == NULL);
}
