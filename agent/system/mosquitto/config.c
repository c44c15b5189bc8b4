#include "system/mosquitto/config.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "system/mosquitto/persist.h"

struct guards {
    bool file;
    bool foreign;
};

/* The files are read twice: to learn these facts, and then to write. */
struct rewrite {
    const char *plugin;
    const char *to;
    bool writing;
    int directories;

    bool persistence;
    bool per_listener;
    bool default_listener;
    struct guards guards;
    struct text location;
    struct text file;
    struct text memory;
};

/* From one "listener" line to the next, or to the end of its file. */
struct section {
    bool open;
    long port;
    struct guards guards;
};

static struct text save_path(const struct rewrite *all)
{
    const char *location = all->location.s[0] != '\0' ? all->location.s : ".";
    return text_of("%s%s%s", location, text_ends(location, "/") ? "" : "/", all->file.s);
}

static void put_plugin(const struct rewrite *all, FILE *out, struct guards guards, long port)
{
    const char *access = guards.file ? "file" : "open";
    fprintf(out, "plugin %s\nplugin_opt_save %s\nplugin_opt_access %s\n", all->plugin, save_path(all).s,
            guards.foreign ? "foreign" : access);
    fprintf(out, "plugin_opt_port %ld\nplugin_opt_memory %s\n", port, all->memory.s);
}

/* It comes after other plugins, so that it logs a message as they leave it. */
static void end_section(const struct rewrite *all, FILE *out, const struct section *section)
{
    if (all->per_listener && section->open)
        put_plugin(all, out, section->guards, section->port);
}

static bool is_true(const char *value)
{
    return text_starts(value, "true") || text_starts(value, "1");
}

/* Matches widely: a guard that is missed would be passed by. */
static void note_guard(struct guards *guards, const char *key)
{
    guards->file = guards->file || strstr(key, "acl_file") != NULL;
    guards->foreign = guards->foreign || strstr(key, "plugin") != NULL;
}

static void learn(struct rewrite *all, const char *key, const char *value)
{
    note_guard(&all->guards, key);
    if (text_is(key, "persistence") || text_is(key, "retained_persistence"))
        all->persistence = is_true(value);
    else if (text_is(key, "per_listener_settings"))
        all->per_listener = is_true(value);
    else if (text_is(key, "port") || text_is(key, "bind_address"))
        all->default_listener = true;
    else if (text_is(key, "persistence_location"))
        all->location = text_of("%s", value);
    else if (text_is(key, "persistence_file"))
        all->file = text_of("%s", value);
    else if (text_is(key, "memory_limit"))
        all->memory = text_of("%llu", strtoull(value, NULL, 10));
}

static void put_line(struct rewrite *all, FILE *out, struct section *section, const char *line,
                     const char *key, const char *value)
{
    if (text_is(key, "listener")) {
        end_section(all, out, section);
        *section = (struct section){.open = true, .port = strtol(value, NULL, 10)};
    }
    note_guard(&section->guards, key);
    bool replaced = text_is(key, "persistence_file") || text_is(key, "memory_limit");
    fprintf(out, "%s%s\n", replaced ? "#" : "", line);
    /* This listener's settings may lie anywhere. */
    if (text_is(key, "per_listener_settings") && is_true(value) && all->default_listener) {
        put_plugin(all, out, (struct guards){.foreign = true}, 0);
        all->default_listener = false;
    }
}

static bool rewrite_file(struct rewrite *all, const char *from, const char *to, bool top, struct error *err);

static int is_included(const struct dirent *entry)
{
    return text_ends(entry->d_name, ".conf") && strlen(entry->d_name) > strlen(".conf");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool rewrite_directory(struct rewrite *all, const char *from, FILE *out, struct error *err)
{
    struct text to = text_of("%s.%d", all->to, ++all->directories);
    if (all->writing && !(file_remove_tree(to.s, err) && file_make_directories(to.s, err)))
        return false;
    fprintf(out, "include_dir %s\n", to.s);
    struct dirent **entries = NULL;
    int count = scandir(from, &entries, is_included, alphasort);
    bool done = count >= 0 || FAIL_ERRNO(err, "cannot read the include_dir %s", from);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        done = done &&
               rewrite_file(all, text_of("%s/%s", from, name).s, text_of("%s/%s", to.s, name).s, false, err);
        free(entries[i]);
    }
    free(entries);
    return done;
}

/* Splits as Mosquitto does: at blanks only, and with exact letter case. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool rewrite_lines(struct rewrite *all, char *text, FILE *out, bool top, struct error *err)
{
    struct section section = {0};
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        for (size_t end = strlen(line); end > 0 && line[end - 1] == '\r';)
            line[--end] = '\0';
        AUTO_FREE char *words = must(strdup(line));
        char *rest = words + strspn(words, " ");
        const char *key = rest[0] == '#' ? "" : strsep(&rest, " ");
        const char *value = rest != NULL ? text_trim(rest) : "";
        if (top && text_is(key, "include_dir")) {
            if (!rewrite_directory(all, value, out, err))
                return false;
        } else if (all->writing) {
            put_line(all, out, &section, line, key, value);
        } else {
            learn(all, key, value);
        }
    }
    end_section(all, out, &section);
    if (top && !all->per_listener)
        put_plugin(all, out, all->guards, 0);
    if (top)
        fputs("persistence_file " PERSIST_DRAFT "\n", out);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool rewrite_file(struct rewrite *all, const char *from, const char *to, bool top, struct error *err)
{
    AUTO_FREE char *text = file_read_text(from, err);
    if (text == NULL)
        return false;
    AUTO_FREE char *result = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&result, &size));
    bool done = rewrite_lines(all, text, out, top, err);
    must(fclose(out) == 0 ? result : NULL);
    return done && (!all->writing || file_write(to, result, 0600, err));
}

bool mosquitto_config_write(const char *from, const char *to, const char *plugin, struct text *save,
                            struct error *err)
{
    struct rewrite all = {.plugin = plugin, .to = to, .file = {"mosquitto.db"}, .memory = {"0"}};
    if (!rewrite_file(&all, from, to, true, err))
        return false;
    *save = all.persistence ? save_path(&all) : (struct text){""};
    if (!all.persistence) {
        AUTO_FREE char *text = file_read_text(from, err);
        return text != NULL && file_write(to, text, 0600, err);
    }
    if (strchr(all.file.s, '/') != NULL)
        return FAIL(err, FAULT_USAGE, "persistence_file must be a plain name; move %s to %s, and name that",
                    save->s, all.location.s);
    all.writing = true;
    all.directories = 0;
    return rewrite_file(&all, from, to, true, err);
}
