#include "ops/declare/keys.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/page.h"
#include "ha/dr/rules.h"
#include "ops/dns/name.h"
#include "state/witness_file.h"
#include "system/broker/run_settings.h"

#define DR_RATE_MAX_BYTES 1e12

/* `value` has KEYS_VALUE_SIZE bytes. */
typedef bool spell_fn(const char *key, const char *text, char *value, struct error *err);

static bool give(char *value, const char *text)
{
    return text_format(value, KEYS_VALUE_SIZE, "%s", text);
}

static bool give_word(char *value, const char *text, const char *word)
{
    return strcasecmp(text, word) == 0 && give(value, word);
}

static bool as_it_is(const char *key, const char *text, char *value, struct error *err)
{
    for (const char *c = text; *c != '\0'; c++)
        if (iscntrl((unsigned char)*c) && *c != '\t')
            return FAIL(err, FAULT_USAGE, "%s has a control character", key);
    return give(value, text);
}

static bool path(const char *key, const char *text, char *value, struct error *err)
{
    if (text[0] == ' ' || text_ends(text, " ") || strpbrk(text, "\"'\t") != NULL || strchr("#;", text[0]))
        return FAIL(err, FAULT_USAGE, "%s is the name of a file, without quotes or blanks at its ends", key);
    return give_word(value, text, "none") || as_it_is(key, text, value, err);
}

static bool former_name(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    bool is_node = name_is_plain(text) && strlen(text) < NODE_NAME_SIZE;
    return (is_node || qm_set_name(&(struct qm){0}, text, err)) && give(value, text);
}

static bool timing(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    enum timing_profile profile;
    return timing_parse(text, &profile, err) && give(value, timing_name(profile));
}

static bool endpoints(const char *key, const char *text, char *value, struct error *err)
{
    bool floating = text_is(key, "address");
    int max = floating ? QM_ADDRESS_MAX : text_is(key, "heartbeat") ? HEARTBEAT_MAX : 1;
    struct endpoint all[QM_ADDRESS_MAX];
    int count;
    if (!endpoints_parse(text, all, max, &count, err))
        return false;
    for (int i = 0; i < count; i++) {
        if (!floating && !address_check(all[i].address, err))
            return false;
        for (int earlier = 0; earlier < i; earlier++)
            if (text_is(all[earlier].address, all[i].address))
                return FAIL(err, FAULT_USAGE, "%s is given twice; remove one", all[i].address);
    }
    return (count > 0 || FAIL(err, FAULT_USAGE, "write %s as ADDRESS@INTERFACE", key)) &&
           give(value, endpoints_text(all, count).s);
}

static bool hosts(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    struct witness list;
    if (!witness_set_addresses(&list, text, NULL))
        return FAIL(err, FAULT_USAGE,
                    "'%s' is not 1 to %d IPv4 addresses of other machines, such as 192.0.2.30",
                    text_printable(text).s, WITNESS_ADDRESS_MAX);
    return give(value, witness_addresses_text(&list).s);
}

static bool broker(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    return qm_profile_name_valid(text)
               ? give(value, text)
               : FAIL(err, FAULT_USAGE, "'%s' is not the name of a profile; 'mqha profiles' lists them",
                      text_printable(text).s);
}

static bool size(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    int64_t size_mb;
    return qm_parse_size(text, &size_mb, err) && give(value, spec_size_text(size_mb).s);
}

static bool port(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    int number;
    return qm_parse_port(text, &number, err) && give(value, text_of("%d", number).s);
}

static bool fail_back(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    int seconds;
    return qm_parse_fail_back(text, &seconds, err) && give(value, qm_fail_back_text(seconds).s);
}

static bool yes_or_no(const char *key, const char *text, char *value, struct error *err)
{
    bool yes;
    return text_to_bool(text, &yes)
               ? give(value, yes ? "yes" : "no")
               : FAIL(err, FAULT_USAGE, "%s is '%s'; write yes or no", key, text_printable(text).s);
}

static bool node(const char *key, const char *text, char *value, struct error *err)
{
    bool standalone = text_is(key, "standalone");
    if (standalone ? strlen(text) > 1 && yes_or_no(key, text, value, NULL) : give_word(value, text, "none"))
        return true;
    return name_is_plain(text) && strlen(text) < NODE_NAME_SIZE
               ? give(value, text)
               : FAIL(err, FAULT_USAGE, "%s is '%s'; write the name of a node, or %s", key,
                      text_printable(text).s, standalone ? "no" : "none");
}

static bool state(const char *key, const char *text, char *value, struct error *err)
{
    return give_word(value, text, "running") || give_word(value, text, "ended") ||
           FAIL(err, FAULT_USAGE, "%s is '%s'; write running or ended", key, text_printable(text).s);
}

static bool run_setting(const char *key, const char *text, char *value, struct error *err)
{
    struct run_settings settings = {0};
    if (give_word(value, text, "default"))
        return true;
    if (!run_settings_set(&settings, key, text, err))
        return false;
    AUTO_FREE char *storable = run_settings_text(&settings, err);
    return storable != NULL &&
           give(value, settings.memory_mb != 0 ? spec_size_text(settings.memory_mb).s : text);
}

/* dns_name_parse takes all five at once, so the others get values that it accepts. */
static bool dns(const char *key, const char *text, char *value, struct error *err)
{
    struct dns_words words = {"a.example", "eth0", "192.0.2.1", NULL, NULL};
    struct dns_name parsed;
    struct text ttl, server;
    if (text_is(key, "dns_zone"))
        return domain_parse(text, parsed.zone)
                   ? give(value, parsed.zone)
                   : FAIL(err, FAULT_USAGE, "'%s' is not a zone; " DOMAIN_RULE, text_printable(text).s);
    const char **word = text_is(key, "dns_name")        ? &words.name
                        : text_is(key, "dns_interface") ? &words.interfaces
                        : text_is(key, "dns_server")    ? &words.server
                                                        : &words.ttl;
    *word = text;
    if (!dns_name_parse(words, &parsed, err))
        return false;
    ttl = text_of("%d", parsed.ttl);
    server = dns_name_server(&parsed);
    words.name = parsed.name;
    words.interfaces = parsed.interfaces;
    words.server = server.s;
    words.ttl = ttl.s;
    return give(value, *word);
}

static bool dr(const char *key, const char *text, char *value, struct error *err)
{
    return give_word(value, text, "secondary") || yes_or_no(key, text, value, NULL) ||
           FAIL(err, FAULT_USAGE, "%s is '%s'; write yes, no or secondary", key, text_printable(text).s);
}

static bool dr_target(const char *key, const char *text, char *value, struct error *err)
{
    int64_t seconds;
    return text_to_int(text, 1, DR_TARGET_MAX_S, &seconds)
               ? give(value, text_of("%d", (int)seconds).s)
               : FAIL(err, FAULT_USAGE, "%s takes 1 to %d, in seconds", key, DR_TARGET_MAX_S);
}

static bool dr_rate(const char *key, const char *text, char *value, struct error *err)
{
    double bytes;
    if (text_to_bytes(text, 0, &bytes) && bytes >= 1024 && bytes <= DR_RATE_MAX_BYTES)
        return give(value, text_of("%lldK", (long long)bytes / 1024).s);
    return give_word(value, text, "none") ||
           FAIL(err, FAULT_USAGE, "%s takes the bytes in each second, such as 500K or 2M, or none", key);
}

static bool interface(const char *key, const char *text, char *value, struct error *err)
{
    (void)key;
    return name_is_plain(text) && strlen(text) < sizeof((struct endpoint){0}).interface ? give(value, text)
                                                                                        : FAIL(err,
                                                                                               FAULT_USAGE,
                                                                                               "'%s' is not "
                                                                                               "the name of "
                                                                                               "an interface",
                                                                                               text_printable(
                                                                                                   text)
                                                                                                   .s);
}

#define IN(kind) (1U << SPEC_##kind)

static const struct {
    const char *name;
    unsigned kinds;
    spell_fn *spell;
    const char *meaning;
} KEYS[SPEC_KEYS] = {
    [SPEC_WAS] = {"was", IN(NODE) | IN(QM), former_name,
                  "Its present name, to rename it. Without this, a `[qm]` of another name is a new one."},
    [SPEC_TIMING] = {"timing", IN(PAIR), timing, "The timing profile."},
    [SPEC_HEARTBEAT] = {"heartbeat", IN(NODE), endpoints,
                        "One or two of `ADDRESS@INTERFACE`, the primary first."},
    [SPEC_REPLICATION] = {"replication", IN(NODE), endpoints, "`ADDRESS@INTERFACE`."},
    [SPEC_HOSTS] = {"address", IN(WITNESS) | IN(SITE), hosts,
                    "Up to four addresses of the witness, or of the other site."},
    [SPEC_SECRET_FILE] = {"secret_file", IN(PAIR) | IN(WITNESS) | IN(SITE), path,
                          "Used only to form the pair or to join the other machine. Choose the secret "
                          "yourself, as with `openssl rand -hex 16`."},
    [SPEC_BROKER] = {"broker", IN(QM), broker, "The profile. It cannot change."},
    [SPEC_SIZE] = {"size", IN(QM), size, "It can only grow."},
    [SPEC_PORT] = {"port", IN(QM), port, "The clients' port."},
    [SPEC_STANDALONE] = {"standalone", IN(QM), node,
                         "The node that alone has it; `yes` on a machine in no pair; `no` puts it under HA."},
    [SPEC_PREFERRED] = {"preferred", IN(QM), node, "A node, or `none`."},
    [SPEC_FAIL_BACK] = {"fail_back", IN(QM), fail_back, "`at-once`, `never`, or a time such as `10m`."},
    [SPEC_STATE] = {"state", IN(QM), state, "`running` or `ended`. Without it, the queue manager runs."},
    [SPEC_ADDRESS] = {"address", IN(QM), endpoints,
                      "A floating address, as `ADDRESS@INTERFACE`. It may repeat."},
    [SPEC_HOME] = {"home", IN(QM), run_setting, "As in `run.conf`; `default` takes it back."},
    [SPEC_USER] = {"user", IN(QM), run_setting, "As in `run.conf`; `default` takes it back."},
    [SPEC_MEMORY] = {"memory", IN(QM), run_setting, "As in `run.conf`; `default` takes it back."},
    [SPEC_WARM_STANDBY] = {"warm_standby", IN(QM), yes_or_no, "`yes` or `no`."},
    [SPEC_ENV_FILE] = {"env_file", IN(QM), path, "As for `mqha create --env-file`; `none` takes it back."},
    [SPEC_DNS_NAME] = {"dns_name", IN(QM), dns,
                       "As for `mqha dns set`, which needs the interface, the server and the key too."},
    [SPEC_DNS_INTERFACE] = {"dns_interface", IN(QM), dns, "The clients' interface."},
    [SPEC_DNS_SERVER] = {"dns_server", IN(QM), dns, "The zone's primary server."},
    [SPEC_DNS_ZONE] = {"dns_zone", IN(QM), dns, "Optional."},
    [SPEC_DNS_TTL] = {"dns_ttl", IN(QM), dns, "Optional."},
    [SPEC_DNS_KEY_FILE] = {"dns_key_file", IN(QM), path, "The TSIG key."},
    [SPEC_DR] = {"dr", IN(QM), dr,
                 "`yes` or `no`. A far copy is exported as `secondary`, and is never made, started or "
                 "deleted from here."},
    [SPEC_DR_TARGET] = {"dr_target", IN(QM), dr_target, "As for `mqha dr add --target`."},
    [SPEC_DR_RATE] = {"dr_rate", IN(QM), dr_rate, "As for `mqha dr add --rate`, or `none`."},
    [SPEC_INTERFACE] = {"interface", IN(ROUTER), interface, "The clients' interface."},
    [SPEC_RULES_FILE] = {"rules_file", IN(ROUTER), path, "The name of its routing file."},
    [SPEC_RULE] = {"rule", IN(ROUTER), as_it_is, "Or else each line of that file. It may repeat."},
};

const char *keys_kind_name(enum spec_kind kind)
{
    static const char *const names[SPEC_KINDS] = {"pair", "node", "witness", "dr", "qm", "router"};
    return names[kind];
}

const char *keys_name(enum spec_key key)
{
    return KEYS[key].name;
}

bool keys_find(enum spec_kind kind, const char *name, enum spec_key *key, struct error *err)
{
    struct text plain = text_of("%s", name), known = {""};
    for (char *dash = plain.s; (dash = strchr(dash, '-')) != NULL;)
        *dash = '_';
    for (*key = 0; *key < SPEC_KEYS; ++*key) {
        if ((KEYS[*key].kinds & (1U << kind)) == 0)
            continue;
        if (text_is(KEYS[*key].name, plain.s))
            return true;
        TEXT_APPEND(known.s, "%s%s", known.s[0] != '\0' ? ", " : "", KEYS[*key].name);
    }
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'; it has %s", keys_kind_name(kind),
                text_printable(name).s, known.s);
}

bool keys_spell(enum spec_key key, const char *text, char value[KEYS_VALUE_SIZE], struct error *err)
{
    if (text[0] == '\0')
        return FAIL(err, FAULT_USAGE, "%s has no value; give one, or remove the line", KEYS[key].name);
    return KEYS[key].spell(KEYS[key].name, text, value, err);
}

void keys_describe(struct page *page)
{
    page_table(page, CELLS("Key", "Value"));
    for (enum spec_kind kind = 0; kind < SPEC_KINDS; kind++) {
        const char *name = ((1U << kind) & (IN(NODE) | IN(QM) | IN(ROUTER))) != 0 ? " NAME" : "";
        for (enum spec_key key = 0; key < SPEC_KEYS; key++)
            if ((KEYS[key].kinds & (1U << kind)) != 0 && KEYS[key].name != NULL)
                page_row(page, CELLS(text_of("[%s%s] %s", keys_kind_name(kind), name, KEYS[key].name).s,
                                     KEYS[key].meaning));
    }
}
