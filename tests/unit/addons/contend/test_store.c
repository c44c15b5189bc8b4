#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "addons/contend/migration.h"
#include "addons/contend/store.h"
#include "base/file.h"
#include "base/tenancy.h"
#include "ha/service/config.h"
#include "system/broker/bundle.h"
#include "tests/fuzz/property.h"
#include "tests/unit/check.h"

#define TO_THE_END 1000000
#define SOME_USER 1

static const char *const NAMES[] = {"a", "log/1", "log/2"};

static struct text file_of(const char *directory, int64_t epoch, const char *name)
{
    return text_of("%s/%s", store_path(directory, epoch).s, name);
}

static bool fill(const char *directory, int64_t epoch, const char *content)
{
    bool done = true;
    for (size_t i = 0; i < COUNT(NAMES); i++)
        done = done && file_write(file_of(directory, epoch, NAMES[i]).s, content, 0640, NULL);
    return done;
}

static bool holds(const char *directory, int64_t epoch, const char *content)
{
    struct store_survey survey;
    bool whole = store_survey(directory, &survey, NULL) && survey.highest == epoch;
    for (size_t i = 0; i < COUNT(NAMES); i++) {
        AUTO_FREE char *text = file_read(file_of(directory, epoch, NAMES[i]).s, NULL);
        whole = whole && text_is(text, content);
    }
    return whole;
}

static bool may_start(const char *directory, int64_t epoch)
{
    tenancy_set(&(struct tenancy){.directory = text_of("%s", directory)});
    store_occupy(epoch);
    bool confirmed = tenancy()->confirm(NULL);
    tenancy_set(&(struct tenancy){0});
    return confirmed;
}

static ino_t inode_of(int64_t epoch)
{
    struct stat info = {0};
    stat(file_of(".", epoch, "a").s, &info);
    return info.st_ino;
}

TEST(only_proof_from_the_last_user_of_the_data_spares_the_copy)
{
    REQUIRE(CHECK(fill(".", 0, "acknowledged")));
    AUTO_CLOSE int first = open("data/a", O_RDONLY); /* so that its number is not used again */
    ino_t inode = inode_of(0);
    CHECK_OK(store_take(".", 5, false, &problem) && store_take(".", 6, false, &problem));
    CHECK(holds(".", 6, "acknowledged") && inode_of(6) == inode && mkdir("data", 0700) != 0);
    CHECK_OK(store_take(".", 8, false, &problem));
    CHECK(holds(".", 8, "acknowledged") && inode_of(8) != inode);
    CHECK(may_start(".", 8) && !may_start(".", 6) && !may_start(".", 0));
    CHECK_FAILS(store_take(".", 7, true, &problem), FAULT_REFUSED, "epoch 8");
}

TEST(the_last_primary_keeps_no_path_and_no_right_to_write)
{
    struct stat info;
    char link[8] = "";
    REQUIRE(CHECK(fill(".", 5, "acknowledged")));
    CHECK(symlink("log/1", "terms/5/link") == 0 && mkdir("terms/5/empty", 0750) == 0 &&
          mkfifo("terms/5/pipe", 0600) == 0);
    CHECK_OK(file_write("terms/5/.nfs000000000000002a00000001", "deleted", 0600, &problem));
    AUTO_CLOSE int old = open("terms/5/log/1", O_WRONLY);
    CHECK(geteuid() != 0 || fchown(old, SOME_USER, SOME_USER) == 0);
    CHECK_OK(store_take(".", 6, true, &problem));

    CHECK(fstat(old, &info) == 0 && info.st_nlink == 0 && info.st_uid == geteuid() &&
          (info.st_mode & 0222) == 0);
    CHECK(write(old, "late", 4) == 4 && holds(".", 6, "acknowledged"));
    CHECK(mkdir("terms/5", 0700) != 0 && !file_exists("terms/5/log") && file_missing("terms/5.old"));
    CHECK(stat("terms/6/log/1", &info) == 0 && (info.st_mode & 0777) == 0640);
    CHECK(readlink("terms/6/link", link, sizeof link - 1) > 0 && text_is(link, "log/1"));
    CHECK(file_directory_empty("terms/6/empty") && file_missing("terms/6/.nfs000000000000002a00000001"));
}

TEST(no_broker_starts_without_data)
{
    CHECK_FAILS(store_take(".", 5, true, &problem), FAULT_FAILED, "lost its data");
    CHECK_FAILS(store_take(".", 6, false, &problem), FAULT_FAILED, "lost its data");
    CHECK(!may_start(".", 6) && !may_start(".", 0));
}

TEST(a_move_without_room_loses_nothing_and_goes_on_later)
{
    struct rlimit before;
    struct store_survey survey;
    REQUIRE(CHECK(fill(".", 5, "small") && getrlimit(RLIMIT_FSIZE, &before) == 0));
    CHECK(file_write("terms/5/log/big", text_of("%300d", 1).s, 0600, NULL));
    sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
    struct error why[3];
    bool taken = false;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    for (size_t i = 0; i < COUNT(why); i++)
        taken = store_take(".", 6 + (int64_t)i, true, &why[i]) || taken;
    setrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, handler);
    REQUIRE(CHECK(!taken));
    CHECK_HAS(why[2].text, "log/big, with its 300 bytes");
    CHECK(store_survey(".", &survey, NULL) && survey.count == 2 && !may_start(".", 5));
    CHECK_OK(store_take(".", 9, false, &problem));
    CHECK(holds(".", 9, "small") && file_exists("terms/9/log/big"));
}

/* A successor that makes system calls only when it is told to. It exits with 0 if it would start a broker. */
struct successor {
    pid_t pid;
    bool ended;
    bool started;
};

static struct successor successor_of(const char *directory, int64_t epoch, bool fence)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0 ||
              !store_take(directory, epoch, fence, NULL) || !may_start(directory, epoch));
    int status = 0;
    return (struct successor){pid, waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status), false};
}

static void advance(struct successor *successor, int calls)
{
    for (int stops = 0, status = 0; stops < 2 * calls && !successor->ended; stops++) {
        ptrace(PTRACE_SYSCALL, successor->pid, NULL, NULL);
        successor->ended = waitpid(successor->pid, &status, 0) != successor->pid || !WIFSTOPPED(status);
        successor->started = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    }
}

static void end(struct successor *successor)
{
    if (!successor->ended && kill(successor->pid, SIGKILL) == 0)
        waitpid(successor->pid, NULL, 0);
    successor->ended = true;
}

/* In memory, since these make thousands of syncs. */
static struct text fast_directory(void)
{
    struct text path = {"/dev/shm/mqha-store-XXXXXX"};
    must(mkdtemp(path.s));
    return path;
}

TEST(a_successor_may_pause_or_die_at_any_system_call)
{
    struct text directory = fast_directory();
    const char *at = directory.s;
    for (int kind = 0; kind < 4; kind++) {
        bool fence = kind & 1, dies = kind & 2, ran_out = false;
        for (int calls = 0; !ran_out; calls++) {
            check_row("fence %d, dies %d, after %d calls", fence, dies, calls);
            CHECK(file_remove_tree(at, NULL) && fill(at, 5, "old"));
            struct successor paused = successor_of(at, 6, fence);
            advance(&paused, calls);
            ran_out = paused.ended;
            CHECK(!ran_out || (paused.started && calls > 10));
            if (dies)
                end(&paused);
            CHECK_OK(store_take(at, 7, true, &problem));
            CHECK(holds(at, 7, "old") && fill(at, 7, "new"));
            advance(&paused, TO_THE_END);
            CHECK(holds(at, 7, "new") && may_start(at, 7) && !may_start(at, 6));
            CHECK_OK(store_take(at, 8, false, &problem));
            CHECK(holds(at, 8, "new"));
        }
    }
    file_remove_tree(at, NULL);
}

TEST(successors_that_wake_into_each_other_lose_nothing)
{
    struct text directory = fast_directory();
    const char *at = directory.s;
    int served = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t random = seed;
        struct successor all[3];
        check_row("seed %d", (int)seed);
        CHECK(file_remove_tree(at, NULL) && fill(at, seed % 3 == 0 ? 0 : 5, "old"));
        for (int i = 0; i < 3; i++)
            all[i] = successor_of(at, 6 + i, i > 0 || seed % 2 == 0);
        const char *content = "old";
        for (int turn = 0; turn < 16; turn++) {
            int i = turn < 3 ? turn : (int)random_below(&random, 3);
            if (all[i].ended)
                continue;
            advance(&all[i], (int)random_below(&random, 150));
            /* Its broker acknowledges more, unless a successor has come since its last look. */
            if (all[i].started && may_start(at, 6 + i)) {
                CHECK(holds(at, 6 + i, content) && fill(at, 6 + i, content = NAMES[i]));
                served++;
            }
        }
        for (int i = 0; i < 3; i++)
            end(&all[i]);
        CHECK_OK(store_take(at, 9, true, &problem));
        CHECK(holds(at, 9, content));
    }
    CHECK(served > 100);
    file_remove_tree(at, NULL);
}

TEST(what_holds_a_migration_back)
{
    struct contender contender = {.directory = {"."}};
    json_auto_t *members = json_pack("{s{si}}", "alpha", "writes", 7);
    json_t *alpha = json_object_get(members, "alpha");
    json_auto_t *setup = json_object();
    tenancy_set(&(struct tenancy){.directory = {"."}});
    bundle_put(setup, "broker.conf", "dir ${data}\n");
    CHECK_OK(config_commit(&contender.qm, setup, &problem) && file_make_directories("data", &problem));
    CHECK_HAS(migration_obstacle(&contender, members).s, "alpha last ran an older mqha");
    migration_mark(alpha);
    CHECK_TEXT(migration_obstacle(&contender, members).s, "");
    json_put_int(alpha, "writes", 8); /* by the older release again */
    CHECK_HAS(migration_obstacle(&contender, members).s, "alpha last ran an older mqha");
    migration_mark(alpha);

    bundle_put(setup, "broker.conf", "dir ./data\n");
    CHECK_OK(config_commit(&contender.qm, setup, &problem));
    CHECK_HAS(migration_obstacle(&contender, members).s, "broker.conf names ./data");
    CHECK(rename("data", "elsewhere") == 0 && symlink("elsewhere", "data") == 0);
    CHECK_HAS(migration_obstacle(&contender, members).s, "is a link");
    tenancy_set(&(struct tenancy){0});
}
