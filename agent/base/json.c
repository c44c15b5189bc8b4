#include "base/json.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

const char *json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

int64_t json_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_flag(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_t *value = json_string(text);
    if (value == NULL) {
        AUTO_FREE char *ascii = must(strdup(text));
        for (char *c = ascii; *c != '\0'; c++)
            if ((unsigned char)*c > 127)
                *c = '?';
        value = json_string(ascii);
    }
    json_object_set_new(object, key, value);
}

void json_put_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void json_put_flag(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

bool json_print_line(const json_t *json)
{
    return json_dumpf(json, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF && fflush(stdout) == 0;
}

bool json_check_format(const json_t *object, const char *what, struct error *err)
{
    int64_t format = json_int(object, "format");
    if (format < 1)
        return FAIL(err, FAULT_FAILED, "%s is damaged: it has no format version", what);
    if (format > FORMAT_VERSION)
        return FAIL(err, FAULT_FAILED, "%s has format %lld, and this mqha reads up to %d; upgrade this node",
                    what, (long long)format, FORMAT_VERSION);
    return true;
}

json_t *json_read_file(const char *path, struct error *err)
{
    AUTO_FREE char *text = file_read(path, err);
    if (text == NULL)
        return NULL;
    json_error_t problem;
    json_auto_t *object = json_loads(text, 0, &problem);
    if (object == NULL)
        return FAIL_NULL(err, FAULT_FAILED, "%s is damaged at line %d", path, problem.line);
    return json_check_format(object, path, err) ? json_incref(object) : NULL;
}

bool json_write_file(const char *path, json_t *object, mode_t mode, struct error *err)
{
    json_put_int(object, "format", FORMAT_VERSION);
    AUTO_FREE char *text = must(json_dumps(object, JSON_INDENT(2) | JSON_SORT_KEYS));
    return file_write(path, text, mode, err);
}
