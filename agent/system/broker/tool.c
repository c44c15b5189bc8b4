#include "system/broker/tool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool tool_command(const struct launch *launch, bool tls, char *const *argv, struct command_line *command,
                  struct error *err)
{
    const struct tool *tool = admin_tool(&launch->profile.admin, basename(argv[0]));
    /* A tool that stands for another program has no arguments that would suit one given by its path. */
    if (tool != NULL && tool->program[0] != '\0' && !text_is(tool->name, argv[0]))
        tool = NULL;
    const char *wanted = tool != NULL && tool->program[0] != '\0' ? tool->program : argv[0];
    struct text program = text_of("%s", wanted);
    if (strchr(wanted, '/') != NULL ? access(wanted, X_OK) != 0
                                    : !installation_locate(&launch->installation, wanted, &program))
        return FAIL(err, FAULT_NOT_FOUND,
                    "%s is not installed; install the package that has it, or give its path",
                    text_printable(wanted).s);
    bool done = command_line_add(command, program.s, err) &&
                (tool == NULL ||
                 (command_line_add_words(command, tool->arguments, &launch->values, err) &&
                  command_line_add_words(command, tls ? tool->tls_arguments : "", &launch->values, err)));
    for (char *const *word = argv + 1; done && *word != NULL; word++)
        done = command_line_add(command, *word, err);
    return done;
}

/* It stays in the caller's directory if the broker's user may be there, and keeps what a terminal needs. */
static bool become_tool_user(const struct launch *launch, struct error *err)
{
    static const char *const kept[] = {"TERM", "LANG"};
    struct text values[COUNT(kept)];
    for (size_t i = 0; i < COUNT(kept); i++)
        values[i] = text_of("%s", getenv(kept[i]) != NULL ? getenv(kept[i]) : "");
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!launch_become_user(launch, "/", err))
        return false;
    if (here != NULL && access(here, R_OK | X_OK) == 0 && chdir(here) != 0)
        return FAIL_ERRNO(err, "cannot enter %s", here);
    for (size_t i = 0; i < COUNT(kept); i++)
        if (values[i].s[0] != '\0')
            setenv(kept[i], values[i].s, 0);
    /* A tool's history does not belong among the data. */
    if (text_is(getenv("HOME"), launch->values.of[VAR_DATA].s))
        setenv("HOME", launch->values.of[VAR_FILES].s, 1);
    launch_export(launch->profile.admin.tool_environment, &launch->values);
    return true;
}

bool tool_exec(const struct launch *launch, const struct command_line *command, struct error *err)
{
    if (!become_tool_user(launch, err))
        return false;
    execv(command->each[0], command->each);
    return FAIL_ERRNO(err, "cannot run %s as %s", command->each[0], launch->installation.user);
}

bool tool_exec_line(const struct launch *launch, bool tls, const char *line, struct error *err)
{
    COMMAND_LINE(words);
    COMMAND_LINE(command);
    if (!command_line_add_words(&words, line, &launch->values, err))
        return false;
    if (words.count == 0)
        return FAIL(err, FAULT_USAGE, "the profile's command is empty");
    return tool_command(launch, tls, words.each, &command, err) && tool_exec(launch, &command, err);
}
