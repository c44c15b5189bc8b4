#include "base/file.h"
#include "base/ini.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static char entries[1024];

static bool collect(void *context, const char *section, const char *key, const char *value, struct error *err)
{
    (void)context;
    if (text_is(key, "bad"))
        return FAIL(err, FAULT_USAGE, "not that");
    return TEXT_APPEND(entries, "%s.%s=%s|", section, key, value);
}

static bool read_file(const char *path)
{
    AUTO_FREE char *text = file_read_text(path, &problem);
    return text != NULL && ini_read(path, text, NULL, collect, NULL, &problem);
}

static bool read_text(const char *text)
{
    check_row("%s", text);
    entries[0] = '\0';
    put_file("f.ini", text);
    return read_file("f.ini");
}

TEST(spelling_makes_no_difference)
{
    static const char *const spellings[] = {
        "[s]\na = One\nb = two words\n",
        "[s]\na=One\nb=two words",
        "[s]\r\na = One\r\nb = two words\r\n",
        "[s]\ra = One\rb = two words\r",
        "\xef\xbb\xbf[s]\na = One\nb = two words\n",
        "[S]\nA = One\nB = two words\n",
        "  [ s ]  \n    a = One  \n\t\tb\t=\ttwo words\t\n",
        "# c\n; c\n\n[s] # c\n  # c\na = One # c\n\nb = two words ; c\n",
        "[s]\na = \"One\"\nb = 'two words' # c\n",
    };
    for (size_t i = 0; i < COUNT(spellings); i++) {
        CHECK_OK(read_text(spellings[i]));
        CHECK_TEXT(entries, "s.a=One|s.b=two words|");
    }
}

TEST(values_keep_their_punctuation)
{
    static const char *const rows[][2] = {
        {"", ""},
        {"a =", ".a=|"},
        {"a = b#c;d", ".a=b#c;d|"},
        {"a = b = c:d", ".a=b = c:d|"},
        {"a = save \"\"", ".a=save \"\"|"},
        {"a = \"b\" \"c\"", ".a=\"b\" \"c\"|"},
        {"a = \"", ".a=\"|"},
        {"a = # nothing", ".a=|"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        CHECK_OK(read_text(rows[i][0]));
        CHECK_TEXT(entries, rows[i][1]);
    }
}

TEST(long_lines_are_refused_and_long_comments_are_not)
{
    CHECK_OK(read_text(text_of("    a=%0188d\n", 7).s));
    CHECK_TEXT(entries, text_of(".a=%0188d|", 7).s);
    CHECK_FAILS(read_text(text_of("\na=%0189d\n", 7).s), FAULT_USAGE,
                "f.ini, line 2: the line is longer than 190 characters");
    CHECK_OK(read_text(text_of("#%0300d\na=1\n", 0).s));
    CHECK_TEXT(entries, ".a=1|");
}

TEST(errors_name_the_first_bad_line)
{
    static const char *const rows[][2] = {
        {"[s]\n\nwords\n", "f.ini, line 3: expected [section] or key = value"},
        {"# c\r\n[s\r\n", "f.ini, line 2: expected [section] or key = value"},
        {"[s]\r\n\r\n# c\r\nbad = 1\r\nwords\r\n", "f.ini, line 4: not that"},
        {"words\nbad = 1\n", "f.ini, line 1: expected"},
        {"\xff\xfe[", "f.ini is saved as UTF-16; save it as UTF-8"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_FAILS(read_text(rows[i][0]), FAULT_USAGE, rows[i][1]);
    CHECK_FAILS(read_file("absent"), FAULT_NOT_FOUND, "absent does not exist");
}

TEST(a_nul_byte_does_not_hide_the_rest)
{
    static const char damaged[] = "a = 1\n\0b = 2\n";
    static const char utf16_without_bom[] = "#\0\n\0a\0=\0b\0\n\0";
    CHECK_OK(file_write_bytes("./f.ini", damaged, sizeof damaged - 1, 0644, &problem));
    CHECK(!read_file("f.ini"));
    CHECK_OK(file_write_bytes("./f.ini", utf16_without_bom, sizeof utf16_without_bom - 1, 0644, &problem));
    CHECK(!read_file("f.ini"));
}

TEST(a_setting_beside_its_section_is_not_dropped)
{
    CHECK(!read_text("[s] a = 1\n") || text_is(entries, "s.a=1|"));
}

TEST(a_quoted_value_is_not_cut_at_a_comment_sign)
{
    CHECK(!read_text("a = \"b #c\"\n") || text_is(entries, ".a=b #c|"));
    CHECK(!read_text("a = \"b ;c\"\n") || text_is(entries, ".a=b ;c|"));
}
