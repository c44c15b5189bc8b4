#include <string.h>

#include "programs/cli/command.h"
#include "tests/unit/check.h"

static const struct command SAMPLE = {
    .name = "sample",
    .parameters = {{OPT_QM, NULL, "QM", true, ""},
                   {OPT_NODE, NULL, "NODE", false, ""},
                   {OPT_SIZE, "--size", "SIZE", false, ""},
                   {OPT_SECRET, "-s", "SECRET", false, ""},
                   {OPT_REPLICATED, "-sx", NULL, false, ""}},
};

/* *shown has each word in brackets. */
static bool split(const char *line, struct text *shown)
{
    struct text copy = text_of("%s", line);
    struct words words;
    *shown = (struct text){""};
    if (!command_split(copy.s, &words, &problem))
        return false;
    for (int i = 0; i < words.count; i++)
        TEXT_APPEND(shown->s, "[%s]", words.each[i]);
    return true;
}

/* *shown has the command's options in order and then help, with ~ for each that was not given. */
static bool parse(const struct command *command, const char *line, struct text *shown)
{
    struct text copy = text_of("%s", line);
    struct words words;
    struct options options;
    *shown = (struct text){""};
    if (!command_split(copy.s, &words, &problem) ||
        !command_parse(command, words.count, words.each, &options, &problem))
        return false;
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        TEXT_APPEND(shown->s, "%s|", GIVEN(&options, each->option) ? options.value[each->option] : "~");
    TEXT_APPEND(shown->s, "%s", GIVEN(&options, OPT_HELP) ? "help" : "~");
    return true;
}

TEST(arguments)
{
    static const char *const rows[][2] = {
        {"A", "A|~|~|~|~|~"},
        {"A n2", "A|n2|~|~|~|~"},
        {"--size 3G A -sx n2", "A|n2|3G|~||~"},
        {"A --size=3G", "A|~|3G|~|~|~"},
        {"A --size=", "A|~||~|~|~"},
        {"A -s=a=b", "A|~|~|a=b|~|~"},
        {"A -s -sx", "A|~|~|-sx|~|~"},
        {"A -s --help", "A|~|~|--help|~|~"},
        {"--help", "~|~|~|~|~|help"},
        {"-h --unknown", "~|~|~|~|~|help"},
        {"A -?", "A|~|~|~|~|help"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct text shown;
        check_row("%s", rows[i][0]);
        CHECK_OK(parse(&SAMPLE, rows[i][0], &shown));
        CHECK_TEXT(shown.s, rows[i][1]);
    }
}

TEST(mistaken_arguments)
{
    static const char *const rows[][2] = {
        {"", "QM is missing"},
        {"--size 3", "QM is missing"},
        {"A --siz 3", "there is no option --siz"},
        {"A --sizes 3", "there is no option --sizes"},
        {"A -", "there is no option -"},
        {"A --size", "--size needs a value: --size SIZE"},
        {"A --size 1 --size=2", "--size is given twice"},
        {"A -sx -sx", "-sx is given twice"},
        {"A -sx=yes", "-sx takes no value"},
        {"A -sx n2 n3", "argument 4 is one too many"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct text shown;
        check_row("%s", rows[i][0]);
        CHECK_FAILS(parse(&SAMPLE, rows[i][0], &shown), FAULT_USAGE, rows[i][1]);
    }
}

TEST(a_required_flag)
{
    static const struct command command = {.name = "sample", .parameters = {{OPT_QM, "-m", "QM", true, ""}}};
    struct text shown;
    CHECK_FAILS(parse(&command, "", &shown), FAULT_USAGE, "-m QM is missing");
    CHECK_OK(parse(&command, "-m A", &shown));
}

TEST(errors_do_not_repeat_what_may_be_a_secret)
{
    static const char *const lines[] = {"A n2 hush", "A --secret=hush", "A -s hush -s hush"};
    for (size_t i = 0; i < COUNT(lines); i++) {
        struct text shown;
        check_row("%s", lines[i]);
        CHECK(!parse(&SAMPLE, lines[i], &shown));
        CHECK_LACKS(problem.text, "hush");
    }
}

TEST(lines)
{
    static const char *const rows[][2] = {
        {"", ""},
        {" \t\r\n", ""},
        {"# a comment's quote", ""},
        {"  dspmq\t-o  ha\r\n", "[dspmq][-o][ha]"},
        {"\xef\xbb\xbfstatus", "[status]"},
        {"a # b", "[a]"},
        {"a#b '#c'", "[a#b][#c]"},
        {"'a b' \"c d\"", "[a b][c d]"},
        {"a'b c'\"d\"e f", "[ab cde][f]"},
        {"\"it's\" '\"'", "[it's][\"]"},
        {"'' a \"\"", "[][a][]"},
        {"$HOME * a\\ b;", "[$HOME][*][a\\][b;]"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct text shown;
        check_row("%s", rows[i][0]);
        CHECK_OK(split(rows[i][0], &shown));
        CHECK_TEXT(shown.s, rows[i][1]);
    }
}

TEST(an_open_quotation)
{
    struct text shown;
    CHECK_FAILS(split("a 'b c", &shown), FAULT_USAGE, "add the missing '");
    CHECK_FAILS(split("a \"b'", &shown), FAULT_USAGE, "add the missing \"");
}

TEST(the_limit_of_words)
{
    struct text line = {""};
    struct text shown;
    for (int i = 0; i < WORDS_MAX; i++)
        TEXT_APPEND(line.s, "w ");
    CHECK_OK(split(text_of("%s# more", line.s).s, &shown));
    CHECK_INT(strlen(shown.s), WORDS_MAX * strlen("[w]"));
    CHECK_FAILS(split(text_of("%sw", line.s).s, &shown), FAULT_USAGE, "at most 32 words");
}
