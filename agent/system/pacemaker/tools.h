/* Pacemaker's own command-line tools, which are its most stable interface across versions. */
#pragma once

#include <sys/types.h>

#include "core/qm.h"

/* After the first, Pacemaker recovers the broker. The second is for one that this node has restarted itself:
 * Pacemaker acts only when the count reaches its limit. */
bool pacemaker_report_broker_failure(const struct qm *qm, const char *node, struct error *err);
bool pacemaker_count_broker_failure(const struct qm *qm, struct error *err);

bool pacemaker_clear_failures(const struct qm *qm, const char *node, struct error *err);
void pacemaker_forget_score(const struct qm *qm);
void pacemaker_forget_transient_standby(void);
bool pacemaker_set_halting(bool halting, struct error *err);
bool pacemaker_forget_node(const char *node, struct error *err);

/* That node is the elected one, and has nothing to do. */
bool pacemaker_idle(const char *node);

/* Has the operator's fence device reset that node, unless it did so within the last `recent_ms`. */
bool pacemaker_stonith(const char *node, int64_t recent_ms, struct error *err);

/* For the daemon, which does not wait. */
pid_t pacemaker_begin_set_score(const struct qm *qm, int score, struct error *err);
pid_t pacemaker_begin_set_loading(const struct qm *qm, bool loading, struct error *err);
/* Where the CIB has lost a change, making the same change again writes nothing. */
pid_t pacemaker_begin_rewrite_attributes(struct error *err);
pid_t pacemaker_begin_clear_failures(const struct qm *qm, bool broker, const char *node, struct error *err);
