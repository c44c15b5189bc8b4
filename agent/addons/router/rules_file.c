#include "addons/router/rules_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/page.h"

enum section {
    ROUTER,
    QMGR,
    CHANNEL,
    QUEUE,
    ALIAS,
    SECTIONS
};
static const char *const SECTION_NAMES[SECTIONS] = {"router", "qmgr", "channel", "queue", "alias"};

enum type {
    NUMBER,
    SIZE,
    KEYWORD,
    FLAG,
    NAME,
    PLACE
};

/* clang-format off */
#define OF_ROUTER(key, member) ROUTER, key, offsetof(struct routing, member)
#define OF_QMGR(key, member) QMGR, key, offsetof(struct routing_qmgr, member)
#define OF_CHANNEL(key, member) CHANNEL, key, offsetof(struct routing_channel, member)
#define OF_QUEUE(key, member) QUEUE, key, offsetof(struct routing_instance, member)

static const struct key {
    enum section section;
    const char *name;
    size_t offset;
    enum type type;
    int usual;
    int min;
    int max; /* of a name, its length */
    const char *words[3];
    const char *meaning;
} KEYS[] = {
    {OF_ROUTER("listen", listen), .type = PLACE,
     .meaning = "`IP:PORT` or `[IPV6]:PORT`. A running router needs it."},
    {OF_ROUTER("local", local), NAME, .max = ROUTING_NAME_MAX,
     .meaning = "The local queue manager."},
    {OF_ROUTER("order", order), KEYWORD, .words = {"classic", "rank-first"},
     .meaning = "`rank-first` applies steps 4 and 5 before step 1, as IBM MQ 9 does."},
    {OF_ROUTER("clwluseq", use_queue), KEYWORD, .words = {"local", "any"},
     .meaning = "Whether step 3 keeps only the local queue."},
    {OF_ROUTER("clwlmruc", recent_channels), NUMBER, 999999999, .min = 1, .max = 999999999,
     .meaning = "How many recently used channels step 11 keeps."},
    {OF_ROUTER("mode", mode), KEYWORD, .words = {"messages", "connections"},
     .meaning = "Whether it chooses for each STOMP SEND, or for each TCP connection."},
    {OF_ROUTER("defbind", binding), KEYWORD, .words = {"notfixed", "open"},
     .meaning = "`open` keeps a connection's puts to a queue with its first choice."},
    {OF_ROUTER("queue", queue), NAME, .max = ROUTING_QUEUE_MAX,
     .meaning = "The queue whose attributes place connections. Without it every channel competes, and step 3 keeps all."},
    {OF_ROUTER("probe", probe), NAME, .max = 32,
     .meaning = "A profile whose probe tells that a broker serves, without TLS. By default STOMP for messages, and an open port for connections."},
    {OF_ROUTER("probe_interval", probe_interval_s), NUMBER, 2, .min = 1, .max = 3600,
     .meaning = "Seconds. The probe has no login, so a broker that wants one logs each refusal."},
    {OF_ROUTER("max_frame", max_frame), SIZE, 4 << 20, .min = 1024, .max = 100 << 20,
     .meaning = "The largest frame, as any size. A number alone is bytes."},
    {OF_ROUTER("max_clients", max_clients), NUMBER, 4096, .min = 1, .max = 100000,
     .meaning = "Producers that have logged in. Others use what is free and 64 places more; then the address with the most loses its oldest."},
    {OF_QMGR("suspended", suspended), .type = FLAG,
     .meaning = "Step 6 avoids it."},
    {OF_QMGR("drained", drained), .type = FLAG,
     .meaning = "It gets nothing new."},
    {OF_QMGR("node", node), NAME, .max = NODE_NAME_SIZE - 1,
     .meaning = "For a stand-alone queue manager, the node with which it is suspended."},
    {OF_CHANNEL("qmgr", qmgr_name), NAME, .max = ROUTING_NAME_MAX,
     .meaning = "Required: its queue manager."},
    {OF_CHANNEL("address", address), .type = PLACE,
     .meaning = "The broker's `IP:PORT`, usually a floating address. A running router needs it."},
    {OF_CHANNEL("clwlrank", rank), NUMBER, .max = 9,
     .meaning = "For step 4."},
    {OF_CHANNEL("netprty", net_priority), NUMBER, .max = 9,
     .meaning = "For step 8."},
    {OF_CHANNEL("clwlprty", priority), NUMBER, .max = 9,
     .meaning = "For step 9."},
    {OF_CHANNEL("clwlwght", weight), NUMBER, 50, .min = 1, .max = 99,
     .meaning = "Its share, in step 12."},
    {OF_QUEUE("put", put_disabled), KEYWORD, .words = {"enabled", "disabled"},
     .meaning = "For step 1."},
    {OF_QUEUE("clwlrank", rank), NUMBER, .max = 9,
     .meaning = "For step 5."},
    {OF_QUEUE("clwlprty", priority), NUMBER, .max = 9,
     .meaning = "For step 10."},
    {OF_QUEUE("clwluseq", use_queue), KEYWORD, USEQ_QMGR, .words = {"local", "any", "qmgr"},
     .meaning = "`qmgr` takes the router's."},
    {OF_QUEUE("defbind", binding), KEYWORD, BIND_AS_ROUTER, .words = {"notfixed", "open", "router"},
     .meaning = "`router` takes the router's."},
    {ALIAS, "put", offsetof(struct routing_instance, alias_disabled), KEYWORD, .words = {"enabled", "disabled"},
     .meaning = "Puts to NAME may go to that queue manager, as to a queue. For step 2."},
};
/* clang-format on */

#define FOR_EACH_KEY(key, kind)                                                                              \
    for (const struct key *(key) = KEYS; (key) < KEYS + COUNT(KEYS); (key)++)                                \
        if ((key)->section == (kind))

static struct text values_of(const struct key *key)
{
    if (key->type == NUMBER || key->type == SIZE)
        return text_of("%d; from %d to %d", key->usual, key->min, key->max);
    struct text words = text_of("%s", key->type == FLAG ? "`no`, `yes`" : "");
    for (size_t i = 0; i < COUNT(key->words); i++) {
        const char *word = key->words[(i + (size_t)key->usual) % COUNT(key->words)];
        if (word != NULL)
            TEXT_APPEND(words.s, "%s`%s`", i > 0 ? ", " : "", word);
    }
    return words;
}

void rules_file_describe(struct page *page)
{
    static const char *const names[SECTIONS] = {"", " NAME", " NAME", " NAME@QM", " NAME@QM"};
    page_table(page, CELLS("Key", "Values, the default first", "Meaning"));
    for (const struct key *key = KEYS; key < KEYS + COUNT(KEYS); key++)
        page_row(page,
                 CELLS(text_of("[%s%s] %s", SECTION_NAMES[key->section], names[key->section], key->name).s,
                       values_of(key).s, key->meaning));
}

struct reading {
    struct routing *rules;
    enum section section;
    char *object;       /* NULL before the first section */
    const char *stored; /* the whole text, if it is from the CIB */
    struct routing_instance left_out;
};

static void set_defaults(enum section section, void *object)
{
    FOR_EACH_KEY (key, section) {
        if (key->usual != 0)
            memcpy((char *)object + key->offset, &key->usual, sizeof key->usual);
    }
}

static bool copy_name(char *name, int max, const char *given, struct error *err)
{
    bool plain = given[0] != '\0' && strlen(given) <= (size_t)max;
    for (const char *c = given; *c != '\0'; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("._/%-*:+$", *c) != NULL);
    return (plain && text_format(name, (size_t)max + 1, "%s", given)) ||
           FAIL(err, FAULT_USAGE, "'%s' is not a name of 1 to %d letters, digits and . _ / %% - * : + $",
                text_printable(given).s, max);
}

/* A queue manager exists by being named. */
static bool name_qmgr(struct routing *rules, const char *name, int *qmgr, struct error *err)
{
    *qmgr = routing_find_qmgr(rules, name);
    if (*qmgr >= 0)
        return true;
    if (rules->qmgr_count == ROUTING_CHANNEL_MAX)
        return FAIL(err, FAULT_USAGE, "there can be at most %d queue managers", ROUTING_CHANNEL_MAX);
    *qmgr = rules->qmgr_count++;
    return copy_name(rules->qmgrs[*qmgr].name, ROUTING_NAME_MAX, name, err);
}

static bool enter(struct reading *reading, void *object, int *first_line, int line, struct error *err)
{
    if (*first_line != 0)
        return FAIL(err, FAULT_USAGE, "this section is already on line %d; make them one", *first_line);
    *first_line = line;
    reading->object = object;
    return true;
}

static bool enter_channel(struct reading *reading, const char *name, int line, struct error *err)
{
    struct routing *rules = reading->rules;
    int found = routing_find_channel(rules, name);
    if (found < 0 && rules->channel_count == ROUTING_CHANNEL_MAX)
        return FAIL(err, FAULT_USAGE, "there can be at most %d channels", ROUTING_CHANNEL_MAX);
    struct routing_channel *channel = &rules->channels[found >= 0 ? found : rules->channel_count++];
    set_defaults(CHANNEL, channel);
    return copy_name(channel->name, ROUTING_NAME_MAX, name, err) &&
           enter(reading, channel, &channel->line, line, err);
}

static bool enter_instance(struct reading *reading, char *name, int line, struct error *err)
{
    struct routing *rules = reading->rules;
    struct routing_instance wanted = {0};
    char *at = strrchr(name, '@');
    if (at == NULL)
        return FAIL(err, FAULT_USAGE, "the queue manager is missing; write [%s NAME@QM]",
                    SECTION_NAMES[reading->section]);
    *at = '\0';
    name = text_trim(name);
    if (!copy_name(wanted.name, ROUTING_QUEUE_MAX, routing_queue_name(name), err) ||
        !name_qmgr(rules, text_trim(at + 1), &wanted.qmgr, err))
        return false;
    if (reading->stored != NULL && !text_is(name, wanted.name) &&
        strstr(reading->stored, text_of("[%s %s@%s]", SECTION_NAMES[reading->section], wanted.name,
                                        rules->qmgrs[wanted.qmgr].name)
                                    .s) != NULL) {
        reading->object = (char *)&reading->left_out;
        return true;
    }
    if (strchr(wanted.name, '*') != NULL && !text_is(wanted.name, ROUTING_ANY_QUEUE))
        return FAIL(err, FAULT_USAGE, "* stands for all other queues, and cannot be part of a name");
    int found = 0;
    while (found < rules->instance_count && (rules->instances[found].qmgr != wanted.qmgr ||
                                             !text_is(rules->instances[found].name, wanted.name)))
        found++;
    if (found == ROUTING_INSTANCE_MAX)
        return FAIL(err, FAULT_USAGE, "there can be at most %d queues and aliases", ROUTING_INSTANCE_MAX);
    if (found == rules->instance_count) {
        if ((found & (found - 1)) == 0)
            rules->instances = must(reallocarray(rules->instances, 2 * (size_t)found + 1, sizeof wanted));
        set_defaults(QUEUE, &wanted);
        rules->instances[rules->instance_count++] = wanted;
    }
    struct routing_instance *instance = &rules->instances[found];
    return enter(reading, instance, reading->section == QUEUE ? &instance->queue_line : &instance->alias_line,
                 line, err);
}

static bool on_section(void *context, const char *heading, int line, struct error *err)
{
    struct reading *reading = context;
    struct routing *rules = reading->rules;
    struct text copy = text_of("%s", heading);
    char *word = text_trim(copy.s);
    size_t length = strcspn(word, " \t");
    char *name = text_trim(word + length);
    for (reading->section = 0; reading->section < SECTIONS; reading->section++)
        if (strcasecmp(text_of("%.*s", (int)length, word).s, SECTION_NAMES[reading->section]) == 0)
            break;
    if (reading->section == SECTIONS || (reading->section == ROUTER) != (name[0] == '\0'))
        return FAIL(err, FAULT_USAGE,
                    "[%s] is none of [router], [qmgr NAME], [channel NAME], [queue NAME@QM], [alias NAME@QM]",
                    text_printable(word).s);
    if (reading->section == ROUTER)
        return enter(reading, rules, &rules->line, line, err);
    if (reading->section == CHANNEL)
        return enter_channel(reading, name, line, err);
    if (reading->section != QMGR)
        return enter_instance(reading, name, line, err);
    int qmgr;
    return name_qmgr(rules, name, &qmgr, err) &&
           enter(reading, &rules->qmgrs[qmgr], &rules->qmgrs[qmgr].line, line, err);
}

static bool parse_value(const struct key *key, const char *value, void *member, struct error *err)
{
    int64_t number = -1;
    double bytes;
    bool flag;
    struct text wanted = {""};
    switch (key->type) {
    case NAME:
        return copy_name(member, key->max, text_is(key->name, "queue") ? routing_queue_name(value) : value,
                         err);
    case PLACE:
        if (place_parse(value, member))
            return true;
        wanted = text_of("an IP address and a port, such as 192.0.2.1:61613 or [2001:db8::1]:61613");
        break;
    case NUMBER:
        if (!text_to_int(value, key->min, key->max, &number))
            number = -1;
        wanted = text_of("a whole number from %d to %d", key->min, key->max);
        break;
    case SIZE:
        if (text_to_bytes(value, 1, &bytes) && bytes >= key->min && bytes <= key->max)
            number = (int64_t)bytes;
        wanted = text_of("a size from %s to %s", text_bytes((uint64_t)key->min).s,
                         text_bytes((uint64_t)key->max).s);
        break;
    case FLAG:
        number = text_to_bool(value, &flag) ? flag : -1;
        wanted = text_of("yes or no");
        break;
    case KEYWORD:
        for (size_t i = 0; i < COUNT(key->words) && key->words[i] != NULL; i++) {
            number = strcasecmp(value, key->words[i]) == 0 ? (int64_t)i : number;
            TEXT_APPEND(wanted.s, "%s%s", i > 0 ? " or " : "", key->words[i]);
        }
    }
    if (number < 0)
        return FAIL(err, FAULT_USAGE, "%s must be %s, not '%s'", key->name, wanted.s,
                    text_printable(value).s);
    *(int *)member = (int)number;
    return true;
}

static bool on_entry(void *context, const char *section, const char *name, const char *value,
                     struct error *err)
{
    (void)section;
    struct reading *reading = context;
    if (reading->object == NULL)
        return FAIL(err, FAULT_USAGE, "%s comes before any section, such as [router]",
                    text_printable(name).s);
    struct text known = {""};
    FOR_EACH_KEY (key, reading->section) {
        TEXT_APPEND(known.s, "%s%s", known.s[0] != '\0' ? ", " : "", key->name);
        if (text_is(key->name, name))
            return parse_value(key, value, reading->object + key->offset, err);
    }
    return FAIL(err, FAULT_USAGE, "[%s] has no key '%s'; it takes %s", SECTION_NAMES[reading->section],
                text_printable(name).s, known.s);
}

#define REFUSE(line, format, ...) FAIL(err, FAULT_USAGE, "%s, line %d: " format, path, line, __VA_ARGS__)

/* The name of a queue manager with a channel that is this one's but for letter case, or NULL. */
static const char *find_ignoring_case(const struct routing *rules, const char *name)
{
    const char *found = NULL;
    for (int i = 0; i < rules->channel_count && !text_is(found, name); i++)
        if (strcasecmp(rules->channels[i].qmgr_name, name) == 0)
            found = rules->channels[i].qmgr_name;
    return found;
}

/* A queue manager that only differs in case from one with a channel would silently have no effect. */
static bool check_mention(const char *path, const struct routing *rules, const char *name, int line,
                          bool needs_channel, struct error *err)
{
    const char *known = find_ignoring_case(rules, name);
    if (known == NULL)
        return !needs_channel || REFUSE(line, "no channel leads to %s; add one with qmgr = %s", name, name);
    return text_is(known, name) ||
           REFUSE(line, "%s is spelled %s elsewhere, and the names of sections keep their letter case", name,
                  known);
}

/* A value that names a queue manager in another letter case means that one, unless one has just that name. */
static void correct_case(const struct routing *rules, char name[ROUTING_NAME_MAX + 1])
{
    for (int i = 0; i < rules->qmgr_count && routing_find_qmgr(rules, name) < 0; i++)
        if (strcasecmp(rules->qmgrs[i].name, name) == 0)
            text_format(name, ROUTING_NAME_MAX + 1, "%s", rules->qmgrs[i].name);
}

static int by_name(const void *one, const void *other)
{
    const struct routing_instance *a = one, *b = other;
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : a->qmgr - b->qmgr;
}

static bool connect_parts(const char *path, struct routing *rules, struct error *err)
{
    if (rules->channel_count == 0 && rules->instance_count == 0)
        return REFUSE(rules->line > 0 ? rules->line : 1, "there is no %s", "[channel NAME] to route to");
    for (int i = 0; i < rules->channel_count; i++) {
        struct routing_channel *channel = &rules->channels[i];
        if (channel->qmgr_name[0] == '\0')
            return REFUSE(channel->line, "channel %s needs qmgr = NAME", channel->name);
        correct_case(rules, channel->qmgr_name);
        struct error why;
        if (!name_qmgr(rules, channel->qmgr_name, &channel->qmgr, &why))
            return REFUSE(channel->line, "%s", why.text);
    }
    for (int i = 0; i < rules->instance_count; i++) {
        const struct routing_instance *each = &rules->instances[i];
        if (!check_mention(path, rules, rules->qmgrs[each->qmgr].name,
                           each->queue_line != 0 ? each->queue_line : each->alias_line, true, err))
            return false;
    }
    for (int i = 0; i < rules->qmgr_count; i++)
        if (!check_mention(path, rules, rules->qmgrs[i].name, rules->qmgrs[i].line, false, err))
            return false;
    if (rules->instance_count > 0)
        qsort(rules->instances, (size_t)rules->instance_count, sizeof *rules->instances, by_name);
    correct_case(rules, rules->local);
    return true;
}

static struct routing *parse(const char *path, const char *content, bool stored, struct error *err)
{
    struct reading reading = {.rules = must(calloc(1, sizeof *reading.rules)),
                              .stored = stored ? content : NULL};
    set_defaults(ROUTER, reading.rules);
    if (!ini_read(path, content, on_section, on_entry, &reading, err) ||
        !ini_check_repeats(path, content, NULL, err) || !connect_parts(path, reading.rules, err))
        routing_free(&reading.rules);
    return reading.rules;
}

struct routing *rules_file_parse(const char *path, const char *content, struct error *err)
{
    return parse(path, content, false, err);
}

struct routing *rules_file_parse_stored(const char *path, const char *content, struct error *err)
{
    return parse(path, content, true, err);
}

struct routing *rules_file_read(const char *path, struct error *err)
{
    AUTO_FREE char *content = file_read_text(path, err);
    return content != NULL ? rules_file_parse(path, content, err) : NULL;
}

static bool check_channel(const char *path, const struct routing *rules, int index, struct error *err)
{
    const struct routing_channel *channel = &rules->channels[index];
    if (channel->address.port == 0)
        return REFUSE(channel->line, "channel %s needs address = IP:PORT", channel->name);
    if (place_equal(&channel->address, &rules->listen))
        return REFUSE(channel->line, "channel %s leads back to the router", channel->name);
    if (rules->mode != MODE_CONNECTIONS)
        return true;
    if (!address_check(ip_text(&channel->address.ip).s, NULL))
        return REFUSE(channel->line,
                      "the kernel routes connections only to IPv4 addresses outside loopback, not to %s",
                      ip_text(&channel->address.ip).s);
    for (int i = 0; i < index; i++)
        if (place_equal(&rules->channels[i].address, &channel->address))
            return REFUSE(channel->line, "channel %s has this address already", rules->channels[i].name);
    return true;
}

bool rules_file_check_runnable(const char *path, const struct routing *rules, struct error *err)
{
    int line = rules->line > 0 ? rules->line : 1, count;
    if (rules->listen.port == 0)
        return REFUSE(line, "[router] needs %s", "listen = IP:PORT");
    if (rules->mode == MODE_CONNECTIONS && !address_check(ip_text(&rules->listen.ip).s, NULL))
        return REFUSE(line,
                      "the kernel routes connections only at an IPv4 address outside loopback, not at %s",
                      ip_text(&rules->listen.ip).s);
    if (rules->mode == MODE_MESSAGES && rules->instance_count == 0)
        return REFUSE(line, "every message would be refused; add a [queue NAME@QM], or [queue %s@QM] for all",
                      ROUTING_ANY_QUEUE);
    if (rules->queue[0] != '\0' && routing_find_queue(rules, rules->queue, &count) == NULL)
        return REFUSE(line, "no queue manager hosts %s", rules->queue);
    for (int i = 0; i < rules->channel_count; i++)
        if (!check_channel(path, rules, i, err))
            return false;
    return true;
}

bool rules_file_check_change(const char *path, const struct routing *before, const struct routing *after,
                             struct error *err)
{
    return (place_equal(&before->listen, &after->listen) && before->mode == after->mode) ||
           REFUSE(after->line, "a router keeps its listen (%s) and its mode; make another for these rules",
                  place_text(&before->listen).s);
}

static void print_section(FILE *out, enum section section, const char *name, const void *object)
{
    fprintf(out, "[%s%s%s]\n", SECTION_NAMES[section], section != ROUTER ? " " : "", name);
    FOR_EACH_KEY (key, section) {
        const void *member = (const char *)object + key->offset;
        int number = key->type == NAME || key->type == PLACE ? 0 : *(const int *)member;
        if (key->type == NAME && *(const char *)member != '\0')
            fprintf(out, "%s = %s\n", key->name, (const char *)member);
        else if (key->type == PLACE && ((const struct place *)member)->port != 0)
            fprintf(out, "%s = %s\n", key->name, place_text(member).s);
        else if (number != key->usual)
            fprintf(out, "%s = %s\n", key->name,
                    key->type == KEYWORD ? key->words[number]
                    : key->type == FLAG  ? "yes"
                                         : text_of("%d", number).s);
    }
}

char *rules_file_text(const struct routing *rules)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    print_section(out, ROUTER, "", rules);
    for (int i = 0; i < rules->qmgr_count; i++)
        print_section(out, QMGR, rules->qmgrs[i].name, &rules->qmgrs[i]);
    for (int i = 0; i < rules->channel_count; i++)
        print_section(out, CHANNEL, rules->channels[i].name, &rules->channels[i]);
    for (int i = 0; i < rules->instance_count; i++) {
        const struct routing_instance *each = &rules->instances[i];
        struct text name = text_of("%s@%s", each->name, rules->qmgrs[each->qmgr].name);
        if (each->queue_line != 0)
            print_section(out, QUEUE, name.s, each);
        if (each->alias_line != 0)
            print_section(out, ALIAS, name.s, each);
    }
    fclose(out);
    return must(text);
}

struct text rules_file_digest(const struct routing *rules)
{
    AUTO_FREE char *text = rules_file_text(rules);
    return text_of("%016" PRIx64, text_hash(text));
}
