#include <string.h>

#include "base/clock.h"
#include "tests/unit/check.h"

TEST(formatting_cuts_and_says_so)
{
    char buffer[6];
    CHECK(TEXT_COPY(buffer, "abcde"));
    CHECK(!TEXT_COPY(buffer, "abcdef"));
    CHECK_TEXT(buffer, "abcde");
    CHECK(!TEXT_APPEND(buffer, "x"));
    CHECK(TEXT_FORMAT(buffer, "%d", 12) && TEXT_APPEND(buffer, "%c", 'x'));
    CHECK_TEXT(buffer, "12x");
    CHECK_INT(strlen(text_of("%500s", "").s), 383);
}

TEST(null_matches_nothing)
{
    CHECK(!text_is(NULL, NULL) && !text_is("", NULL) && text_is("", ""));
    CHECK(!text_starts(NULL, "") && text_starts("abc", "ab") && !text_starts("ab", "abc"));
    CHECK(!text_ends(NULL, "") && text_ends("abc", "bc") && !text_ends("bc", "abc"));
    const char *const names[] = {NULL, "a", "b"};
    CHECK_INT(text_index("b", names, 3), 2);
    CHECK_INT(text_index(NULL, names, 3), -1);
}

TEST(numbers_are_whole_and_in_range)
{
    static const char *const bad[] = {"",    "-",   "+1", " 1", "1 ",  "1.0",
                                      "0x1", "1e1", "11", "-6", "--1", NULL};
    int64_t value = 99;
    for (size_t i = 0; i < COUNT(bad); i++) {
        check_row("%zu", i);
        CHECK(!text_to_int(bad[i], -5, 10, &value) && value == 99);
    }
    CHECK(text_to_int("-5", -5, 10, &value) && value == -5);
    CHECK(text_to_int("010", -5, 10, &value) && value == 10);
    CHECK_INT(text_int_or("9223372036854775807", 0), INT64_MAX);
    CHECK_INT(text_int_or("9223372036854775808", 7), 7);
}

TEST(booleans_in_any_case)
{
    static const char *const words[][2] = {
        {"No", "YES"}, {"false", "True"}, {"OFF", "on"}, {"n", "Y"}, {"0", "1"}};
    bool value = true;
    for (size_t i = 0; i < COUNT(words); i++) {
        check_row("%s", words[i][0]);
        CHECK(text_to_bool(words[i][0], &value) && !value);
        CHECK(text_to_bool(words[i][1], &value) && value);
    }
    CHECK(!text_to_bool("maybe", &value) && !text_to_bool("", &value) && !text_to_bool(NULL, &value));
}

TEST(text_for_people)
{
    CHECK_TEXT(text_trim(text_of(" \t a b\r\n").s), "a b");
    CHECK_TEXT(text_trim(text_of("  ").s), "");
    CHECK_TEXT(text_printable("a\033[1m\n\xc3\xa9~").s, "a?[1m???~");
    CHECK_TEXT(text_printable(text_of("%0161d", 0).s).s + 158, "00...");
    CHECK_TEXT(clock_iso(1769851800250).s, "2026-01-31T09:30:00.250Z");

    static const struct {
        uint64_t bytes;
        const char *text;
    } sizes[] = {{0, "0KB"}, {1023, "1023B"}, {1024, "1KB"}, {68157440, "65MB"}, {2147483648, "2.0GB"}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        CHECK_TEXT(text_bytes(sizes[i].bytes).s, sizes[i].text);
}

/* Volume names contain it, so it may never change. */
TEST(the_hash_is_fnv_1a)
{
    CHECK(text_hash("") == UINT64_C(0xcbf29ce484222325));
    CHECK(text_hash("foobar") == UINT64_C(0x85944171f73967e8));
}

TEST(an_error_can_quote_itself)
{
    error_set(&problem, FAULT_FAILED, "inner");
    error_set(&problem, FAULT_REFUSED, "outer: %s", problem.text);
    CHECK_TEXT(problem.text, "outer: inner");
    CHECK_INT(problem.kind, 4);
}

TEST(a_cut_is_visible_and_splits_no_character)
{
    CHECK_TEXT(text_of("/%0*d", TEXT_MAX - 1, 7).s + TEXT_MAX - 3, "007");
    CHECK_TEXT(text_of("%0*d", TEXT_MAX + 1, 7).s + TEXT_MAX - 4, "0...");
    CHECK_TEXT(text_of("%0*d\xe2\x82\xac and more", TEXT_MAX - 5, 7).s + TEXT_MAX - 6, "7.....");
    CHECK(text_starts(text_of("cannot open /a/b: %0400d", 0).s, "cannot open /a/b: 0"));
    error_set(&problem, FAULT_FAILED, "%01000d", 0);
    CHECK(text_ends(problem.text, "0..."));
}
