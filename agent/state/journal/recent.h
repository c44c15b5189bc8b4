/* The last notices of all of this machine's journals, for a program that shows them again and again. */
#pragma once

#include "base/json.h"

#define RECENT_MAX 200

/* Begins as zeros. */
struct recent {
    uint64_t stamp;       /* of the files that were read */
    json_t *notices;      /* oldest first; each record also names its `journal` */
    json_t *counts;       /* from each journal's name to its last number */
    struct error problem; /* with an empty text if every journal could be read */
};

/* Reads mqhad's journal and those in the directories under `others`, unless none has changed. */
void recent_update(struct recent *recent, const char *own, const char *others);
void recent_free(struct recent *recent);
