/* From an operator's directory to the files that a broker starts with, and what they promise. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "system/broker/durability.h"
#include "system/broker/launch.h"
#include "system/broker/limits.h"
#include "system/broker/render.h"
#include "system/broker/store.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct profile profile;
static const struct values VALUES = {{[VAR_DATA] = {"/v/data"},
                                      [VAR_PORT] = {"4000"},
                                      [VAR_PASSWORD] = {"sesame"},
                                      [VAR_ANONYMOUS] = {"false"},
                                      [VAR_MAX_MESSAGE] = {"999"},
                                      [VAR_FILES] = {"/run/files"}}};

/* The seed, and then these lines. */
static json_t *rendered(const char *broker, const char *lines)
{
    CHECK_OK(
        profile_read(source_path(text_of("packaging/profiles/%s.profile", broker).s).s, &profile, &problem));
    char text[2 * PROFILE_CONFIG_SIZE];
    TEXT_FORMAT(text, "%s%s", profile.seed, lines);
    json_auto_t *own = json_object();
    bundle_put(own, profile.config_name, text);
    return render_files(&profile, &VALUES, own, &problem);
}

TEST(the_operator_has_the_last_word)
{
    json_auto_t *files = rendered("valkey", "port 0\r\ntls-port ${port} ${PORT} ${other}");
    AUTO_FREE char *text = bundle_text(files, "valkey.conf", &problem);
    CHECK_HAS(text, "\nport 4000\n");
    CHECK_HAS(text, "\nrequirepass sesame\n");
    CHECK_LACKS(text, "maxmemory ");
    CHECK(text_ends(text, "\nport 0\ntls-port 4000 ${PORT} ${other}\n"));
}

TEST(durability)
{
    static const char *const rows[][3] = {
        {"valkey", "", NULL},
        {"valkey", "# appendfsync no\n", NULL},
        {"valkey", "  AppendFsync everysec\r\n", "'AppendFsync everysec' in valkey.conf"},
        {"valkey", "maxmemory-policy allkeys-lru\n", "allkeys-lru"},
        {"valkey", "dir /tmp\n", "the last 'dir'"},
        {"nats", "", NULL},
        {"nats", "jetstream {\n  max_file_store: 1G\n  sync_interval: always\n}\n", NULL},
        {"nats", "jetstream {\n  max_file_store: 1G\n}\n", "the last 'jetstream {"},
        {"nats", "jetstream { sync_interval: 2m }\n", "the last 'jetstream {"},
        {"rabbitmq", "", NULL},
        {"rabbitmq", "default_queue_type = classic\n", "the last 'default_queue_type ='"},
        {"activemq", "", NULL},
        {"activemq", "<!-- persistent=\"false\"\n -->", NULL},
        {"activemq", "<broker persistent='false'/>", "persistent='false'"},
        {"activemq", "<kahaDB\n  directory=\"/tmp\"/>", "the last '<kahaDB"},
        {"activemq", "<forcePersistencyModeBrokerPlugin persistenceFlag='false'/>",
         "persistenceFlag='false'"},
        {"postgresql", "", NULL},
        {"postgresql", "fsync = on\nsynchronous_commit = 'local'\n", NULL},
        {"postgresql", "synchronous_commit='off'\n", "synchronous_commit='off"},
        {"postgresql", "fsync 0\n", "fsync 0"},
        {"mosquitto", "", NULL},
        {"mosquitto", "persistence false\n", "persistence false"},
        {"mosquitto", "autosave_interval 0\nmemory_limit 1000000\n", NULL},
        {"mosquitto", "message_size_limit 100\n", "message_size_limit 100"},
        {"mosquitto", "max_inflight_messages 20\n", "the last 'max_inflight_messages"},
        {"mosquitto", "max_inflight_messages 0\n", NULL},
        {"mosquitto", "plugin /a.so\n", "plugin /a.so"},
        {"mosquitto", "per_listener_settings true\n", "per_listener_settings"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s: %s", rows[i][0], rows[i][1]);
        json_auto_t *files = rendered(rows[i][0], rows[i][1]);
        struct durability durability = durability_judge(&profile, &VALUES, files);
        CHECK_INT(durability.warning_count, rows[i][2] != NULL);
        CHECK_HAS(durability.warnings[0].s, rows[i][2] != NULL ? rows[i][2] : "");
    }
}

TEST(files_that_are_included_from_elsewhere_are_judged)
{
    static const char *const rows[][3] = {
        {"valkey", "include \"%s/site/*.conf\"\n", "appendfsync everysec"},
        {"valkey", "include %s/first.conf\n", "appendfsync everysec"},
        {"nats", "include %s/site/a.conf;\n", "jetstream { sync_interval: 2m }"},
        {"rabbitmq", "include %s/site/a.conf\n", "default_queue_type = classic"},
        {"activemq", "<import resource='file:%s/site/a.conf'/>\n", "<broker persistent='false'/>"},
        {"postgresql", "include_dir = '%s/site'\n", "fsync = off"},
    };
    AUTO_FREE char *here = getcwd(NULL, 0);
    put_file("first.conf", text_of("include %s/first.conf\ninclude %s/site/a.conf\n", here, here).s);
    CHECK(mkdir("site", 0700) == 0 && mkfifo("site/pipe.conf", 0600) == 0);
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s: %s", rows[i][0], rows[i][1]);
        const char *mark = strstr(rows[i][1], "%s");
        json_auto_t *files =
            rendered(rows[i][0], text_of("%.*s%s%s", (int)(mark - rows[i][1]), rows[i][1], here, mark + 2).s);
        put_file("site/a.conf", text_of("# %s\n", rows[i][2]).s);
        CHECK_INT(durability_judge(&profile, &VALUES, files).warning_count, 0);
        put_file("site/a.conf", text_of("\xef\xbb\xbf%s\r\n", rows[i][2]).s);
        CHECK_HAS(durability_judge(&profile, &VALUES, files).warnings[0].s, "/site/a.conf can lose");
    }
}

TEST(a_stream_that_opts_out_of_syncing_is_found)
{
    json_decref(rendered("nats", ""));
    CHECK_OK(file_write("jetstream/$G/streams/a/meta.inf", "{\"name\":\"a\"}", 0600, &problem));
    CHECK_TEXT(durability_judge_store(&profile, ".").s, "");
    CHECK_OK(file_write("jetstream/$G/streams/b/meta.inf", "{\"name\":\"b\",\"persist_mode\":\"async\"}",
                        0600, &problem));
    CHECK_HAS(durability_judge_store(&profile, ".").s, "streams/b/meta.inf can lose");
}

TEST(amendments_add_what_the_operators_file_lacks)
{
#define PLUGIN "<forcePersistencyModeBrokerPlugin persistenceFlag=\"true\"/>"
    static const char *const rows[][2] = {
        {"<broker a='b'><plugins><x/></plugins>", "<broker a='b'><plugins>" PLUGIN "<x/></plugins>"},
        {"<broker\n a='b'><!-- <plugins> -->",
         "<broker\n a='b'><plugins>" PLUGIN "</plugins><!-- <plugins> -->"},
        {"<broker a='b'><plugins>" PLUGIN, NULL},
        {"<!-- mqha: no amendments --><broker a='b'><transportConnector uri='tcp://a:1'/>", NULL},
        {"<transportConnector uri='tcp://a:1?wireFormat.maxFrameSize=5'/>", NULL},
        {"<transportConnector uri='vm://a'/><networkConnector uri='tcp://a:1'/>", NULL},
        {"<transportConnector uri='stomp+ssl://a:1'/><transportConnector n=\"b\"\n uri=\"auto://a:2?x=y\"/>",
         "<transportConnector uri='stomp+ssl://a:1?wireFormat.maxFrameSize=999'/>"
         "<transportConnector n=\"b\"\n uri=\"auto://a:2?wireFormat.maxFrameSize=999&amp;x=y\"/>"},
    };
    json_decref(rendered("activemq", ""));
    for (size_t i = 0; i < COUNT(rows); i++) {
        json_auto_t *own = json_object();
        bundle_put(own, profile.config_name, rows[i][0]);
        json_auto_t *files = render_files(&profile, &VALUES, own, &problem);
        AUTO_FREE char *text = bundle_text(files, profile.config_name, &problem);
        CHECK_TEXT(text, text_of("%s\n", rows[i][rows[i][1] != NULL]).s);
    }
}

TEST(limits)
{
    json_auto_t *usual = rendered("rabbitmq", "");
    CHECK_INT(durability_judge(&profile, &VALUES, usual).min_free, 30 << 20);
    json_auto_t *raised = rendered("rabbitmq", "disk_free_limit.absolute = 1GiB\n");
    CHECK_INT(durability_judge(&profile, &VALUES, raised).min_free, 1 << 30);
    CHECK_INT(limits_bytes("512"), 512);
    CHECK_INT(limits_bytes("1.5 k"), 1536);
    static const char *const wrong[] = {"", "M", "-1M", "3X", "3MBs", "1e30", "nan"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        CHECK_INT(limits_bytes(wrong[i]), -1);
    CHECK_INT(limits_max_message(512, 3072), 32 << 20);
    CHECK_INT(limits_max_message(0, 64), 4 << 20);
    CHECK_INT(limits_max_message(0, QM_SIZE_MAX_MB), 512 << 20);
}

TEST(the_program_and_the_series_that_wrote_a_store)
{
    struct installation found;
    struct run_settings settings = {0};
    AUTO_FREE char *here = getcwd(NULL, 0);
    CHECK_OK(profile_parse(
        "f",
        text_of("[profile]\nport = 4000\nmin_version = 9.10\n[run]\nhome = %s\nuser = root\n"
                "program = ${home}/pg-*/new, ${home}/old\nversion_argument = -v\n[probe]\nready = ok",
                here)
            .s,
        &profile, &problem));
    CHECK_OK(file_write("old", "#!/bin/sh\necho old v=9.9.1 malloc=10.3\n", 0755, &problem));
    CHECK_OK(installation_find_for(&profile, &settings, &(struct writer){"new", ""}, &found, &problem));
    CHECK_FAILS(installation_check_version(&profile, &found, &problem), FAULT_UNAVAILABLE,
                "is version 9.9.1, and its profile needs 9.10 or later");

    CHECK_OK(file_write("pg-9.6/new", "", 0755, &problem));
    CHECK_OK(file_write("pg-17/new", "#!/bin/sh\necho new 17.2\n", 0755, &problem));
    CHECK_OK(file_write("pg-17/tool", "", 0755, &problem));
    CHECK_OK(installation_find(&profile, &settings, &found, &problem));
    CHECK_TEXT(found.writer.series, "17");
    CHECK_OK(installation_check_version(&profile, &found, &problem));
    struct text tool;
    CHECK(installation_locate(&found, "tool", &tool) && text_ends(tool.s, "/pg-17/tool"));
    CHECK_OK(installation_find_for(&profile, &settings, &(struct writer){"old", ""}, &found, &problem));
    CHECK(text_ends(found.program.s, "/old"));

    struct writer writer = {0};
    put_file("VERSION", "9.6\n");
    installation_read_series("VERSION", &writer);
    CHECK_OK(installation_find_for(&profile, &settings, &writer, &found, &problem));
    CHECK(text_ends(found.program.s, "/pg-9.6/new"));
    CHECK(unlink("old") == 0);
    CHECK_FAILS(installation_find_for(&profile, &settings, &(struct writer){"", "15"}, &found, &problem),
                FAULT_UNAVAILABLE, "version 15 of the broker, which wrote the store, is not installed");
}

TEST(the_host_in_a_brokers_name)
{
    static struct launch launch;
    CHECK_OK(profile_read(source_path("packaging/profiles/rabbitmq.profile").s, &launch.profile, &problem));
    CHECK_TEXT(launch_own_host(&launch).s, "localhost");
    TEXT_COPY(launch.settings.environment, "RABBITMQ_NODENAME=rabbit@gone\nMAIL=a@b\n");
    CHECK_TEXT(launch_own_host(&launch).s, "gone");
}

TEST(the_last_save_interval_counts)
{
    json_auto_t *usual = rendered("mosquitto", "");
    CHECK_INT(durability_judge(&profile, &VALUES, usual).window_s, 0);
    json_auto_t *longer = rendered("mosquitto", "autosave_interval 30\n");
    TEXT_COPY(profile.window, "^autosave_interval ([0-9]+)");
    profile.window_extra_s = 1;
    CHECK_INT(durability_judge(&profile, &VALUES, usual).window_s, 2);
    CHECK_INT(durability_judge(&profile, &VALUES, longer).window_s, 31);
}

TEST(a_directory_comes_back_whole)
{
    CHECK_OK(file_write_bytes("in/tls/store.p12", "\0\xff\r\n", 4, 0600, &problem));
    CHECK_OK(file_write("in/a.conf", "\xef\xbb\xbfx\r\ny", 0644, &problem));
    CHECK_OK(file_write("in/a.conf~", "", 0644, &problem));
    CHECK_OK(file_write("in/.git/HEAD", "", 0644, &problem));
    json_auto_t *bundle = bundle_read("in", &problem);
    CHECK_INT(json_object_size(bundle), 2);
    CHECK_OK(bundle_unpack(bundle, "out", &problem));
    json_auto_t *again = bundle_read("out", &problem);
    CHECK(json_equal(bundle, again));
    AUTO_FREE char *text = bundle_text(again, "a.conf", &problem);
    CHECK_TEXT(text, "x\ny");
    CHECK_FAILS(bundle_text(again, "tls/store.p12", &problem), FAULT_USAGE, "NUL bytes");

    CHECK(symlink("../out", "in/link") == 0);
    CHECK_FAILS(bundle_read("in", &problem), FAULT_USAGE, "in/link is not a readable ordinary file");
    CHECK_OK(file_remove_tree("in", &problem));
    CHECK(!file_exists("in") && file_exists("out/a.conf"));

    CHECK(truncate("out/a.conf", BUNDLE_BYTES_MAX) == 0);
    CHECK_FAILS(bundle_read("out", &problem), FAULT_USAGE, "past its limit");
    bundle_put(bundle, "x/../../escaped", "");
    CHECK_FAILS(bundle_unpack(bundle, "out", &problem), FAULT_USAGE, "rename 'x/../../escaped'");
}

TEST(run_settings_read_back)
{
    struct run_settings settings, again;
    CHECK_OK(run_settings_parse(
        "f",
        "\xef\xbb\xbf[RUN]\r\n Home = /opt/my mq\r\nmemory=1.5 g\r\nenvironment = A=b c\r\n"
        "environment = B=\r\nWarm_Standby = No\r\nuser = mq",
        &settings, &problem));
    AUTO_FREE char *text = run_settings_text(&settings, &problem);
    REQUIRE(CHECK_OK(text));
    CHECK_OK(run_settings_parse("f", text, &again, &problem));
    CHECK_TEXT(again.home, "/opt/my mq");
    CHECK_TEXT(again.user, "mq");
    CHECK_TEXT(again.environment, "A=b c\nB=\n");
    CHECK(again.memory_mb == 1536 && again.no_warm_standby);

    CHECK_OK(run_settings_set(&settings, "environment", "C=cut #here", &problem));
    CHECK_FAILS(run_settings_text(&settings, &problem), FAULT_USAGE, "none before # or ;");
    static const char *const rows[][2] = {
        {"home = x", "f, line 1: home belongs under [run]"},
        {"[run]\nhome = opt", "f, line 2: 'opt' cannot be the install directory"},
        {"[run]\nmemory = 512", "'512' is not an amount of memory"},
        {"[run]\nuser = a\nuser = b", "line 3: user is set twice"},
        {"[run]\nheap = 1G", "no setting 'heap'"}};
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_FAILS(run_settings_parse("f", rows[i][0], &again, &problem), FAULT_USAGE, rows[i][1]);
}

TEST(a_wrong_install_directory_does_not_run_another_broker)
{
    struct installation installation;
    struct run_settings settings = {0};
    CHECK_OK(profile_parse("f",
                           "[profile]\nport = 4000\n[run]\nprogram = sh\nuser = root\n[probe]\nready = ok",
                           &profile, &problem));
    CHECK_OK(installation_find(&profile, &settings, &installation, &problem));
    CHECK(getcwd(settings.home, sizeof settings.home) != NULL);
    CHECK_FAILS(installation_find(&profile, &settings, &installation, &problem), FAULT_UNAVAILABLE,
                "not installed in /");
    CHECK_OK(file_write("sbin/sh", "", 0755, &problem));
    CHECK_OK(installation_find(&profile, &settings, &installation, &problem));
    CHECK_TEXT(installation.program.s, text_of("%s/sbin/sh", settings.home).s);
    settings.memory_mb = 64;
    CHECK_FAILS(installation_find(&profile, &settings, &installation, &problem), FAULT_USAGE,
                "no use of ${memory}");
}

TEST(only_trailing_zeros_are_trimmed)
{
    struct stat info;
    CHECK_OK(file_write_bytes("a.aof", "x\0y\r\n", 5, 0600, &problem));
    CHECK_OK(file_write_bytes("b.rdb", "x\0", 2, 0600, &problem));
    CHECK(truncate("a.aof", 10000) == 0);
    CHECK_OK(store_trim_zeros("*.aof", &problem));
    CHECK(stat("a.aof", &info) == 0 && info.st_size == 5);
    CHECK(stat("b.rdb", &info) == 0 && info.st_size == 2);
}

TEST(only_what_the_profile_names_is_discarded)
{
    CHECK_OK(profile_read(source_path("packaging/profiles/valkey.profile").s, &profile, &problem));
    static const char *const kept[] = {"[a]/appendonlydir/a.incr.aof", "[a]/dump.rdb",
                                       "a/temp-rewriteaof-7.aof"};
    for (size_t i = 0; i < COUNT(kept); i++)
        CHECK_OK(file_write(kept[i], "x", 0600, &problem));
    CHECK_OK(file_write("[a]/temp-rewriteaof-7.aof", "x", 0600, &problem));
    CHECK_OK(store_discard(&profile, "[a]", &problem));
    CHECK(file_missing("[a]/temp-rewriteaof-7.aof"));
    CHECK_OK(store_discard(&profile, "[a]", &problem));
    for (size_t i = 0; i < COUNT(kept); i++)
        CHECK(file_exists(kept[i]));
}

TEST(a_standby_gets_only_a_whole_store_with_room_for_its_log)
{
    static struct launch launch = {.values.of[VAR_DATA] = {"data"}};
    CHECK_OK(profile_read(source_path("packaging/profiles/rabbitmq.profile").s, &launch.profile, &problem));
    CHECK(mkdir("data", 0700) == 0 && !launch_store_ready(&launch));
    const char *log = "data/node/quorum/a@b/1.wal";
    CHECK_OK(file_write(log, "x", 0600, &problem));
    CHECK(launch_store_ready(&launch));
    CHECK(mkdir("data/.mqha-made", 0700) == 0 && !launch_store_ready(&launch));
    CHECK(rename("data/.mqha-made", "data/.mqha-draft") == 0 && !launch_store_ready(&launch));
    CHECK(rmdir("data/.mqha-draft") == 0 && launch_store_ready(&launch));

    struct statvfs volume;
    CHECK(statvfs("data", &volume) == 0 && truncate(log, (off_t)(volume.f_blocks * volume.f_frsize)) == 0);
    CHECK(!launch_store_ready(&launch));
    CHECK_FAILS(store_check_room(&launch.profile, "data", &problem), FAULT_REFUSED, "MB free to start");
}

TEST(a_change_to_an_included_file_is_seen)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    json_auto_t *files = rendered("rabbitmq", text_of("include %s/more.conf\n", here).s);
    put_file("more.conf", "heartbeat = 10\n");
    uint64_t before = durability_judge(&profile, &VALUES, files).hash;
    CHECK(durability_judge(&profile, &VALUES, files).hash == before);
    put_file("more.conf", "heartbeat = 20\n");
    CHECK(durability_judge(&profile, &VALUES, files).hash != before);
}

/* Erlang's '#' and ';' begin a comment of the profile if they follow a blank. */
TEST(no_line_of_an_erlang_script_is_cut_short)
{
    json_auto_t *files = rendered("rabbitmq", "");
    AUTO_FREE char *boot = bundle_text(files, "mqha-boot.erl", &problem);
    AUTO_FREE char *source = file_read(source_path("packaging/profiles/rabbitmq.profile").s, &problem);
    char *rest = strstr(source, "[file mqha-boot.erl]\n");
    strsep(&rest, "\n");
    for (char *line; *(line = strsep(&rest, "\n")) != '\0';)
        CHECK_HAS(boot, line + strlen("line = "));
}
