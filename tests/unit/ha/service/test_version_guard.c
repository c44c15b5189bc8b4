#include <fcntl.h>

#include "base/file.h"
#include "ha/service/version_guard.h"
#include "system/broker/release.h"
#include "tests/unit/check.h"

static struct text start(const char *program, const char *version)
{
    AUTO_CLOSE int volume = open(".", O_PATH | O_DIRECTORY);
    json_auto_t *started = must(json_pack("{ss ss}", "program", program, "version", version));
    return version_guard_compare(text_of("/proc/self/fd/%d/record.json", volume).s, started, true);
}

TEST(releases_are_ordered_by_the_brokers_own_number)
{
    CHECK(release_older("7.2.9", "7.2.10"));
    CHECK(release_older("5:7.0.15-1~deb12u1", "7.2.0-1"));
    CHECK(release_older("3.13", "3.13.1"));
    CHECK(!release_older("10.0.0", "9.9.9"));
    CHECK(!release_older("8.1.1+dfsg1-3", "8.1.1+dfsg1-3+deb13u1"));
    CHECK(!release_older("", "1.0"));
    CHECK(!release_older("1.0", ""));
}

TEST(the_store_remembers_its_newest_broker)
{
    CHECK_TEXT(start("valkey-server", "7.2.5").s, "");
    CHECK_TEXT(start("valkey-server", "8.1.1").s, "");
    for (int again = 0; again < 2; again++)
        CHECK_TEXT(start("valkey-server", "7.2.5").s,
                   "valkey-server 7.2.5 was started on a store that 8.1.1 has opened");
    CHECK_TEXT(start("valkey-server", "").s, "");
    CHECK_HAS(start("valkey-server", "8.0.0").s, "8.1.1 has opened");
    CHECK_TEXT(start("valkey-server", "8.1.1").s, "");
}

TEST(another_program_or_a_damaged_record_begins_afresh)
{
    CHECK_TEXT(start("valkey-server", "8.1.1").s, "");
    CHECK_TEXT(start("redis-server", "7.0.15").s, "");
    CHECK_HAS(start("redis-server", "6.2.0").s, "7.0.15 has opened");
    CHECK_OK(file_write("record.json", "{", 0644, &problem));
    CHECK_TEXT(start("redis-server", "6.2.0").s, "");
    CHECK_HAS(start("redis-server", "6.0.0").s, "6.2.0 has opened");
}

TEST(a_program_takes_the_store_over_only_by_answering)
{
    CHECK_TEXT(start("redis-server", "").s, "");
    json_auto_t *other = must(json_pack("{ss ss}", "program", "valkey-server", "version", "8.1.1"));
    for (int answered = 0; answered < 2; answered++) {
        version_guard_compare("./record.json", other, answered);
        json_auto_t *record = json_read_file("record.json", &problem);
        CHECK_TEXT(json_text(record, "program"), answered ? "valkey-server" : "redis-server");
    }
}
