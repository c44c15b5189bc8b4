/* The processes of the simulated nodes. Each is a coroutine that runs the product's code on a virtual clock,
 * and gives way only in a fake. Any call of a fake can fail, hang or be the last of its process. */
#pragma once

#include "base/json.h"
#include "system/broker/process.h"

struct node;

#define KILLED (-1)
#define FOREVER_MS INT32_MAX

struct task {
    struct node *node;
    const char *name;
    int (*run)(struct task *task);                      /* returns the exit status */
    void (*ended)(const struct task *task, int status); /* or NULL; not called at a power cut */
    const char *argument;
    int64_t number;
    void *data;
    bool in_kernel; /* it is no process, so it cannot be killed */
    struct process process;
};

/* A process id is used again as soon as it is free. */
struct process task_start(struct task task);
void task_kill(struct process process);
void task_stop(struct process process, bool stopped);
bool task_stopped(struct process process);

/* Waits for its end. Returns its exit status, or KILLED also at the deadline. */
int task_await(struct process process, int wait_ms);

void tasks_reset(void);
void tasks_lose_power(const struct node *node);
void tasks_run_until(int64_t time);

/* The running task, or NULL while the world itself or mqhad's core runs. */
struct task *task_current(void);

/* The node on which the product's code is running. */
struct node *here(void);

/* Between these two the product's code runs on that node at once, and no fake goes wrong. */
struct visit {
    struct task *task;
    struct node *node;
};
struct visit visit_begin(struct node *node);
void visit_end(struct visit visit);

/* clang-format off */
#define CALLS(X) \
    X(file_read) X(file_write) X(file_remove) X(file_missing) X(file_lock) X(rename) X(group_load) \
    X(drbd_state) X(drbd_configure) X(drbd_metadata) X(drbd_attach) X(drbd_connect) X(drbd_disconnect) \
    X(drbd_down) X(drbd_primary) X(drbd_secondary) X(drbd_outdate) X(drbd_resume_io) X(mount) X(unmount) \
    X(snapshot) X(membership) X(peer_dial) X(peer_request) X(peer_reply) X(witness_dial) \
    X(witness_handshake) X(witness_read) X(witness_send_swap) X(witness_swap) X(broker_spawn) \
    X(neighbours) X(broker_exec) X(address)
/* clang-format on */

#define AS_ENUM(name) CALL_##name,
enum fake_call {
    CALLS(AS_ENUM) CALL_KINDS
};
const char *call_name(enum fake_call call);

enum mishap {
    MISHAP_FAIL,
    MISHAP_HANG,
    MISHAP_KILL,
    MISHAP_POWER_CUT,
    MISHAP_HOLD, /* it hangs until traps_clear */
};

/* Strikes a call that is still to come. */
struct trap {
    struct node *node;
    enum fake_call call;
    enum mishap mishap;
    bool after;          /* once the call has had its effect */
    const char *process; /* only in a process of this name, unless NULL */
    const char *path;    /* only for a file whose name ends so, unless NULL */
    int skip;            /* so many such calls go well first */
    bool lasting;        /* it strikes every such call */
    int ms;              /* of a hang */
    int struck;
    struct process victim;
};
const struct trap *trap_set(struct trap trap);
void traps_clear(void);

/* Every fake calls the first before it acts, and the second afterwards. False means that it is to fail. */
bool fake_begin(enum fake_call call, const char *path, struct error *err);
bool fake_end(struct error *err);
