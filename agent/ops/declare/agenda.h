/* The steps that take a pair from what it has to what a file asks for. No I/O.
 *
 * A setting that the file leaves out stays as it is. A whole thing that it leaves out, such as a queue
 * manager or an address, is deleted only with `prune`. Each step is one of mqha's commands, and is on the
 * agenda until its last change shows, so a run that was killed is finished by the next. */
#pragma once

#include "ops/declare/spec.h"

/* Steps are taken in this order, so that what frees a name, a port or an address comes before what needs it.
 */
enum action {
    ACTION_PAIR,
    ACTION_PREPARE,
    ACTION_RENAME_NODE,
    ACTION_LINKS,
    ACTION_MOVE_WITNESS,
    ACTION_TIMING,
    ACTION_REMOVE_WITNESS,
    ACTION_DELETE_ROUTER,
    ACTION_REMOVE_DR,
    ACTION_REMOVE_ADDRESS,
    ACTION_STOP_FIRST,
    ACTION_DELETE,
    ACTION_UNLINK_SITE,
    ACTION_ADD_WITNESS,
    ACTION_RENAME,
    ACTION_PORT,
    ACTION_REPLICATE,
    ACTION_CREATE,
    ACTION_CREATE_ON_ANY_PORT,
    ACTION_GROW,
    ACTION_FAIL_BACK,
    ACTION_START,
    ACTION_PREFER,
    ACTION_RUN_SETTINGS,
    ACTION_ADD_ADDRESS,
    ACTION_LINK_SITE,
    ACTION_ADD_DR,
    ACTION_REMOVE_DNS,
    ACTION_SET_DNS,
    ACTION_CREATE_ROUTER,
    ACTION_APPLY_RULES,
    ACTION_STOP,
    ACTIONS
};

/* As the JSON shows it, and as it travels between the nodes. */
const char *action_name(enum action action);

struct task {
    enum action action;
    const struct section *section; /* the file's, or the pair's if it is to go */
    char detail[80];               /* the one address or node that it is about */
    int line;
    bool on_peer;
    bool interrupts; /* clients */
    bool deletes;
    struct text text;
};

struct agenda {
    int count;
    struct task *tasks;
    json_t *notes; /* sentences about what is left as it is */
};
void agenda_free(struct agenda *agenda);
#define AUTO_AGENDA __attribute__((cleanup(agenda_free)))

/* It points into both specs. If it adds to `faults`, no step may be taken. */
struct agenda agenda_make(const struct spec *wanted, const struct spec *live, bool prune, json_t *faults);
