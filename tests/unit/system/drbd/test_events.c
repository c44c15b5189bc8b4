#include <stdlib.h>
#include <string.h>

#include "system/drbd/events.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* On the heap at its exact size, so that the sanitizer sees a read past the end. */
static enum drbd_line_kind apply(const char *text, struct replica *replica)
{
    AUTO_FREE char *copy = must(strdup(text));
    struct drbd_line line = drbd_parse_line(copy);
    drbd_apply_line(&line, replica);
    return line.kind;
}

TEST(lines_that_change_nothing)
{
    static const struct {
        const char *text;
        enum drbd_line_kind kind;
    } rows[] = {
        {"exists -", DRBD_LINE_COMPLETE},
        {"2026-01-31T09:30:00.000000+00:00 exists -\r\n", DRBD_LINE_COMPLETE},
        {"- skipped 3", DRBD_LINE_SKIPPED},
        {"2026-01-31T09:30:00.000000+00:00 - skipped 3", DRBD_LINE_SKIPPED},
        {"", DRBD_LINE_OTHER},
        {" \t\n", DRBD_LINE_OTHER},
        {"2026", DRBD_LINE_OTHER},
        {"change", DRBD_LINE_OTHER},
        {"change resource role:Secondary", DRBD_LINE_OTHER},
        {"call helper name:qm helper:fence-peer", DRBD_LINE_OTHER},
        {"rename resource name:qm role:Secondary", DRBD_LINE_OTHER},
        {"change resource name:qm : :: role novel:yes", DRBD_LINE_OBJECT},
        {"destroy path name:qm local:ipv4:192.0.2.1:7800", DRBD_LINE_OBJECT},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].text);
        struct replica replica = replica_of(PRIMARY_IN_SYNC);
        CHECK_INT(apply(rows[i].text, &replica), rows[i].kind);
        CHECK_TEXT(replica_text(&replica).s, PRIMARY_IN_SYNC);
    }
}

TEST(a_connection_is_closing_until_drbd_tries_again_or_gives_up)
{
    static const struct {
        const char *text;
        bool closing;
    } steps[] = {{"change connection name:qm connection:NetworkFailure", true},
                 {"change connection name:qm role:Unknown", true},
                 {"change connection name:qm connection:Unconnected", false},
                 {"change connection name:qm connection:Disconnecting", true},
                 {"destroy connection name:qm", false}};
    struct replica replica = replica_of(PRIMARY_IN_SYNC);
    for (size_t i = 0; i < COUNT(steps); i++) {
        check_row("%s", steps[i].text);
        apply(steps[i].text, &replica);
        CHECK(replica.closing == steps[i].closing);
    }
}

TEST(words_that_the_traces_lack)
{
    static const char *const rows[][2] = {
        {"change peer-device name:qm replication:VerifyS", "Connected Established"},
        {"change peer-device name:qm replication:PausedSyncS", "Connected Source"},
        {"change peer-device name:qm replication:PausedSyncT", "Connected Target"},
        {"change peer-device name:qm replication:StartingSyncT", "Connected BeforeTarget"},
        {"change peer-device name:qm replication:Ahead", "Connected Other"},
        {"change device name:qm disk:Novel", " Unknown/UpToDate"},
        {"change connection name:qm connection:BrokenPipe", " Trying "},
        {"change resource name:qm suspended:user,fencing", " frozen"},
        {"destroy resource name:qm", REPLICA_DOWN},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct replica replica = replica_of(PRIMARY_IN_SYNC);
        apply(rows[i][0], &replica);
        CHECK_HAS(replica_text(&replica).s, rows[i][1]);
    }
}

TEST(counters_ignore_what_is_no_number)
{
    struct replica replica = {0};
    apply("exists device name:qm size:262100", &replica);
    apply("exists peer-device name:qm out-of-sync:8208", &replica);
    apply("change device name:qm size:99999999999999999999", &replica);
    apply("change peer-device name:qm out-of-sync:", &replica);
    CHECK_INT(replica.size_kb, 262100);
    CHECK_INT(replica.out_of_sync_kb, 8208);
}

TEST(garbage_leaves_a_valid_state)
{
    static const char *const starts[] = {"", "change resource name:qm ", "exists peer-device name:qm ",
                                         "destroy ", "1 create device name:qm "};
    static const char *const pieces[] = {" ",
                                         " ",
                                         ":",
                                         "-",
                                         "\t",
                                         "\xff",
                                         "%s%n",
                                         "name:",
                                         " role:",
                                         " disk:",
                                         " replication:",
                                         " size:",
                                         " a:b",
                                         "Primary",
                                         "9999999999"};
    unsigned short seed[3] = {1, 2, 3};
    struct replica replica = {0};
    for (int round = 0; round < 5000; round++) {
        char text[4096];
        TEXT_COPY(text, starts[(size_t)nrand48(seed) % COUNT(starts)]);
        for (long left = nrand48(seed) % 200; left > 0; left--)
            TEXT_APPEND(text, "%s", pieces[(size_t)nrand48(seed) % COUNT(pieces)]);
        check_row("%s", text);
        apply(text, &replica);
        REQUIRE(CHECK(replica.role <= ROLE_PRIMARY && replica.disk <= DISK_UP_TO_DATE &&
                      replica.replication <= REPLICATION_OTHER));
    }
}

TEST(a_verification_leaves_the_copies_in_sync)
{
    static const struct {
        const char *text;
        bool verifying, in_sync;
    } steps[] = {
        {"change peer-device name:qm replication:VerifyS", true, true},
        {"change peer-device name:qm out-of-sync:4", true, true},
        {"change peer-device name:qm replication:Established", false, true},
        {"change peer-device name:qm replication:VerifyT", true, true},
        {"destroy peer-device name:qm", false, false},
    };
    struct replica replica = replica_of(PRIMARY_IN_SYNC);
    for (size_t i = 0; i < COUNT(steps); i++) {
        check_row("%s", steps[i].text);
        apply(steps[i].text, &replica);
        CHECK(replica.verifying == steps[i].verifying && replica_in_sync(&replica) == steps[i].in_sync);
    }
}

TEST(traffic_counts_both_ways)
{
    char text[] = "exists peer-device name:qm volume:0 received:30 sent:12 out-of-sync:7";
    struct drbd_line line = drbd_parse_line(text);
    struct replica replica = {0};
    drbd_apply_line(&line, &replica);
    CHECK_INT(replica.moved_kb, 42);
}

TEST(the_proc_file_gives_each_minor_its_own_state)
{
    static const char text[] = "version: 8.4.11 (api:1/proto:86-101)\n\n"
                               "100: cs:WFSyncUUID ro:Secondary/Primary ds:Outdated/UpToDate C r-----\n"
                               "    ns:0 nr:8 dw:8 dr:0 al:0 bm:0 lo:0 pe:0 ua:0 ap:0 ep:1 wo:f oos:4100\n"
                               "101: cs:Unconfigured\n"
                               "102: cs:WFBitMapS ro:Primary/Secondary ds:UpToDate/Consistent C r-----\n"
                               "103: cs:StandAlone ro:Secondary/Unknown ds:Inconsistent/DUnknown   r-----\n";
    struct replica replica;
    CHECK(drbd_parse_proc(text, 100, &replica) && replica.replication == REPLICATION_BEFORE_TARGET &&
          replica.disk == DISK_OUTDATED && replica.peer_disk == DISK_UP_TO_DATE);
    CHECK_INT(replica.out_of_sync_kb, 4100);
    CHECK_INT(replica.peer_role, ROLE_PRIMARY);
    CHECK(drbd_parse_proc(text, 102, &replica) && replica.replication == REPLICATION_SOURCE);
    CHECK_INT(replica.peer_role, ROLE_SECONDARY);
    CHECK(drbd_parse_proc(text, 103, &replica) && !replica_replicating(&replica) &&
          replica.disk == DISK_INCONSISTENT);
    CHECK(!drbd_parse_proc(text, 101, &replica) && !drbd_parse_proc(text, 104, &replica));
}

TEST(only_a_steady_state_is_taken_from_the_proc_file)
{
#define MINOR(line) line "\n    ns:0 nr:0 dw:0 dr:0 al:0 bm:0 lo:0 pe:0 ua:0 ap:0 ep:1 wo:f oos:12\n"
    // clang-format off
    static const char text[] = "version: 8.4.11 (api:1/proto:86-101)\n\n"
        MINOR("100: cs:Connected ro:Secondary/Primary ds:UpToDate/UpToDate C r-----")
        MINOR("101: cs:WFConnection ro:Primary/Unknown ds:UpToDate/DUnknown C s-----")
        "102: cs:Unconfigured\n"
        MINOR("103: cs:StandAlone ro:Primary/Unknown ds:UpToDate/Outdated   r-----")
        MINOR("104: cs:Connected ro:Primary/Secondary ds:UpToDate/Diskless C r-----")
        MINOR("105: cs:WFConnection ro:Secondary/Unknown ds:Consistent/DUnknown C r-----")
        MINOR("106: cs:VerifyS ro:Primary/Secondary ds:UpToDate/UpToDate C r-----");
    // clang-format on
    struct replica replica;
    CHECK(drbd_parse_steady(text, 100, &replica) && replica_in_sync(&replica) &&
          replica.role == ROLE_SECONDARY && replica.peer_role == ROLE_PRIMARY &&
          replica.out_of_sync_kb == 12);
    CHECK(drbd_parse_steady(text, 101, &replica) && replica.frozen && replica.role == ROLE_PRIMARY &&
          replica.peer_role == ROLE_NONE && replica.peer_disk == DISK_UNKNOWN &&
          replica.connection == CONNECTION_TRYING && !replica_replicating(&replica));
    CHECK(drbd_parse_steady(text, 103, &replica) && replica_ahead(&replica) && !replica.frozen &&
          replica.connection == CONNECTION_STANDALONE);
    CHECK(drbd_parse_steady(text, 105, &replica) && replica.disk == DISK_CONSISTENT);
    static const int unsteady[] = {102, 104, 106, 107};
    for (size_t i = 0; i < COUNT(unsteady); i++)
        CHECK(!drbd_parse_steady(text, unsteady[i], &replica));
}
