/* The commands with which an operator works on a running broker. */
#pragma once

#include "core/qm.h"
#include "programs/cli/command.h"

operation_fn op_exec, op_logs, op_restart, op_queues, op_password;

/* What op_password prints. */
bool admin_password(const struct options *options, struct text *password, struct error *err);

/* Puts the volume's password into a store that was made elsewhere, if the broker keeps it there. */
bool admin_adopt_login(const struct qm *qm, struct error *err);
