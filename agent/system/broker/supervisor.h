/* The supervisor is the broker's parent. It passes the broker's output to syslog and sees its end at once. */
#pragma once

#include "system/broker/process.h"

struct supervision {
    const char *tag;            /* for syslog */
    const char *record;         /* the broker runs only after it is saved here */
    void (*run)(void *context); /* in the broker's process; returns only on failure */
    void (*ended)(void *context, struct process process, bool for_memory); /* in the supervisor's */
    void *context;
    const char *deadman; /* or NULL. The supervisor ties the broker too, which may close what it inherits */
    const char *cgroup;  /* the id for a cgroup of its own, or NULL to stay in the caller's */
};

/* Returns once the broker's process exists and is on record. */
bool supervisor_start(const struct supervision *supervision, struct error *err);

/* None if it has ended. */
struct process supervisor_of(struct process broker);
