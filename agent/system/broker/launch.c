#include "system/broker/launch.h"

#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spawn.h"
#include "system/broker/command_line.h"
#include "system/broker/dial_out.h"
#include "system/broker/first_store.h"
#include "system/broker/store.h"

void launch_export(const char *lines, const struct values *values)
{
    AUTO_FREE char *copy = must(strdup(lines));
    char *rest;
    for (char *line = strtok_r(copy, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        char *value = line;
        const char *name = strsep(&value, "=");
        AUTO_FREE char *text =
            value != NULL ? pattern_expand(value, values, EXPAND_LENIENT, NULL, NULL) : NULL;
        if (text != NULL && pattern_applies(value, values))
            setenv(name, text, 1);
    }
}

static void set_environment(const struct launch *launch)
{
    clearenv();
    setenv("PATH", launch->installation.path.s, 1);
    setenv("HOME", launch->values.of[VAR_DATA].s, 1);
    setenv("USER", launch->installation.user, 1);
    launch_export(launch->profile.defaults.environment, &launch->values);
    launch_export(launch->settings.environment, &launch->values);
}

struct text launch_own_host(const struct launch *launch)
{
    struct text host = {"localhost"};
    struct text start = text_of("%s=", launch->profile.host_in);
    const char *const lists[] = {launch->profile.defaults.environment, launch->settings.environment};
    for (size_t i = 0; i < COUNT(lists); i++) {
        for (const char *line = lists[i]; *line != '\0'; line += strcspn(line, "\n") + 1) {
            const char *at = line + strcspn(line, "@\n");
            if (text_starts(line, start.s) && *at == '@')
                host = text_of("%.*s", (int)strcspn(at + 1, "\n"), at + 1);
        }
    }
    return host;
}

bool launch_become_user(const struct launch *launch, const char *directory, struct error *err)
{
    const struct installation *installation = &launch->installation;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max < 65536 ? files.rlim_max : 65536;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_DFL);
    umask(027);
    bool already = geteuid() != 0 && geteuid() == installation->uid;
    if ((!already && (initgroups(installation->user, installation->gid) != 0 ||
                      setgid(installation->gid) != 0 || setuid(installation->uid) != 0)) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || chdir(directory) != 0)
        return FAIL_ERRNO(err, "cannot become %s in %s", installation->user, directory);
    set_environment(launch);
    return true;
}

static bool run_fed(const struct launch *launch, const char *line, const char *input, struct error *err)
{
    COMMAND_LINE(command);
    struct text program;
    if (!command_line_add_words(&command, line, &launch->values, err))
        return false;
    if (command.count > 0 && installation_locate(&launch->installation, command.each[0], &program)) {
        free(command.each[0]);
        command.each[0] = must(strdup(program.s));
    }
    return command.count == 0 || spawn_run((const char *const *)command.each, input,
                                           launch->profile.start_timeout_s * 1000, NULL, err);
}

static bool run_command(const void *context, const char *line, struct error *err)
{
    return run_fed(context, line, NULL, err);
}

static bool run_initializer(const void *context, const char *line, struct error *err)
{
    const struct launch *launch = context;
    AUTO_FREE char *input =
        pattern_expand(launch->profile.initialize_input, &launch->values, EXPAND_PLAIN, NULL, err);
    return input != NULL && run_fed(launch, line, input, err);
}

/* One that is named by a path may be among the broker's files or data, which need not exist yet. */
static bool check_command(const void *context, const char *line, struct error *err)
{
    const struct launch *launch = context;
    struct text found;
    struct text program = text_of("%.*s", (int)strcspn(line, " \t"), line);
    return strpbrk(program.s, "/$") != NULL ||
           installation_locate(&launch->installation, program.s, &found) ||
           FAIL(err, FAULT_UNAVAILABLE,
                "%s, which the broker's profile runs, is not installed; install the package that has it",
                text_printable(program.s).s);
}

bool launch_check_commands(const struct launch *launch, struct error *err)
{
    return command_line_each(launch->profile.initialize, check_command, launch, err) &&
           command_line_each(launch->profile.prepare, check_command, launch, err);
}

static bool initialize(const void *context, const char *draft, struct error *err)
{
    const struct launch *launch = context;
    struct launch first = *launch;
    first.values.of[VAR_DATA] = text_of("%s", draft);
    set_environment(&first);
    bool done = (chdir(draft) == 0 || FAIL_ERRNO(err, "cannot enter %s", draft)) &&
                command_line_each(launch->profile.initialize, run_initializer, &first, err);
    set_environment(launch);
    return done && (chdir("..") == 0 || FAIL_ERRNO(err, "cannot leave %s", draft));
}

static bool prepare_store(const struct launch *launch, const char *data, struct error *err)
{
    const struct profile *profile = &launch->profile;
    return (profile->initialize[0] == '\0' || first_store_ensure(data, initialize, launch, err)) &&
           store_discard(profile, data, err) && store_trim_zeros(profile->trim_zeros, err) &&
           store_check_room(profile, data, err) &&
           command_line_each(profile->prepare, run_command, launch, err);
}

static bool exec_in(const struct launch *launch, const char *directory, bool has_store, struct error *err)
{
    COMMAND_LINE(command);
    if (!command_line_add(&command, launch->installation.program.s, err) ||
        !command_line_add_words(&command, launch->profile.arguments, &launch->values, err) ||
        (launch->no_dial_out && !dial_out_block(&launch->profile, &launch->values, err)) ||
        !launch_become_user(launch, directory, err) || (has_store && !prepare_store(launch, directory, err)))
        return false;
    /* A shell starts a command in the background with SIGINT and SIGQUIT ignored. */
    signal(launch->profile.stop_signal, SIG_DFL);
    execv(launch->installation.program.s, command.each);
    return FAIL_ERRNO(err, "cannot run %s", launch->installation.program.s);
}

bool launch_exec(const struct launch *launch, const char *directory, struct error *err)
{
    return exec_in(launch, directory, true, err);
}

bool launch_exec_early(const struct launch *launch, struct error *err)
{
    struct launch early = *launch;
    const char *files = launch->values.of[VAR_FILES].s;
    if (launch->profile.standby_name[0] != '\0')
        early.values.of[VAR_CONFIG] = text_of("%s/%s", files, launch->profile.standby_name);
    return exec_in(&early, files, false, err);
}

bool launch_store_ready(const struct launch *launch)
{
    const char *data = launch->values.of[VAR_DATA].s;
    return (launch->profile.initialize[0] == '\0' || first_store_made(data)) &&
           store_check_room(&launch->profile, data, NULL);
}
