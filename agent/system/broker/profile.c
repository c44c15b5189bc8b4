#include "system/broker/profile.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/paths.h"
#include "system/broker/field.h"

#define PROFILE_FORMAT 1
#define FILE_SECTION "file "

static bool set_seconds(int *field, const char *value, int least, int most, struct error *err)
{
    int64_t seconds;
    if (!text_to_int(value, least, most, &seconds))
        return FAIL(err, FAULT_USAGE, "'%s' is not a number of seconds from %d to %d",
                    text_printable(value).s, least, most);
    *field = (int)seconds;
    return true;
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

static bool set_other(struct profile *profile, const char *section, const char *key, const char *value,
                      struct error *err)
{
    struct text name = text_of("%s.%s", section, key);
    if (text_is(name.s, "profile.format"))
        return text_int_or(value, 0) == PROFILE_FORMAT ||
               FAIL(err, FAULT_USAGE, "this mqha reads profiles of format %d only", PROFILE_FORMAT);
    if (text_is(name.s, "profile.syncs"))
        return text_to_bool(value, &profile->syncs) ||
               FAIL(err, FAULT_USAGE, "syncs is '%s'; write yes or no", text_printable(value).s);
    if (text_is(name.s, "profile.port"))
        return qm_parse_port(value, &profile->port, err);
    if (text_is(name.s, "profile.min_size"))
        return qm_parse_size(value, &profile->min_size_mb, err);
    if (text_is(name.s, "run.start_timeout"))
        return set_seconds(&profile->start_timeout_s, value, 1, PROFILE_START_MAX_S, err);
    if (text_is(name.s, "run.stop_timeout"))
        return set_seconds(&profile->stop_timeout_s, value, 1, PROFILE_STOP_MAX_S, err);
    if (text_is(name.s, "durability.window_extra"))
        return set_seconds(&profile->window_extra_s, value, 0, 3600, err);
    if (text_is(name.s, "run.home") || text_is(name.s, "run.memory") || text_is(name.s, "run.environment"))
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
        FIELD("run.program", profile->programs, false, NULL),
        FIELD("run.user", profile->users, false, NULL),
        FIELD("run.needs", profile->needs, false, NULL),
        FIELD("run.arguments", profile->arguments, true, NULL),
        FIELD("run.prepare", profile->prepare, true, NULL),
        FIELD("run.trim_zeros", profile->trim_zeros, false, NULL),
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
    if (trial == NULL)
        return false;
    for (size_t i = 0; i < COUNT(fields); i++)
        if (text_is(text_of("%s.%s", section, key).s, fields[i].name))
            return field_set(fields[i], section, key, value, err);
    return admin_has_section(section) ? admin_set(&profile->admin, section, key, value, err)
                                      : set_other(profile, section, key, value, err);
}

bool profile_uses(const struct profile *profile, enum variable variable)
{
    const char *const patterns[] = {profile->programs,     profile->arguments,
                                    profile->prepare,      profile->config,
                                    profile->seed,         profile->defaults.environment,
                                    profile->login_config, profile->anonymous_config};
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
    *profile = (struct profile){.start_timeout_s = 120, .stop_timeout_s = 30};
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
    return !profile_uses(profile, VAR_GATE) ||
           (profile->prepare[0] == '\0' && profile->trim_zeros[0] == '\0') ||
           FAIL(err, FAULT_USAGE,
                "%s uses ${gate}, so its broker may start without its volume; remove prepare and trim_zeros",
                path);
}

bool profile_read(const char *path, struct profile *profile, struct error *err)
{
    AUTO_FREE char *text = file_read_text(path, err);
    return text != NULL && profile_parse(path, text, profile, err);
}

static struct text subject_of(const char *key, const char *value)
{
    static const char *const lists[] = {"arguments", "prepare", "refused", "full",
                                        "line",      "forbid",  "require"};
    return run_settings_subject(text_index(key, lists, COUNT(lists)) >= 0 ? "" : key, value);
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
    return profile_load(chosen, profile, err);
}
