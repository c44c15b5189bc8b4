/* A term is one try at being primary: it waits as a standby, serves at most once, and ends with all its
 * processes. The guard (main.c) begins one after another.
 *
 *   guard       never touches the directory; holds the deadman; kills the rest when renewals stop
 *    holder     has the lock, and renews it
 *     serving   starts and probes the broker, and keeps its addresses and its DNS name current
 *      the broker's supervisor, and the broker
 *
 * The guard and the holder each clean up after the other's death, and the kernel kills either if it stalls.
 */
#pragma once

#include "addons/contend/contender.h"
#include "addons/contend/lease.h"
#include "core/catalogue.h"

struct term {
    struct contender contender;
    char token[LEASE_TOKEN_SIZE];
    char ended[LEASE_TOKEN_SIZE]; /* an earlier term here, of which no process is left */
    int64_t held_off_until;
    int line; /* a socket between the guard and the others */
};

enum report_kind {
    REPORT_LOOKED,
    REPORT_RENEWED, /* the guard answers the first with ORDER_SERVE */
    REPORT_SERVING,
    REPORT_NOTICE,
    REPORT_RECOVERY, /* a notice that is given only after another on its subject */
    REPORT_REFUSAL,  /* this contender could not join */
};

struct report {
    enum report_kind kind;
    int64_t began;
    enum notice_kind notice;
    struct error detail;
};

enum order {
    ORDER_SERVE = 's',
    ORDER_LEAVE = 'l',
};

/* Never waits. A report that is lost can only end the term. */
void term_report(const struct term *term, struct report report);
void term_notice(const struct term *term, enum notice_kind notice, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void term_recovery(const struct term *term, enum notice_kind notice);

/* Kills every descendant of the caller, and drops the addresses and this machine's records of the broker.
 * True once no process is left. */
bool term_clear(const struct term *term, int wait_ms);

/* Each gives its process's exit code: 0 if the term ended as it was asked to. */
int holder_run(struct term *term);
int serving_run(const struct term *term, const struct lease_record *lease);

/* Of serving_run, when it has given a notice of the failure. */
#define SERVING_FAILED 1
