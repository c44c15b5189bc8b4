/* Who may run the broker in a shared directory: a step function, with no I/O or clock.
 *
 * The lock chooses a successor, but proves nothing of its predecessor's broker. That broker is ended unless a
 * renewal keeps succeeding, and a renewal counts from before it checked the file. So a successor that has
 * seen the file stand still for a whole deadline, and has the lock at the end of it, knows it to be dead.
 * That time may pass while a dead machine's lock still lasts. Only proof from the predecessor's own machine
 * cuts the wait short. Every time is of one machine's CLOCK_BOOTTIME. Where that clock stood still, the
 * broker outlives the wait, and store.h keeps it from acknowledging anything. */
#pragma once

#include "core/group.h"

#define LEASE_TOKEN_SIZE 17

/* What mgr_heartbeat holds. All zero if it is empty or damaged. */
struct lease_record {
    char owner[NODE_NAME_SIZE];
    char token[LEASE_TOKEN_SIZE]; /* names one term of one contender */
    int64_t epoch;                /* rises with each primary */
    int64_t beat;                 /* rises with each renewal, across epochs */
    int interval_ms;
    int deadline_ms;
    bool unfenced; /* the data files may still get late writes from a primary that left no proof */
};

/* One look at the directory. */
struct lease_look {
    int64_t began;
    int64_t ended;
    bool locked; /* this process has the lock, on the file that now has the name */
    struct lease_record record;
    uint64_t stamp;                 /* changes when the file is written or replaced; 0 if unknown */
    char successor[NODE_NAME_SIZE]; /* whom an operator wants after this record's epoch, or "" */
    bool fenced;                    /* this term's broker has got as far as starting */

    /* From all contenders' files and the data's path. Needed only with the lock, and before the claim. */
    bool proof; /* that the term of the record's token is over */
    int64_t highest_epoch;
    int longest_deadline_ms;
};

enum lease_phase {
    LEASE_STANDBY,
    LEASE_WAITING, /* with the lock, for the last broker's end */
    LEASE_PRIMARY,
    LEASE_LOST, /* final: only a new term contends again */
};

enum lease_news {
    LEASE_NO_NEWS,
    LEASE_NO_PROOF,    /* it waits out the deadline */
    LEASE_NO_RECORD,   /* likewise, because the file is empty, damaged or an old copy */
    LEASE_RIVAL,       /* another renews although the lock is here */
    LEASE_REPLACED,    /* the file was deleted or replaced */
    LEASE_OVERWRITTEN, /* it holds another's record */
    LEASE_HAND_OVER,
};

struct lease_orders {
    bool unlock;
    bool renew; /* write lease.own through the lock; if that fails the term is over */
    enum lease_news news;
    int pause_ms; /* from when this look began */
};

struct lease {
    enum lease_phase phase;
    struct lease_record own;
    struct lease_record found;
    uint64_t found_stamp;
    int64_t found_at; /* since when both have stood still */
    int64_t locked_at;
    bool locks_fail; /* then only time with the lock counts, or all standbys would claim at one instant */
    int64_t held_off_until;
    int64_t deferred_epoch; /* after which another was to take over */
    int64_t deferred_until;
};

/* own: the owner, token, interval and deadline. It leaves the lock to others until that time. */
struct lease lease_begin(struct lease_record own, int64_t held_off_until);

/* Whether the next look should try for the lock. */
bool lease_wants_lock(const struct lease *lease, int64_t now);

struct lease_orders lease_step(struct lease *lease, const struct lease_look *look);

/* How long a contender whose term has failed leaves the lock to the others. failures: terms in a row in which
 * its broker never served. */
int lease_hold_off_ms(int interval_ms, int failures);

/* The guard's side: when the broker must be killed. */
struct lease_guard {
    int deadline_ms;
    bool armed;
    int64_t heard; /* when the last renewal began or, before any, the last look */
};

/* A look or a renewal that began at that time has succeeded. One that comes too late revives nothing. */
void lease_guard_hear(struct lease_guard *guard, int64_t began, bool renewal, int64_t now);

/* The guard kills at the first. At the second the kernel does, in case the guard is stopped. */
int64_t lease_guard_kill_at(const struct lease_guard *guard);
int64_t lease_guard_backstop_at(const struct lease_guard *guard);
