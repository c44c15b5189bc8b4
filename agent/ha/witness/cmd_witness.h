/* The commands about the witness: those for a node, then those for the witness's own machine. */
#pragma once

#include "programs/cli/command.h"

operation_fn op_witness, op_add_witness, op_move_witness, op_remove_witness;
operation_fn op_prepare_witness, op_witness_pairs, op_forget_pair;
