/* What mqha's parts of the CIB are called. */
#pragma once

#include "core/qm.h"

/* A definition is a property set of this id, whose pairs are named "<set id>.<key>". */
#define DEFINITION_PREFIX "mqha-qm-"

#define REPLICA_ID(qm) text_of("mqha-%s-replica", (qm)->id).s
#define CLONE_ID(qm) text_of("mqha-%s-replica-clone", (qm)->id).s
#define BROKER_ID(qm) text_of("mqha-%s-broker", (qm)->id).s
#define MOVE_ID(qm) text_of("mqha-%s-move", (qm)->id).s
#define SCORE_ATTRIBUTE(qm) text_of("master-%s", REPLICA_ID(qm)).s
#define LOADING_ATTRIBUTE(qm) text_of("mqha-%s-loading", (qm)->id).s

static inline bool is_resource_of(const char *id, const struct qm *qm)
{
    return text_is(id, BROKER_ID(qm)) || text_is(id, CLONE_ID(qm)) || text_is(id, REPLICA_ID(qm));
}

/* The action under which Pacemaker counts a failure that is reported to it. */
#define REPORTED_FAILURE "asyncmon_0"

#define SUSPENDING_ATTRIBUTE "mqha-suspending"
#define HOLD_ATTRIBUTE "mqha-hold"
#define HALTING_ATTRIBUTE "mqha-halting"
