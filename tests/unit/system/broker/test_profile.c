#include <glob.h>
#include <signal.h>
#include <string.h>

#include "system/broker/profile.h"
#include "system/broker/uri.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct profile profile;

#define SMALLEST "[profile]\nport = 1883\n[run]\nprogram = p\nuser = u\n[probe]\nready = ok\n"

TEST(the_shipped_profiles_are_valid)
{
    glob_t files;
    REQUIRE(CHECK(glob(source_path("packaging/profiles/*.profile").s, 0, NULL, &files) == 0));
    for (size_t i = 0; i < files.gl_pathc; i++)
        CHECK_OK(profile_read(files.gl_pathv[i], &profile, &problem) &&
                 profile_check_commands(&profile, &problem));
    globfree(&files);
}

TEST(the_default_broker_syncs_and_wants_a_password)
{
    CHECK_OK(profile_read(source_path("packaging/profiles/valkey.profile").s, &profile, &problem));
    CHECK(profile.syncs);
    CHECK_HAS(profile.config, "\nappendonly yes\nappendfsync always\n");
    CHECK_HAS(profile.config, "\nsave \"\"\n");
    CHECK_TEXT(profile.login_config, "requirepass ${password}\n");
}

TEST(defaults)
{
    put_file("f", SMALLEST);
    CHECK_OK(profile_read("f", &profile, &problem));
    CHECK(!profile.syncs && profile.port == 1883 && profile.start_timeout_s == 120 &&
          profile.stop_timeout_s == 30);
}

TEST(mistakes)
{
    static const char *const rows[][2] = {
        {"", "f has no port in [profile]"},
        {"[profile]\nport = 1883", "f has no program in [run]"},
        {SMALLEST "ready = again", "f, line 8: ready is set twice in [probe]"},
        {SMALLEST "sned = x", "f, line 8: [probe] has no setting 'sned'; it has send, ready, refused, full"},
        {SMALLEST "send = ${pasword}", "f, line 8: '${pasword}' is not one of"},
        {SMALLEST "send = ${port", "f, line 8: '${port' is not one of"},
        {SMALLEST "[durability]\nforbid = (", "f, line 9: '(' is not an extended regular expression"},
        {SMALLEST "[config]\nfile = ../x", "f, line 9: '../x' cannot be the file's name"},
        {SMALLEST "[file run.conf]\nline = x", "f, line 9: 'run.conf' cannot be the file's name"},
        {SMALLEST "[run]\nenvironment = 1=2", "f, line 9: write the environment variable as NAME=VALUE"},
        {SMALLEST "[run]\narguments = ${gate}\nprepare = true", "remove discard, prepare and trim_zeros"},
        {"[run]\ndiscard = /tmp/*", "within the data directory"},
        {"[run]\ndiscard = a/../../*", "within the data directory"},
        {"[run]\nroom_for = ${data}/*", "within the data directory"},
        {SMALLEST "[config]\nstandby_file = early.xml", "f has no [file early.xml]"},
        {SMALLEST "[amend x]\nafter = a\ntext = b",
         "f needs unless, text, and either after or replace in [amend x]"},
        {SMALLEST "[amend x]\nbefore = a", "f, line 9: [amend x] has no setting 'before'"},
        {"[run]\nstop_signal = KILL", "write TERM, INT"},
        {"[profile]\nmin_version = v2", "'v2' is not a version"},
        {"[limits]\nmin_free = lots", "an amount such as 30M"},
        {"[adopt]\nrefuse = *.tmp", "needs a blank and a text"},
        {"[profile]\nformat = 2", "format 1 only"},
        {"[profile]\nport = 7800", "mqha itself uses ports"},
        {"[run]\nstart_timeout = 601", "seconds from 1 to 600"},
        {"[run]\nstop_timeout = 0", "seconds from 1 to 300"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        put_file("f", rows[i][0]);
        CHECK_FAILS(profile_read("f", &profile, &problem), FAULT_USAGE, rows[i][1]);
    }
    CHECK_FAILS(profile_load("../valkey", &profile, &problem), FAULT_NOT_FOUND,
                "no broker profile '../valkey'");
}

TEST(a_stop_signal_in_any_spelling)
{
    static const char *const names[] = {"INT", "int", "SIGINT", "SigInt"};
    CHECK_OK(profile_parse("f", SMALLEST, &profile, &problem));
    CHECK_INT(profile.stop_signal, SIGTERM);
    for (size_t i = 0; i < COUNT(names); i++) {
        CHECK_OK(
            profile_parse("f", text_of(SMALLEST "[run]\nstop_signal = %s", names[i]).s, &profile, &problem));
        CHECK_INT(profile.stop_signal, SIGINT);
    }
}

/* Such a profile is still read, since a queue manager may be running with it. */
TEST(commands_that_need_a_shell)
{
    static const char *const rows[][2] = {
        {"prepare = test -d x || mkdir x", "prepare in [run] has ||"},
        {"prepare = a&&b", "has a&&b"},
        {"prepare = cd x; make", "has x;"},
        {"prepare = sh -c 'mkdir x'", "has 'mkdir"},
        {"initialize = make 2>/dev/null", "initialize in [run] has 2>/dev/null"},
        {"arguments = --name \"a b\"", "arguments in [run] has \"a"},
        {"arguments = --id $(hostname)", "has $(hostname)"},
        {"arguments = --save \"\" --port 7 --dir ${data} tcp://a?b=1&c=2", NULL},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        CHECK_OK(profile_parse("f", text_of(SMALLEST "[run]\n%s", rows[i][0]).s, &profile, &problem));
        if (rows[i][1] == NULL)
            CHECK_OK(profile_check_commands(&profile, &problem));
        else
            CHECK_FAILS(profile_check_commands(&profile, &problem), FAULT_USAGE, rows[i][1]);
    }
}

TEST(expansion_happens_once)
{
    const struct values values = {
        {[VAR_DATA] = {"/d"}, [VAR_PORT] = {"1883"}, [VAR_PASSWORD] = {"${port}\\n"}}};
    AUTO_FREE char *plain =
        pattern_expand("${DATA}/$x:${port}${listen}\\n", &values, EXPAND_PLAIN, NULL, &problem);
    CHECK_TEXT(plain, "/d/$x:1883\\n");
    AUTO_FREE char *escaped =
        pattern_expand("${password}\\r\\n\\t\\\\n\\q\\", &values, EXPAND_ESCAPES, NULL, &problem);
    CHECK_TEXT(escaped, "${port}\\n\r\n\t\\n\\q\\");
}

TEST(a_probe_may_be_binary)
{
    size_t size;
    AUTO_FREE char *bytes =
        pattern_expand("\\x00a\\xfF\\x1", &(struct values){0}, EXPAND_ESCAPES, &size, &problem);
    CHECK(size == 6 && memcmp(bytes, "\0a\xff\\x1", 6) == 0);
}

TEST(host_lists)
{
    static const struct {
        const char *broker;
        bool tls;
        const char *first;
        size_t count;
    } rows[] = {
        {"nats", false, "nats://a:4000,nats://[fd00::2]:4000", 1},
        {"nats", true, "tls://a:4000,tls://[fd00::2]:4000", 1},
        {"mosquitto", true, "mqtts://a:4000", 2},
        {"activemq", false, "failover:(tcp://a:4000?", 1},
    };
    json_auto_t *hosts = json_pack("[ss]", "a", "fd00::2");
    for (size_t i = 0; i < COUNT(rows); i++) {
        CHECK_OK(profile_read(source_path(text_of("packaging/profiles/%s.profile", rows[i].broker).s).s,
                              &profile, &problem));
        json_auto_t *uris = uri_list(&profile, hosts, &(struct uri_wish){.port = 4000, .tls = rows[i].tls});
        CHECK_INT(json_array_size(uris), rows[i].count);
        CHECK_HAS(json_string_value(json_array_get(uris, 0)), rows[i].first);
    }
}

TEST(a_profile_saved_on_windows)
{
    put_file("f", "\xef\xbb\xbf[Profile]\r\nPort = 1883 \r\ndescription = Caf\xc3\xa9\r\n[run]\r\n\tprogram "
                  "= p\r\n\tuser = u\r\n"
                  "[probe]\r\nready = ok\r\n[config]\r\nline = a\r\n\r\nline = b");
    CHECK_OK(profile_read("f", &profile, &problem));
    CHECK_INT(profile.port, 1883);
    CHECK_TEXT(profile.description, "Caf\xc3\xa9");
    CHECK_TEXT(profile.users, "u");
    CHECK_TEXT(profile.config, "a\nb\n");
}

TEST(a_repeated_key_is_found_but_does_not_stop_the_broker)
{
    put_file("f", SMALLEST "[profile]\nsyncs = no\nsyncs = yes");
    CHECK(profile_read("f", &profile, NULL) && profile.syncs);
    CHECK_FAILS(profile_check_repeats("f", &problem), FAULT_USAGE,
                "f, line 10: syncs is set twice, here and on line 9");
    static const char *const shipped[] = {"activemq",   "mosquitto", "nats",
                                          "postgresql", "rabbitmq",  "valkey"};
    for (size_t i = 0; i < COUNT(shipped); i++)
        CHECK_OK(profile_check_repeats(source_path(text_of("packaging/profiles/%s.profile", shipped[i]).s).s,
                                       &problem));
}
