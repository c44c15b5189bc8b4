/* The commands on a queue manager's two copies. */
#pragma once

#include "programs/cli/command.h"

operation_fn op_compare, op_make_primary, op_fall_back, op_verify;
operation_fn op_list_snapshots, op_mount_snapshot, op_unmount_snapshot, op_drop_snapshot;
