#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"
#include "state/journal/follow.h"
#include "state/journal/journal.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define DAEMON "s/journal"
#define ROUTER "s/journals/router"

static void say_of(const char *directory, const char *qm, enum notice_kind kind)
{
    static int64_t wall = 1769851800000;
    struct journal *journal = must(journal_open(directory, 1024, NULL));
    struct notice notice = notice_make(kind, (struct notice_fields){qm, "beta", "eth13", "now"});
    journal_add(journal, &notice, wall++);
    CHECK_OK(journal_flush(journal, &problem));
    journal_close(journal);
}

static void say(enum notice_kind kind)
{
    say_of(DAEMON, "QM1", kind);
}

/* Takes up to `count` records, as "NUMBER:ID", with the journal's name unless that is mqhad. */
static struct text take(struct follow *follow, int count)
{
    struct text taken = {""};
    for (const json_t *record; count-- > 0 && (record = follow_next(follow)) != NULL; follow_done(follow)) {
        const char *journal = json_text(record, "journal");
        TEXT_APPEND(taken.s, "%s%s%d:%s", taken.s[0] != '\0' ? " " : "",
                    text_is(journal, "mqhad") ? "" : journal, (int)json_int(record, "seq"),
                    json_text(record, "id"));
    }
    return taken;
}

/* The same from a fresh start. */
static struct text run(int count)
{
    struct follow *follow = must(follow_open("s", "test", NULL));
    struct text taken = take(follow, count);
    follow_close(follow);
    return taken;
}

TEST(a_first_start_gives_the_alarms_that_stand)
{
    say(NOTICE_HEARTBEAT_DOWN);
    say(NOTICE_PEER_DOWN);
    say(NOTICE_HEARTBEAT_UP);
    say(NOTICE_FORCED);
    say_of(DAEMON, "GONE", NOTICE_REPLICATION_DOWN);
    say_of(DAEMON, "GONE", NOTICE_REMOVED);
    say(STATUS_PARTITIONED);
    for (int i = 0; i < 20; i++)
        say(NOTICE_PRIMARY);
    CHECK_TEXT(run(0).s, "");
    say(STATUS_NORMAL);
    CHECK_TEXT(run(1).s, "2:AMQ3906S");
    CHECK_TEXT(run(9).s, "7:AMQ3596S 28:AMQ3599I");
    CHECK_TEXT(run(9).s, "");
}

TEST(a_record_stays_until_it_is_done)
{
    struct follow *follow = must(follow_open("s", "test", NULL));
    CHECK(follow_next(follow) == NULL);
    say(NOTICE_PRIMARY);
    say(NOTICE_SECONDARY);
    const json_t *record = follow_next(follow);
    CHECK(json_int(record, "seq") == 1 && follow_next(follow) == record);
    follow_close(follow);
    CHECK_TEXT(run(1).s, "1:AMQ3902I");
    CHECK_TEXT(run(9).s, "2:AMQ3903I");
}

TEST(it_wakes_for_each_notice_through_rotations)
{
    say(NOTICE_PRIMARY);
    struct follow *follow = must(follow_open("s", "test", NULL));
    struct pollfd changed = {.fd = follow_fd(follow), .events = POLLIN};
    for (int number = 2; number < 30; number++) {
        CHECK(follow_next(follow) == NULL && poll(&changed, 1, 0) == 0);
        say(NOTICE_PRIMARY);
        CHECK_INT(poll(&changed, 1, 0), 1);
        CHECK_TEXT(take(follow, 9).s, text_of("%d:AMQ3902I", number).s);
    }
    follow_close(follow);
}

TEST(journals_are_merged_by_time_and_a_new_one_is_given_whole)
{
    run(0);
    say_of(ROUTER, "QM1", NOTICE_PRIMARY);
    say(NOTICE_PEER_DOWN);
    say_of(ROUTER, "QM1", NOTICE_SECONDARY);
    say(NOTICE_PEER_UP);
    CHECK_TEXT(run(3).s, "router1:AMQ3902I 1:AMQ3906S router2:AMQ3903I");
    CHECK_TEXT(run(9).s, "2:AMQ3907I");
}

TEST(the_end_of_an_alarm_outlives_its_rotation)
{
    run(0);
    say(NOTICE_PEER_DOWN);
    CHECK_TEXT(run(9).s, "1:AMQ3906S");
    say(NOTICE_PEER_UP);
    say(NOTICE_FROZEN);
    for (int i = 0; i < 20; i++)
        say(NOTICE_PRIMARY);
    json_auto_t *kept = journal_read(DAEMON, 0, NULL);
    int first = (int)json_int(json_array_get(kept, 0), "seq");
    REQUIRE(CHECK(first > 4));

    struct follow *follow = must(follow_open("s", "test", NULL));
    CHECK_HAS(json_text(follow_next(follow), "text"), text_of("numbers 2 to %d of mqhad", first - 1).s);
    follow_close(follow);
    CHECK_TEXT(run(2).s, "0:MQHA1110W 2:AMQ3907I");
    CHECK_TEXT(run(2).s, text_of("3:MQHA1010S %d:AMQ3902I", first).s);
}

TEST(a_replaced_journal_is_given_from_its_start)
{
    static const char *const expected[] = {"0:MQHA1111W 1:AMQ3903I", "0:MQHA1111W 1:AMQ3903I 2:AMQ3903I",
                                           "0:MQHA1111W 1:AMQ3903I 2:AMQ3903I 3:AMQ3903I"};
    for (size_t count = 1; count <= COUNT(expected); count++) {
        check_row("%zu notices in place of 2", count);
        CHECK(file_remove_tree("s", NULL));
        say(NOTICE_PRIMARY);
        say(NOTICE_PRIMARY);
        run(0);
        CHECK(file_remove_tree(DAEMON, NULL));
        CHECK_TEXT(run(9).s, "");
        for (size_t i = 0; i < count; i++)
            say(NOTICE_SECONDARY);
        CHECK_TEXT(run(9).s, expected[count - 1]);
        CHECK_TEXT(run(9).s, "");
    }
}

TEST(cursors_that_cannot_be_used)
{
    say(NOTICE_PEER_DOWN);
    say(NOTICE_PRIMARY);
    CHECK_TEXT(run(9).s, "1:AMQ3906S");
    put_file("s/cursors/test.json", "{\"journals\": ");
    CHECK_TEXT(run(9).s, "1:AMQ3906S");
    CHECK_OK(follow_forget("s", "test", &problem));
    CHECK_TEXT(run(9).s, "1:AMQ3906S");

    struct follow *follow = must(follow_open("s", "test", NULL));
    CHECK_FAILS(follow_open("s", "test", &problem), FAULT_TIMEOUT, "test.lock");
    follow_close(follow);
    put_file("s/cursors/test.json", "{\"format\": 2}");
    CHECK_FAILS(follow_open("s", "test", &problem), FAULT_FAILED, "upgrade");
}

TEST(a_full_disk_holds_nothing_up)
{
    struct follow *follow = must(follow_open("s", "test", NULL));
    say(NOTICE_PRIMARY);
    say(NOTICE_SECONDARY);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    struct text taken = take(follow, 9);
    setrlimit(RLIMIT_FSIZE, &usual);
    follow_close(follow);
    CHECK_TEXT(taken.s, "1:AMQ3902I 2:AMQ3903I");
    CHECK_TEXT(run(9).s, taken.s);
}
