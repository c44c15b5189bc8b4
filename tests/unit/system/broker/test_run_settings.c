#include "system/broker/run_settings.h"
#include "tests/unit/check.h"

TEST(memory_reads_like_any_size)
{
    static const char *const spellings[] = {"512M", "512 MiB", "0.5gb", ".5G", "524288K", "+512M"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        struct run_settings settings = {0};
        CHECK_OK(run_settings_set(&settings, "memory", spellings[i], &problem));
        CHECK_INT(settings.memory_mb, 512);
    }
}

TEST(a_repeat_cannot_be_applied_but_one_that_was_still_starts)
{
    static const char *const rows[][2] = {
        {"[run]\nwarm_standby = no\n\nwarm_standby = yes",
         "f, line 4: warm_standby is set twice, here and on line 2"},
        {"[run]\nenvironment = A=hush\nenvironment = a=1\nenvironment = A=hush",
         "f, line 4: the variable A is set twice, here and on line 2"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        CHECK_OK(run_settings_parse("f", rows[i][0], &(struct run_settings){0}, &problem));
        CHECK_FAILS(run_settings_check("f", rows[i][0], &problem), FAULT_USAGE, rows[i][1]);
        CHECK_LACKS(problem.text, "hush");
    }
    CHECK_OK(run_settings_check("f", "[run]\nenvironment = A=1\nenvironment = AB=1", &problem));
    CHECK_FAILS(
        run_settings_parse("f", "[run]\nmemory = 1G\nmemory = 2G", &(struct run_settings){0}, &problem),
        FAULT_USAGE, "f, line 3: memory is set twice, here and on line 2");
}

TEST(variables_read_as_people_write_them)
{
    static const char *const rows[][2] = {
        {"export A=b", "A=b\n"},
        {"\xef\xbb\xbf# c\r\n; c\r\n\r\n\texport\t A = b c \r\nB=\rexport=1\n", "A=b c\nB=\nexport=1\n"},
        {"A=b # c\nB=b#c\nC=#c\nD= # c", "A=b\nB=b#c\nC=#c\nD=\n"},
        {"A=\"b=c d\" # c\nB='it\"s'\nC=\"\"\nD=it's\nE=' b'", "A=b=c d\nB=it\"s\nC=\nD=it's\nE= b\n"},
        {"A=\"\\\"\\\\\\$\\n\"\nB='\\$'\nC=\\$HOME", "A=\"\\$\\n\nB=\\$\nC=\\$HOME\n"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct run_settings settings = {0};
        CHECK_OK(run_settings_add_variables(&settings, "f", rows[i][0], &problem));
        CHECK_TEXT(settings.environment, rows[i][1]);
    }
}

TEST(a_wrong_variable_is_refused_with_its_line_and_without_its_value)
{
    static const char *const rows[][2] = {
        {"A=1\r\nhush", "f, line 2: write the environment variable as NAME=VALUE"},
        {"export hush", "f, line 1: write"},
        {"my hush=1", "f, line 1: write"},
        {"A=\"hush\nhush\"", "f, line 1: put the quotes around the whole value"},
        {"A='hush'hush", "f, line 1: put the quotes"},
        {"A=\"hush #1\"", "f, line 1: a setting has at most"},
        {"A=hush\n\nexport A=hush", "f, line 3: the variable is set twice, here and on line 1"},
        {"GIVEN=hush", "f, line 1: the variable is also given with --env"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct run_settings settings = {.environment = "GIVEN=1\n"};
        CHECK_FAILS(run_settings_add_variables(&settings, "f", rows[i][0], &problem), FAULT_USAGE,
                    rows[i][1]);
        CHECK_LACKS(problem.text, "hush");
    }
}
