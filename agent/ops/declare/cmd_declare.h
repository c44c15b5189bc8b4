/* 'mqha export' and 'mqha ensure'. */
#pragma once

#include "ops/declare/agenda.h"
#include "programs/cli/command.h"
#include "programs/cli/session.h"

operation_fn op_export, op_ensure;

/* cmd_survey.c: what the pair has, with its secrets. The session need hold no lock. */
struct spec *declare_survey(struct session *session, struct error *err);
bool declare_serve_facts(const struct call *call);

/* cmd_load.c: the file with the secrets and the rules that it names, checked against this node's profiles.
 * NULL if the file itself cannot be read. */
struct spec *declare_load(const char *path, json_t *faults, struct error *err);

/* Changes `settings` by those that the section gives. */
struct run_settings;
bool declare_run_settings(const struct section *qm, struct run_settings *settings, struct error *err);

/* Finds the faults that show only on the machines, and changes nothing. */
void declare_check(struct session *session, const struct spec *wanted, const struct agenda *agenda,
                   const struct spec *live, json_t *faults);

/* cmd_task.c: takes one step, on the node where it belongs. */
bool declare_perform(const struct task *task, const struct spec *wanted, struct error *err);
bool declare_serve_task(const struct call *call);

/* Exists while this node takes a step whose effects do not show whether it has ended. `name` is its
 * section's. */
struct text declare_unfinished_path(enum action action, const char *name);
