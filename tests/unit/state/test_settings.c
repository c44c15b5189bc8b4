#include "state/settings.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct text read_settings(const char *path)
{
    struct settings settings;
    CHECK_OK(settings_read(path, &settings, &problem));
    return text_of("%s|%s|%s|%s|%d", settings.volume_group, settings.heartbeat[0], settings.heartbeat[1],
                   settings.replication, settings.allow_anonymous);
}

TEST(no_file_and_the_example_give_the_defaults)
{
    CHECK_TEXT(read_settings("absent").s, "||||0");
    CHECK_TEXT(read_settings(source_path("packaging/mqha.conf.example").s).s, "||||0");
}

TEST(every_setting)
{
    put_file("f",
             "[Storage]\nvolume_group = Data\n[network]\nheartbeat = eth13,\teth17\nreplication = eth21\n"
             "[brokers]\nallow_anonymous = YES\n");
    CHECK_TEXT(read_settings("f").s, "Data|eth13|eth17|eth21|1");
}

TEST(heartbeat_lines_add_up)
{
    struct settings settings;
    put_file("f", "[network]\nheartbeat = a\nreplication = r\n[Network]\nHeartbeat = b\n");
    CHECK_TEXT(read_settings("f").s, "|a|b|r|0");
    CHECK_OK(settings_read_strictly("f", &settings, &problem));
}

TEST(another_repeat_is_refused_but_does_not_stop_a_node_that_has_it)
{
    static const char *const rows[][3] = {
        {"[brokers]\nallow_anonymous = no\n[network]\n[Brokers]\nALLOW_ANONYMOUS = yes", "||||1",
         "f, line 5: allow_anonymous is set twice, here and on line 2"},
        {"[network]\nheartbeat = a\nheartbeat = b\nreplication = r\nreplication = s", "|a|b|s|0",
         "f, line 5: replication is set twice, here and on line 4"},
        {"[network]\nheartbeat = a b\nheartbeat = c\nheartbeat = d", "|d|||0",
         "f, line 3: heartbeat is set twice, here and on line 2; remove one, or name just two"},
        {"[network]\nheartbeat = a\nheartbeat = b a", "|b|a||0", "f, line 3: heartbeat is set twice"},
        {"[web]\nlisten = *\nlisten = localhost", "||||0", "f, line 3: listen is set twice"},
    };
    struct settings settings;
    for (size_t i = 0; i < COUNT(rows); i++) {
        put_file("f", rows[i][0]);
        CHECK_TEXT(read_settings("f").s, rows[i][1]);
        CHECK_FAILS(settings_read_strictly("f", &settings, &problem), FAULT_USAGE, rows[i][2]);
    }
    CHECK_TEXT(settings.web_listen.s, "localhost");
}

TEST(repair_is_automatic_only_on_request)
{
    struct settings settings;
    CHECK(settings_read("absent", &settings, NULL) && !settings.auto_repair);
    CHECK(settings_read(source_path("packaging/mqha.conf.example").s, &settings, NULL) &&
          !settings.auto_repair);
    put_file("f", "[storage]\nauto_repair = yes\n");
    CHECK(settings_read("f", &settings, NULL) && settings.auto_repair && !settings.allow_anonymous);
}

TEST(encryption_is_on_unless_it_is_declined)
{
    static const char *const rows[][2] = {{"", "on"},
                                          {"encryption = yes", "on"},
                                          {"encryption = Off", "off"},
                                          {"encryption = external", "external"}};
    struct settings settings;
    for (size_t i = 0; i < COUNT(rows); i++) {
        put_file("f", text_of("[network]\n%s\n", rows[i][0]).s);
        CHECK_OK(settings_read("f", &settings, &problem));
        CHECK_TEXT(encryption_name(settings_encryption(&settings)), rows[i][1]);
    }
    put_file("f", "[network]\nencryption = pending\n");
    CHECK_FAILS(settings_read("f", &settings, &problem), FAULT_USAGE, "write on, off or external");
    CHECK_INT(settings_encryption(&settings), ENCRYPTION_ON);
}

TEST(mistakes)
{
    static const char *const rows[][2] = {
        {"[storage]\nvolume_grop = a", "f, line 2: [storage] has no setting 'volume_grop'; [storage] has "
                                       "volume_group, auto_repair; [network] has heartbeat"},
        {"volume_group = a", "f, line 1: [] has no setting 'volume_group'"},
        {"[storage]\nvolume_group = ../a", "'../a' is not the name of a volume group"},
        {"[network]\nheartbeat =", "name one heartbeat interface, or two different ones"},
        {"[network]\nheartbeat = a a", "name one heartbeat interface, or two different ones"},
        {"[network]\nheartbeat = a b c", "at most 2"},
        {"[network]\nreplication = 0123456789abcdef", "is not the name of an interface"},
        {"[brokers]\nallow_anonymous = maybe", "write yes or no"},
        {"[storage]\nauto_repair = weekly", "auto_repair is 'weekly'; write yes or no"},
        {"[brokers]\nauto_repair = yes", "[storage] has volume_group, auto_repair"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        put_file("f", rows[i][0]);
        CHECK_FAILS(settings_read("f", &(struct settings){0}, &problem), FAULT_USAGE, rows[i][1]);
    }
}

TEST(pasted_characters_are_refused_with_their_line)
{
    static const char *const rows[][2] = {
        {"[storage]\nvolume_group =\302\240data", "f, line 2: '??data' is not the name of a volume group"},
        {"[network]\nheartbeat = eth13,\302\240eth17",
         "f, line 2: '??eth17' is not the name of an interface"},
        {"[network]\nreplication = \357\275\205th21", "f, line 2: '???th21' is not the name of an interface"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        put_file("f", rows[i][0]);
        CHECK_FAILS(settings_read("f", &(struct settings){0}, &problem), FAULT_USAGE, rows[i][1]);
    }
}
