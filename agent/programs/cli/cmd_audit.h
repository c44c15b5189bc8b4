/* The command that shows the audit log. */
#ifndef MQHA_PROGRAMS_CLI_CMD_AUDIT_H
#define MQHA_PROGRAMS_CLI_CMD_AUDIT_H

#include "programs/cli/command.h"

operation_fn op_audit;

#endif
