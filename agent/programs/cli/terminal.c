#include "programs/cli/terminal.h"

#include <stdarg.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "core/group.h"
#include "ops/doctor/redact.h"
#include "system/tls/crypto.h"

#define LABEL_COLUMNS 41
#define DEFAULT_WAIT_S 600
#define LONGEST_WAIT_S 86400

__attribute__((format(printf, 2, 0))) static void finish_line(FILE *out, const char *format, va_list args)
{
    vfprintf(out, format, args);
    fputc('\n', out);
    fflush(out);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    finish_line(stdout, format, args);
    va_end(args);
}

void warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("Warning: ", stderr);
    finish_line(stderr, format, args);
    va_end(args);
}

void say_field(const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printf("%-*s ", LABEL_COLUMNS - 1, label);
    finish_line(stdout, format, args);
    va_end(args);
}

bool say_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    putchar('\n');
    return true;
}

bool say_list(const struct options *options, const json_t *list, void (*say_one)(const json_t *item),
              const char *if_empty)
{
    if (GIVEN(options, OPT_JSON))
        return say_json(list);
    for (size_t i = 0; i < json_array_size(list); i++)
        say_one(json_array_get(list, i));
    if (json_array_size(list) == 0 && if_empty != NULL)
        say("%s", if_empty);
    return true;
}

bool confirm(const struct options *options, const char *loss, struct error *err)
{
    say("%s", loss);
    if (GIVEN(options, OPT_YES))
        return true;
    if (!isatty(STDIN_FILENO))
        return FAIL(err, FAULT_REFUSED, "nothing was changed; add --yes to go ahead");
    fputs("Go ahead? [y/N] ", stdout);
    fflush(stdout);
    char answer[16];
    bool yes;
    return (fgets(answer, sizeof answer, stdin) != NULL && text_to_bool(text_trim(answer), &yes) && yes) ||
           FAIL(err, FAULT_REFUSED, "nothing was changed");
}

static char *read_line_unseen(void)
{
    struct termios normal;
    bool terminal = tcgetattr(STDIN_FILENO, &normal) == 0;
    if (terminal) {
        struct termios quiet = normal;
        quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
        fputs("Secret: ", stderr);
    }
    char line[2 * SECRET_MAX];
    char *secret = must(strdup(fgets(line, sizeof line, stdin) != NULL ? line : ""));
    if (terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &normal);
    return secret;
}

char *read_secret(const struct options *options, struct error *err)
{
    const char *path = options->value[OPT_SECRET_FILE];
    AUTO_FREE char *text = NULL;
    if (GIVEN(options, OPT_SECRET))
        text = must(strdup(options->value[OPT_SECRET]));
    else
        text = path != NULL && !text_is(path, "-") ? file_read_text(path, err) : read_line_unseen();
    if (text == NULL)
        return NULL;
    const char *secret = text_trim(encoding_skip_bom(text));
    return group_check_secret(secret, err) ? must(strdup(secret)) : NULL;
}

char *offer_secret(const struct options *options, int *wait_s, struct error *err)
{
    int64_t seconds = DEFAULT_WAIT_S;
    if (GIVEN(options, OPT_TIMEOUT) &&
        !text_to_int(options->value[OPT_TIMEOUT], 1, LONGEST_WAIT_S, &seconds)) {
        return FAIL_NULL(err, FAULT_USAGE, "the time to wait must be from 1 to %d seconds", LONGEST_WAIT_S);
    }
    *wait_s = (int)seconds;
    if (GIVEN(options, OPT_SECRET) || GIVEN(options, OPT_SECRET_FILE))
        return read_secret(options, err);
    return must(strdup(crypto_random_hex(16).s));
}

bool read_environment(const struct options *options, struct run_settings *settings, struct error *err)
{
    const char *variable = options->value[OPT_ENVIRONMENT];
    if (variable != NULL && redact_suspects(text_of("%.*s", (int)strcspn(variable, "="), variable).s))
        warn("other users can see a command's arguments; give a secret with --env-file");
    const char *path = options->value[OPT_ENVIRONMENT_FILE];
    if (path == NULL)
        return true;
    AUTO_FREE char *text = file_read_input(&path, err);
    return text != NULL && run_settings_add_variables(settings, path, text, err);
}
