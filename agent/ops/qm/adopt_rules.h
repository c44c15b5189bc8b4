/* What a profile's [adopt] makes of the files in a directory: why it cannot be adopted, or else the settings
 * without which the broker would not find its messages there. */
#pragma once

#include "base/json.h"
#include "system/broker/installation.h"

struct adoption {
    struct writer writer;
    json_t *found; /* sentences for the operator */
};

void adoption_free(struct adoption *adoption);
#define ADOPTION(name) __attribute__((cleanup(adoption_free))) struct adoption name = {0}

/* setup: a new queue manager's, which gets those settings. */
bool adopt_rules_apply(const struct profile *profile, const char *source, json_t *setup,
                       struct adoption *adoption, struct error *err);

/* What wrote the store. Where the files do not tell, that part is "". */
struct writer adopt_rules_writer(const struct profile *profile, const char *source);
