/* Domain names as text. */
#pragma once

#include <stdbool.h>

#define DOMAIN_SIZE 254
#define DOMAIN_RULE                                                                                          \
    "use letters, digits, '-' and '_', in parts of 1 to 63 between dots, and at most 253 in all"

/* Gives the one spelling of a name: in lower case, without the last dot. */
bool domain_parse(const char *text, char domain[DOMAIN_SIZE]);

/* For names in that spelling. A zone is within itself. */
bool domain_within(const char *domain, const char *zone);
