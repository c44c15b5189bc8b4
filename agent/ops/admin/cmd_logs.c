/* What a queue manager's brokers have printed on both nodes, in the order of their clocks. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "core/facts.h"
#include "ha/peer/glance.h"
#include "ops/admin/broker_log.h"
#include "ops/admin/cmd_admin.h"
#include "ops/doctor/redact.h"
#include "programs/cli/proxy.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"

#define LAST_DEFAULT 100
#define DIAL_WAIT_MS 1000
#define ANSWER_DEADLINE_MS 5000
#define FOLLOW_EVERY_MS 500
/* A line has up to 2 KB, and a reply's size is limited. */
#define FOLLOW_LINES 500
#define PASSWORD_DIGITS 32

struct source {
    const char *name;
    struct text cursor;
    bool missed; /* the operator has been told that it is unreachable */
};

static json_t *read_peer(const struct qm *qm, const struct group *group, struct link **link,
                         struct source *source, size_t count)
{
    struct error why;
    json_auto_t *request = peer_request(REQUEST_LOG, qm);
    json_put_text(request, "cursor", source->cursor.s);
    json_put_int(request, "count", (int64_t)count);
    if (*link == NULL)
        *link = peer_open_for_report(group, DIAL_WAIT_MS, &why);
    json_t *log = *link != NULL ? link_call(*link, request, ANSWER_DEADLINE_MS, &why) : NULL;
    if (log == NULL && !source->missed)
        warn("the lines from %s are left out: %s", source->name, why.text);
    source->missed = log == NULL;
    if (log == NULL)
        link_close(link);
    return log;
}

/* A broker may quote its configuration. Only the primary has the password, so all that looks like one goes.
 */
static char *without_secrets(const char *text)
{
    json_auto_t *secrets = must(json_object());
    for (const char *at = text; *at != '\0';) {
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits >= PASSWORD_DIGITS)
            json_object_setn_new(secrets, at, digits, json_true());
        at += digits > 0 ? digits : 1;
    }
    return redact_text(text, secrets);
}

static void print_line(const struct options *options, const char *node, const json_t *line)
{
    AUTO_FREE char *clean = proxy_is_serving() ? without_secrets(json_text(line, "text")) : NULL;
    const char *text = clean != NULL ? clean : json_text(line, "text");
    struct text time = clock_iso(json_int(line, "time_ms"));
    json_auto_t *shown = must(json_pack("{ss ss ss}", "time", time.s, "node", node, "text", text));
    if (GIVEN(options, OPT_JSON))
        json_print_line(shown);
    else
        say("%s %s%s%s", time.s, node, node[0] != '\0' ? " " : "", text);
}

/* The last `count` of both. */
static void print_merged(const struct options *options, struct source sources[2], json_t *const logs[2],
                         size_t count)
{
    const json_t *lines[] = {json_object_get(logs[SELF], "lines"), json_object_get(logs[PEER], "lines")};
    size_t at[2] = {0};
    for (size_t left = json_array_size(lines[SELF]) + json_array_size(lines[PEER]); left > 0; left--) {
        const json_t *own = json_array_get(lines[SELF], at[SELF]);
        const json_t *other = json_array_get(lines[PEER], at[PEER]);
        bool own_first =
            other == NULL || (own != NULL && json_int(own, "time_ms") <= json_int(other, "time_ms"));
        at[own_first ? SELF : PEER]++;
        if (left <= count)
            print_line(options, sources[own_first ? SELF : PEER].name, own_first ? own : other);
    }
    for (int side = SELF; side <= PEER; side++)
        if (logs[side] != NULL)
            sources[side].cursor = text_of("%s", json_text(logs[side], "cursor"));
}

bool op_logs(const struct options *options, struct error *err)
{
    struct qm qm;
    struct group group = {0};
    int64_t last = LAST_DEFAULT;
    if (GIVEN(options, OPT_LAST) && !text_to_int(options->value[OPT_LAST], 1, BROKER_LOG_LINES_MAX, &last))
        return FAIL(err, FAULT_USAGE, "--last takes a number from 1 to %d", BROKER_LOG_LINES_MAX);
    if (!definition_find(options->value[OPT_QM], &qm, err) || (qm.replicated && !group_load(&group, err)))
        return false;
    struct source sources[] = {{.name = group.self.name}, {.name = group.peer.name}};
    AUTO_LINK struct link *link = NULL;
    for (bool first = true;; first = false) {
        size_t count = first ? (size_t)last : FOLLOW_LINES;
        json_auto_t *own = broker_log_read(&qm, sources[SELF].cursor.s, count, err);
        if (own == NULL)
            return false;
        json_auto_t *other = qm.replicated ? read_peer(&qm, &group, &link, &sources[PEER], count) : NULL;
        print_merged(options, sources, (json_t *const[]){own, other}, first ? count : SIZE_MAX);
        if (!GIVEN(options, OPT_FOLLOW) || ferror(stdout))
            return true;
        clock_sleep(FOLLOW_EVERY_MS);
    }
}
