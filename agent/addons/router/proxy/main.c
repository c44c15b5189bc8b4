/* mqha-router: one address and port for many queue managers. SIGHUP reads the rules again. */
#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "addons/router/ipvs.h"
#include "addons/router/proxy/router.h"
#include "addons/router/resource.h"
#include "addons/router/return_path.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "state/journal/journal.h"

#define REPORT_EVERY_MS 1000
#define LAST_RECEIPTS_MS 3000
#define USAGE "Usage: mqha-router NAME FILE [--interface IFACE] [--directory DIRECTORY]\n"

struct program {
    struct router router;
    struct watch signals;
    const char *directory;
    int64_t tick_at;
    int64_t end_at;
};

static void reload(struct router *router)
{
    struct error why = {0};
    if (channels_load(router, &why))
        report_notice(router, NOTICE_RULES_TAKEN, NULL, text_of("%s, %s", router->name, router->digest.s).s);
    else
        report_notice(router, NOTICE_RULES_REFUSED, NULL, text_of("%s, %s", router->name, why.text).s);
    router->refused = why;
    router->changed = true;
}

static void on_signal(void *owner, uint32_t events)
{
    (void)events;
    struct program *program = owner;
    struct router *router = &program->router;
    for (struct signalfd_siginfo signal; read(program->signals.fd, &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo == SIGHUP) {
            reload(router);
        } else if (!router->stopping) {
            router->stopping = true;
            program->end_at = router->loop.now + LAST_RECEIPTS_MS;
        }
    }
    program->tick_at = 0;
}

/* It reads what anyone sends, so it keeps none of root's powers that it can do without. */
static void give_up_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_capset, &header, none);
}

static void prepare_process(struct program *program)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Buffers come and go with every frame. */
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    prctl(PR_SET_DUMPABLE, 0); /* it holds logins */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct loop *loop = &program->router.loop;
    *loop = (struct loop){.fd = epoll_create1(EPOLL_CLOEXEC), .now = clock_now()};
    program->signals =
        (struct watch){signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), 0, on_signal, program};
    loop_want(loop, &program->signals, EPOLLIN);
}

static void tick(struct router *router)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    if (router->pair.fd < 0)
        pair_watch_start(router);
    channels_tick(router);
    if (router->rules->mode == MODE_MESSAGES)
        producers_tick(router);
}

static void serve(struct program *program)
{
    struct router *router = &program->router;
    struct loop *loop = &router->loop;
    while (!router->stopping || (loop->now < program->end_at && router->producer_count > 0)) {
        if (loop->now >= program->tick_at) {
            tick(router);
            program->tick_at = loop->now + TICK_MS;
        }
        if (router->changed || loop->now - router->reported_at >= REPORT_EVERY_MS) {
            router->kernel_problem.text[0] = '\0';
            if (router->rules->mode == MODE_CONNECTIONS)
                connections_update(router, &router->kernel_problem);
            report_write(router);
        }
        loop_run_once(loop, (int)(program->tick_at - loop->now));
    }
}

static bool run(struct program *program, struct error *err)
{
    struct router *router = &program->router;
    struct router_files files = router_files(router->name, program->directory);
    router->status_path = files.status;
    router->metrics_path = files.metrics;
    prepare_process(program);
    AUTO_CLOSE int lock = file_lock(files.lock.s, 0, err);
    if (lock < 0 && err->kind == FAULT_TIMEOUT)
        return FAIL(err, FAULT_REFUSED, "router %s runs here already", router->name);
    if (lock < 0 || (router->journal = journal_open(files.journal.s, JOURNAL_FILE_BYTES, err)) == NULL ||
        !channels_load(router, err))
        return false;
    bool messages = router->rules->mode == MODE_MESSAGES;
    bool opened = messages ? producers_listen(router, err) : connections_open(router, err);
    if (opened) {
        if (messages)
            give_up_privileges();
        report_start(router);
        serve(program);
        report_notice(router, NOTICE_ROUTER_STOPPED, NULL, router->name);
    }
    file_remove(files.status.s, NULL);
    file_remove(files.metrics.s, NULL);
    const struct place *listen = &router->rules->listen;
    struct error *first = opened ? err : NULL;
    return (messages || (ipvs_remove_service(listen, first) &&
                         return_path_close(listen, router->endpoint.interface, first))) &&
           opened;
}

static bool read_options(struct program *program, int argc, char **argv)
{
    for (int i = 3; i + 1 < argc; i += 2) {
        if (text_is(argv[i], "--directory"))
            program->directory = argv[i + 1];
        else if (!text_is(argv[i], "--interface") || !name_is_plain(argv[i + 1]) ||
                 !TEXT_COPY(program->router.endpoint.interface, argv[i + 1]))
            return false;
    }
    return argc >= 3 && argc % 2 == 1;
}

int main(int argc, char **argv)
{
    static struct program program = {.router = {.pair.fd = -1, .listener.fd = -1}};
    bool help = argc == 2 && text_is(argv[1], "--help");
    if (!read_options(&program, argc, argv)) {
        fputs(USAGE, help ? stdout : stderr);
        return help ? 0 : FAULT_USAGE;
    }
    spawn_prepare_process();
    log_open("mqha-router");
    program.router.name = argv[1];
    program.router.rules_path = argv[2];
    struct error err = {FAULT_FAILED, "failed"};
    if (router_check_name(argv[1], &err) && run(&program, &err))
        return 0;
    fprintf(stderr, "mqha-router: %s\n", err.text);
    return (int)err.kind;
}
