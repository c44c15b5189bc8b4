#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "system/mosquitto/config.h"
#include "system/mosquitto/persist.h"
#include "system/mosquitto/replay.h"
#include "system/mosquitto/save.h"
#include "tests/unit/check.h"

#define SAVE "./mosquitto.db"

/* Version 1, as volumes hold it. */
static const char STORED[] = "\x4d\x51\x4c\x01\x00\x00\x00\x20\xf1\xdb\x96\x69\x92\x66\xf1\x8f"
                             "\x01\x02\x01\x07\x5b\x00\x00\x00\x01\x63\x00\x00\x00\x01\x75\x00"
                             "\x00\x00\x01\x74\x00\x00\x00\x02\x68\x69\x00\x00\x00\x02\x01\x01";
#define STORED_SIZE (sizeof STORED - 1)

static struct redo record(enum redo_kind kind, const char *client, const char *topic, const char *payload)
{
    return (struct redo){.kind = kind,
                         .qos = 1,
                         .client = slice_of(client),
                         .topic = slice_of(topic),
                         .payload = slice_of(payload)};
}

/* A letter for each answer of redo_next. */
static struct text read_log(const char *data, size_t size)
{
    struct text seen = {""};
    struct slice rest = {data, size};
    struct redo each;
    enum redo_found found;
    do {
        found = redo_next(&rest, &each);
        TEXT_APPEND(seen.s, "%c", "RE!N"[found]);
    } while (found == REDO_RECORD || found == REDO_DAMAGED);
    return seen;
}

TEST(the_stored_format)
{
    struct slice rest = {STORED, STORED_SIZE};
    struct redo got;
    REQUIRE(CHECK_INT(redo_next(&rest, &got), REDO_RECORD));
    CHECK(got.kind == REDO_PUBLISH && got.qos == 2 && got.retain && got.port == 1883 && rest.size == 0);
    CHECK(slice_is(got.client, slice_of("c")) && slice_is(got.user, slice_of("u")) &&
          slice_is(got.topic, slice_of("t")) && slice_is(got.payload, slice_of("hi")) &&
          slice_is(got.properties, slice_of("\1\1")));
    size_t size = 0;
    AUTO_FREE char *again = redo_encode(&got, &size);
    CHECK(slice_is((struct slice){again, size}, (struct slice){STORED, STORED_SIZE}));
}

TEST(a_write_torn_anywhere_is_the_end)
{
    for (size_t kept = 0; kept < STORED_SIZE; kept++) {
        char log[3 * STORED_SIZE] = {0};
        memcpy(log, STORED, STORED_SIZE);
        memcpy(log + STORED_SIZE, STORED, kept);
        check_row("%zu bytes", kept);
        CHECK_TEXT(read_log(log, STORED_SIZE + kept).s, "RE");
        CHECK_TEXT(read_log(log, sizeof log).s, "RE");
    }
}

TEST(a_damaged_record_is_skipped)
{
    char log[3 * STORED_SIZE];
    for (size_t i = 0; i < 3; i++)
        memcpy(log + i * STORED_SIZE, STORED, STORED_SIZE);
    log[2 * STORED_SIZE - 1] ^= 1;
    CHECK_TEXT(read_log(log, sizeof log).s, "R!RE");
}

TEST(filters)
{
    static const struct {
        const char *filter, *topic;
        bool matches;
    } rows[] = {
        {"a/b", "a/b", true},   {"a/b", "a/bc", false},        {"a", "a/", false},
        {"a/", "a", false},     {"a/+", "a/", true},           {"a/+", "a", false},
        {"+", "/a", false},     {"+/+", "/a", true},           {"a/#", "a", true},
        {"#", "a/b", true},     {"a/+/#", "a", false},         {"#", "$a", false},
        {"+/b", "$a/b", false}, {"$a/#", "$a/b", true},        {"$share/g/a/+", "a/b", true},
        {"A", "a", false},      {"$share/g/#", "$a/b", false},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s on %s", rows[i].filter, rows[i].topic);
        CHECK_INT(replay_matches(slice_of(rows[i].filter), slice_of(rows[i].topic)), rows[i].matches);
    }
}

/* "client:message" for each place in a queue. */
static struct text queues(const char *path)
{
    struct text seen = {""};
    struct chunk chunk;
    AUTO_UNMAP struct slice save = {0};
    CHECK(slice_map(path, &save, NULL) && save_well_formed(save));
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);)
        if (chunk.kind == CHUNK_QUEUED)
            TEXT_APPEND(seen.s, "%.*s:%d ", (int)chunk.client.size, chunk.client.at, (int)chunk.message);
    return seen;
}

static bool start(struct persist *store)
{
    struct persist_survey found;
    return persist_recover(SAVE, "spare", &problem) && persist_open(store, SAVE, &found, &problem);
}

static bool append(struct persist *store, struct redo one)
{
    return persist_append(store, &one, &problem);
}

TEST(records_are_replayed_in_their_order)
{
    struct persist store;
    REQUIRE(CHECK_OK(start(&store)));
    const struct redo records[] = {
        record(REDO_PUBLISH, "p", "t", "1"),    record(REDO_SUBSCRIBE, "a", "t", ""),
        record(REDO_SUBSCRIBE, "a", "#", ""),   record(REDO_PUBLISH, "p", "t", "2"),
        record(REDO_UNSUBSCRIBE, "a", "#", ""), record(REDO_PUBLISH, "p", "u", "3"),
        record(REDO_PUBLISH, "p", "t", "4"),
    };
    for (size_t i = 0; i < COUNT(records); i++)
        CHECK_OK(append(&store, records[i]));
    persist_close(&store);
    for (int crashes = 0; crashes < 2; crashes++) {
        CHECK_OK(persist_recover(SAVE, "spare", &problem));
        CHECK_TEXT(queues(PERSIST_DRAFT).s, "a:2 a:4 ");
    }
}

TEST(only_a_whole_save_empties_the_log)
{
    struct persist store;
    REQUIRE(CHECK_OK(start(&store)));
    CHECK_OK(append(&store, record(REDO_SUBSCRIBE, "a", "t", "")));
    CHECK_OK(append(&store, record(REDO_PUBLISH, "p", "t", "1")));

    CHECK_OK(persist_recover(SAVE, "spare", &problem));
    CHECK(truncate(PERSIST_DRAFT, 40) == 0);
    CHECK_FAILS(append(&store, record(REDO_PUBLISH, "p", "t", "2")), FAULT_FAILED, "cut short");
    CHECK(file_missing(SAVE) && file_missing(PERSIST_DRAFT) && store.save_wanted);
    CHECK_OK(file_write(PERSIST_DRAFT ".new", "x", 0600, &problem));
    CHECK_FAILS(persist_settle(&store, &problem), FAULT_UNAVAILABLE, "could not finish");

    /* A save that comes just before a message must not take that message's record with it. */
    CHECK_OK(persist_recover(SAVE, "spare", &problem));
    CHECK_OK(append(&store, record(REDO_PUBLISH, "p", "t", "3")));
    persist_close(&store);
    CHECK_TEXT(queues(SAVE).s, "a:1 ");
    CHECK_OK(persist_recover(SAVE, "spare", &problem));
    CHECK_TEXT(queues(PERSIST_DRAFT).s, "a:1 a:2 ");
}

TEST(what_cannot_be_read_is_left_alone)
{
    struct persist store;
    struct persist_survey found;
    CHECK_FAILS(persist_open(&store, SAVE, &found, &problem), FAULT_FAILED, "must run before each start");

    CHECK_OK(file_write(SAVE, "of an earlier format", 0600, &problem));
    REQUIRE(CHECK_OK(start(&store)));
    CHECK_FAILS(append(&store, record(REDO_PUBLISH, "p", "t", "")), FAULT_UNAVAILABLE, "not yet saved");
    persist_close(&store);

    CHECK_OK(file_write_bytes(PERSIST_LOG, STORED, STORED_SIZE, 0600, &problem));
    CHECK_FAILS(start(&store), FAULT_REFUSED, "restore a backup");
    CHECK_OK(file_write_bytes(PERSIST_LOG, "\x4d\x51\x4c\x02\x00\x00\x00\x00\x00\x00\x00\x00\xc6\x59\xbd\x3d",
                              16, 0600, &problem));
    CHECK_FAILS(start(&store), FAULT_REFUSED, "upgrade mqha");
    AUTO_FREE char *save = file_read(SAVE, NULL);
    CHECK_TEXT(save, "of an earlier format");
}

/* "ACCESS:PORT" for each time that the plugin is loaded. */
static struct text loads(const char *lines)
{
    struct text seen = {""};
    struct text save;
    CHECK_OK(file_write("in", text_of("persistence true\n%s", lines).s, 0600, &problem));
    CHECK_OK(mosquitto_config_write("in", "./out", "/p.so", &save, &problem));
    AUTO_FREE char *text = must(file_read("out", NULL));
    char access[16];
    char port[16];
    for (const char *at = text; (at = strstr(at + 1, "plugin_opt_access")) != NULL;)
        if (sscanf(at, "plugin_opt_access %15s plugin_opt_port %15s", access, port) == 2)
            TEXT_APPEND(seen.s, "%s:%s ", access, port);
    return seen;
}

TEST(who_else_has_a_say_in_access)
{
    static const char *const rows[][2] = {
        {"listener 1\nlistener 2", "open:0 "},
        {"#acl_file a\n", "open:0 "},
        {"  acl_file a\r\n", "file:0 "},
        {"acl_file a\nauth_plugin b\n", "foreign:0 "},
        {"include_dir more\n", "file:0 "},
        {"per_listener_settings true\nlistener 1\nacl_file a\nlistener 2\nlistener 3\nplugin b\n",
         "file:1 open:2 foreign:3 "},
        {"per_listener_settings true\nport 1\nlistener 2\n", "foreign:0 open:2 "},
        {"persistence false\n", ""},
    };
    CHECK_OK(file_write("more/a.conf", "acl_file a", 0600, &problem));
    CHECK_OK(file_write("more/b.conf.off", "plugin b", 0600, &problem));
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        CHECK_TEXT(loads(rows[i][0]).s, rows[i][1]);
    }
}
