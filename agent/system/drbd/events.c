#include "system/drbd/events.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

struct word {
    const char *name;
    int value;
};

static const struct word ROLES[] = {
    {"Primary", ROLE_PRIMARY}, {"Secondary", ROLE_SECONDARY}, {NULL, ROLE_NONE}};

static const struct word DISKS[] = {
    {"Diskless", DISK_DISKLESS},  {"Attaching", DISK_CHANGING},  {"Negotiating", DISK_CHANGING},
    {"Detaching", DISK_CHANGING}, {"Failed", DISK_FAILED},       {"Inconsistent", DISK_INCONSISTENT},
    {"Outdated", DISK_OUTDATED},  {"UpToDate", DISK_UP_TO_DATE}, {"Consistent", DISK_CONSISTENT},
    {NULL, DISK_UNKNOWN},
};

static const struct word CONNECTIONS[] = {
    {"StandAlone", CONNECTION_STANDALONE}, {"Connected", CONNECTION_CONNECTED}, {NULL, CONNECTION_TRYING}};

static const struct word CLOSINGS[] = {
    {"Disconnecting", true}, {"Timeout", true},  {"BrokenPipe", true}, {"NetworkFailure", true},
    {"ProtocolError", true}, {"TearDown", true}, {NULL, false}};

static const struct word REPLICATIONS[] = {
    {"Off", REPLICATION_OFF},
    {"Established", REPLICATION_ESTABLISHED},
    {"VerifyS", REPLICATION_ESTABLISHED},
    {"VerifyT", REPLICATION_ESTABLISHED},
    {"StartingSyncT", REPLICATION_BEFORE_TARGET},
    {"WFBitMapT", REPLICATION_BEFORE_TARGET},
    {"WFSyncUUID", REPLICATION_BEFORE_TARGET},
    {"StartingSyncS", REPLICATION_SOURCE},
    {"WFBitMapS", REPLICATION_SOURCE},
    {"SyncSource", REPLICATION_SOURCE},
    {"PausedSyncS", REPLICATION_SOURCE},
    {"SyncTarget", REPLICATION_TARGET},
    {"PausedSyncT", REPLICATION_TARGET},
    {NULL, REPLICATION_OTHER},
};

static const char *field(const struct drbd_line *line, const char *key)
{
    for (int i = 0; i < line->field_count; i++)
        if (text_is(line->fields[i].key, key))
            return line->fields[i].value;
    return NULL;
}

/* The table's last row stands for every word that it does not list. */
static int word_of(const char *word, const struct word *table)
{
    while (table->name != NULL && !text_is(table->name, word))
        table++;
    return table->value;
}

static int word_field(const struct drbd_line *line, const char *key, const struct word *table, int unchanged)
{
    const char *value = field(line, key);
    return value != NULL ? word_of(value, table) : unchanged;
}

struct drbd_line drbd_parse_line(char *text)
{
    static const char *const verbs[] = {"exists", "create", "change", "destroy"};
    static const char blanks[] = " \t\r\n";

    struct drbd_line line = {.kind = DRBD_LINE_OTHER};
    char *rest;
    line.verb = strtok_r(text, blanks, &rest);
    if (line.verb != NULL && isdigit((unsigned char)line.verb[0]))
        line.verb = strtok_r(NULL, blanks, &rest); /* after a timestamp */
    line.object = line.verb != NULL ? strtok_r(NULL, blanks, &rest) : NULL;
    if (line.object == NULL)
        return line;

    char *word;
    while (line.field_count < DRBD_LINE_FIELDS && (word = strtok_r(NULL, blanks, &rest)) != NULL) {
        char *colon = strchr(word, ':');
        if (colon == NULL)
            continue;
        *colon = '\0';
        line.fields[line.field_count].key = word;
        line.fields[line.field_count++].value = colon + 1;
    }
    line.resource = field(&line, "name");

    if (text_is(line.verb, "-") && text_is(line.object, "skipped"))
        line.kind = DRBD_LINE_SKIPPED;
    else if (text_is(line.verb, "exists") && text_is(line.object, "-"))
        line.kind = DRBD_LINE_COMPLETE;
    else if (line.resource != NULL && text_index(line.verb, verbs, COUNT(verbs)) >= 0)
        line.kind = DRBD_LINE_OBJECT;
    return line;
}

static void apply_destroy(const char *object, struct replica *replica)
{
    if (text_is(object, "resource")) {
        *replica = (struct replica){0};
    } else if (text_is(object, "device")) {
        replica->disk = DISK_UNKNOWN;
    } else if (text_is(object, "connection")) {
        replica->connection = CONNECTION_STANDALONE;
        replica->closing = false;
        replica->peer_role = ROLE_NONE;
    } else if (text_is(object, "peer-device")) {
        /* 8.4 destroys the object when it stops trying, yet keeps what it knew of the peer's disk. */
        replica->replication = REPLICATION_OFF;
        replica->verifying = false;
    }
}

void drbd_apply_line(const struct drbd_line *line, struct replica *replica)
{
    if (line->kind != DRBD_LINE_OBJECT)
        return;
    if (text_is(line->verb, "destroy")) {
        apply_destroy(line->object, replica);
    } else if (text_is(line->object, "resource")) {
        replica->role = word_field(line, "role", ROLES, replica->role);
        if (field(line, "suspended") != NULL)
            replica->frozen = !text_is(field(line, "suspended"), "no");
    } else if (text_is(line->object, "device")) {
        replica->disk = word_field(line, "disk", DISKS, replica->disk);
        replica->size_kb = text_int_or(field(line, "size"), replica->size_kb);
    } else if (text_is(line->object, "connection")) {
        replica->connection = word_field(line, "connection", CONNECTIONS, replica->connection);
        replica->closing = word_field(line, "connection", CLOSINGS, replica->closing);
        replica->peer_role = word_field(line, "role", ROLES, replica->peer_role);
    } else if (text_is(line->object, "peer-device")) {
        replica->replication = word_field(line, "replication", REPLICATIONS, replica->replication);
        if (field(line, "replication") != NULL)
            replica->verifying = text_starts(field(line, "replication"), "Verify");
        replica->peer_disk = word_field(line, "peer-disk", DISKS, replica->peer_disk);
        replica->out_of_sync_kb = text_int_or(field(line, "out-of-sync"), replica->out_of_sync_kb);
        int64_t sent;
        int64_t received;
        if (text_to_int(field(line, "sent"), 0, INT64_MAX / 2, &sent) &&
            text_to_int(field(line, "received"), 0, INT64_MAX / 2, &received))
            replica->moved_kb = sent + received;
    }
}

bool drbd_parse_proc(const char *text, int minor, struct replica *replica)
{
    char connection[32];
    char peer_role[32];
    char disk[32];
    char peer_disk[32];
    const char *line = strstr(text, text_of("\n%2d: cs:", minor).s);
    if (line == NULL || sscanf(line, "%*s cs:%31s ro:%*[^/]/%31s ds:%31[^/]/%31s", connection, peer_role,
                               disk, peer_disk) != 4)
        return false;
    char out_of_sync[24] = "";
    const char *counter = strstr(line, " oos:");
    if (counter != NULL)
        sscanf(counter, " oos:%23[0-9]", out_of_sync);
    /* One word stands for both the connection and the replication. */
    int replication =
        text_is(connection, "Connected") ? REPLICATION_ESTABLISHED : word_of(connection, REPLICATIONS);
    *replica =
        (struct replica){.peer_role = word_of(peer_role, ROLES),
                         .disk = word_of(disk, DISKS),
                         .peer_disk = word_of(peer_disk, DISKS),
                         .replication = replication != REPLICATION_OTHER ? replication : REPLICATION_OFF,
                         .out_of_sync_kb = text_int_or(out_of_sync, 0)};
    return true;
}

#define WORD "%31[A-Za-z]"

bool drbd_parse_steady(const char *text, int minor, struct replica *replica)
{
    char connection[32];
    char role[32];
    char peer_role[32];
    char disk[32];
    char peer_disk[32];
    char flags[8];
    char out_of_sync[24];
    const char *line = strstr(text, text_of("\n%2d: cs:", minor).s);
    const char *counter = line != NULL ? strstr(line, " oos:") : NULL;
    if (counter == NULL ||
        sscanf(line, "%*s cs:" WORD "%*[ ]ro:" WORD "/" WORD "%*[ ]ds:" WORD "/" WORD "%*[ C]%7s", connection,
               role, peer_role, disk, peer_disk, flags) != 6 ||
        sscanf(counter, " oos:%23[0-9]", out_of_sync) != 1 || (flags[0] != 'r' && flags[0] != 's'))
        return false;
    bool connected =
        text_is(connection, "Connected") && text_is(disk, "UpToDate") && text_is(peer_disk, "UpToDate");
    bool trying = text_is(connection, "WFConnection");
    if ((!connected && !trying && !text_is(connection, "StandAlone")) || word_of(role, ROLES) == ROLE_NONE ||
        word_of(disk, DISKS) < DISK_INCONSISTENT)
        return false;
    *replica = (struct replica){.role = word_of(role, ROLES),
                                .peer_role = word_of(peer_role, ROLES),
                                .disk = word_of(disk, DISKS),
                                .peer_disk = word_of(peer_disk, DISKS),
                                .connection = connected ? CONNECTION_CONNECTED
                                              : trying  ? CONNECTION_TRYING
                                                        : CONNECTION_STANDALONE,
                                .replication = connected ? REPLICATION_ESTABLISHED : REPLICATION_OFF,
                                .frozen = flags[0] == 's',
                                .out_of_sync_kb = text_int_or(out_of_sync, 0)};
    return true;
}
