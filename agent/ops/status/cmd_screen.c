#include "ops/status/cmd_screen.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ops/status/health.h"

#define PLAIN (-1)
#define INDENT 5
#define NARROW 50
#define NOTICES_LEAST 3
#define NOTICES_UNBOUNDED 5

struct board {
    struct board_shape shape;
    json_t *lines;
};

static const char *mark(int level)
{
    static const char *const marks[] = {"[ok]", "[??]", "[! ]", "[!!]"};
    return marks[level];
}

static void add_line(struct board *board, int level, int indent, const char *text, int length)
{
    static const char *const colours[] = {"\033[32m", "\033[1m", "\033[33m", "\033[1;31m"};
    bool coloured = board->shape.colour && level != PLAIN;
    json_array_append_new(board->lines,
                          json_sprintf("%*s%s%.*s%s", indent, "", coloured ? colours[level] : "", length,
                                       text, coloured ? "\033[m" : ""));
}

/* Wraps at blanks. */
__attribute__((format(printf, 3, 4))) static void put(struct board *board, int level, const char *format, ...)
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
        int room = board->shape.columns - indent;
        int length = (int)strlen(text);
        if (length > room) {
            const char *blank = memrchr(text, ' ', (size_t)room + 1);
            length = blank != NULL && blank - text > INDENT ? (int)(blank - text) : room;
        }
        add_line(board, level, indent, text, length);
        text += length + strspn(text + length, " ");
        indent = board->shape.columns > 4 * INDENT ? INDENT + 2 : 0;
    } while (*text != '\0');
}

static int level_of_state(const char *state)
{
    return text_is(state, "available") ? LEVEL_OK : text_is(state, "unavailable") ? LEVEL_ERROR : PLAIN;
}

static void put_link(struct board *board, const char *kind, const json_t *link)
{
    const char *state = link != NULL ? json_text(link, "state") : "unknown";
    int level = level_of_state(state);
    const char *wire = level == LEVEL_OK ? "=====" : level == LEVEL_ERROR ? "- X -" : ". . .";
    struct text label = text_of("%-11s %-6s %-11s", kind, json_text(link, "interface"), state);
    if (board->shape.columns < NARROW)
        put(board, level, "  | %s", text_trim(label.s));
    else
        put(board, level, "     |%s %s %s|", wire, label.s, wire);
}

static void put_pair(struct board *board, json_t *glance)
{
    const json_t *here = json_array_get(json_object_get(glance, "nodes"), 0);
    const json_t *there = json_array_get(json_object_get(glance, "nodes"), 1);
    const json_t *witness = json_object_get(glance, "witness");
    put(board, PLAIN, "%s", "");
    struct text left = text_of("%s (this node): %s", json_text(here, "name"), json_text(here, "state"));
    struct text right = text_of("%s: %s", json_text(there, "name"), json_text(there, "state"));
    struct text both = text_of("%-41s %s", left.s, right.s);
    bool abreast = (int)strlen(both.s) <= board->shape.columns;
    put(board, PLAIN, "%s", abreast ? both.s : left.s);
    size_t index;
    json_t *link;
    json_array_foreach (json_object_get(glance, "heartbeats"), index, link)
        put_link(board, "heartbeat", link);
    put_link(board, "replication", json_object_get(glance, "replication"));
    if (!abreast)
        put(board, PLAIN, "%s", right.s);
    if (json_is_object(witness))
        put(board, level_of_state(json_text(witness, "state")), "%switness %s %s%s%s",
            abreast ? "     `----- " : "", json_text(witness, "name"), json_text(witness, "state"),
            json_text(witness, "problem")[0] != '\0' ? ": " : "", json_text(witness, "problem"));
}

static void put_synchronization(struct board *board, const json_t *qm)
{
    const json_t *percent = json_object_get(qm, "sync_percent");
    struct text left = text_bytes((uint64_t)json_int(qm, "out_of_sync_bytes"));
    if (!json_is_number(percent)) {
        if (json_int(qm, "out_of_sync_bytes") > 0)
            put(board, PLAIN, "     %s out of sync", left.s);
        return;
    }
    int width = board->shape.columns < NARROW ? 10
                : board->shape.columns < 80   ? board->shape.columns - 40
                                              : 40;
    struct text bar = {""};
    for (int i = 0; i < width; i++)
        bar.s[i] = (i + 1) * 100.0 / width <= json_number_value(percent) ? '#' : '.';
    put(board, PLAIN, "     sync [%s] %.1f%%%s", bar.s, json_number_value(percent),
        json_int(qm, "out_of_sync_bytes") > 0 ? text_of(", %s to go", left.s).s : "");
}

static void put_qm(struct board *board, const json_t *qm)
{
    const json_t *local = json_object_get(qm, "local");
    const json_t *can = json_object_get(qm, "can_fail_over");
    struct text facts = {""};
    if (!json_flag(qm, "replicated"))
        TEXT_APPEND(facts.s, "; stand-alone");
    if (json_is_integer(json_object_get(qm, "volume_percent")))
        TEXT_APPEND(facts.s, "; volume %d%% used", (int)json_int(qm, "volume_percent"));
    if (json_is_boolean(can))
        TEXT_APPEND(facts.s, "; %s fail over", json_is_true(can) ? "can" : "CANNOT");
    put(board, health_level(qm), "%s %s: %s%s", mark(health_level(qm)), json_text(qm, "name"),
        json_text(qm, local != NULL ? "status" : "summary"), facts.s);
    if (local != NULL)
        put(board, PLAIN, "     %s: %s | %s: %s", json_text(local, "node"), json_text(local, "summary"),
            json_text(json_object_get(qm, "remote"), "node"),
            json_text(json_object_get(qm, "remote"), "summary"));
    put_synchronization(board, qm);
    size_t index;
    json_t *note;
    json_array_foreach (json_object_get(qm, "notes"), index, note)
        put(board, PLAIN, "     %s: %s", json_text(note, "label"), json_text(note, "text"));
}

/* The worst come first, since the screen may not hold all. */
static void put_qms(struct board *board, json_t *qms, const char *only)
{
    const char *name;
    json_t *qm;
    put(board, PLAIN, "%s", "");
    for (int level = LEVEL_ERROR; level >= LEVEL_OK; level--)
        json_object_foreach (qms, name, qm)
            if ((int)health_level(qm) == level && (only == NULL || text_is(name, only)))
                put_qm(board, qm);
    if (only != NULL && json_object_get(qms, only) == NULL)
        put(board, PLAIN, "There is no longer a queue manager %s.", only);
    else if (json_object_size(qms) == 0)
        put(board, PLAIN, "There are no queue managers.");
}

static bool concerns(const json_t *object, const char *only)
{
    return only == NULL || json_text(object, "qm")[0] == '\0' || text_is(json_text(object, "qm"), only);
}

static void put_findings(struct board *board, json_t *findings, const char *only)
{
    size_t index;
    json_t *finding;
    json_array_foreach (findings, index, finding) {
        int level = text_is(json_text(finding, "severity"), "error") ? LEVEL_ERROR : LEVEL_WARNING;
        if (concerns(finding, only))
            put(board, level, "%s Doctor, on %s: %s; %s", mark(level), json_text(finding, "node"),
                json_text(finding, "problem"), json_text(finding, "fix"));
    }
}

/* The last whole notices that fit in that many lines, or that many if the rows have no limit. */
static void put_notices(struct board *board, json_t *notices, const char *only, size_t room)
{
    size_t start = json_array_size(board->lines);
    for (size_t i = json_array_size(notices); i-- > 0 && room > 0;) {
        const json_t *notice = json_array_get(notices, i);
        const char *severity = json_text(notice, "severity");
        const char *time = strchr(json_text(notice, "time"), 'T');
        if (!concerns(notice, only))
            continue;
        json_auto_t *lines = must(json_array());
        put(&(struct board){board->shape, lines},
            text_is(severity, "info")      ? PLAIN
            : text_is(severity, "warning") ? LEVEL_WARNING
                                           : LEVEL_ERROR,
            "%.10s %.8sZ %s %s", json_text(notice, "time"), time != NULL ? time + 1 : "",
            json_text(notice, "id"), json_text(notice, "text"));
        size_t cost = board->shape.rows > 0 ? json_array_size(lines) : 1;
        if (cost > room)
            break;
        room -= cost;
        for (size_t line = 0; line < json_array_size(lines); line++)
            json_array_insert(board->lines, start + line, json_array_get(lines, line));
    }
}

static void fit(struct board *board, size_t rows)
{
    size_t count = json_array_size(board->lines);
    if (count <= rows)
        return;
    while (json_array_size(board->lines) > (rows > 1 ? rows - 1 : 1))
        json_array_remove(board->lines, json_array_size(board->lines) - 1);
    if (rows > 1)
        add_line(board, PLAIN, 0, text_of("... and %zu more lines", count - rows + 1).s,
                 board->shape.columns);
}

char *board_draw(json_t *glance, json_t *notices, const char *only, struct board_shape shape)
{
    json_auto_t *lines = must(json_array());
    struct board board = {shape, lines};
    put(&board, health_level(glance), "%s %s", mark(health_level(glance)), json_text(glance, "summary"));
    if (json_flag(glance, "up"))
        put_pair(&board, glance);
    else if (json_flag(glance, "paired"))
        put(&board, PLAIN, "     Brokers may still be serving. Run 'systemctl restart mqhad'.");
    put_qms(&board, json_object_get(glance, "qms"), only);
    put_findings(&board, json_object_get(glance, "findings"), only);

    size_t rows = (size_t)shape.rows;
    if (rows > 0)
        fit(&board, rows > 5 * NOTICES_LEAST ? rows - NOTICES_LEAST - 1 : rows);
    if (json_array_size(notices) > 0 && (rows == 0 || json_array_size(lines) + 1 < rows)) {
        put(&board, PLAIN, "%s", "");
        put_notices(&board, notices, only, rows > 0 ? rows - json_array_size(lines) : NOTICES_UNBOUNDED);
    }

    char *text;
    size_t size, index;
    json_t *line;
    FILE *out = must(open_memstream(&text, &size));
    json_array_foreach (lines, index, line)
        fprintf(out, "%s\n", json_string_value(line));
    fclose(out);
    return text;
}
