#include "addons/contend/contender.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/tenancy.h"

#define INTERVAL_DEFAULT_MS 1000
#define INTERVAL_MAX_MS 60000
#define DEADLINE_DEFAULT_MS 10000
#define DEADLINE_MIN_MS 1000
#define INTERVALS_LEAST 4 /* in a deadline */

/* Without a look at the directory, which may hang. The path goes into brokers' files as it is. */
bool contender_set_directory(struct contender *contender, const char *directory, struct error *err)
{
    AUTO_FREE char *here = directory[0] != '/' ? getcwd(NULL, 0) : NULL;
    struct text path = here != NULL ? text_of("%s/%s", here, directory) : text_of("%s", directory);
    for (size_t end = strlen(path.s); end > 1 && path.s[end - 1] == '/'; end--)
        path.s[end - 1] = '\0';
    bool plain = directory[0] != '\0' && path.s[0] == '/' && strlen(path.s) <= CONTEND_PATH_MAX;
    for (const char *c = path.s; *c != '\0'; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("/._+-@", *c) != NULL);
    contender->directory = path;
    return plain ||
           FAIL(err, FAULT_USAGE,
                "a broker cannot be given the directory '%s'; use a path, or a link to it, of up to %d "
                "characters of A-Z a-z 0-9 / . _ + - @",
                text_printable(directory[0] != '\0' ? path.s : "").s, CONTEND_PATH_MAX);
}

bool contender_set_node(struct contender *contender, const char *node, struct error *err)
{
    struct utsname host = {0};
    if (node == NULL && uname(&host) == 0)
        node = host.nodename;
    return (node != NULL && name_is_plain(node) && node[0] != '.' && TEXT_COPY(contender->node, node)) ||
           FAIL(err, FAULT_USAGE,
                "'%s' cannot name a contender; give --node up to %d letters, digits and _ . + -",
                text_printable(node != NULL ? node : "").s, NODE_NAME_SIZE - 1);
}

static bool parse_seconds(const char *what, const char *text, int least, int most, int *ms, struct error *err)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || text + strspn(text, "0123456789.") != end || (*end != '\0' && !text_is(end, "s")) ||
        seconds * 1000 + 0.5 < least || seconds * 1000 > most)
        return FAIL(err, FAULT_USAGE, "'%s' is not valid as the %s; give from %s to %s seconds",
                    text_printable(text).s, what, contender_seconds(least).s, contender_seconds(most).s);
    *ms = (int)(seconds * 10000 + 5) / 10;
    return true;
}

bool contender_set_timing(struct contender *contender, const char *interval, const char *deadline,
                          struct error *err)
{
    contender->interval_ms = INTERVAL_DEFAULT_MS;
    if (interval != NULL && !parse_seconds("heartbeat interval", interval, CONTEND_INTERVAL_MIN_MS,
                                           INTERVAL_MAX_MS, &contender->interval_ms, err))
        return false;
    int least = INTERVALS_LEAST * contender->interval_ms;
    contender->deadline_ms = least > DEADLINE_DEFAULT_MS ? least : DEADLINE_DEFAULT_MS;
    return deadline == NULL || parse_seconds("deadline, which is at least four heartbeat intervals", deadline,
                                             least > DEADLINE_MIN_MS ? least : DEADLINE_MIN_MS,
                                             CONTEND_DEADLINE_MAX_MS, &contender->deadline_ms, err);
}

struct text contender_seconds(int64_t ms)
{
    return text_of("%.10g", (double)ms / 1000);
}

json_t *contender_to_json(const struct contender *contender)
{
    return must(json_pack("{si ss ss ss ss ss}", "format", FORMAT_VERSION, "name", contender->qm.name,
                          "directory", contender->directory.s, "node", contender->node, "heartbeat",
                          contender_seconds(contender->interval_ms).s, "deadline",
                          contender_seconds(contender->deadline_ms).s));
}

bool contender_from_json(const json_t *object, struct contender *contender, struct error *err)
{
    *contender = (struct contender){0};
    return qm_set_name(&contender->qm, json_text(object, "name"), err) &&
           contender_set_directory(contender, json_text(object, "directory"), err) &&
           contender_set_node(contender, json_text(object, "node"), err) &&
           contender_set_timing(contender, json_text(object, "heartbeat"), json_text(object, "deadline"),
                                err);
}

struct text contender_unit_file(const char *id)
{
    return text_of(STATE_DIR "/contend/%s.unit", id);
}

static struct text state_directory(void)
{
    if (geteuid() == 0)
        return text_of(STATE_DIR);
    if (text_starts(getenv("XDG_STATE_HOME"), "/"))
        return text_of("%s/mqha", getenv("XDG_STATE_HOME"));
    const struct passwd *account = getpwuid(geteuid());
    const char *home = text_starts(getenv("HOME"), "/") ? getenv("HOME")
                       : account != NULL                ? account->pw_dir
                                                        : "";
    return text_of("%s/.local/state/mqha", home);
}

static struct text own_place(const struct contender *contender, struct text base)
{
    return text_of("%s/%s.%s", base.s, contender->qm.id, contender->node);
}

struct text contender_journal(const struct contender *contender)
{
    return own_place(contender,
                     geteuid() == 0 ? text_of(JOURNALS_DIR) : text_of("%s/journals", state_directory().s));
}

struct text contender_runtime(const struct contender *contender)
{
    const char *session = getenv("XDG_RUNTIME_DIR");
    if (geteuid() == 0)
        return own_place(contender, text_of(RUN_DIR "/contend"));
    return session != NULL && session[0] == '/' && access(session, W_OK) == 0
               ? own_place(contender, text_of("%s/mqha", session))
               : own_place(contender, text_of("%s/run", state_directory().s));
}

struct text contender_memory(const struct contender *contender)
{
    return text_of("%s/contend/%s.shared", state_directory().s, contender->qm.id);
}

struct text contender_deadman(const struct contender *contender, const char *token)
{
    return text_of("%s/tether-%s", contender_runtime(contender).s, token);
}

void contender_occupy(const struct contender *contender, const char *token)
{
    tenancy_set(&(struct tenancy){.directory = contender->directory,
                                  .runtime = contender_runtime(contender),
                                  .deadman = contender_deadman(contender, token)});
}
