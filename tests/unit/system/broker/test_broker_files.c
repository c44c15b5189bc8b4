/* From an operator's directory to the files that a broker starts with, and what they promise. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "system/broker/durability.h"
#include "system/broker/launch.h"
#include "system/broker/render.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct profile profile;
static const struct values VALUES = {{[VAR_DATA] = {"/v/data"},
                                      [VAR_PORT] = {"4000"},
                                      [VAR_PASSWORD] = {"sesame"},
                                      [VAR_ANONYMOUS] = {"false"},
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
    CHECK_OK(launch_trim_zeros("*.aof", &problem));
    CHECK(stat("a.aof", &info) == 0 && info.st_size == 5);
    CHECK(stat("b.rdb", &info) == 0 && info.st_size == 2);
}
