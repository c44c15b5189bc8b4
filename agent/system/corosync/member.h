/* Whether Corosync counts a node as a member, for a program that asks once. */
#pragma once

#include <stdbool.h>

/* With a deadline even if Corosync hangs. A Corosync that is not running has no members; one that does not
 * answer may have. */
bool membership_may_include(int node);
