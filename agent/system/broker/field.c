#include "system/broker/field.h"

#include <regex.h>

#include "core/group.h"
#include "system/broker/run_settings.h"

bool field_set(struct field field, const char *section, const char *key, const char *value, struct error *err)
{
    if (!field.repeats && field.text[0] != '\0')
        return FAIL(err, FAULT_USAGE, "%s is set twice in [%s]; remove one", key, section);
    return (field.check == NULL || field.check(value, err)) &&
           (text_append(field.text, field.size, "%s%s", value, field.repeats ? "\n" : "") ||
            FAIL(err, FAULT_USAGE, "%s in [%s] is longer than %zu characters in all", key, section,
                 field.size - 1));
}

bool field_set_among(const struct field *fields, size_t count, const char *section, const char *key,
                     const char *value, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (text_is(fields[i].name, key))
            return field_set(fields[i], section, key, value, err);
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'", text_printable(section).s,
                text_printable(key).s);
}

bool field_set_flag(bool *flag, const char *key, const char *value, struct error *err)
{
    return text_to_bool(value, flag) ||
           FAIL(err, FAULT_USAGE, "%s is '%s'; write yes or no", key, text_printable(value).s);
}

bool field_check_file_name(const char *name, struct error *err)
{
    return (name_is_plain(name) && name[0] != '.' && !text_is(name, RUN_SETTINGS_NAME)) ||
           FAIL(err, FAULT_USAGE, "'%s' cannot be the file's name; use letters, digits, '.', '_' and '-'",
                text_printable(name).s);
}

bool field_check_expression(const char *value, struct error *err)
{
    regex_t compiled;
    AUTO_FREE char *expression = pattern_expand(value, &(struct values){0}, EXPAND_PLAIN, NULL, err);
    if (expression == NULL || value[0] == '\0' || regcomp(&compiled, expression, REG_EXTENDED) != 0)
        return FAIL(err, FAULT_USAGE, "'%s' is not an extended regular expression", text_printable(value).s);
    regfree(&compiled);
    return true;
}
