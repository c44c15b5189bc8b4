/* A stand-alone queue manager runs under systemd, and starts at boot for as long as it has not been ended. */
#ifndef MQHA_OPS_QM_CMD_STANDALONE_H
#define MQHA_OPS_QM_CMD_STANDALONE_H

#include "core/qm.h"

bool standalone_start(const struct qm *qm, struct error *err);
/* Leaves it enabled, whether or not it becomes ready. */
bool standalone_restart(const struct qm *qm, struct error *err);

bool standalone_stop(const struct qm *qm, struct error *err);
bool standalone_enabled(const struct qm *qm);

#endif
