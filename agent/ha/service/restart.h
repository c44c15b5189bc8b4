/* Running a broker under a supervisor, and what that supervisor does when the broker ends: it restarts one
 * that was serving, tries a new configuration if it was asked to, and otherwise ends too. */
#pragma once

#include "ha/service/launch_plan.h"

struct run {
    struct plan plan; /* staged */
    const char *node; /* in whose name a failure is reported; NULL if isolated */
    bool early;       /* a warm standby, which starts without the volume */
    int restarts;
};

/* False while this node lets go of the volume or resigns, or has begun to and is still primary. */
bool restart_allowed(const struct qm *qm);

/* For a broker that has ended on a full volume, where the other node could do no better. Pacemaker is then
 * left to believe that it runs, until service_unpark. */
bool restart_park(const struct qm *qm);

/* Returns once the broker's process is in that record. */
bool restart_start(struct run *run, const char *record, struct error *err);

/* Until the broker that is on record answers. */
bool restart_await_ready(struct plan *plan, struct error *err);

/* The file in which the supervisor says why it did not keep a new configuration; empty if it did. */
struct text restart_outcome_path(const struct qm *qm);
