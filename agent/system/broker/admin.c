#include "system/broker/admin.h"

#include <string.h>

#include "system/broker/field.h"

#define TOOL_SECTION "tool "

bool query_exists(const struct query *query)
{
    return query->command[0] != '\0' || query->input[0] != '\0';
}

const struct tool *admin_tool(const struct admin *admin, const char *name)
{
    for (int i = 0; i < TOOLS_MAX && name[0] != '\0'; i++)
        if (text_is(admin->tools[i].name, name))
            return &admin->tools[i];
    return NULL;
}

bool admin_has_section(const char *section)
{
    static const char *const sections[] = {"tools", "queues", "password", "password check",
                                           "password change"};
    return text_starts(section, TOOL_SECTION) || text_index(section, sections, COUNT(sections)) >= 0;
}

static bool set_tool(struct admin *admin, const char *section, const char *key, const char *value,
                     struct error *err)
{
    struct text words = text_of("%s", section + strlen(TOOL_SECTION));
    const char *name = text_trim(words.s);
    struct tool *tool = admin->tools;
    while (tool < admin->tools + TOOLS_MAX && tool->name[0] != '\0' && !text_is(tool->name, name))
        tool++;
    if (tool == admin->tools + TOOLS_MAX)
        return FAIL(err, FAULT_USAGE, "a profile has at most %d [tool NAME] sections", TOOLS_MAX);
    const struct field fields[] = {
        FIELD("program", tool->program, false, NULL),
        FIELD("arguments", tool->arguments, true, NULL),
        FIELD("tls_arguments", tool->tls_arguments, true, NULL),
    };
    return (tool->name[0] != '\0' ||
            field_set(FIELD("", tool->name, false, field_check_file_name), section, "the name", name, err)) &&
           field_set_among(fields, COUNT(fields), section, key, value, err);
}

static bool set_query(struct query *query, const char *section, const char *key, const char *value,
                      struct error *err)
{
    const struct field fields[] = {
        FIELD("command", query->command, false, NULL),
        FIELD("input", query->input, true, NULL),
        FIELD("expect", query->expect, false, NULL),
        FIELD("refused", query->refused, false, NULL),
    };
    return field_set_among(fields, COUNT(fields), section, key, value, err);
}

static bool set_queues(struct admin *admin, const char *key, const char *value, struct error *err)
{
    struct queue_rules *rules = &admin->queue_rules;
    const struct field fields[] = {
        FIELD("name", rules->name, false, field_check_expression),
        FIELD("depth", rules->depth, false, field_check_expression),
        FIELD("consumers", rules->consumers, false, field_check_expression),
        FIELD("incomplete", rules->incomplete, false, field_check_expression),
    };
    for (size_t i = 0; i < COUNT(fields); i++)
        if (text_is(fields[i].name, key))
            return field_set(fields[i], "queues", key, value, err);
    return set_query(&admin->queues, "queues", key, value, err);
}

static bool set_password(struct admin *admin, const char *key, const char *value, struct error *err)
{
    const struct field fields[] = {FIELD("user", admin->user, false, NULL),
                                   FIELD("prepare", admin->password_prepare, true, NULL)};
    return field_set_among(fields, COUNT(fields), "password", key, value, err);
}

bool admin_set(struct admin *admin, const char *section, const char *key, const char *value,
               struct error *err)
{
    if (text_is(section, "tools"))
        return field_set_among(&FIELD("environment", admin->tool_environment, true, NULL), 1, section, key,
                               value, err);
    if (text_is(section, "queues"))
        return set_queues(admin, key, value, err);
    if (text_is(section, "password"))
        return set_password(admin, key, value, err);
    if (text_starts(section, TOOL_SECTION))
        return set_tool(admin, section, key, value, err);
    return set_query(text_is(section, "password check") ? &admin->password_check : &admin->password_change,
                     section, key, value, err);
}

static bool shows_password(const char *words)
{
    return pattern_uses(words, VAR_PASSWORD) || pattern_uses(words, VAR_OLD_PASSWORD);
}

bool admin_check(const struct admin *admin, const char *path, struct error *err)
{
    const struct {
        const char *section;
        const struct query *query;
    } queries[] = {{"queues", &admin->queues},
                   {"password check", &admin->password_check},
                   {"password change", &admin->password_change}};
    bool shown = false;
    for (size_t i = 0; i < COUNT(queries); i++) {
        const struct query *query = queries[i].query;
        if (query->command[0] == '\0' && (query->input[0] != '\0') != (query->expect[0] != '\0'))
            return FAIL(err, FAULT_USAGE, "%s needs a command in [%s], or else both input and expect", path,
                        queries[i].section);
        shown = shown || shows_password(query->command);
    }
    for (const struct tool *tool = admin->tools; tool < admin->tools + TOOLS_MAX; tool++)
        shown = shown || shows_password(tool->arguments) || shows_password(tool->tls_arguments);
    if (shown)
        return FAIL(err, FAULT_USAGE,
                    "%s has the password in a tool's command line, where every user sees it; give it in "
                    "input, environment or a file",
                    path);
    if (query_exists(&admin->queues) &&
        (admin->queue_rules.name[0] == '\0' || admin->queue_rules.depth[0] == '\0'))
        return FAIL(err, FAULT_USAGE, "%s needs name and depth in [queues]", path);
    return !admin->password_stored || query_exists(&admin->password_change) ||
           FAIL(err, FAULT_USAGE, "%s has a stored password, so it needs a [password change]", path);
}
