#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ha/service/config.h"
#include "ops/qm/adopt_rules.h"
#include "tests/unit/check.h"

#define SOURCE "old [1]"

static struct profile profile;
static char outcome[4 * PROFILE_CONFIG_SIZE];

/* files: each is newer than the one before. The outcome is what was said, and then the setup's two files. */
static bool adopt(const char *broker, const char *files, const char *environment)
{
    CHECK_OK(
        profile_read(source_path(text_of("packaging/profiles/%s.profile", broker).s).s, &profile, &problem));
    TEXT_COPY(profile.adopt_take, "enabled_plugins\n");
    CHECK_OK(file_remove_tree(SOURCE, &problem));
    struct text names = text_of("%s", files);
    time_t when = 0;
    for (char *rest = names.s, *name; (name = strtok_r(rest, ",", &rest)) != NULL; when++) {
        struct text path = text_of(SOURCE "/%s", name);
        CHECK_OK(file_write(path.s, "", 0600, &problem));
        CHECK(utimensat(AT_FDCWD, path.s, (struct timespec[]){{when, 0}, {when, 0}}, 0) == 0);
    }
    struct run_settings settings = {0};
    TEXT_COPY(settings.environment, environment);
    json_auto_t *setup = config_seed(&profile, &settings, &problem);
    ADOPTION(adoption);
    bool adopted = adopt_rules_apply(&profile, SOURCE, setup, &adoption, &problem);
    AUTO_FREE char *said = json_dumps(adoption.found, 0);
    AUTO_FREE char *own = bundle_text(setup, profile.config_name, NULL);
    AUTO_FREE char *run = bundle_text(setup, RUN_SETTINGS_NAME, NULL);
    AUTO_FREE char *plugins = bundle_text(setup, "enabled_plugins", NULL);
    TEXT_FORMAT(outcome, "%s\n%s%s%s", said, own, run, plugins);
    return adopted;
}

TEST(refusals_name_their_cause)
{
    static const char *const rows[][3] = {
        {"valkey", "dump.rdb", "CONFIG SET appendonly yes"},
        {"valkey", "appendonlydir/a.manifest,appendonlydir/a.1.incr.aof,own.rdb",
         "own.rdb is newer than the log"},
        {"valkey", "appendonlydir/a.manifest,appendonlydir/b.manifest", "may each be the store"},
        {"valkey", "appendonlydir/a\"b.manifest", "cannot go into a setting"},
        {"nats", "jetstream/jetstream/$G/streams/a", "give the server's store_dir"},
        {"rabbitmq", "rabbit@a/msg_stores/x", "the node's own directory"},
        {"activemq", "kahadb/db-1.log", "the kahadb directory"},
        {"postgresql", "PG_VERSION,standby.signal", "promote it first"},
        {"postgresql", "PG_VERSION,pg_tblspc/16384/x", "is a tablespace"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][1]);
        CHECK_FAILS(adopt(rows[i][0], rows[i][1], ""), FAULT_USAGE, rows[i][2]);
    }
}

TEST(settings_are_worked_out_and_said)
{
    CHECK_OK(adopt("valkey", "appendonlydir/own.aof.manifest,dump.rdb,appendonlydir/own.aof.1.incr.aof", ""));
    CHECK_HAS(outcome, "\nappendfilename \"own.aof\"\n");
    CHECK_OK(adopt("nats", "jetstream/$G/streams/a,jetstream/SALES/streams/b", ""));
    CHECK_HAS(outcome, "jetstream/SALES is an account's");
    CHECK_LACKS(outcome, "$G is");

    const char *node = "msg_stores/x,quorum/rabbit@gone/x";
    CHECK_OK(file_write("enabled_plugins", "[rabbitmq_stomp].\n", 0600, &problem));
    CHECK_OK(adopt("rabbitmq", node, ""));
    CHECK_HAS(outcome, "The store needs RABBITMQ_NODENAME=rabbit@gone");
    CHECK(text_ends(outcome, "\nenvironment = RABBITMQ_NODENAME=rabbit@gone\n[rabbitmq_stomp].\n"));
    CHECK_OK(adopt("rabbitmq", node, "RABBITMQ_NODENAME=rabbit@gone\n"));
    CHECK_FAILS(adopt("rabbitmq", node, "RABBITMQ_NODENAME=rabbit@gone2\n"), FAULT_USAGE,
                "leave out your own");
}

TEST(a_snapshot_tells_which_program_wrote_it)
{
    static const char *const rows[][2] = {
        {"REDIS0011\xfa", ""}, {"REDIS0012\xfa", "redis-server"}, {"VALKEY080\xfa", "valkey-server"}};
    CHECK_OK(profile_read(source_path("packaging/profiles/valkey.profile").s, &profile, &problem));
    for (size_t i = 0; i < COUNT(rows); i++) {
        CHECK_OK(file_write("old/appendonlydir/a.1.base.rdb", rows[i][0], 0600, &problem));
        CHECK_TEXT(adopt_rules_writer(&profile, "old").program, rows[i][1]);
    }
}
