/* The health of the pair and the last notices, as one screen of ASCII. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ops/status/cmd_status.h"
#include "ops/status/survey.h"

#define PLAIN (-1)
#define INDENT 5
#define NARROW 50
#define NOTICES_LEAST 3
#define NOTICES_UNBOUNDED 5

struct screen {
    struct screen_shape shape;
    json_t *lines;
};

/* By level. */
static const char *const MARKS[] = {"[ok]", "[??]", "[! ]", "[!!]"};
static const char *const COLOURS[] = {"\033[32m", "\033[1m", "\033[33m", "\033[1;31m"};

static void add_line(struct screen *screen, int level, int indent, const char *text, int length)
{
    bool coloured = screen->shape.colour && level != PLAIN;
    json_array_append_new(screen->lines,
                          json_sprintf("%*s%s%.*s%s", indent, "", coloured ? COLOURS[level] : "", length,
                                       text, coloured ? "\033[m" : ""));
}

/* Wraps at blanks. */
__attribute__((format(printf, 3, 4))) static void put(struct screen *screen, int level, const char *format,
                                                      ...)
{
    char whole[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(whole, sizeof whole, format, args);
    va_end(args);
    for (char *c = whole; *c != '\0'; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    const char *text = whole;
    int indent = 0;
    do {
        int room = screen->shape.columns - indent;
        int length = (int)strlen(text);
        if (length > room) {
            const char *blank = memrchr(text, ' ', (size_t)room + 1);
            length = blank != NULL && blank - text > INDENT ? (int)(blank - text) : room;
        }
        add_line(screen, level, indent, text, length);
        text += length + strspn(text + length, " ");
        indent = screen->shape.columns > 4 * INDENT ? INDENT + 2 : 0;
    } while (*text != '\0');
}

static void put_ranked(struct screen *screen, enum rank rank, const char *text)
{
    bool planned = rank == RANK_PLANNED;
    put(screen, planned ? PLAIN : (int)rank_level(rank), "%s %s", planned ? "[--]" : MARKS[rank_level(rank)],
        text);
}

static int level_of_link(enum link_state state)
{
    return state == LINK_UP ? LEVEL_OK : state == LINK_DOWN ? LEVEL_WARNING : PLAIN;
}

static void put_link(struct screen *screen, const char *kind, const struct link_report *link)
{
    int level = level_of_link(link->state);
    const char *wire = level == LEVEL_OK ? "=====" : level == LEVEL_WARNING ? "- X -" : ". . .";
    struct text label =
        text_of("%-11s %-6s %-11s", kind, link->own.interface, report_link_state_name(link->state));
    if (screen->shape.columns < NARROW)
        put(screen, level, "  | %s", text_trim(label.s));
    else
        put(screen, level, "     |%s %s %s|", wire, label.s, wire);
}

static void put_pair(struct screen *screen, const struct pair_report *report)
{
    const struct node_report *nodes = report->nodes;
    const struct witness_report *witness = &report->witness;
    put(screen, PLAIN, "%s", "");
    struct text left =
        text_of("%s (this node): %s", nodes[SELF].name, report_node_state_name(nodes[SELF].state));
    struct text right = text_of("%s: %s", nodes[PEER].name, report_node_state_name(nodes[PEER].state));
    struct text both = text_of("%-41s %s", left.s, right.s);
    bool side_by_side = (int)strlen(both.s) <= screen->shape.columns;
    put(screen, PLAIN, "%s", side_by_side ? both.s : left.s);
    for (int i = 0; i < report->heartbeat_count; i++)
        put_link(screen, "heartbeat", &report->heartbeats[i]);
    put_link(screen, "replication", &report->replication);
    if (!side_by_side)
        put(screen, PLAIN, "%s", right.s);
    if (witness->configured)
        put(screen, level_of_link(witness->state), "%switness %s %s%s%s", side_by_side ? "     `----- " : "",
            witness->name, report_link_state_name(witness->state), witness->problem[0] != '\0' ? ": " : "",
            witness->problem);
}

static void put_synchronization(struct screen *screen, const struct qm_report *qm)
{
    struct text left = text_bytes((uint64_t)qm->out_of_sync_bytes);
    if (qm->sync_percent < 0) {
        if (qm->out_of_sync_bytes > 0)
            put(screen, PLAIN, "     %s out of sync", left.s);
        return;
    }
    int width = screen->shape.columns < NARROW ? 10
                : screen->shape.columns < 80   ? screen->shape.columns - 40
                                               : 40;
    struct text bar = {""};
    for (int i = 0; i < width; i++)
        bar.s[i] = (i + 1) * 100.0 / width <= qm->sync_percent ? '#' : '.';
    put(screen, PLAIN, "     sync [%s] %.1f%%%s", bar.s, qm->sync_percent,
        qm->out_of_sync_bytes > 0 ? text_of(", %s to go", left.s).s : "");
}

static void put_qm(struct screen *screen, const struct troubles *troubles, const struct qm_health *qm)
{
    const struct qm_report *report = qm->report;
    struct text facts = text_of("%s: %s", qm->def.name, qm->summary);
    if (qm->clients.served == ANSWER_YES)
        TEXT_APPEND(facts.s, "; clients served");
    if (report != NULL && !text_is(qm->summary, report_status_name(report)))
        TEXT_APPEND(facts.s, "; HA status %s", report_status_name(report));
    if (!qm->def.replicated)
        TEXT_APPEND(facts.s, "; stand-alone");
    if (report != NULL && report->volume_percent >= 0)
        TEXT_APPEND(facts.s, "; volume %d%% used", (int)report->volume_percent);
    if (report != NULL && report->can_fail_over != ANSWER_UNKNOWN)
        TEXT_APPEND(facts.s, "; %s fail over", report->can_fail_over == ANSWER_YES ? "can" : "CANNOT");
    put_ranked(screen, qm->rank, facts.s);
    if (report != NULL) {
        put(screen, PLAIN, "     %s: %s | %s: %s", report->on[SELF].node, qm->copies[SELF],
            report->on[PEER].node, qm->copies[PEER]);
        put_synchronization(screen, report);
    }
    for (int i = 0; i < troubles->count; i++)
        if (survey_noted(&troubles->all[i], qm))
            put(screen, PLAIN, "     %s: %s", trouble_label(&troubles->all[i]),
                trouble_line(&troubles->all[i]).s);
}

/* The worst come first, since the screen may not hold all. */
static void put_qms(struct screen *screen, const struct health *health, const char *only)
{
    put(screen, PLAIN, "%s", "");
    for (int rank = RANK_OUTAGE; rank >= RANK_NONE; rank--)
        for (const struct qm_health *qm = health->qms; qm < health->qms + health->qm_count; qm++)
            if ((int)qm->rank == rank && (only == NULL || text_is(qm->def.name, only)))
                put_qm(screen, &health->troubles, qm);
    if (only != NULL && health_find(health, only) == NULL)
        put(screen, PLAIN, "There is no longer a queue manager %s.", only);
    else if (health->qm_count == 0)
        put(screen, PLAIN, "There are no queue managers.");
}

static bool concerns(const char *qm, const char *only)
{
    return only == NULL || qm[0] == '\0' || text_is(qm, only);
}

/* Those that are neither the headline nor under a queue manager. */
static void put_other_troubles(struct screen *screen, const struct health *health, const char *only)
{
    for (int i = health->rank != RANK_NONE; i < health->troubles.count; i++) {
        const struct trouble *each = &health->troubles.all[i];
        if ((each->qm[0] != '\0' && each->kind != TROUBLE_FINDING) || !concerns(each->qm, only))
            continue;
        put_ranked(screen, each->rank == RANK_NONE ? RANK_SPARE : each->rank, each->summary.s);
        put(screen, PLAIN, "     %s", trouble_detail(each).s);
    }
}

/* The last whole notices that fit in that many lines, or that many if the rows have no limit. */
static void put_notices(struct screen *screen, json_t *notices, const char *only, size_t room)
{
    size_t start = json_array_size(screen->lines);
    for (size_t i = json_array_size(notices); i-- > 0 && room > 0;) {
        const json_t *notice = json_array_get(notices, i);
        const char *severity = json_text(notice, "severity");
        const char *time = strchr(json_text(notice, "time"), 'T');
        if (!concerns(json_text(notice, "qm"), only))
            continue;
        json_auto_t *lines = must(json_array());
        put(&(struct screen){screen->shape, lines},
            text_is(severity, "info")      ? PLAIN
            : text_is(severity, "warning") ? LEVEL_WARNING
                                           : LEVEL_ERROR,
            "%.10s %.8sZ %s %s", json_text(notice, "time"), time != NULL ? time + 1 : "",
            json_text(notice, "id"), json_text(notice, "text"));
        size_t cost = screen->shape.rows > 0 ? json_array_size(lines) : 1;
        if (cost > room)
            break;
        room -= cost;
        for (size_t line = 0; line < json_array_size(lines); line++)
            json_array_insert(screen->lines, start + line, json_array_get(lines, line));
    }
}

static void fit(struct screen *screen, size_t rows)
{
    size_t count = json_array_size(screen->lines);
    if (count <= rows)
        return;
    while (json_array_size(screen->lines) > (rows > 1 ? rows - 1 : 1))
        json_array_remove(screen->lines, json_array_size(screen->lines) - 1);
    if (rows > 1)
        add_line(screen, PLAIN, 0, text_of("... and %zu more lines", count - rows + 1).s,
                 screen->shape.columns);
}

char *screen_draw(const struct health *health, json_t *notices, const char *only, struct screen_shape shape)
{
    json_auto_t *lines = must(json_array());
    struct screen screen = {shape, lines};
    put_ranked(&screen, health->rank, health->summary);
    if (health->rank != RANK_NONE)
        put(&screen, PLAIN, "     %s", health->detail.s);
    if (health->report != NULL)
        put_pair(&screen, health->report);
    put_qms(&screen, health, only);
    put_other_troubles(&screen, health, only);

    size_t rows = (size_t)shape.rows;
    if (rows > 0)
        fit(&screen, rows > 5 * NOTICES_LEAST ? rows - NOTICES_LEAST - 1 : rows);
    if (json_array_size(notices) > 0 && (rows == 0 || json_array_size(lines) + 1 < rows)) {
        put(&screen, PLAIN, "%s", "");
        put_notices(&screen, notices, only, rows > 0 ? rows - json_array_size(lines) : NOTICES_UNBOUNDED);
    }

    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    FOR_EACH_ITEM (lines, index, line)
        fprintf(out, "%s\n", json_string_value(line));
    fclose(out);
    return text;
}
