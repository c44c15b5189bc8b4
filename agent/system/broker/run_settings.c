#include "system/broker/run_settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/ini.h"
#include "base/json.h"
#include "core/group.h"

#define MEMORY_MIN_MB 16
#define MEMORY_MAX_MB (1 << 22)

static bool set_home(struct run_settings *settings, const char *value, struct error *err)
{
    bool plain = value[0] == '/';
    for (const char *c = value; *c != '\0'; c++)
        plain = plain && !iscntrl((unsigned char)*c) && strchr("\"'<>&,:\\$", *c) == NULL;
    return (plain && TEXT_COPY(settings->home, value)) ||
           FAIL(
               err, FAULT_USAGE,
               "'%s' cannot be the install directory; give a path from /, of at most %zu characters and none "
               "of \"'<>&,:\\$",
               text_printable(value).s, sizeof settings->home - 1);
}

static bool set_memory(struct run_settings *settings, const char *value, struct error *err)
{
    double bytes;
    double number = text_to_bytes(value, 0, &bytes) ? bytes / (1 << 20) : 0;
    if (number < MEMORY_MIN_MB || number > MEMORY_MAX_MB)
        return FAIL(err, FAULT_USAGE, "'%s' is not an amount of memory; give %dM to %dG, such as 512M",
                    text_printable(value).s, MEMORY_MIN_MB, MEMORY_MAX_MB >> 10);
    settings->memory_mb = (int64_t)number;
    return true;
}

/* The value may be a secret, so no error quotes it. */
static bool add_variable(struct run_settings *settings, const char *value, struct error *err)
{
    size_t length = 0;
    while (isalnum((unsigned char)value[length]) || value[length] == '_')
        length++;
    if (length == 0 || isdigit((unsigned char)value[0]) || value[length] != '=' ||
        strpbrk(value, "\r\n") != NULL)
        return FAIL(err, FAULT_USAGE, "write the environment variable as NAME=VALUE, on one line");
    return TEXT_APPEND(settings->environment, "%s\n", value) ||
           FAIL(err, FAULT_USAGE, "the environment is longer than %zu characters in all",
                sizeof settings->environment - 1);
}

bool run_settings_set(struct run_settings *settings, const char *key, const char *value, struct error *err)
{
    if ((text_is(key, "home") && settings->home[0] != '\0') ||
        (text_is(key, "user") && settings->user[0] != '\0') ||
        (text_is(key, "memory") && settings->memory_mb != 0))
        return FAIL(err, FAULT_USAGE, "%s is set twice in [run]; remove one", key);
    if (text_is(key, "home"))
        return set_home(settings, value, err);
    if (text_is(key, "memory"))
        return set_memory(settings, value, err);
    if (text_is(key, "environment"))
        return add_variable(settings, value, err);
    if (text_is(key, "user"))
        return (name_is_plain(value) && TEXT_COPY(settings->user, value)) ||
               FAIL(err, FAULT_USAGE, "'%s' is not the name of a user", text_printable(value).s);
    if (!text_is(key, "warm_standby"))
        return FAIL(err, FAULT_USAGE,
                    "[run] has no setting '%s'; there are home, user, memory, environment and warm_standby",
                    text_printable(key).s);
    bool wanted;
    if (!text_to_bool(value, &wanted))
        return FAIL(err, FAULT_USAGE, "warm_standby is '%s'; write yes or no", text_printable(value).s);
    settings->no_warm_standby = !wanted;
    return true;
}

static bool on_entry(void *context, const char *section, const char *key, const char *value,
                     struct error *err)
{
    return text_is(section, "run") ? run_settings_set(context, key, value, err)
                                   : FAIL(err, FAULT_USAGE, "%s belongs under [run]", text_printable(key).s);
}

static struct text key_that_never_repeats(const char *key, const char *value)
{
    (void)value;
    return text_of("%s", text_is(key, "home") || text_is(key, "user") || text_is(key, "memory") ? key : "");
}

bool run_settings_parse(const char *path, const char *text, struct run_settings *settings, struct error *err)
{
    *settings = (struct run_settings){0};
    return ini_check_repeats(path, text, key_that_never_repeats, err) &&
           ini_read(path, text, NULL, on_entry, settings, err);
}

struct text run_settings_subject(const char *key, const char *value)
{
    return text_is(key, "environment") ? text_of("the variable %.*s", (int)strcspn(value, "="), value)
                                       : text_of("%s", key);
}

bool run_settings_check(const char *path, const char *text, struct error *err)
{
    return run_settings_parse(path, text, &(struct run_settings){0}, err) &&
           ini_check_repeats(path, text, run_settings_subject, err);
}

static void put_setting(FILE *out, const char *key, const char *value, const char *example)
{
    fprintf(out, "%s%s = %s\n", value[0] != '\0' ? "" : "# ", key, value[0] != '\0' ? value : example);
}

char *run_settings_text(const struct run_settings *settings, struct error *err)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    fputs("# How this queue manager's broker is run. A change takes effect with 'mqha apply'.\n[run]\n", out);
    put_setting(out, "home", settings->home, "/opt/broker");
    put_setting(out, "user", settings->user, "broker");
    put_setting(out, "memory", settings->memory_mb != 0 ? text_of("%" PRId64 "M", settings->memory_mb).s : "",
                "2G");
    put_setting(out, "warm_standby", settings->no_warm_standby ? "no" : "", "no");
    const char *line = settings->environment;
    do {
        size_t length = strcspn(line, "\n");
        put_setting(out, "environment", text_of("%.*s", (int)length, line).s, "NAME=VALUE");
        line += length + (line[length] != '\0');
    } while (*line != '\0');
    fclose(out);

    struct run_settings again;
    if (run_settings_parse(RUN_SETTINGS_NAME, text, &again, NULL) && text_is(again.home, settings->home) &&
        text_is(again.environment, settings->environment))
        return text;
    free(text);
    return FAIL_NULL(
        err, FAULT_USAGE,
        "a setting has at most %d characters with its key, no blank at its end, and none before # or ;",
        INI_LINE_MAX);
}

/* Takes off the quotes and the comment, in place. Gives NULL if the quotes are not around the whole value. */
static const char *plain_value(char *text)
{
    char *value = text + strspn(text, " \t");
    char quote = *value;
    if (quote != '"' && quote != '\'') {
        char *end = text;
        while (*end != '\0' && !(isblank((unsigned char)*end) && end[1] == '#'))
            end++;
        *end = '\0';
        return text_trim(text);
    }
    char *from = value + 1, *to = value;
    for (; *from != quote; *to++ = *from++) {
        if (*from == '\0')
            return NULL;
        from += quote == '"' && from[0] == '\\' && from[1] != '\0' && strchr("\"\\$`", from[1]) != NULL;
    }
    *to = '\0';
    const char *rest = text_trim(from + 1);
    return rest[0] == '\0' || rest[0] == '#' ? value : NULL;
}

static bool add_line(struct run_settings *settings, char *line, int number, json_t *numbers,
                     struct error *err)
{
    char *name = text_trim(strsep(&line, "="));
    if (line == NULL)
        return add_variable(settings, "", err);
    if (text_starts(name, "export ") || text_starts(name, "export\t"))
        name = text_trim(name + strlen("export"));
    const char *value = plain_value(line);
    if (value == NULL)
        return FAIL(err, FAULT_USAGE, "put the quotes around the whole value, on one line");
    struct text variable = text_of("%s=%s", name, value);
    struct run_settings alone = {0};
    AUTO_FREE char *kept = add_variable(&alone, variable.s, err) ? run_settings_text(&alone, err) : NULL;
    if (kept == NULL)
        return false;
    if (json_int(numbers, name) != 0)
        return FAIL(err, FAULT_USAGE, "the variable is set twice, here and on line %d; remove one",
                    (int)json_int(numbers, name));
    for (const char *old = settings->environment; *old != '\0'; old += strcspn(old, "\n") + 1)
        if (text_starts(old, text_of("%s=", name).s))
            return FAIL(err, FAULT_USAGE, "the variable is also given with --env; remove one");
    json_put_int(numbers, name, number);
    return add_variable(settings, variable.s, err);
}

bool run_settings_add_variables(struct run_settings *settings, const char *path, const char *text,
                                struct error *err)
{
    AUTO_FREE char *copy = must(strdup(text));
    json_auto_t *numbers = must(json_object());
    struct error why;
    char *rest = encoding_skip_bom(copy);
    for (int number = 1; rest != NULL; number++) {
        bool crlf = text_starts(rest + strcspn(rest, "\r\n"), "\r\n");
        char *line = text_trim(strsep(&rest, crlf ? "\n" : "\r\n"));
        bool comment = line[0] == '\0' || line[0] == '#' || line[0] == ';';
        if (!comment && !add_line(settings, line, number, numbers, &why))
            return FAIL(err, FAULT_USAGE, "%s, line %d: %s", path, number, why.text);
    }
    return true;
}
