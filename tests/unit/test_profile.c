#include <glob.h>

#include "broker/profile.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct profile profile;

#define SMALLEST "[profile]\nport = 1883\n[run]\nprogram = p\nuser = u\n[probe]\nready = ok\n"

TEST(the_shipped_profiles_are_valid)
{
    glob_t files;
    REQUIRE(CHECK(glob(source_path("packaging/profiles/*.profile").s, 0, NULL, &files) == 0));
    for (size_t i = 0; i < files.gl_pathc; i++)
        CHECK_OK(profile_read(files.gl_pathv[i], &profile, &problem));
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
        {"", "f lacks port in [profile]"},
        {"[profile]\nport = 1883", "f lacks program in [run]"},
        {SMALLEST "ready = again", "f, line 8: ready is set twice in [probe]"},
        {SMALLEST "sned = x", "f, line 8: [probe] has no setting 'sned'"},
        {SMALLEST "send = ${pasword}", "f, line 8: '${pasword}' is not one of"},
        {SMALLEST "send = ${port", "f, line 8: '${port' is not one of"},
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

TEST(expansion_happens_once)
{
    const struct profile_values values = {.data = "/d", .port = "1883", .password = "${port}\\n"};
    AUTO_FREE char *plain = profile_expand("${DATA}/$x:${port}${listen}\\n", &values, false, &problem);
    CHECK_TEXT(plain, "/d/$x:1883\\n");
    AUTO_FREE char *escaped = profile_expand("${password}\\r\\n\\t\\\\n\\q\\", &values, true, &problem);
    CHECK_TEXT(escaped, "${port}\\n\r\n\t\\n\\q\\");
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
