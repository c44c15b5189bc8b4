/* The search for a pair without a witness. See cables.c. */
#pragma once

#include <stdbool.h>

/* Prints a line for the whole rule, and one for the rule without each of its parts. */
bool cables_check(void);
