/* Other programs, run from an argument vector with default signal handling and a deadline. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SPAWN_DEADLINE_MS 60000

/* Every program calls this first: it fixes PATH, the umask, the locale of children and signal handling,
 * all of which differ between a terminal, Pacemaker and the kernel as the parent. */
void spawn_prepare_process(void);

/* For a process on which a takeover waits: it and its children go before other work. */
void spawn_raise_priority(void);
void spawn_lower_priority(void);

/* Whether the kernel, when memory runs out, should kill others before this process and its children. The
 * units of the daemons say the same with OOMScoreAdjust. */
void spawn_shield_from_oom(bool shielded);

/* True if the program exits 0. input (may be NULL) is its standard input; *output (output may be NULL) is
 * its standard output on success, for the caller to free. A failure's text quotes its standard error. */
bool spawn_run(const char *const *argv, const char *input, int deadline_ms, char **output, struct error *err);

#define RUN(err, ...) spawn_run(ARGV(__VA_ARGS__), NULL, SPAWN_DEADLINE_MS, NULL, err)
#define RUN_OUTPUT(output, err, ...) spawn_run(ARGV(__VA_ARGS__), NULL, SPAWN_DEADLINE_MS, output, err)

/* A child's standard streams as memory files. Unlike pipes they never block, not even through a daemon that
 * the child leaves behind. */
struct spawn_streams {
    int in, out, errors;
};
void spawn_streams_close(struct spawn_streams *streams);
#define SPAWN_STREAMS(name)                                                                                  \
    __attribute__((cleanup(spawn_streams_close))) struct spawn_streams name = {-1, -1, -1}

/* input may be NULL. A failure leaves its cause in errno. */
bool spawn_streams_open(struct spawn_streams *streams, const char *input);

/* All that was written to one of them, for the caller to free. */
char *spawn_read_back(int fd, const char *name, struct error *err);

/* Starts a program without waiting. A descriptor of -1 stands for /dev/null. Returns -1 on failure. */
pid_t spawn_start(const char *const *argv, int in, int out, int errors, struct error *err);
/* Likewise, as the leader of a process group of its own. */
pid_t spawn_start_group(const char *const *argv, int in, int out, int errors, struct error *err);

/* Forks a process that outlives its parent and the parent's process group. It gets /dev/null as its standard
 * streams and no other descriptor but `keep` (may be -1), as SPAWN_KEPT_FD, and has normal priority.
 * Returns 0 there. */
#define SPAWN_KEPT_FD 3
pid_t spawn_detach(int keep);

/* Makes the call in such a process, and waits for it. After wait_ms it goes on alone. */
void spawn_aside(void (*call)(const void *argument), const void *argument, int keep, int wait_ms);

/* The wait status of a child, or -1 after killing one that outlives the deadline. */
int spawn_wait(pid_t child, int deadline_ms);
