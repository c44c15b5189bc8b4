/* Making the pair as a file says. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "ops/declare/cmd_declare.h"
#include "ops/pair/cmd_pair.h"
#include "ops/pair/relink.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/definitions.h"

/* A step can bring to light what could not be read before: forming the pair, or starting a queue manager. */
#define ROUNDS_MAX 4

struct run {
    const struct options *options;
    const char *path;
    struct spec *wanted;
    json_t *faults, *steps, *notes;
    bool changed;
    bool settled; /* the last look found nothing to do, or nothing for this node */
};

static struct text describe(const struct task *task)
{
    return text_of("%s%s", task->text.s, task->interrupts ? " (interrupts clients)" : "");
}

static json_t *list_step(struct run *run, const struct task *task)
{
    json_t *step = must(json_pack("{ss ss ss sb sb sb}", "command", action_name(task->action), "name",
                                  task->section->name, "text", task->text.s, "interrupts_clients",
                                  task->interrupts, "deletes", task->deletes, "done", false));
    json_array_append_new(run->steps, step);
    return step;
}

static bool refuse_faults(const struct run *run, struct error *err)
{
    size_t count = json_array_size(run->faults);
    FOR_EACH_ITEM (run->faults, index, fault)
        fprintf(stderr, "%s, line %d: %s\n", run->path, (int)json_int(fault, "line"),
                json_text(fault, "text"));
    return FAIL(err, FAULT_USAGE, "%s has %zu fault%s; nothing %swas changed", run->path, count,
                count == 1 ? "" : "s", run->changed ? "more " : "");
}

/* The locks are held only to look: each step takes them for itself. */
static struct spec *look(struct run *run, struct agenda *agenda, struct error *err)
{
    SESSION(session);
    bool dry = GIVEN(run->options, OPT_CHECK) || json_array_size(run->faults) > 0;
    struct spec *live = (dry ? session_look(&session, err) : recovery_open(&session, err))
                            ? declare_survey(&session, err)
                            : NULL;
    run->changed = run->changed || session.recovered.name[0] != '\0';
    if (live == NULL)
        return NULL;
    *agenda = agenda_make(run->wanted, live, GIVEN(run->options, OPT_DELETE), run->faults);
    declare_check(&session, run->wanted, agenda, live, run->faults);
    if (live->peer_unread)
        json_array_append_new(agenda->notes, json_sprintf("The other node was not checked: %s.",
                                                          text_printable(session.peer_problem.text).s));
    json_decref(run->notes);
    run->notes = json_incref(agenda->notes);
    return live;
}

static bool confirm_deletions(const struct run *run, const struct agenda *agenda, struct error *err)
{
    int count = 0;
    for (const struct task *task = agenda->tasks; task < agenda->tasks + agenda->count; task++)
        if (task->deletes && !GIVEN(run->options, OPT_YES))
            say("%s %s.", count++ == 0 ? "--prune will:\n " : " ", task->text.s);
    return count == 0 || confirm(run->options, "That cannot be undone.", err);
}

static bool take_steps(struct run *run, const struct agenda *agenda, struct error *err)
{
    if (!confirm_deletions(run, agenda, err))
        return false;
    for (const struct task *task = agenda->tasks; task < agenda->tasks + agenda->count; task++) {
        json_t *step = list_step(run, task);
        say("Step %zu: %s.", json_array_size(run->steps), describe(task).s);
        run->changed = true;
        if (!declare_perform(task, run->wanted, err))
            return FAIL(err, err->kind, "step %zu failed: %s. Run this again once that is mended",
                        json_array_size(run->steps), err->text);
        json_put_flag(step, "done", true);
        run->settled = task->action == ACTION_PREPARE;
        if (task->action == ACTION_PAIR)
            break;
    }
    return true;
}

static void show_plan(struct run *run, const struct agenda *agenda)
{
    for (int i = 0; i < agenda->count; i++) {
        list_step(run, &agenda->tasks[i]);
        say("Step %d: %s.", i + 1, describe(&agenda->tasks[i]).s);
    }
    run->changed = agenda->count > 0;
    run->settled = true;
}

/* A run that was killed may have left one starting. */
static bool await_brokers(const struct run *run, struct error *err)
{
    AUTO_REPORT struct pair_report *status = daemon_status(NULL);
    FOR_EACH_SECTION (section, run->wanted, SPEC_QM) {
        const struct qm_report *report = report_find(status, section->name);
        struct qm qm;
        if (report != NULL && report->control == CONTROL_ENABLED && !report->on[SELF].running &&
            !report->on[PEER].running &&
            (!definition_find(section->name, &qm, err) || !await_running(&qm, ANY_SIDE, err)))
            return false;
    }
    return true;
}

/* This node's cluster may be stopped until that is done, so nothing could be read. */
static bool finish_renaming(struct run *run, struct error *err)
{
    AUTO_FREE char *name = file_read(RENAME_UNFINISHED, NULL);
    if (name == NULL || GIVEN(run->options, OPT_CHECK) || json_array_size(run->faults) > 0 ||
        spec_find(run->wanted, SPEC_NODE, name) == NULL)
        return true;
    run->changed = true;
    return op_rename_node(&(struct options){.value = {[OPT_NAME] = name}}, err);
}

static bool converge(struct run *run, struct error *err)
{
    for (int round = 1; !run->settled; round++) {
        AUTO_AGENDA struct agenda agenda = {0};
        AUTO_SPEC struct spec *live = look(run, &agenda, err);
        if (json_array_size(run->faults) > 0)
            return refuse_faults(run, err);
        if (live == NULL)
            return false;
        if (GIVEN(run->options, OPT_CHECK))
            show_plan(run, &agenda);
        else if (agenda.count == 0)
            return await_brokers(run, err);
        else if (round == ROUNDS_MAX)
            return FAIL(err, FAULT_FAILED,
                        "this step is still to do after it was taken: %s. Is another file being ensured?",
                        agenda.tasks[0].text.s);
        else if (!take_steps(run, &agenda, err))
            return false;
    }
    return true;
}

static void conclude(const struct run *run)
{
    FOR_EACH_ITEM (run->notes, index, note)
        say("%s", json_string_value(note));
    say("%s", !run->changed                    ? "Nothing needs to change."
              : GIVEN(run->options, OPT_CHECK) ? "Nothing was changed, since this is a dry run."
                                               : "All steps are done.");
}

/* With --json, all that the steps say goes to standard error. */
bool op_ensure(const struct options *options, struct error *err)
{
    const char *path = options->value[OPT_STREAM];
    json_auto_t *faults = must(json_array());
    json_auto_t *steps = must(json_array());
    AUTO_SPEC struct spec *wanted = declare_load(path, faults, err);
    struct run run = {options, text_is(path, "-") ? "standard input" : path,
                      wanted,  faults,
                      steps,   must(json_array()),
                      false,   false};
    bool json = GIVEN(options, OPT_JSON);
    AUTO_CLOSE int output = json ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool done = wanted != NULL && finish_renaming(&run, err) && converge(&run, err);
    if (done)
        conclude(&run);
    json_auto_t *result =
        must(json_pack("{sb sb sO so sO sn}", "changed", run.changed, "dry_run", GIVEN(options, OPT_CHECK),
                       "steps", steps, "notes", run.notes, "faults", faults, "error"));
    if (!done)
        json_put_text(result, "error", err->text);
    if (json) {
        fflush(stdout);
        dup2(output, STDOUT_FILENO);
        say_json(result);
    }
    return done;
}
