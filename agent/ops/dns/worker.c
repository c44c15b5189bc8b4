/* mqha-worker dns: points the DNS names of the queue managers that this node serves at it. Each update has a
 * process of its own, so that no dead server or frozen volume holds up another. It ends with mqhad. */
#include <ldns/util.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/directory.h"
#include "base/lazy.h"
#include "base/log.h"
#include "base/paths.h"
#include "ops/dns/publish.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/marks.h"

#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 8000
#define ATTEMPT_DEADLINE_MS 30000
#define ROUND_EVERY_MS 10000 /* for what changes no file, such as this node's addresses */
#define NEVER INT64_MAX

/* A queue manager that has a name and runs here. */
struct task {
    struct qm qm; /* its id is "" in a free slot */
    struct process broker;
    int64_t due_at;
    int pause_ms;
    pid_t child;
    int64_t deadline;
};

struct watch {
    struct task tasks[QM_MAX];
    int64_t round_at;
};

static struct task *find(struct watch *watch, const char *id)
{
    for (int i = 0; i < QM_MAX; i++)
        if (text_is(watch->tasks[i].qm.id, id))
            return &watch->tasks[i];
    return NULL;
}

static void make_due(struct task *task)
{
    task->due_at = clock_now();
    task->pause_ms = FIRST_PAUSE_MS;
}

static void cancel(struct task *task)
{
    if (task == NULL)
        return;
    if (task->child > 0)
        kill(task->child, SIGKILL);
    task->due_at = NEVER;
    task->broker = (struct process){0};
}

/* Any new broker is published, since the queue manager may have been elsewhere in between. */
static void review(struct watch *watch, const char *id, bool again)
{
    struct task *task = find(watch, id);
    struct qm qm;
    struct process broker;
    bool here = definition_load(id, &qm, NULL) && qm.replicated && dns_publish_serves(&qm, &broker);
    if (here && mark_get(&qm, MARK_MUTED) != 0) {
        cancel(task);
        return;
    }
    json_auto_t *status = here ? dns_status_load(&qm) : NULL;
    if (!here || (status == NULL && !dns_publish_wanted(&qm))) {
        cancel(task);
        if (task != NULL && task->child == 0)
            *task = (struct task){0};
        TEXT_COPY(qm.id, id);
        dns_status_forget(&qm, NULL);
        return;
    }
    if (task == NULL && (task = find(watch, "")) == NULL)
        return;
    if (again || task->broker.pid != broker.pid || task->broker.started != broker.started)
        make_due(task);
    task->qm = qm;
    task->broker = broker;
}

static void notice_file(struct watch *watch, const char *file)
{
    static const char *const suffixes[] = {DNS_AGAIN_SUFFIX, "muted", DNS_STATUS_SUFFIX, "serving",
                                           "restarting"};
    const char *dot = strchr(file, '.');
    if (dot != NULL && dot != file && text_index(dot + 1, suffixes, COUNT(suffixes)) >= 0)
        review(watch, text_of("%.*s", (int)(dot - file), file).s,
               text_is(dot + 1, DNS_AGAIN_SUFFIX) || text_is(dot + 1, "muted"));
}

static void notice_all_files(struct watch *watch)
{
    AUTO_DIRECTORY DIR *files = opendir(RUN_DIR);
    for (const char *name; (name = directory_next(files)) != NULL;)
        notice_file(watch, name);
}

static void read_changes(struct watch *watch, int inotify)
{
    alignas(struct inotify_event) char buffer[4096];
    for (ssize_t got; (got = read(inotify, buffer, sizeof buffer)) > 0;) {
        for (const char *next = buffer; next < buffer + got;) {
            const struct inotify_event *event = (const struct inotify_event *)next;
            if (event->len > 0)
                notice_file(watch, event->name);
            else
                notice_all_files(watch);
            next += sizeof *event + event->len;
        }
    }
}

static void make_round(struct watch *watch)
{
    struct text interfaces = {""};
    struct host_addresses addresses = {0};
    watch->round_at = clock_now() + ROUND_EVERY_MS;
    for (struct task *task = watch->tasks; task < watch->tasks + QM_MAX; task++) {
        if (task->qm.id[0] == '\0')
            continue;
        json_auto_t *status = task->child == 0 && task->due_at == NEVER ? dns_status_load(&task->qm) : NULL;
        if (status != NULL && !text_is(interfaces.s, json_text(status, "interfaces"))) {
            interfaces = text_of("%s", json_text(status, "interfaces"));
            dns_status_addresses(interfaces.s, &addresses, NULL);
        }
        bool changed =
            status != NULL && !text_is(host_addresses_text(&addresses).s, json_text(status, "addresses"));
        review(watch, text_of("%s", task->qm.id).s, changed);
    }
}

static void retry_later(struct task *task)
{
    task->due_at = clock_now() + task->pause_ms;
    task->pause_ms = task->pause_ms < LONGEST_PAUSE_MS / 2 ? 2 * task->pause_ms : LONGEST_PAUSE_MS;
}

static void begin(struct task *task)
{
    pid_t watcher = getpid();
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(STDIN_FILENO, STDOUT_FILENO); /* mqhad sees the worker end when its output closes */
        _exit(getppid() == watcher && dns_publish_attempt(&task->qm) ? 0 : 1);
    }
    if (child < 0) {
        retry_later(task);
        return;
    }
    task->child = child;
    task->deadline = clock_now() + ATTEMPT_DEADLINE_MS;
    task->due_at = NEVER;
}

/* Gives the time at which the task next needs a look. */
static int64_t advance(struct watch *watch, struct task *task)
{
    int status;
    if (task->child > 0 && waitpid(task->child, &status, WNOHANG) == task->child) {
        task->child = 0;
        if (status != 0 && task->due_at == NEVER)
            retry_later(task);
        review(watch, text_of("%s", task->qm.id).s, false);
    }
    if (task->qm.id[0] == '\0')
        return NEVER;
    if (task->child > 0 && clock_now() >= task->deadline) {
        kill(task->child, SIGKILL);
        task->deadline = NEVER;
    }
    if (task->child == 0 && clock_now() >= task->due_at)
        begin(task);
    int64_t next = task->child > 0 ? task->deadline : task->due_at;
    return next < watch->round_at ? next : watch->round_at;
}

int worker_dns(void)
{
    static struct watch watch;
    (void)LDNS(ldns_version)(); /* loads the library now, so that no update waits for that */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int children = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    struct pollfd sources[] = {
        {.fd = STDOUT_FILENO}, {.fd = inotify, .events = POLLIN}, {.fd = children, .events = POLLIN}};
    if (children < 0 || inotify < 0 || inotify_add_watch(inotify, RUN_DIR, IN_MOVE | IN_DELETE) < 0) {
        struct error err;
        error_set_errno(&err, "cannot watch " RUN_DIR);
        log_error("DNS names are not updated: %s; check the limits under fs.inotify", err.text);
        poll(sources, 1, ATTEMPT_DEADLINE_MS);
        return FAULT_FAILED;
    }

    notice_all_files(&watch);
    while (sources[0].revents == 0) {
        for (struct signalfd_siginfo ended; read(children, &ended, sizeof ended) > 0;)
            continue;
        read_changes(&watch, inotify);
        if (clock_now() >= watch.round_at)
            make_round(&watch);
        int64_t wake_at = NEVER;
        for (int i = 0; i < QM_MAX; i++) {
            int64_t next = advance(&watch, &watch.tasks[i]);
            wake_at = next < wake_at ? next : wake_at;
        }
        poll(sources, COUNT(sources), wake_at == NEVER ? -1 : clock_left(wake_at));
    }
    return 0;
}
