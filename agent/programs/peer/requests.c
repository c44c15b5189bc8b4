#include "programs/peer/requests.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/paths.h"
#include "ha/peer/requests.h"
#include "state/locks.h"
#include "state/runtime.h"
#include "system/broker/process.h"

#define HOLDER_FILE RUN_DIR "/command-holder"

static void note_holder(const char *who)
{
    struct process self = process_identify(getpid());
    json_auto_t *holder =
        must(json_pack("{si sI}", "pid", (int)self.pid, "started", (json_int_t)self.started));
    json_put_text(holder, "who", who);
    json_write_file(HOLDER_FILE, holder, 0600, NULL);
}

static void name_holder(struct error *err)
{
    json_auto_t *holder = json_read_file(HOLDER_FILE, NULL);
    bool alive = process_alive((struct process){(pid_t)json_int(holder, "pid"), json_int(holder, "started")});
    if (alive && json_text(holder, "who")[0] != '\0')
        error_set(err, FAULT_TIMEOUT, "%s is still running", text_printable(json_text(holder, "who")).s);
    else
        error_set(err, FAULT_TIMEOUT, "a process holds %s; 'fuser -v' shows which",
                  lock_path(NULL, LOCK_COMMAND).s);
}

int requests_lock(int wait_ms, const char *who, struct error *err)
{
    runtime_mount();
    int lock = lock_take_within(NULL, LOCK_COMMAND, wait_ms, err);
    if (lock >= 0) {
        fcntl(lock, F_SETFD, 0);
        note_holder(who);
    } else if (err != NULL && err->kind == FAULT_TIMEOUT) {
        name_holder(err);
    }
    return lock;
}

json_t *requests_serve(const json_t *request, struct error *err)
{
    static const struct request_handler *const tables[] = {REPLICA_REQUESTS,
                                                           SERVICE_REQUESTS,
                                                           NETWORK_REQUESTS,
                                                           QM_REQUESTS,
                                                           DNS_REQUESTS,
                                                           ROUTER_REQUESTS,
                                                           PAIR_REQUESTS,
                                                           DOCTOR_REQUESTS,
                                                           ENCRYPTION_REQUESTS,
                                                           ADMIN_REQUESTS,
                                                           DR_REQUESTS,
                                                           DECLARE_REQUESTS,
                                                           NULL};
    return requests_dispatch(tables, request, err);
}
