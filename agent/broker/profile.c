#include "broker/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/paths.h"
#include "core/qm.h"

#define PROFILE_FORMAT 1

static const char *variable(const char *name, size_t length, const struct profile_values *values)
{
    const char *const names[] = {"volume", "data", "config", "listen", "port", "password"};
    const char *const known[] = {values->volume, values->data, values->config,
                                 values->listen, values->port, values->password};
    for (size_t i = 0; i < COUNT(names); i++)
        if (strlen(names[i]) == length && strncasecmp(name, names[i], length) == 0)
            return known[i] != NULL ? known[i] : "";
    return NULL;
}

char *profile_expand(const char *pattern, const struct profile_values *values, bool escapes,
                     struct error *err)
{
    static const char letters[] = "rnt\\";
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    for (const char *c = pattern; *c != '\0'; c++) {
        const char *letter = escapes && c[0] == '\\' && c[1] != '\0' ? strchr(letters, c[1]) : NULL;
        if (letter != NULL) {
            fputc("\r\n\t\\"[letter - letters], out);
            c++;
        } else if (text_starts(c, "${")) {
            size_t length = strcspn(c + 2, "}");
            const char *value = c[2 + length] == '}' ? variable(c + 2, length, values) : NULL;
            if (value == NULL) {
                fclose(out);
                free(text);
                error_set(
                    err, FAULT_USAGE,
                    "'%.*s' is not one of ${volume}, ${data}, ${config}, ${listen}, ${port} and ${password}",
                    (int)length + 3, c);
                return NULL;
            }
            fputs(value, out);
            c += 2 + length;
        } else {
            fputc(*c, out);
        }
    }
    fclose(out);
    return text;
}

static bool set_seconds(int *field, const char *value, int max, struct error *err)
{
    int64_t seconds;
    if (!text_to_int(value, 1, max, &seconds))
        return FAIL(err, FAULT_USAGE, "'%s' is not a number of seconds from 1 to %d", text_printable(value).s,
                    max);
    *field = (int)seconds;
    return true;
}

static bool on_entry(void *context, const char *section, const char *key, const char *value,
                     struct error *err)
{
    struct profile *profile = context;
    const struct {
        const char *name;
        char *field;
        size_t size;
        bool repeats;
    } texts[] = {
        {"profile.description", profile->description, sizeof profile->description, false},
        {"run.program", profile->programs, sizeof profile->programs, false},
        {"run.user", profile->users, sizeof profile->users, false},
        {"run.arguments", profile->arguments, sizeof profile->arguments, false},
        {"probe.send", profile->probe_send, sizeof profile->probe_send, false},
        {"probe.ready", profile->probe_ready, sizeof profile->probe_ready, false},
        {"config.line", profile->config, sizeof profile->config, true},
        {"login.line", profile->login_config, sizeof profile->login_config, true},
    };

    AUTO_FREE char *trial = profile_expand(value, &(struct profile_values){0}, false, err);
    if (trial == NULL)
        return false;
    struct text name = text_of("%s.%s", section, key);
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (!text_is(name.s, texts[i].name))
            continue;
        if (!texts[i].repeats && texts[i].field[0] != '\0')
            return FAIL(err, FAULT_USAGE, "%s is set twice in [%s]; remove one", key, section);
        return text_append(texts[i].field, texts[i].size, "%s%s", value, texts[i].repeats ? "\n" : "") ||
               FAIL(err, FAULT_USAGE, "[%s] is longer than %zu characters", section, texts[i].size - 1);
    }
    if (text_is(name.s, "profile.format"))
        return text_int_or(value, 0) == PROFILE_FORMAT ||
               FAIL(err, FAULT_USAGE, "this mqha reads profiles of format %d only", PROFILE_FORMAT);
    if (text_is(name.s, "profile.syncs"))
        return text_to_bool(value, &profile->syncs) ||
               FAIL(err, FAULT_USAGE, "syncs is '%s'; write yes or no", text_printable(value).s);
    if (text_is(name.s, "profile.port"))
        return qm_parse_port(value, &profile->port, err);
    if (text_is(name.s, "run.start_timeout"))
        return set_seconds(&profile->start_timeout_s, value, PROFILE_START_MAX_S, err);
    if (text_is(name.s, "run.stop_timeout"))
        return set_seconds(&profile->stop_timeout_s, value, PROFILE_STOP_MAX_S, err);
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'", text_printable(section).s,
                text_printable(key).s);
}

bool profile_read(const char *path, struct profile *profile, struct error *err)
{
    *profile = (struct profile){.start_timeout_s = 120, .stop_timeout_s = 30};
    if (!ini_read(path, on_entry, profile, err))
        return false;
    const char *missing = profile->port == 0                ? "port in [profile]"
                          : profile->programs[0] == '\0'    ? "program in [run]"
                          : profile->users[0] == '\0'       ? "user in [run]"
                          : profile->probe_ready[0] == '\0' ? "ready in [probe]"
                                                            : NULL;
    return missing == NULL || FAIL(err, FAULT_USAGE, "%s lacks %s", path, missing);
}

bool profile_load(const char *name, struct profile *profile, struct error *err)
{
    static const char *const directories[] = {SITE_PROFILE_DIR, PROFILE_DIR};
    for (size_t i = 0; qm_profile_name_valid(name) && i < COUNT(directories); i++) {
        struct text path = text_of("%s/%s.profile", directories[i], name);
        if (file_exists(path.s))
            return profile_read(path.s, profile, err);
    }
    return FAIL(err, FAULT_NOT_FOUND,
                "there is no broker profile '%s'; see " PROFILE_DIR " and " SITE_PROFILE_DIR,
                text_printable(name).s);
}
