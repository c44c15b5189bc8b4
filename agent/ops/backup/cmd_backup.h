/* The commands that back up and restore a queue manager. */
#ifndef MQHA_OPS_BACKUP_CMD_BACKUP_H
#define MQHA_OPS_BACKUP_CMD_BACKUP_H

#include "programs/cli/command.h"

operation_fn op_backup, op_sweep_snapshots, op_restore;

#endif
