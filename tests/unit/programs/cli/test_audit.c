#include <unistd.h>

#include "programs/cli/audit.h"
#include "programs/cli/command.h"
#include "programs/cli/terminal.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static json_t *entries;
static size_t entries_while_running;

static void keep_entry(json_t *fields)
{
    json_array_append_new(entries, json_deep_copy(fields));
}

static bool succeed(const struct options *options, struct error *err)
{
    (void)options;
    (void)err;
    entries_while_running = json_array_size(entries);
    return true;
}

static bool become_another(const struct options *options, struct error *err)
{
    audit_end(NULL);
    return succeed(options, err);
}

static const struct command COMMANDS[] = {
    {.name = "novel",
     .run = succeed,
     .parameters = {{OPT_QM, NULL, "QM", false, ""},
                    {OPT_ADDRESS, "-a", "IP", false, ""},
                    {OPT_SECRET, "-s", "SECRET", false, ""},
                    {OPT_NAME, "--login", "PASSWORD", false, ""},
                    {OPT_SECRET_FILE, "--secret-file", "FILE", false, ""},
                    {OPT_ENVIRONMENT, "--env", "NAME=VALUE", false, ""},
                    {OPT_FILE, "--file", "FILE", false, ""},
                    {OPT_YES, "--yes", NULL, false, ""}}},
    {.name = "status", .run = succeed, .for_anyone = true},
    {.name = "contend",
     .run = become_another,
     .for_anyone = true,
     .parameters = {{OPT_PORT, "-p", "PORT", false, ""}, {OPT_PORT, "--port", "PORT", false, ""}}},
    {.name = "contend status", .run = succeed, .for_anyone = true},
    {.name = "route status", .run = succeed},
    {.name = "exec",
     .run = succeed,
     .parameters = {{OPT_QM, NULL, "QM", true, ""}, {OPT_COMMAND, NULL, "COMMAND...", true, ""}}},
    {.name = "history", .run = succeed},
    {.name = "timing", .run = succeed, .parameters = {{OPT_PROFILE, NULL, "PROFILE", false, ""}}},
};

static void (*usual_sink)(json_t *);

static void listen_in(void)
{
    json_decref(entries);
    entries = must(json_array());
    usual_sink = audit_sink;
    audit_sink = keep_entry;
}

static size_t dispatch(const char *line)
{
    static const struct command_table table = {"mqha", "", false, COMMANDS, COUNT(COMMANDS), NULL};
    struct text copy = text_of("%s", line);
    struct words words;
    listen_in();
    if (CHECK_OK(command_split(copy.s, &words, &problem)))
        command_dispatch(&table, words.count, words.each);
    audit_sink = usual_sink;
    return json_array_size(entries);
}

/* The command "novel" with these arguments, ending so. */
static void audit_of(const char *line, const struct error *failure)
{
    struct text copy = text_of("%s", line);
    struct text original = copy;
    struct words words, typed;
    struct options options;
    listen_in();
    CHECK_OK(command_split(copy.s, &words, &problem) && command_split(original.s, &typed, &problem));
    bool understood = command_parse(&COMMANDS[0], words.count, words.each, &options, &problem);
    audit_begin("mqha", &COMMANDS[0], understood ? &options : NULL, typed.count, typed.each);
    for (int i = 0; i < typed.count; i++)
        CHECK_LACKS(typed.each[i], "hush");
    audit_end(understood ? failure : &problem);
    audit_sink = usual_sink;
}

static const char *field(size_t entry, const char *name)
{
    return json_text(json_array_get(entries, entry), name);
}

TEST(a_new_command_is_audited_before_it_runs_and_after)
{
    CHECK_INT(dispatch("novel ORDERS"), 2);
    CHECK_INT(entries_while_running, geteuid() == 0);
    CHECK_TEXT(field(0, "MQHA_RESULT"), "begun");
    CHECK_TEXT(field(1, "MQHA_RESULT"), geteuid() == 0 ? "done" : "refused");
    CHECK_TEXT(field(1, "MQHA_ARGUMENTS"), "ORDERS");
    CHECK_TEXT(field(1, "MQHA_QM"), "ORDERS");
    CHECK_TEXT(field(1, "MESSAGE_ID"), AUDIT_MESSAGE_ID);
    CHECK_HAS(field(0, "MESSAGE"), ": mqha novel ORDERS: begun");
}

TEST(reports_are_not)
{
    CHECK_INT(dispatch("status") + dispatch("history") + dispatch("timing"), 0);
    CHECK_INT(dispatch("timing vm"), 2);
}

TEST(a_contender_is_audited_until_it_competes)
{
    CHECK_INT(dispatch("contend status") + dispatch("route status"), 0);
    CHECK_INT(dispatch("contend -p 7000"), 2);
    CHECK_INT(entries_while_running, 2);
    CHECK_TEXT(field(1, "MQHA_RESULT"), "done");
    CHECK_TEXT(field(1, "MQHA_ARGUMENTS"), "--port 7000");
}

TEST(arguments_without_secrets)
{
    static const char *const rows[][2] = {
        {"--yes Q -a 10.0.0.1", "Q -a 10.0.0.1 --yes"},
        {"-s hush-hush", "-s [removed]"},
        {"--login=hush-hush", "--login [removed]"},
        {"--env TOKEN=hush-hush", "--env TOKEN=[removed]"},
        {"--env hush-hush", "--env [removed]"},
        {"--secret-file hush-hush", "--secret-file [removed]"},
        {"-a hush-hush", "-a [removed]"},
        {"--file nfs://me:hush-hush@host/x", "--file nfs://[removed]@host/x"},
        {"-shush-hush", "[removed]"},
        {"Q hush-hush", "[removed]"},
        {"--secret-file -", "--secret-file -"},
        {"--secret-file present", "--secret-file present"},
        {"'' --file \"a b'\xc3\xa9\x1b\"", "'' --file 'a b\\x27\\xc3\\xa9\\x1b'"},
    };
    put_file("present", "");
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        struct error failure;
        error_set(&failure, FAULT_FAILED, "'%s' is wrong", rows[i][0]);
        audit_of(rows[i][0], &failure);
        CHECK_TEXT(field(1, "MQHA_ARGUMENTS"), rows[i][1]);
        AUTO_FREE char *all = json_dumps(entries, 0);
        CHECK_LACKS(all, "hush");
    }
}

TEST(a_short_secret_leaves_the_command_line_too)
{
    audit_of("--env PIN=hush", NULL);
    audit_of("--env=PIN=hush", NULL);
    audit_of("-s hush", NULL);
    CHECK_TEXT(field(1, "MQHA_ARGUMENTS"), "-s [removed]");
}

TEST(results)
{
    static const char *const results[] = {NULL,      "failed", "refused",   "refused",
                                          "refused", "failed", "timed out", "refused"};
    for (int kind = FAULT_FAILED; kind <= FAULT_DENIED; kind++) {
        audit_of("Q", &(struct error){kind, "two\nlines"});
        CHECK_TEXT(field(1, "MQHA_RESULT"), results[kind]);
        CHECK_TEXT(field(1, "MQHA_EXIT"), text_of("%d", kind).s);
        CHECK_TEXT(field(1, "MQHA_REASON"), "two\\x0alines");
    }
}

TEST(the_login_user_outweighs_sudo)
{
    static const struct {
        const char *login, *sudo_user;
        uid_t uid;
        const char *expected;
    } rows[] = {
        {"0", "ann", 0, "root login"},
        {"3999999", "ann", 0, "3999999 login"},
        {"4294967295", "ann", 0, "ann sudo"},
        {NULL, "ann\n", 0, "ann? sudo"},
        {NULL, "ann", 3999999, "3999999 process"},
        {"", NULL, 0, "root process"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct actor actor = audit_actor(rows[i].login, rows[i].sudo_user, rows[i].uid);
        CHECK_TEXT(text_of("%s %s", actor.name.s, actor.source).s, rows[i].expected);
    }
}

TEST(a_brokers_secrets_come_from_a_file)
{
    struct options options = {.value[OPT_ENVIRONMENT_FILE] = "variables"};
    struct run_settings settings = {0};
    put_file("variables", "\xef\xbb\xbf# note\r\n\r\n A=one two \r\nB=\"x=y\"\r\nC=");
    CHECK_OK(read_environment(&options, &settings, &problem));
    CHECK_TEXT(settings.environment, "A=one two\nB=x=y\nC=\n");
    put_file("variables", "export D=1\nhush\n");
    CHECK_FAILS(read_environment(&options, &settings, &problem), FAULT_USAGE, "variables, line 2: write");
    CHECK_LACKS(problem.text, "hush");
}

TEST(of_another_program_only_the_name_is_audited)
{
    char words[][8] = {"exec", "Q", "--", "tool", "--help", "hush"};
    char *argv[] = {words[0], words[1], words[2], words[3], words[4], words[5]};
    listen_in();
    command_dispatch(&(struct command_table){"mqha", "", false, COMMANDS, COUNT(COMMANDS), NULL}, COUNT(argv),
                     argv);
    audit_sink = usual_sink;
    CHECK_TEXT(field(0, "MQHA_ARGUMENTS"), "Q tool");
    CHECK_TEXT(text_of("%s %s %s", words[3], words[4], words[5]).s, "tool ****** ****");
}
