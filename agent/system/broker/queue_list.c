#include "system/broker/queue_list.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct rule {
    bool valid;
    regex_t expression;
};

static void rule_free(struct rule *rule)
{
    if (rule->valid)
        regfree(&rule->expression);
}

#define RULE(name, text)                                                                                     \
    __attribute__((cleanup(rule_free))) struct rule name;                                                    \
    (name).valid = (text)[0] != '\0' && regcomp(&(name).expression, text, REG_EXTENDED | REG_NEWLINE) == 0

/* found[1] is the first group. */
static bool find(const struct rule *rule, const char *text, regoff_t from, regoff_t to, regmatch_t found[2])
{
    found[0] = (regmatch_t){from, to};
    return rule->valid && regexec(&rule->expression, text, 2, found, REG_STARTEND) == 0;
}

static struct text group_of(const char *text, regmatch_t group)
{
    int length = group.rm_eo - group.rm_so;
    return text_of("%.*s", length < QUEUE_NAME_MAX ? length : QUEUE_NAME_MAX,
                   length > 0 ? text + group.rm_so : "");
}

static json_t *number_in(const struct rule *rule, const char *text, regoff_t from, regoff_t to)
{
    regmatch_t found[2];
    int64_t number;
    return find(rule, text, from, to, found) && text_to_int(group_of(text, found[1]).s, 0, INT64_MAX, &number)
               ? json_integer(number)
               : json_null();
}

static int deeper_first(const void *one, const void *other)
{
    const json_t *a = *(json_t *const *)one;
    const json_t *b = *(json_t *const *)other;
    int order = (json_int(b, "depth") > json_int(a, "depth")) - (json_int(b, "depth") < json_int(a, "depth"));
    return order != 0 ? order : strcmp(json_text(a, "name"), json_text(b, "name"));
}

json_t *queue_list_read(const struct queue_rules *rules, const char *answer)
{
    RULE(name, rules->name);
    RULE(depth, rules->depth);
    RULE(consumers, rules->consumers);
    RULE(incomplete, rules->incomplete);
    json_t **queues = (json_t **)must(calloc(QUEUES_MAX, sizeof(json_t *)));
    size_t count = 0;
    regoff_t size = (regoff_t)strlen(answer);
    regmatch_t next[2];
    bool more = find(&name, answer, 0, size, next);
    while (more && count < QUEUES_MAX) {
        regmatch_t whole = next[0];
        json_t *queue = queues[count++] = must(json_object());
        json_put_text(queue, "name", group_of(answer, next[1]).s);
        regoff_t after = whole.rm_eo + (whole.rm_eo == whole.rm_so);
        more = after < size && find(&name, answer, after, size, next);
        regoff_t end = more ? next[0].rm_so : size;
        json_object_set_new(queue, "depth", number_in(&depth, answer, whole.rm_so, end));
        json_object_set_new(queue, "consumers", number_in(&consumers, answer, whole.rm_so, end));
    }
    qsort((void *)queues, count, sizeof(json_t *), deeper_first);
    json_t *sorted = must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(sorted, queues[i]);
    free((void *)queues);
    return must(json_pack("{so sb}", "queues", sorted, "complete",
                          !more && !find(&incomplete, answer, 0, size, next)));
}
