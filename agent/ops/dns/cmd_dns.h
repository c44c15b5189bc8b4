/* The commands about a queue manager's DNS name. */
#pragma once

#include "programs/cli/command.h"

operation_fn op_dns, op_set_dns, op_remove_dns;
