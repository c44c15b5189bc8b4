#include "core/qm.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
/* Only a renamed one is of format 2, since an older mqha would take it for another. */
#define DEFINITION_FORMAT 2

static const char *const PHASES[] = {"ready", "creating", "deleting", "joining", "leaving"};

static bool made_of(const char *text, const char *allowed, size_t longest)
{
    size_t length = text != NULL ? strlen(text) : 0;
    return length > 0 && length <= longest && strspn(text, allowed) == length;
}

bool qm_set_name(struct qm *qm, const char *name, struct error *err)
{
    if (!made_of(name, CAPITALS LOWER_CASE DIGITS "./_%", QM_NAME_MAX))
        return FAIL(err, FAULT_USAGE,
                    "'%s' is not a queue manager name; use 1 to %d characters of A-Z a-z 0-9 . / _ %%",
                    text_printable(name != NULL ? name : "").s, QM_NAME_MAX);
    TEXT_COPY(qm->name, name);
    qm->id_name[0] = '\0';
    if (made_of(name, CAPITALS DIGITS "_", QM_NAME_MAX))
        return TEXT_COPY(qm->id, name);

    char stem[33];
    TEXT_COPY(stem, name);
    for (char *c = stem; *c != '\0'; c++)
        *c = (char)(isalnum((unsigned char)*c) ? toupper((unsigned char)*c) : '_');
    return TEXT_FORMAT(qm->id, "%s-%016" PRIx64, stem, text_hash(name));
}

const char *qm_id_name(const struct qm *qm)
{
    return qm->id_name[0] != '\0' ? qm->id_name : qm->name;
}

bool qm_rename(struct qm *qm, const char *name, struct error *err)
{
    struct qm named;
    if (!qm_set_name(&named, name, err))
        return false;
    struct text first = text_of("%s", qm_id_name(qm));
    TEXT_COPY(qm->id_name, text_is(first.s, named.name) ? "" : first.s);
    return TEXT_COPY(qm->name, named.name);
}

void qm_copy_name(struct qm *qm, const struct qm *other)
{
    TEXT_COPY(qm->name, other->name);
    TEXT_COPY(qm->id, other->id);
    TEXT_COPY(qm->id_name, other->id_name);
}

bool qm_parse_size(const char *text, int64_t *size_mb, struct error *err)
{
    double bytes;
    if (!text_to_bytes(text, 1 << 30, &bytes))
        return FAIL(err, FAULT_USAGE,
                    "'%s' is not a size; give gigabytes, or a number with M or G, such as 512M",
                    text_printable(text).s);
    double mb = bytes / (1 << 20);
    if (mb < QM_SIZE_MIN_MB || mb > QM_SIZE_MAX_MB)
        return FAIL(err, FAULT_USAGE, "the size %s is out of range; give %dM to %dG", text_printable(text).s,
                    QM_SIZE_MIN_MB, (int)(QM_SIZE_MAX_MB >> 10));
    *size_mb = (int64_t)mb;
    return true;
}

bool qm_parse_port(const char *text, int *port, struct error *err)
{
    int64_t number;
    if (!text_to_int(text, 1024, 65535, &number))
        return FAIL(err, FAULT_USAGE, "'%s' is not a port for a broker; give a number from 1024 to 65535",
                    text_printable(text).s);
    if (number >= PORT_PAIRING && number < PORT_REPLICATION_BASE + QM_MAX)
        return FAIL(err, FAULT_USAGE, "mqha itself uses ports %d to %d; choose another than %s", PORT_PAIRING,
                    PORT_REPLICATION_BASE + QM_MAX - 1, text);
    *port = (int)number;
    return true;
}

bool qm_parse_fail_back(const char *text, int *seconds, struct error *err)
{
    static const struct {
        int seconds;
        const char *names[5];
    } units[] = {{1, {"s", "sec", "secs", "second", "seconds"}},
                 {60, {"m", "min", "mins", "minute", "minutes"}},
                 {3600, {"h", "hr", "hrs", "hour", "hours"}}};
    bool never = strcasecmp(text, "never") == 0;
    *seconds = never ? FAIL_BACK_NEVER : 0;
    if (never || (strncasecmp(text, "at", 2) == 0 && text[2] != '\0' && strchr("-_ ", text[2]) != NULL &&
                  strcasecmp(text + 3, "once") == 0))
        return true;
    size_t digits = strspn(text, DIGITS);
    const char *word = text + digits + strspn(text + digits, " ");
    for (size_t unit = 0; unit < COUNT(units); unit++) {
        for (size_t i = 0; i < COUNT(units[0].names); i++) {
            int64_t count;
            if (strcasecmp(word, units[unit].names[i]) != 0 ||
                !text_to_int(text_of("%.*s", (int)digits, text).s, 0, FAIL_BACK_MAX_S / units[unit].seconds,
                             &count))
                continue;
            *seconds = (int)count * units[unit].seconds;
            return true;
        }
    }
    return FAIL(
        err, FAULT_USAGE,
        "'%s' is not a fail-back policy; give at-once, never, or a time of up to %dh, such as 90s or 10m",
        text_printable(text).s, FAIL_BACK_MAX_S / 3600);
}

struct text qm_fail_back_text(int seconds)
{
    return seconds <= 0          ? text_of("%s", seconds == 0 ? "at-once" : "never")
           : seconds % 3600 == 0 ? text_of("%dh", seconds / 3600)
           : seconds % 60 == 0   ? text_of("%dm", seconds / 60)
                                 : text_of("%ds", seconds);
}

bool qm_profile_name_valid(const char *name)
{
    return made_of(name, CAPITALS LOWER_CASE DIGITS "-_", sizeof((struct qm){0}).profile - 1);
}

void qm_export(const struct qm *qm, qm_put_fn *put, void *context)
{
    put(context, "version", text_of("%d", qm->id_name[0] != '\0' ? DEFINITION_FORMAT : 1).s);
    put(context, "name", qm->name);
    put(context, "uid", qm->uid);
    put(context, "profile", qm->profile);
    put(context, "size-mb", text_of("%" PRId64, qm->size_mb).s);
    put(context, "port", text_of("%d", qm->port).s);
    put(context, "replicated", qm->replicated ? "yes" : "no");
    put(context, "slot", text_of("%d", qm->slot).s);
    put(context, "phase", phase_name(qm->phase));
    put(context, "home", text_of("%d", qm->home).s);
    put(context, "preferred", text_of("%d", qm->preferred).s);
    put(context, "preferred-since", text_of("%" PRId64, qm->preferred_since).s);
    put(context, "fail-back", qm_fail_back_text(qm->fail_back_s).s);
    put(context, "id-name", qm_id_name(qm));
}

static bool small_number(const char *text, int max, int *value)
{
    int64_t number;
    if (!text_to_int(text, 0, max, &number))
        return false;
    *value = (int)number;
    return true;
}

bool qm_import(struct qm *qm, qm_get_fn *get, void *context, struct error *err)
{
    *qm = (struct qm){0};
    bool renamed = text_int_or(get(context, "version"), 0) == DEFINITION_FORMAT;
    if (!qm_set_name(qm, get(context, renamed ? "id-name" : "name"), err) ||
        !qm_rename(qm, get(context, "name"), err))
        return false;
    if (text_int_or(get(context, "version"), 0) > DEFINITION_FORMAT)
        return FAIL(err, FAULT_FAILED, "a newer mqha defined %s; upgrade this node", qm->name);

    int phase = text_index(get(context, "phase"), PHASES, COUNT(PHASES));
    bool whole = phase >= 0 && made_of(get(context, "uid"), DIGITS LOWER_CASE, sizeof qm->uid - 1) &&
                 qm_profile_name_valid(get(context, "profile")) &&
                 text_to_int(get(context, "size-mb"), QM_SIZE_MIN_MB, QM_SIZE_MAX_MB, &qm->size_mb) &&
                 small_number(get(context, "port"), 65535, &qm->port) &&
                 text_to_bool(get(context, "replicated"), &qm->replicated) &&
                 small_number(get(context, "slot"), QM_MAX - 1, &qm->slot) &&
                 small_number(get(context, "home"), 2, &qm->home) &&
                 small_number(get(context, "preferred"), 2, &qm->preferred) &&
                 text_to_int(get(context, "preferred-since"), 0, INT64_MAX, &qm->preferred_since);
    if (!whole)
        return FAIL(err, FAULT_FAILED, "the definition of %s is damaged", qm->name);
    /* An older definition has none, and one that cannot be read must not keep a broker from starting. */
    if (get(context, "fail-back") != NULL)
        qm_parse_fail_back(get(context, "fail-back"), &qm->fail_back_s, NULL);
    qm->phase = (enum phase)phase;
    TEXT_COPY(qm->uid, get(context, "uid"));
    TEXT_COPY(qm->profile, get(context, "profile"));
    return true;
}

const char *phase_name(enum phase phase)
{
    return PHASES[phase];
}
