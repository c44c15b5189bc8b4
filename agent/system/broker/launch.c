#include "system/broker/launch.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "system/broker/dial_out.h"
#include "system/broker/first_store.h"

#define BLANKS " \t\n"
#define ARGUMENT_MAX 128

struct arguments {
    int count;
    char *each[ARGUMENT_MAX + 1];
};

static void arguments_free(struct arguments *arguments)
{
    while (arguments->count > 0)
        free(arguments->each[--arguments->count]);
}

#define ARGUMENTS(name) __attribute__((cleanup(arguments_free))) struct arguments name = {0}

/* Splits first and expands after, so that a value is always one argument. */
static bool add_words(struct arguments *arguments, const char *pattern, const struct values *values,
                      struct error *err)
{
    AUTO_FREE char *words = must(strdup(pattern));
    char *rest;
    for (char *word = strtok_r(words, BLANKS, &rest); word != NULL; word = strtok_r(NULL, BLANKS, &rest)) {
        if (arguments->count == ARGUMENT_MAX)
            return FAIL(err, FAULT_USAGE, "a command of the profile has more than %d words", ARGUMENT_MAX);
        if (pattern_applies(word, values) && (arguments->each[arguments->count++] = pattern_expand(
                                                  word, values, EXPAND_PLAIN, NULL, err)) == NULL)
            return false;
    }
    return true;
}

static void export_lines(const char *lines, const struct values *values)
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
    export_lines(launch->profile.defaults.environment, &launch->values);
    export_lines(launch->settings.environment, &launch->values);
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

static bool trim_file(const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : -1;
    off_t end = size;
    for (size_t left = 0; end > 0 && left == 0;) {
        char block[4096];
        left = end < (off_t)sizeof block ? (size_t)end : sizeof block;
        if (pread(fd, block, left, end - (off_t)left) != (ssize_t)left)
            return FAIL_ERRNO(err, "cannot read %s", path);
        for (; left > 0 && block[left - 1] == '\0'; left--)
            end--;
    }
    if (size < 0 || (end < size && (ftruncate(fd, end) != 0 || fsync(fd) != 0)))
        return FAIL_ERRNO(err, "cannot repair %s", path);
    if (end < size)
        fprintf(stderr, "cut %lld zeros off the end of %s\n", (long long)(size - end), path);
    return true;
}

bool launch_trim_zeros(const char *files, struct error *err)
{
    glob_t found;
    if (files[0] == '\0' || glob(files, 0, NULL, &found) != 0)
        return true;
    bool done = true;
    for (size_t i = 0; done && i < found.gl_pathc; i++)
        done = trim_file(found.gl_pathv[i], err);
    globfree(&found);
    return done;
}

static bool run_fed(const struct launch *launch, const char *line, const char *input, struct error *err)
{
    ARGUMENTS(command);
    struct text program;
    if (!add_words(&command, line, &launch->values, err))
        return false;
    if (command.count > 0 && installation_locate(&launch->installation, command.each[0], &program)) {
        free(command.each[0]);
        command.each[0] = must(strdup(program.s));
    }
    return command.count == 0 || spawn_run((const char *const *)command.each, input,
                                           launch->profile.start_timeout_s * 1000, NULL, err);
}

static bool run_command(const struct launch *launch, const char *line, struct error *err)
{
    return run_fed(launch, line, NULL, err);
}

static bool run_initializer(const struct launch *launch, const char *line, struct error *err)
{
    AUTO_FREE char *input =
        pattern_expand(launch->profile.initialize_input, &launch->values, EXPAND_PLAIN, NULL, err);
    return input != NULL && run_fed(launch, line, input, err);
}

/* One that is named by a path may be among the broker's files or data, which need not exist yet. */
static bool check_command(const struct launch *launch, const char *line, struct error *err)
{
    struct text found;
    struct text program = text_of("%.*s", (int)strcspn(line, BLANKS), line);
    return strpbrk(program.s, "/$") != NULL ||
           installation_locate(&launch->installation, program.s, &found) ||
           FAIL(err, FAULT_UNAVAILABLE,
                "%s, which the broker's profile runs, is not installed; install the package that has it",
                text_printable(program.s).s);
}

static bool for_each_command(const struct launch *launch, const char *commands,
                             bool (*step)(const struct launch *launch, const char *line, struct error *err),
                             struct error *err)
{
    AUTO_FREE char *lines = must(strdup(commands));
    char *rest;
    for (char *line = strtok_r(lines, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest))
        if (!step(launch, line, err))
            return false;
    return true;
}

bool launch_check_commands(const struct launch *launch, struct error *err)
{
    return for_each_command(launch, launch->profile.initialize, check_command, err) &&
           for_each_command(launch, launch->profile.prepare, check_command, err);
}

static bool initialize(const void *context, const char *draft, struct error *err)
{
    const struct launch *launch = context;
    struct launch first = *launch;
    first.values.of[VAR_DATA] = text_of("%s", draft);
    set_environment(&first);
    bool done = (chdir(draft) == 0 || FAIL_ERRNO(err, "cannot enter %s", draft)) &&
                for_each_command(&first, launch->profile.initialize, run_initializer, err);
    set_environment(launch);
    return done && (chdir("..") == 0 || FAIL_ERRNO(err, "cannot leave %s", draft));
}

bool launch_exec(const struct launch *launch, const char *directory, struct error *err)
{
    ARGUMENTS(command);
    command.each[command.count++] = must(strdup(launch->installation.program.s));
    if (!add_words(&command, launch->profile.arguments, &launch->values, err) ||
        (launch->no_dial_out && !dial_out_block(&launch->profile, &launch->values, err)) ||
        !launch_become_user(launch, directory, err) ||
        (launch->profile.initialize[0] != '\0' && !first_store_ensure(directory, initialize, launch, err)) ||
        !launch_trim_zeros(launch->profile.trim_zeros, err) ||
        !for_each_command(launch, launch->profile.prepare, run_command, err))
        return false;
    /* A shell starts a command in the background with SIGINT and SIGQUIT ignored. */
    signal(launch->profile.stop_signal, SIG_DFL);
    execv(launch->installation.program.s, command.each);
    return FAIL_ERRNO(err, "cannot run %s", launch->installation.program.s);
}

bool launch_exec_early(const struct launch *launch, struct error *err)
{
    struct launch early = *launch;
    const char *files = launch->values.of[VAR_FILES].s;
    if (launch->profile.standby_name[0] != '\0')
        early.values.of[VAR_CONFIG] = text_of("%s/%s", files, launch->profile.standby_name);
    return launch_exec(&early, files, err);
}

bool launch_find_tool(const struct launch *launch, const char *name, struct text *program, struct error *err)
{
    const struct tool *tool = admin_tool(&launch->profile.admin, name);
    const char *wanted = tool != NULL && tool->program[0] != '\0' ? tool->program : name;
    *program = text_of("%s", wanted);
    return (strchr(wanted, '/') != NULL ? access(wanted, X_OK) == 0
                                        : installation_locate(&launch->installation, wanted, program)) ||
           FAIL(err, FAULT_NOT_FOUND,
                "%s is not installed; install the package that has it, or give its path",
                text_printable(wanted).s);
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
    export_lines(launch->profile.admin.tool_environment, &launch->values);
    return true;
}

bool launch_tool(const struct launch *launch, bool tls, char *const *argv, struct error *err)
{
    ARGUMENTS(command);
    struct text program;
    const struct tool *tool = admin_tool(&launch->profile.admin, basename(argv[0]));
    if (!launch_find_tool(launch, argv[0], &program, err))
        return false;
    /* A tool that stands for another program has no arguments that would suit one given by its path. */
    if (tool != NULL && tool->program[0] != '\0' && !text_is(tool->name, argv[0]))
        tool = NULL;
    command.each[command.count++] = must(strdup(program.s));
    if (tool != NULL && (!add_words(&command, tool->arguments, &launch->values, err) ||
                         !add_words(&command, tls ? tool->tls_arguments : "", &launch->values, err)))
        return false;
    for (char *const *word = argv + 1; *word != NULL; word++) {
        if (command.count == ARGUMENT_MAX)
            return FAIL(err, FAULT_USAGE, "a command has at most %d words", ARGUMENT_MAX);
        command.each[command.count++] = must(strdup(*word));
    }
    if (!become_tool_user(launch, err))
        return false;
    execv(program.s, command.each);
    return FAIL_ERRNO(err, "cannot run %s as %s", program.s, launch->installation.user);
}

bool launch_tool_line(const struct launch *launch, bool tls, const char *line, struct error *err)
{
    ARGUMENTS(words);
    return add_words(&words, line, &launch->values, err) &&
           (words.count > 0 || FAIL(err, FAULT_USAGE, "the profile's command is empty")) &&
           launch_tool(launch, tls, words.each, err);
}
