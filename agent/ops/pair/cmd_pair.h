/* The commands on the HA group as a whole. */
#pragma once

#include "programs/cli/command.h"

operation_fn op_prepare, op_pair, op_unpair;
operation_fn op_suspend, op_resume, op_shutdown, op_startup, op_renew_keys, op_timing;
operation_fn op_group, op_links, op_keys;
operation_fn op_set_links, op_sethalink, op_rename_node;
