/* What the parts of an agenda are planned with. */
#pragma once

#include "ops/declare/agenda.h"

enum {
    BOTH_NODES = -1,
    INTERRUPTS = 1,
    DELETES = 2,
};

struct planner {
    const struct spec *wanted, *live;
    bool prune;
    json_t *faults;
    bool will_be_paired;
    int self;
    int node_of[2]; /* where the pair has each of the file's nodes */
    const struct section
        *match[SPEC_SECTION_MAX]; /* what the pair has of each of the file's queue managers */
    struct agenda agenda;
};

/* The pair's position of a node that the file names, or -1. */
int planner_wanted_node(const struct planner *planner, const char *name);

const struct section *planner_match_of(const struct planner *planner, const struct section *wanted);

/* The node that has a stand-alone queue manager, or BOTH_NODES. */
int planner_home_of(const struct planner *planner, const struct section *qm);

__attribute__((format(printf, 5, 6))) struct task *planner_add(struct planner *planner, enum action action,
                                                               const struct section *section, int flags,
                                                               const char *format, ...);

void planner_note(struct planner *planner, struct text sentence);

/* For something that the pair has and the file does not. */
bool planner_may_delete(struct planner *planner, struct text what);

bool planner_differs(const struct section *wanted, const struct section *live, enum spec_key key);

void planner_need_secret(struct planner *planner, const struct section *section, enum spec_key file,
                         enum spec_key content);

bool planner_need_pair(struct planner *planner, const struct section *section, const char *or_else);
