#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "state/journal/journal.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define CURRENT "j/notices.jsonl"
#define PREVIOUS "j/notices.1.jsonl"

static struct journal *open_journal(void)
{
    return must(journal_open("j", 2048, NULL));
}

static int64_t add(struct journal *journal, enum notice_kind kind)
{
    struct notice notice = notice_make(kind, (struct notice_fields){"QM1", "beta", "eth21", NULL});
    return journal_add(journal, &notice, 1769851800250);
}

/* Opens, stores `count` notices and closes. Gives the last number. */
static int64_t store(enum notice_kind kind, int count)
{
    struct journal *journal = open_journal();
    int64_t number = 0;
    while (count-- > 0)
        number = add(journal, kind);
    CHECK_OK(journal_flush(journal, &problem));
    journal_close(journal);
    return number;
}

static struct text numbers(int64_t after)
{
    json_auto_t *records = journal_read("j", after, &problem);
    CHECK_OK(records);
    struct text text = {""};
    for (size_t i = 0; i < json_array_size(records); i++)
        TEXT_APPEND(text.s, "%s%d", i > 0 ? " " : "", (int)json_int(json_array_get(records, i), "seq"));
    return text;
}

static off_t size_of(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info.st_size : 0;
}

static void append_raw(const char *text)
{
    FILE *out = must(fopen(CURRENT, "ae"));
    fputs(text, out);
    fclose(out);
}

/* Nothing may be printed while this is in force, in case the output is a file. */
static bool flush_with_room_for(struct journal *journal, off_t bytes)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, usual.rlim_max});
    bool flushed = journal_flush(journal, &problem);
    setrlimit(RLIMIT_FSIZE, &usual);
    return flushed;
}

TEST(the_stored_form)
{
    store(NOTICE_HEARTBEAT_DOWN, 1);
    AUTO_FREE char *text = file_read(CURRENT, &problem);
    CHECK_TEXT(
        text, "{\"format\":1,\"after\":0,\"latest\":{}}\n"
              "{\"seq\":1,\"time\":\"2026-01-31T09:30:00.250Z\",\"id\":\"AMQ3904E\",\"severity\":\"error\","
              "\"subject\":\"heartbeat:eth21\",\"text\":\"HA heartbeat connection to secondary appliance "
              "'beta' using interface 'eth21' is unavailable\",\"node\":\"beta\",\"interface\":\"eth21\"}\n");
}

TEST(numbers_continue_after_reopening)
{
    CHECK_TEXT(numbers(0).s, "");
    CHECK_INT(store(NOTICE_PRIMARY, 2), 2);
    CHECK_INT(store(NOTICE_SECONDARY, 2), 4);
    CHECK_TEXT(numbers(0).s, "1 2 3 4");
    CHECK_TEXT(numbers(3).s, "4");
}

TEST(rotation_bounds_the_size_and_keeps_numbers_and_subjects)
{
    store(NOTICE_PEER_DOWN, 1);
    for (int round = 1; round <= 20; round++) {
        CHECK_INT(store(STATUS_NORMAL, 5), 1 + 5 * round);
        CHECK(size_of(CURRENT) < 2048 + 512 && size_of(PREVIOUS) < 2048 + 512);
    }
    json_auto_t *records = journal_read("j", 0, &problem);
    size_t count = json_array_size(records);
    CHECK(count > 10 && count < 30);
    for (size_t i = 0; i < count; i++)
        CHECK_INT(json_int(json_array_get(records, i), "seq"), 102 - count + i);

    struct journal *journal = open_journal();
    CHECK_TEXT(json_text(json_object_get(journal_latest(journal), "peer"), "id"), "AMQ3906S");
    CHECK_INT(json_int(json_object_get(journal_latest(journal), "status:QM1"), "seq"), 101);
    journal_close(journal);
}

TEST(a_power_cut_in_the_middle_of_a_rotation)
{
    store(NOTICE_PRIMARY, 2);
    CHECK(rename(CURRENT, PREVIOUS) == 0);
    CHECK_INT(store(NOTICE_SECONDARY, 1), 3);
    CHECK_TEXT(numbers(0).s, "1 2 3");
}

TEST(a_torn_tail_is_dropped)
{
    store(NOTICE_PRIMARY, 2);
    append_raw("{\"seq\":3,\"ti");
    CHECK_TEXT(numbers(0).s, "1 2");
    CHECK_INT(store(NOTICE_SECONDARY, 1), 3);
    CHECK_TEXT(numbers(0).s, "1 2 3");
}

TEST(a_damaged_line_hides_no_other)
{
    store(NOTICE_PRIMARY, 1);
    append_raw("\xff\x01 not JSON\n\n[1]\n{\"seq\":\"x\"}\n");
    CHECK_INT(store(NOTICE_SECONDARY, 1), 2);
    CHECK_TEXT(numbers(0).s, "1 2");
}

TEST(notices_wait_out_a_full_disk)
{
    store(NOTICE_PRIMARY, 1);
    struct journal *journal = open_journal();
    add(journal, NOTICE_SECONDARY);
    off_t room = size_of(CURRENT) + 20;
    CHECK_FAILS(flush_with_room_for(journal, room), FAULT_FAILED, "cannot write " CURRENT);
    add(journal, NOTICE_NO_ROLE);
    CHECK_FAILS(flush_with_room_for(journal, room), FAULT_FAILED, "cannot write " CURRENT);
    CHECK_TEXT(numbers(0).s, "1");
    CHECK_OK(journal_flush(journal, &problem));
    CHECK_TEXT(numbers(0).s, "1 2 3");
    journal_close(journal);
}

TEST(a_full_backlog_drops_its_oldest)
{
    struct journal *journal = open_journal();
    for (int i = 0; i < 10002; i++)
        add(journal, NOTICE_PRIMARY);
    CHECK(!flush_with_room_for(journal, 450));
    CHECK_TEXT(numbers(0).s, "3 4");
    journal_close(journal);
}

TEST(a_newer_format_is_refused_and_left_alone)
{
    static const char newer[] = "{\"format\":2}\nwhatever follows";
    CHECK_OK(file_write(CURRENT, newer, 0644, &problem));
    CHECK_FAILS(journal_open("j", 2048, &problem), FAULT_FAILED, "has format 2");
    CHECK_FAILS(journal_read("j", 0, &problem), FAULT_FAILED, "upgrade this node");
    CHECK_INT(size_of(CURRENT), strlen(newer));
}

TEST(a_number_without_a_successor_is_damage)
{
    CHECK_OK(file_write(CURRENT, "{\"seq\":1}\n{\"seq\":9223372036854775807}\n", 0644, &problem));
    REQUIRE(CHECK_TEXT(numbers(0).s, "1"));
    CHECK_INT(store(STATUS_NORMAL, 1), 2);
}
