/* Reads the file, and finds the faults that show without the pair. */
#include <string.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/ini.h"
#include "ops/declare/keys.h"
#include "ops/dns/domain.h"

#define LINES_MAX 20000
#define FAULTS_MAX 100

struct reader {
    struct spec *spec;
    struct section *section; /* NULL before the first heading, and under a faulty one */
    bool headed;
    int line;
};

static bool check_name(const struct spec *spec, enum spec_kind kind, const char *name, struct error *err)
{
    const char *word = keys_kind_name(kind);
    struct qm qm;
    if (kind != SPEC_NODE && kind != SPEC_QM && kind != SPEC_ROUTER) {
        if (name[0] != '\0')
            return FAIL(err, FAULT_USAGE, "[%s] takes no name", word);
    } else if (name[0] == '\0') {
        return FAIL(err, FAULT_USAGE, "the name is missing; write [%s NAME]", word);
    } else if (kind == SPEC_QM) {
        return qm_set_name(&qm, name, err);
    } else if (!name_is_plain(name) || strlen(name) >= NODE_NAME_SIZE) {
        return FAIL(err, FAULT_USAGE, "'%s' cannot name a %s", text_printable(name).s, word);
    }
    FOR_EACH_SECTION (each, spec, kind)
        if (kind == SPEC_NODE ? strcasecmp(each->name, name) == 0 : text_is(each->name, name))
            return FAIL(err, FAULT_USAGE, "this section is also on line %d; join the two", each->line);
    return kind != SPEC_NODE || spec_node(spec, 1) == NULL ||
           FAIL(err, FAULT_USAGE, "a pair has two nodes, and this is a third");
}

static bool on_heading(void *context, const char *heading, int unused, struct error *err)
{
    (void)unused;
    struct reader *reader = context;
    struct text copy = text_of("%s", heading);
    char *rest = text_trim(copy.s);
    const char *word = strsep(&rest, " \t");
    const char *name = rest != NULL ? text_trim(rest) : "";
    enum spec_kind kind = 0;
    while (kind < SPEC_KINDS && strcasecmp(word, keys_kind_name(kind)) != 0)
        kind++;
    if (kind == SPEC_KINDS)
        return FAIL(err, FAULT_USAGE,
                    "there is no section '%s'; there are [pair], [node NAME], [witness], [dr], [qm NAME] and "
                    "[router NAME]",
                    text_printable(word).s);
    if (reader->spec->count == SPEC_SECTION_MAX)
        return FAIL(err, FAULT_USAGE, "a file has at most %d sections", SPEC_SECTION_MAX);
    if (!check_name(reader->spec, kind, name, err))
        return false;
    reader->section = spec_add(reader->spec, kind, name);
    reader->section->line = reader->line;
    return true;
}

static void add_rule(struct section *section, const char *rule, int line)
{
    const char *before = section->value[SPEC_RULE] != NULL ? section->value[SPEC_RULE] : "";
    size_t length = strlen(before), gap = (size_t)line - 1;
    for (const char *c = before; *c != '\0'; c++)
        gap -= *c == '\n';
    AUTO_FREE char *all = must(malloc(length + gap + strlen(rule) + 1));
    memset(mempcpy(all, before, length), '\n', gap);
    memcpy(all + length + gap, rule, strlen(rule) + 1);
    spec_set(section, SPEC_RULE, all);
}

static bool on_entry(void *context, const char *unused, const char *name, const char *text, struct error *err)
{
    (void)unused;
    struct reader *reader = context;
    struct section *section = reader->section;
    enum spec_key key;
    if (section == NULL)
        return reader->headed ||
               FAIL(err, FAULT_USAGE, "a setting belongs under a heading, such as [qm NAME]");
    if (!keys_find(section->kind, name, &key, err))
        return false;
    bool adds_up = key == SPEC_ADDRESS || key == SPEC_HEARTBEAT || key == SPEC_HOSTS;
    if (section->lines[key] != 0 && !adds_up && key != SPEC_RULE)
        return FAIL(err, FAULT_USAGE, "%s is set twice, here and on line %d; remove one", keys_name(key),
                    section->lines[key]);
    if (section->lines[key] == 0)
        section->lines[key] = reader->line;

    char whole[2 * KEYS_VALUE_SIZE], value[KEYS_VALUE_SIZE];
    bool more = adds_up && section->value[key] != NULL && text[0] != '\0';
    TEXT_FORMAT(whole, "%s%s%s", more ? section->value[key] : "", more ? " " : "", text);
    if (!keys_spell(key, whole, value, err))
        return false;
    if (key == SPEC_RULE)
        add_rule(section, value, reader->line);
    else
        spec_set(section, key, value);
    struct endpoint all[QM_ADDRESS_MAX];
    for (int i = spec_endpoints(section, SPEC_ADDRESS, all); i-- > 0 && section->address_lines[i] == 0;)
        section->address_lines[i] = reader->line;
    return true;
}

static void need(const struct section *section, enum spec_key key, json_t *faults)
{
    if (section->lines[key] == 0)
        spec_fault(faults, section->line, "this section needs '%s = ...'", keys_name(key));
}

static void check_nodes(const struct spec *spec, json_t *faults)
{
    const struct section *first = spec_node(spec, 0), *second = spec_node(spec, 1);
    if (first != NULL && second == NULL)
        spec_fault(faults, first->line, "a pair has two nodes; add a [node NAME] for the other");
    if (first == NULL || second == NULL)
        return;
    for (enum spec_key key = SPEC_HEARTBEAT; key <= SPEC_REPLICATION; key++) {
        struct endpoint one[QM_ADDRESS_MAX], other[QM_ADDRESS_MAX];
        int count = spec_endpoints(first, key, one), others = spec_endpoints(second, key, other);
        if (first->lines[key] != 0 || second->lines[key] != 0) {
            need(first, key, faults);
            need(second, key, faults);
        }
        if (count > 0 && others > 0 && count != others)
            spec_fault(faults, second->lines[key], "both nodes need the same number of links; see line %d",
                       first->lines[key]);
        for (int i = 0; i < count && i < others; i++)
            if (text_is(one[i].address, other[i].address))
                spec_fault(faults, second->lines[key], "%s is also the address of %s", one[i].address,
                           first->name);
    }
}

static void check_qm(const struct section *qm, json_t *faults)
{
    char *const *value = qm->value;
    bool standalone = value[SPEC_STANDALONE] != NULL && !text_is(value[SPEC_STANDALONE], "no");
    for (enum spec_key key = SPEC_PREFERRED; key <= SPEC_ADDRESS; key++)
        if (standalone && key != SPEC_STATE && qm->lines[key] != 0)
            spec_fault(faults, qm->lines[key], "a stand-alone queue manager has no %s", keys_name(key));
    for (enum spec_key key = SPEC_DNS_NAME; key <= SPEC_DNS_KEY_FILE; key++) {
        if (qm->lines[SPEC_DNS_NAME] == 0 && qm->lines[key] != 0)
            spec_fault(faults, qm->lines[key], "%s needs dns_name", keys_name(key));
        else if (qm->lines[SPEC_DNS_NAME] != 0 && key != SPEC_DNS_ZONE && key != SPEC_DNS_TTL &&
                 qm->lines[key] == 0)
            spec_fault(faults, qm->lines[SPEC_DNS_NAME], "a DNS name also needs %s", keys_name(key));
    }
    if (value[SPEC_DNS_NAME] != NULL && value[SPEC_DNS_ZONE] != NULL &&
        !domain_within(value[SPEC_DNS_NAME], value[SPEC_DNS_ZONE]))
        spec_fault(faults, qm->lines[SPEC_DNS_ZONE],
                   "%s is not in this zone; leave it out, and the server is asked", value[SPEC_DNS_NAME]);
    bool has_dr = qm->lines[SPEC_DR] != 0 && !text_is(value[SPEC_DR], "no");
    if (standalone && !has_dr && qm->lines[SPEC_DNS_NAME] != 0)
        spec_fault(faults, qm->lines[SPEC_DNS_NAME], "only a queue manager under HA or DR has a DNS name");
    for (enum spec_key key = SPEC_DR_TARGET; key <= SPEC_DR_RATE; key++)
        if (!has_dr && qm->lines[key] != 0)
            spec_fault(faults, qm->lines[key], "%s needs 'dr = yes'", keys_name(key));
}

static void check_sections(const struct spec *spec, json_t *faults)
{
    check_nodes(spec, faults);
    for (const struct section *each = spec->sections; each < spec->sections + spec->count; each++) {
        if (each->kind == SPEC_WITNESS || each->kind == SPEC_SITE)
            need(each, SPEC_HOSTS, faults);
        if (each->kind == SPEC_QM)
            check_qm(each, faults);
        if (each->kind != SPEC_ROUTER)
            continue;
        need(each, SPEC_INTERFACE, faults);
        if ((each->lines[SPEC_RULE] != 0) == (each->lines[SPEC_RULES_FILE] != 0))
            spec_fault(faults, each->line, "a router needs either lines of 'rule = ...' or a rules_file");
    }
}

static bool is_ascii(const char *text)
{
    while (*text != '\0' && (unsigned char)*text < 0x80)
        text++;
    return *text == '\0';
}

struct spec *spec_read(const char *content, json_t *faults)
{
    struct reader reader = {.spec = spec_new()};
    AUTO_FREE char *copy = must(strdup(content));
    for (char *rest = encoding_skip_bom(copy); rest != NULL;) {
        char *line = ini_next_line(&rest);
        struct error why;
        if (++reader.line > LINES_MAX || json_array_size(faults) >= FAULTS_MAX) {
            spec_fault(faults, reader.line, "the rest is not read, after %d lines or %d faults", LINES_MAX,
                       FAULTS_MAX);
            return reader.spec;
        }
        if (line[0] == '[') {
            reader.section = NULL;
            reader.headed = true;
        }
        if (!ini_read_line(line, on_heading, on_entry, &reader, &why))
            spec_fault(faults, reader.line, "%s%s", why.text,
                       is_ascii(line)
                           ? ""
                           : ". The line has a character that is not ASCII, perhaps a no-break space");
    }
    if (reader.spec->count == 0 && json_array_size(faults) == 0)
        spec_fault(faults, 1, "the file has no section; 'mqha export' prints one to start from");
    check_sections(reader.spec, faults);
    return reader.spec;
}
