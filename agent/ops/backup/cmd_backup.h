/* The commands that back up and restore a queue manager. */
#pragma once

#include "programs/cli/command.h"

operation_fn op_backup, op_sweep_snapshots, op_restore;
