/* A broker's process, known by its id and its start time so that a reused id is never mistaken for it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process {
    pid_t pid; /* also its process group; 0 for none */
    int64_t started;
};

struct process process_identify(pid_t pid);

/* A missing record gives no process. So does one that cannot be read, which only process_read reports. */
struct process process_load(const char *path);
bool process_read(const char *path, struct process *process, struct error *err);
bool process_save(const char *path, struct process process, struct error *err);

/* On the monotonic clock. 0 without a record. */
int64_t process_record_age_ms(const char *path);

bool process_same(struct process one, struct process other);
struct process process_parent(struct process process);
bool process_alive(struct process process);

/* To its process group. SIGKILL, SIGSTOP and SIGCONT also reach children that have left it. */
void process_signal(struct process process, int signal_number);

/* SIGKILL without waiting, and not to children that have left its process group. */
void process_abort(struct process process);

/* Undoes spawn_raise_priority for all its threads and children. */
void process_calm(struct process process);

/* True once it is gone. */
bool process_await_end(struct process process, int wait_ms);

/* SIGKILL, and true once it is gone. One that is stuck in the kernel gets this long. */
#define PROCESS_KILL_PATIENCE_MS 30000
bool process_kill(struct process process);

/* For a subreaper: kills all that descends from it, and reaps. True once nothing is left, not even a process
 * that has yet to finish its last system call. */
bool process_kill_descendants(int wait_ms);

struct process_usage {
    uint64_t memory; /* resident */
    double cpu_ms;   /* since it started */
    int64_t at;      /* monotonic */
};
bool process_usage(struct process process, struct process_usage *usage);
