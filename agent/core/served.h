/* Whether the clients of a queue manager are served, by either node. */
#pragma once

#include "core/core.h"

struct served {
    enum outage outage;
    enum side side; /* the node at fault, or else the primary */
};

struct served served_judge(const struct core *core, const struct core_qm *qm, const struct qm_facts *facts);

struct served_words {
    struct text reason, fix;
};
struct served_words served_words(const struct core_qm *qm, const struct qm_facts *facts,
                                 struct served served);

/* For a node that has dropped its peer. It completes "because ...", and says what to do. */
struct text served_why_dropped(const struct core_qm *qm, const struct qm_facts *facts);

/* What this node tells its peer. */
struct peer_vitals served_vitals(const struct core *core, const struct core_qm *qm);
