/* The commands about a queue manager's DNS name. */
#ifndef MQHA_OPS_DNS_CMD_DNS_H
#define MQHA_OPS_DNS_CMD_DNS_H

#include "programs/cli/command.h"

operation_fn op_dns, op_set_dns, op_remove_dns;

#endif
