#include "system/broker/profile.h"

#include <ctype.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/paths.h"
#include "system/broker/field.h"
#include "system/broker/limits.h"

#define PROFILE_FORMAT 1
#define FILE_SECTION "file "
#define AMEND_SECTION "amend "
#define BLANKS " \t\n"

static bool set_seconds(int *field, const char *value, int least, int most, struct error *err)
{
    int64_t seconds;
    if (!text_to_int(value, least, most, &seconds))
        return FAIL(err, FAULT_USAGE, "'%s' is not a number of seconds from %d to %d",
                    text_printable(value).s, least, most);
    *field = (int)seconds;
    return true;
}

static bool set_signal(int *field, const char *value, struct error *err)
{
    static const int choices[] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2};
    const char *name = strncasecmp(value, "SIG", 3) == 0 ? value + 3 : value;
    for (size_t i = 0; i < COUNT(choices); i++) {
        if (strcasecmp(name, sigabbrev_np(choices[i])) == 0) {
            *field = choices[i];
            return true;
        }
    }
    return FAIL(err, FAULT_USAGE, "stop_signal is '%s'; write TERM, INT, QUIT, HUP, USR1 or USR2",
                text_printable(value).s);
}

static bool check_version(const char *value, struct error *err)
{
    return (isdigit((unsigned char)value[0]) && value[strspn(value, "0123456789.")] == '\0') ||
           FAIL(err, FAULT_USAGE, "'%s' is not a version, such as 2.10", text_printable(value).s);
}

static bool check_rule(const char *value, struct error *err)
{
    return strchr(value, ' ') != NULL ||
           FAIL(err, FAULT_USAGE, "'%s' needs a blank and a text after its pattern of files",
                text_printable(value).s);
}

static bool check_within_data(const char *value, struct error *err)
{
    return (value[0] != '/' && strstr(value, "..") == NULL && strstr(value, "${") == NULL) ||
           FAIL(err, FAULT_USAGE,
                "'%s' must be a pattern of files within the data directory, such as logs/*.tmp",
                text_printable(value).s);
}

static bool add_to_file(struct profile *profile, const char *section, const char *value, struct error *err)
{
    struct text words = text_of("%s", section + strlen(FILE_SECTION));
    const char *name = text_trim(words.s);
    for (struct profile_file *file = profile->files; file < profile->files + PROFILE_FILES_MAX; file++) {
        if (file->name[0] == '\0' &&
            !field_set(FIELD("", file->name, false, field_check_file_name), section, "the name", name, err))
            return false;
        if (text_is(file->name, name))
            return field_set(FIELD("", file->lines, true, NULL), section, "line", value, err);
    }
    return FAIL(err, FAULT_USAGE, "a profile has at most %d [file NAME] sections", PROFILE_FILES_MAX);
}

static bool add_to_amendment(struct profile *profile, const char *section, const char *key, const char *value,
                             struct error *err)
{
    struct text words = text_of("%s", section + strlen(AMEND_SECTION));
    const char *name = text_trim(words.s);
    struct amendment *each = profile->amendments;
    while (each->name[0] != '\0' && !text_is(each->name, name))
        if (++each == profile->amendments + PROFILE_AMENDMENTS_MAX)
            return FAIL(err, FAULT_USAGE, "a profile has at most %d [amend NAME] sections",
                        PROFILE_AMENDMENTS_MAX);
    if (!TEXT_COPY(each->name, name))
        return FAIL(err, FAULT_USAGE, "the name has over %zu characters", sizeof each->name - 1);
    const struct field fields[] = {FIELD("unless", each->unless, false, field_check_expression),
                                   FIELD("after", each->after, false, field_check_expression),
                                   FIELD("replace", each->replace, false, field_check_expression),
                                   FIELD("text", each->text, true, NULL)};
    return field_set_among(fields, COUNT(fields), section, key, value, err);
}

#define AT(member) offsetof(struct profile, member)

/* The keys that have one value, and are not kept as text. */
static const struct scalar {
    const char *section, *key;
    enum {
        FORMAT,
        FLAG,
        PORT,
        SIZE,
        BYTES,
        SECONDS,
        SIGNAL,
        RUN_SETTING
    } kind;
    size_t offset;
    int least, most;
} SCALARS[] = {
    {"profile", "format", .kind = FORMAT},
    {"profile", "syncs", FLAG, .offset = AT(syncs)},
    {"profile", "port", PORT, .offset = AT(port)},
    {"profile", "min_size", SIZE, .offset = AT(min_size_mb)},
    {"run", "start_timeout", SECONDS, AT(start_timeout_s), 1, PROFILE_START_MAX_S},
    {"run", "stop_timeout", SECONDS, AT(stop_timeout_s), 1, PROFILE_STOP_MAX_S},
    {"run", "helper_port", PORT, .offset = AT(helper_port)},
    {"run", "stop_signal", SIGNAL, .offset = AT(stop_signal)},
    {"run", "home", RUN_SETTING, .offset = AT(defaults)},
    {"run", "memory", RUN_SETTING, .offset = AT(defaults)},
    {"limits", "min_free", BYTES, .offset = AT(min_free)},
    {"durability", "window_extra", SECONDS, AT(window_extra_s), 0, 3600},
    {"adopt", "saves_at_intervals", FLAG, .offset = AT(adopt_saves_at_intervals)},
    {"password", "reloads", FLAG, .offset = AT(admin.password_reloads)},
    {"password", "stored", FLAG, .offset = AT(admin.password_stored)},
};

static bool set_scalar(const struct scalar *scalar, void *member, const char *value, struct error *err)
{
    switch (scalar->kind) {
    case FLAG:
        return field_set_flag(member, scalar->key, value, err);
    case PORT:
        return qm_parse_port(value, member, err);
    case SIZE:
        return qm_parse_size(value, member, err);
    case BYTES:
        return (*(int64_t *)member = limits_bytes(value)) >= 0 ||
               FAIL(err, FAULT_USAGE, "%s is '%s'; write an amount such as 30M", scalar->key,
                    text_printable(value).s);
    case SECONDS:
        return set_seconds(member, value, scalar->least, scalar->most, err);
    case SIGNAL:
        return set_signal(member, value, err);
    case RUN_SETTING:
        return run_settings_set(member, scalar->key, value, err);
    case FORMAT:
        break;
    }
    return text_int_or(value, 0) == PROFILE_FORMAT ||
           FAIL(err, FAULT_USAGE, "this mqha reads profiles of format %d only", PROFILE_FORMAT);
}

static bool set_other(struct profile *profile, const char *section, const char *key, const char *value,
                      struct error *err)
{
    for (const struct scalar *each = SCALARS; each < SCALARS + COUNT(SCALARS); each++)
        if (text_is(section, each->section) && text_is(key, each->key))
            return set_scalar(each, (char *)profile + each->offset, value, err);
    if (admin_has_section(section))
        return admin_set(&profile->admin, section, key, value, err);
    if (text_starts(section, AMEND_SECTION))
        return add_to_amendment(profile, section, key, value, err);
    if (text_is(section, "run") && text_is(key, "environment"))
        return run_settings_set(&profile->defaults, key, value, err);
    if (text_starts(section, FILE_SECTION) && text_is(key, "line"))
        return add_to_file(profile, section, value, err);
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'", text_printable(section).s,
                text_printable(key).s);
}

static bool on_entry(void *context, const char *section, const char *key, const char *value,
                     struct error *err)
{
    struct profile *profile = context;
    const struct field fields[] = {
        FIELD("profile.description", profile->description, false, NULL),
        FIELD("profile.min_version", profile->min_version, false, check_version),
        FIELD("run.program", profile->programs, false, NULL),
        FIELD("run.user", profile->users, false, NULL),
        FIELD("run.needs", profile->needs, false, NULL),
        FIELD("run.arguments", profile->arguments, true, NULL),
        FIELD("run.version_argument", profile->version_argument, false, NULL),
        FIELD("run.series_file", profile->series_file, false, NULL),
        FIELD("run.host_in", profile->host_in, false, NULL),
        FIELD("run.initialize", profile->initialize, true, NULL),
        FIELD("run.initialize_input", profile->initialize_input, true, NULL),
        FIELD("run.prepare", profile->prepare, true, NULL),
        FIELD("run.trim_zeros", profile->trim_zeros, false, NULL),
        FIELD("run.discard", profile->discard, false, check_within_data),
        FIELD("run.room_for", profile->room_for, false, check_within_data),
        FIELD("probe.send", profile->probe_send, false, NULL),
        FIELD("probe.ready", profile->probe_ready, false, NULL),
        FIELD("probe.refused", profile->probe_refused, true, NULL),
        FIELD("probe.full", profile->probe_full, true, NULL),
        FIELD("config.file", profile->config_name, false, field_check_file_name),
        FIELD("config.standby_file", profile->standby_name, false, field_check_file_name),
        FIELD("config.line", profile->config, true, NULL),
        FIELD("login.line", profile->login_config, true, NULL),
        FIELD("anonymous.line", profile->anonymous_config, true, NULL),
        FIELD("seed.line", profile->seed, true, NULL),
        FIELD("durability.forbid", profile->forbid, true, field_check_expression),
        FIELD("durability.require", profile->require, true, field_check_expression),
        FIELD("durability.window", profile->window, false, field_check_expression),
        FIELD("durability.include", profile->include, false, field_check_expression),
        FIELD("durability.stored", profile->stored, false, NULL),
        FIELD("limits.min_free_setting", profile->min_free_setting, false, field_check_expression),
        FIELD("adopt.advice", profile->adopt_advice, false, NULL),
        FIELD("adopt.take", profile->adopt_take, true, NULL),
        FIELD("adopt.refuse", profile->adopt_refuse, true, check_rule),
        FIELD("adopt.newer", profile->adopt_newer, true, check_rule),
        FIELD("adopt.note", profile->adopt_note, true, check_rule),
        FIELD("adopt.line", profile->adopt_line, true, check_rule),
        FIELD("adopt.environment", profile->adopt_environment, true, check_rule),
        FIELD("adopt.program", profile->adopt_program, true, check_rule),
        FIELD("adopt.into", profile->adopt_into, false, field_check_file_name),
        FIELD("adopt.beside", profile->adopt_beside, false, NULL),
        FIELD("adopt.expect", profile->adopt_expect, false, NULL),
        FIELD("client.uri", profile->client_uri, false, NULL),
        FIELD("client.host", profile->client_host, false, NULL),
        FIELD("client.tls_host", profile->client_tls_host, false, NULL),
        FIELD("client.user", profile->client_user, false, NULL),
        FIELD("client.login", profile->client_login, false, NULL),
    };

    AUTO_FREE char *trial = pattern_expand(value, &(struct values){0}, EXPAND_PLAIN, NULL, err);
    if (trial == NULL || !field_is_known(section, key, err))
        return false;
    struct text name = text_of("%s.%s", section, key);
    for (size_t i = 0; i < COUNT(fields); i++)
        if (text_is(name.s, fields[i].name))
            return field_set(fields[i], section, key, value, err);
    return set_other(profile, section, key, value, err);
}

bool profile_uses(const struct profile *profile, enum variable variable)
{
    const char *const patterns[] = {profile->programs,     profile->arguments,
                                    profile->prepare,      profile->config,
                                    profile->seed,         profile->defaults.environment,
                                    profile->login_config, profile->anonymous_config,
                                    profile->initialize,   profile->initialize_input};
    bool used = false;
    for (size_t i = 0; i < COUNT(patterns); i++)
        used = used || pattern_uses(patterns[i], variable);
    for (int i = 0; i < PROFILE_FILES_MAX; i++)
        used = used || pattern_uses(profile->files[i].lines, variable);
    return used;
}

bool profile_need_login(const struct profile *profile, const char *name, struct error *err)
{
    return profile_uses(profile, VAR_PASSWORD) ||
           FAIL(
               err, FAULT_NOT_FOUND,
               "the profile '%s' gives its broker no password, so unless your own configuration has a login, "
               "anyone who reaches its port can use it",
               name);
}

static bool has_file(const struct profile *profile, const char *name)
{
    for (int i = 0; i < PROFILE_FILES_MAX; i++)
        if (text_is(profile->files[i].name, name))
            return true;
    return false;
}

bool profile_parse(const char *path, const char *text, struct profile *profile, struct error *err)
{
    *profile = (struct profile){.start_timeout_s = 120, .stop_timeout_s = 30, .stop_signal = SIGTERM};
    if (strlen(text) > PROFILE_BYTES_MAX)
        return FAIL(err, FAULT_USAGE, "%s is larger than the limit of %d KB", path, PROFILE_BYTES_MAX >> 10);
    if (!ini_read(path, text, NULL, on_entry, profile, err))
        return false;
    if (profile->config_name[0] == '\0')
        TEXT_COPY(profile->config_name, DEFAULT_CONFIG_NAME);
    const char *missing = profile->port == 0                ? "port in [profile]"
                          : profile->programs[0] == '\0'    ? "program in [run]"
                          : profile->users[0] == '\0'       ? "user in [run]"
                          : profile->probe_ready[0] == '\0' ? "ready in [probe]"
                                                            : NULL;
    if (missing != NULL)
        return FAIL(err, FAULT_USAGE, "%s has no %s", path, missing);
    if (!admin_check(&profile->admin, path, err))
        return false;
    if (profile->standby_name[0] != '\0' && !has_file(profile, profile->standby_name))
        return FAIL(err, FAULT_USAGE, "%s has no [file %s], which standby_file names", path,
                    profile->standby_name);
    for (int i = 0; i < PROFILE_AMENDMENTS_MAX; i++) {
        const struct amendment *each = &profile->amendments[i];
        if (each->name[0] != '\0' &&
            (each->unless[0] == '\0' || (each->after[0] == '\0') == (each->replace[0] == '\0') ||
             each->text[0] == '\0'))
            return FAIL(err, FAULT_USAGE, "%s needs unless, text, and either after or replace in [amend %s]",
                        path, text_printable(each->name).s);
    }
    return !profile_uses(profile, VAR_GATE) ||
           (profile->discard[0] == '\0' && profile->prepare[0] == '\0' && profile->trim_zeros[0] == '\0') ||
           FAIL(err, FAULT_USAGE,
                "%s uses ${gate}, so its broker may start without its volume; remove discard, prepare and "
                "trim_zeros",
                path);
}

/* An empty pair of quotes is how some brokers spell "nothing". */
static bool is_shell_syntax(const char *word)
{
    const char *rest = word + strspn(word, "0123456789");
    return (*rest != '\0' && strchr("|&;<>`", *rest) != NULL) || text_ends(word, ";") ||
           text_ends(word, "&") || strstr(word, "||") != NULL || strstr(word, "&&") != NULL ||
           strstr(word, "$(") != NULL ||
           (!text_is(word, "\"\"") && !text_is(word, "''") && strpbrk(word, "\"'") != NULL);
}

bool profile_check_commands(const struct profile *profile, struct error *err)
{
    const char *const keys[][2] = {{"arguments", profile->arguments},
                                   {"initialize", profile->initialize},
                                   {"prepare", profile->prepare}};
    for (size_t i = 0; i < COUNT(keys); i++) {
        AUTO_FREE char *words = must(strdup(keys[i][1]));
        for (char *rest = words, *word; (word = strtok_r(rest, BLANKS, &rest)) != NULL;)
            if (is_shell_syntax(word))
                return FAIL(
                    err, FAULT_USAGE,
                    "%s in [run] has %s, but no shell reads it, so quotes and operators would reach the "
                    "program as they are; put such a command in a script",
                    keys[i][0], text_printable(word).s);
    }
    return true;
}

bool profile_read(const char *path, struct profile *profile, struct error *err)
{
    AUTO_FREE char *text = file_read_text(path, err);
    return text != NULL && profile_parse(path, text, profile, err);
}

/* A key that is kept as text may repeat, or is refused as it is read. */
static struct text subject_of(const char *key, const char *value)
{
    bool once = text_is(key, "environment") && strcspn(value, "=") < strcspn(value, " ");
    for (size_t i = 0; i < COUNT(SCALARS); i++)
        once = once || text_is(key, SCALARS[i].key);
    return run_settings_subject(once ? key : "", value);
}

bool profile_check_repeats(const char *path, struct error *err)
{
    AUTO_FREE char *text = file_read_text(path, err);
    return text != NULL && ini_check_repeats(path, text, subject_of, err);
}

struct text profile_path(const char *name)
{
    static const char *const directories[] = {SITE_PROFILE_DIR, PROFILE_DIR};
    for (size_t i = 0; qm_profile_name_valid(name) && i < COUNT(directories); i++) {
        struct text path = text_of("%s/%s" PROFILE_SUFFIX, directories[i], name);
        if (file_exists(path.s))
            return path;
    }
    return (struct text){""};
}

bool profile_load(const char *name, struct profile *profile, struct error *err)
{
    struct text path = profile_path(name);
    if (path.s[0] == '\0')
        return FAIL(
            err, FAULT_NOT_FOUND,
            "there is no broker profile '%s'; 'mqha profiles' lists them, and yours go in " SITE_PROFILE_DIR,
            text_printable(name).s);
    return profile_read(path.s, profile, err);
}

bool profile_choose(const char *name, struct qm *qm, struct profile *profile, struct error *err)
{
    struct text lower = text_of("%s", name);
    for (char *c = lower.s; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    const char *chosen =
        profile_path(name).s[0] == '\0' && profile_path(lower.s).s[0] != '\0' ? lower.s : name;
    TEXT_COPY(qm->profile, chosen);
    return profile_load(chosen, profile, err) &&
           (profile_check_commands(profile, err) ||
            FAIL(err, err->kind, "%s: %s", profile_path(chosen).s, err->text));
}
