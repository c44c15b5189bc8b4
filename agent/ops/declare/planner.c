#include "ops/declare/planner.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ops/declare/keys.h"

int planner_wanted_node(const struct planner *planner, const char *name)
{
    if (spec_node(planner->wanted, 1) == NULL)
        return spec_node_position(planner->live, name);
    int position = spec_node_position(planner->wanted, name);
    return position >= 0 ? planner->node_of[position] : -1;
}

static bool is_wanted(const struct planner *planner, const struct section *section)
{
    return (uintptr_t)section - (uintptr_t)planner->wanted < sizeof *planner->wanted;
}

const struct section *planner_match_of(const struct planner *planner, const struct section *wanted)
{
    return planner->match[wanted - planner->wanted->sections];
}

int planner_home_of(const struct planner *planner, const struct section *qm)
{
    if (is_wanted(planner, qm) && qm->value[SPEC_STANDALONE] == NULL && planner_match_of(planner, qm) != NULL)
        qm = planner_match_of(planner, qm);
    const char *node = qm->value[SPEC_STANDALONE];
    if (node == NULL || text_is(node, "no"))
        return BOTH_NODES;
    int position =
        is_wanted(planner, qm) ? planner_wanted_node(planner, node) : spec_node_position(planner->live, node);
    return position >= 0 ? position : planner->self;
}

struct task *planner_add(struct planner *planner, enum action action, const struct section *section,
                         int flags, const char *format, ...)
{
    struct agenda *agenda = &planner->agenda;
    agenda->tasks = must(reallocarray(agenda->tasks, (size_t)agenda->count + 1, sizeof *agenda->tasks));
    int at = agenda->count++;
    for (; at > 0 && agenda->tasks[at - 1].action > action; at--)
        agenda->tasks[at] = agenda->tasks[at - 1];
    struct task *task = &agenda->tasks[at];
    /* Until it is put under HA, it is where the pair has it. */
    const struct section *now =
        section->kind == SPEC_QM && action <= ACTION_REPLICATE && is_wanted(planner, section)
            ? planner_match_of(planner, section)
            : section;
    int home = section->kind == SPEC_QM ? planner_home_of(planner, now) : BOTH_NODES;
    *task = (struct task){.action = action,
                          .section = section,
                          .line = section->line,
                          .on_peer = home != BOTH_NODES && home != planner->self,
                          .interrupts = (flags & INTERRUPTS) != 0,
                          .deletes = (flags & DELETES) != 0};
    va_list args;
    va_start(args, format);
    vsnprintf(task->text.s, sizeof task->text.s, format, args);
    va_end(args);
    return task;
}

void planner_note(struct planner *planner, struct text sentence)
{
    json_array_append_new(planner->agenda.notes, json_string(sentence.s));
}

bool planner_may_delete(struct planner *planner, struct text what)
{
    if (!planner->prune)
        planner_note(planner, text_of("Not in the file, and kept: %s. --prune deletes it.", what.s));
    return planner->prune;
}

bool planner_differs(const struct section *wanted, const struct section *live, enum spec_key key)
{
    return wanted != NULL && wanted->value[key] != NULL &&
           (live->unfinished[key] || !text_is(wanted->value[key], live->value[key]));
}

void planner_need_secret(struct planner *planner, const struct section *section, enum spec_key file,
                         enum spec_key content)
{
    if (section->value[file] == NULL)
        spec_fault(planner->faults, section->line, "this needs a secret; add '%s = FILE'", keys_name(file));
    else if (section->value[content] == NULL)
        spec_fault(planner->faults, section->lines[file], "%s does not exist, and its secret is needed now",
                   text_printable(section->value[file]).s);
}

bool planner_need_pair(struct planner *planner, const struct section *section, const char *or_else)
{
    if (!planner->will_be_paired)
        spec_fault(planner->faults, section->line,
                   "this machine is in no pair; add two [node NAME] sections%s", or_else);
    return planner->will_be_paired;
}
