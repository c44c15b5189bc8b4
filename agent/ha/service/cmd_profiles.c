/* The broker profiles that this node has. */
#include <glob.h>
#include <string.h>

#include "base/paths.h"
#include "ha/service/cmd_service.h"
#include "programs/cli/terminal.h"
#include "system/broker/installation.h"

static json_t *describe(const char *path)
{
    const char *base = basename(path);
    struct text name = text_of(
        "%.*s", (int)(strlen(base) - (text_ends(base, PROFILE_SUFFIX) ? strlen(PROFILE_SUFFIX) : 0)), base);
    json_t *entry = must(json_object());
    json_put_text(entry, "name", name.s);
    json_put_text(entry, "file", path);
    struct profile profile;
    struct installation installation;
    struct error why;
    bool valid = profile_check_repeats(path, &why) && profile_read(path, &profile, &why) &&
                 (profile_check_commands(&profile, &why) || FAIL(&why, why.kind, "%s: %s", path, why.text)) &&
                 (qm_profile_name_valid(name.s) ||
                  FAIL(&why, FAULT_USAGE,
                       "rename %s: a profile's name is up to 32 letters, digits, '-' and '_'", path));
    json_put_flag(entry, "valid", valid);
    bool installed = valid && installation_find(&profile, &(struct run_settings){0}, &installation, &why) &&
                     installation_check_version(&profile, &installation, &why);
    json_put_flag(entry, "installed", installed);
    if (!installed)
        json_put_text(entry, "problem", why.text);
    if (valid) {
        json_put_text(entry, "description", profile.description);
        json_put_flag(entry, "syncs", profile.syncs);
        json_put_int(entry, "port", profile.port);
        json_put_flag(entry, "warm_standby", profile_uses(&profile, VAR_GATE));
    }
    return entry;
}

/* The site's come first, and hide ours of the same name. */
static json_t *describe_all(void)
{
    json_t *entries = must(json_array());
    glob_t files = {0};
    glob(SITE_PROFILE_DIR "/*" PROFILE_SUFFIX, 0, NULL, &files);
    glob(PROFILE_DIR "/*" PROFILE_SUFFIX, GLOB_APPEND, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        json_auto_t *entry = describe(files.gl_pathv[i]);
        struct text used = profile_path(json_text(entry, "name"));
        if (used.s[0] == '\0' || text_is(used.s, files.gl_pathv[i]))
            json_array_append(entries, entry);
    }
    globfree(&files);
    return entries;
}

static void print(const json_t *entry)
{
    struct text name = text_printable(json_text(entry, "name"));
    if (!json_flag(entry, "valid")) {
        say("%-12s WRONG: %s", name.s, json_text(entry, "problem"));
        return;
    }
    say("%-12s port %-5d  %-13s  %-13s  %s%s", name.s, (int)json_int(entry, "port"),
        json_flag(entry, "syncs") ? "syncs" : "does NOT sync",
        json_flag(entry, "installed") ? "installed" : "not installed",
        text_printable(json_text(entry, "description")).s,
        text_starts(json_text(entry, "file"), SITE_PROFILE_DIR) ? " (this site's)" : "");
}

bool op_profiles(const struct options *options, struct error *err)
{
    (void)err;
    json_auto_t *entries = describe_all();
    return say_list(options, entries, print, NULL);
}

bool op_check_profiles(const struct options *options, struct error *err)
{
    const char *given = options->value[OPT_PROFILE];
    struct text installed = profile_path(given);
    json_auto_t *entries =
        given == NULL ? describe_all()
                      : must(json_pack("[o]", describe(installed.s[0] != '\0' ? installed.s : given)));
    FOR_EACH_ITEM (entries, index, entry) {
        if (!json_flag(entry, "valid"))
            return FAIL(err, FAULT_USAGE, "%s", json_text(entry, "problem"));
        say("%s is valid%s%s.", json_text(entry, "file"), json_flag(entry, "installed") ? "" : ", but here ",
            json_text(entry, "problem"));
    }
    return true;
}
