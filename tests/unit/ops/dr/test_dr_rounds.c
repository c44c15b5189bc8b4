/* Two sites in two directories, with real TLS between them. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "ha/replica/zeroing.h"
#include "ops/dr/patch.h"
#include "ops/dr/round.h"
#include "ops/dr/site.h"
#include "state/paths.h"
#include "tests/fuzz/property.h"
#include "tests/unit/check.h"

#define PATIENCE_MS 120000

static const struct qm QM = {"Q", "Q", "0123456789abcdef", "valkey", .size_mb = 64, .port = 6379};
static const struct link_key KEY = {"site-1", {1, 2, 3}};
static struct text home;
static bool snapshot_overflows;
static struct round_memory memory;
static int64_t bytes_read, bytes_written; /* by the sender in its last round */

#define MB (1 << 20)
#define IMAGE_MB 32
static char *image; /* of the main site's volume, if it has one */

static struct text at(const char *path)
{
    return text_of("%s/%s", home.s, path);
}

static void be(const char *site)
{
    tenancy_set(&(struct tenancy){at(site), .runtime = at(text_of("%s-run", site).s)});
}

static void put(const char *path, const char *text)
{
    CHECK_OK(file_write(at(path).s, text, 0644, &problem));
}

static struct text got(const char *path)
{
    AUTO_FREE char *text = file_read(at(path).s, NULL);
    return text_of("%s", text != NULL ? text : "missing");
}

static void make_sites(void)
{
    static const char *const roles[][2] = {{"main", "primary"}, {"far", "secondary"}};
    round_forget(&memory);
    RUN(NULL, "rm", "-rf", at("main").s, at("main-run").s, at("far").s, at("far-run").s);
    for (size_t i = 0; i < COUNT(roles); i++) {
        put(text_of("%s/" CONTENTS_MARKER, roles[i][0]).s, "{\"format\": 1, \"uid\": \"0123456789abcdef\"}");
        put(text_of("%s/" DR_STATE_FILE, roles[i][0]).s,
            text_of("{\"format\": 1, \"role\": \"%s\", \"errand\": \"none\", \"epoch\": 1}", roles[i][1]).s);
    }
    put("main/data/log", "one");
    put("main/data/base", "base");
    put("main/password", "secret");
    put("far/data/stale", "from its making");
    put("far/password", "its own");
}

/* In a process of its own, which keeps its tenancy and its mounts to itself. On a tmpfs, a sync costs
 * nothing. */
static void in_a_world(bool (*body)(void))
{
    if (geteuid() != 0) {
        check_skip("it needs root");
        return;
    }
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGPIPE, SIG_IGN);
        bool made = getcwd(home.s, sizeof home.s) != NULL && unshare(CLONE_NEWNS) == 0 &&
                    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                    mount("tmpfs", home.s, "tmpfs", 0, NULL) == 0;
        if (made)
            make_sites();
        bool passed = made && body();
        fflush(NULL);
        _exit(!made ? 2 : !passed);
    }
    int status = spawn_wait(child, 5 * PATIENCE_MS);
    if (status > 0 && WEXITSTATUS(status) == 2)
        check_skip("it needs a mount namespace");
    else
        CHECK_INT(status, 0);
}

#define NEED(condition)                                                                                      \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            printf("%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, problem.text);                        \
            return false;                                                                                    \
        }                                                                                                    \
    } while (0)
#define HOLDS(path, text) NEED(text_is(got(path).s, text))

static void tally(int64_t sign)
{
    AUTO_FREE char *text = must(file_read("/proc/self/io", NULL));
    bytes_read += sign * strtoll(strstr(text, "rchar:") + 6, NULL, 10);
    bytes_written += sign * strtoll(strstr(text, "wchar:") + 6, NULL, 10);
}

/* In place of device-mapper, an area counts as written when it has changed. */
static bool count(const struct qm *qm, struct writes *writes, struct error *err)
{
    (void)qm, (void)err;
    static struct writes counted = {"series", .area_bytes = MB, .count = IMAGE_MB};
    static char seen[IMAGE_MB][MB];
    for (size_t i = 0; image != NULL && i < IMAGE_MB; i++)
        if (memcmp(seen[i], image + i * MB, MB) != 0) {
            memcpy(seen[i], image + i * MB, MB);
            counted.in_area[i]++;
        }
    *writes = counted;
    bytes_read = bytes_written = 0;
    tally(-1);
    return true;
}

static bool take(const struct qm *qm, struct text *directory, int64_t *lag_ms, struct error *err)
{
    *directory = at("snapshot");
    *lag_ms = 7000;
    umount(directory->s);
    if (image == NULL)
        return file_remove_tree(directory->s, err) && RUN(err, "cp", "-a", path_mount(qm).s, directory->s);
    return file_write_bytes(at("snapshot.image").s, image, (size_t)IMAGE_MB * MB, 0600, err) &&
           RUN(err, "mount", "--mkdir", "-o", "loop,noatime", at("snapshot.image").s, directory->s);
}

static bool sound(const struct qm *qm, struct error *err)
{
    (void)qm;
    tally(1);
    return !snapshot_overflows || FAIL(err, FAULT_FAILED, "it overflowed");
}

/* It stays until the next, to be compared with. */
static bool drop(const struct qm *qm, struct error *err)
{
    (void)qm, (void)err;
    return true;
}

/* Only a sync commits its journal, so nothing changes it while a snapshot is copied. */
static bool use_ext4(void)
{
    struct text path = at("main.image");
    AUTO_CLOSE int fd = open(path.s, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    NEED(ftruncate(fd, (off_t)IMAGE_MB * MB) == 0);
    image = mmap(NULL, (size_t)IMAGE_MB * MB, PROT_READ, MAP_SHARED, fd, 0);
    NEED(RUN(&problem, "mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0", "-d", at("main").s,
             path.s));
    return RUN(&problem, "mount", "-o", "loop,noatime,commit=600", path.s, at("main").s);
}

static bool write_noise(const char *path, size_t offset, size_t size, uint64_t *random)
{
    AUTO_FREE char *noise = must(malloc(size + sizeof(size_t)));
    for (size_t i = 0; i < size; i += sizeof(size_t))
        memcpy(noise + i, &(size_t){random_below(random, SIZE_MAX)}, sizeof(size_t));
    AUTO_CLOSE int fd = open(at(path).s, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
    return pwrite(fd, noise, size, (off_t)offset) == (ssize_t)size && fdatasync(fd) == 0;
}

static bool same_data(const char *one, const char *other)
{
    const char *script = "list() { cd \"$1\"/data && find . -printf '%p %y %m %U %G %l\\n' -type f -printf "
                         "'%p %T@\\n' | sort; }; diff <(list $1) <(list $2) >&2 && "
                         "diff -rq --no-dereference $1/data $2/data >&2";
    return RUN(&problem, "bash", "-c", script, "-", at(one).s, at(other).s);
}

static bool far_is_like_snapshot(void)
{
    return same_data("snapshot", "far/dr/current");
}

static bool changes_files(long call)
{
    return call == SYS_renameat2 || call == SYS_renameat || call == SYS_unlinkat || call == SYS_linkat ||
           call == SYS_rename || call == SYS_unlink || call == SYS_ftruncate || call == SYS_symlinkat ||
           call == SYS_mkdirat || call == SYS_write || call == SYS_syncfs || call == SYS_fsync;
}

static pid_t fork_traced(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0 && (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0))
        _exit(1);
    return child;
}

/* Kills it as it begins that change to a file. False if it ended before. */
static bool kill_at(pid_t child, int step)
{
    int status;
    waitpid(child, &status, 0);
    syscall(SYS_ptrace, PTRACE_SETOPTIONS, child, 0L, (long)PTRACE_O_TRACESYSGOOD);
    while (ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0 && waitpid(child, &status, 0) == child &&
           WIFSTOPPED(status)) {
        struct __ptrace_syscall_info info = {0};
        syscall(SYS_ptrace, PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info);
        if (info.op == PTRACE_SYSCALL_INFO_ENTRY && changes_files((long)info.entry.nr) && step-- == 0) {
            kill(child, SIGKILL);
            waitpid(child, &status, 0);
            return true;
        }
    }
    return false;
}

static void receive_one(int fd)
{
    be("far");
    struct link *link = link_accept(fd, &KEY, 1, PATIENCE_MS, NULL);
    json_t *request = link != NULL ? link_receive(link, PATIENCE_MS, NULL) : NULL;
    if (request != NULL && !round_receive(link, &QM, request, &problem))
        link_send_error(link, &problem);
    _exit(0);
}

static bool send_one(int fd, struct error *err)
{
    be("main");
    AUTO_LINK struct link *link = link_connect(fd, &KEY, PATIENCE_MS, err);
    return link != NULL &&
           round_send(link, &QM, &(struct round_source){count, take, sound, drop}, &memory, err);
}

static bool one_round(void)
{
    int ends[2];
    NEED(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    fflush(NULL);
    pid_t far = fork();
    close(ends[far == 0]);
    if (far == 0)
        receive_one(ends[0]);
    bool sent = send_one(ends[1], &problem);
    return spawn_wait(far, PATIENCE_MS) == 0 && sent;
}

static ino_t inode_of(const char *path)
{
    struct stat info;
    return stat(at(path).s, &info) == 0 ? info.st_ino : 0;
}

static bool copies_follow(void)
{
    struct dr_state far;
    NEED(write_noise("main/data/large", 0, MB, &(uint64_t){1}));
    NEED(symlink("../password", at("main/data/link").s) == 0 && one_round());
    NEED(RUN(&problem, "diff", "-r", "--no-dereference", at("main/data").s, at("far/dr/current/data").s));
    HOLDS("far/dr/current/" DR_STATE_FILE, "missing");
    be("far");
    NEED(copy_describe(&QM, &far, &problem) && far.round[0] != '\0' && far.age_ms >= 7000);

    /* The same size and time, as after fdatasync. */
    struct stat before;
    NEED(stat(at("main/data/log").s, &before) == 0);
    put("main/data/log", "two");
    NEED(utimensat(AT_FDCWD, at("main/data/log").s, (struct timespec[]){before.st_atim, before.st_mtim}, 0) ==
         0);
    NEED(file_remove(at("main/data/base").s, &problem) && one_round());
    HOLDS("far/dr/current/data/log", "two");
    HOLDS("far/dr/current/data/base", "missing");
    HOLDS("far/dr/incoming/password", "missing");

    /* A new sender compares the contents, and sends nothing of what is the same. */
    round_forget(&memory);
    put("main/data/log", "3rd");
    NEED(utimensat(AT_FDCWD, at("main/data/log").s, (struct timespec[]){before.st_atim, before.st_mtim}, 0) ==
         0);
    NEED(one_round() && far_is_like_snapshot() && bytes_written < MB / 10);

    /* So does the same sender, if something else has changed the copy. */
    NEED(truncate(at("far/dr/current/data/large").s, 5) == 0 && one_round() && far_is_like_snapshot());
    NEED(link(at("far/dr/current/data/log").s, at("far/other-name").s) == 0);
    put("main/data/log", "4th");
    NEED(one_round() && far_is_like_snapshot());
    HOLDS("far/other-name", "3rd");
    return true;
}

TEST(the_far_copy_follows_even_a_write_that_changes_no_time)
{
    in_a_world(copies_follow);
}

static bool costs_follow_changes(void)
{
    uint64_t random = 1;
    NEED(use_ext4() && write_noise("main/data/log", 0, 16 * MB, &random) && one_round());
    NEED(far_is_like_snapshot() && bytes_written > 16 * MB);
    NEED(write_noise("main/data/log", 16 * MB, 100, &random) && one_round() && far_is_like_snapshot());
    NEED(bytes_read < 3 * MB && bytes_written < MB / 10);
    NEED(write_noise("main/data/log", 8 * MB, 100, &random) && one_round() && far_is_like_snapshot());
    NEED(bytes_read < 4 * MB && bytes_written < MB / 10);

    /* What a failed round found is not lost to the next. */
    snapshot_overflows = true;
    NEED(write_noise("main/data/log", 12 * MB, 100, &random) && !one_round());
    snapshot_overflows = false;
    NEED(one_round() && far_is_like_snapshot() && bytes_read < 4 * MB);

    /* Saved anew, with more at its start. */
    NEED(truncate(at("main/data/log").s, 4 * MB) == 0 && write_noise("main/new", 0, 777, &random) &&
         one_round());
    NEED(RUN(&problem, "sh", "-ec", "cd $0; cat data/log >>new; mv new data/log; sync -f .", at("main").s));
    NEED(one_round() && far_is_like_snapshot() && bytes_written < MB / 10);
    return true;
}

TEST(a_round_reads_and_sends_what_changed_and_not_the_store)
{
    in_a_world(costs_follow_changes);
}

/* Most of these fail now and then, which is part of the variety. */
static void change_something(uint64_t *random)
{
    static const char *const names[] = {"a",   "a/b", "a/b/c", "a.b",  "a-",
                                        "log", "log", "log",   "base", "\xff\n"};
    struct text name = text_of("main/data/%s", names[random_below(random, COUNT(names))]), path = at(name.s);
    struct text other = at(text_of("main/data/%s", names[random_below(random, COUNT(names))]).s);
    size_t offset = random_below(random, 400000), size = 1 + random_below(random, 200000);
    static const int modes[] = {0, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, FALLOC_FL_ZERO_RANGE,
                                FALLOC_FL_COLLAPSE_RANGE, FALLOC_FL_INSERT_RANGE};
    AUTO_CLOSE int fd = open(path.s, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    size_t kind = random_below(random, 16);
    bool done = kind < 5     ? write_noise(name.s, offset, size, random)
                : kind < 9   ? fallocate(fd, modes[random_below(random, COUNT(modes))], (off_t)offset & ~4095,
                                         (off_t)(size | 4095) + 1) == 0
                : kind == 9  ? ftruncate(fd, (off_t)offset) == 0
                : kind == 10 ? renameat2(AT_FDCWD, path.s, AT_FDCWD, other.s, RENAME_EXCHANGE) == 0
                : kind == 11 ? file_remove_tree(path.s, NULL)
                : kind == 12 ? file_remove_tree(path.s, NULL) && mkdir(path.s, 0750) == 0
                : kind == 13 ? symlink("nowhere", path.s) == 0
                : kind == 14 ? link(other.s, path.s) == 0
                             : fchown(fd, (uid_t)size, (gid_t)offset) == 0 && fchmod(fd, size & 07777) == 0;
    if (done && random_below(random, 2) == 0)
        fsync(fd);
}

static bool random_changes(void)
{
    uint64_t random = 21;
    NEED(use_ext4());
    for (int round = 0; round < 60; round++) {
        for (size_t left = random_below(&random, 12); left > 0; left--)
            change_something(&random);
        snapshot_overflows = random_below(&random, 8) == 0;
        NEED(one_round() != snapshot_overflows && (snapshot_overflows || far_is_like_snapshot()));
    }
    return true;
}

TEST(after_any_changes_the_far_copy_is_like_the_snapshot)
{
    in_a_world(random_changes);
}

static bool far_volume_fills(void)
{
    uint64_t random = 1;
    NEED(mount("tmpfs", at("far").s, "tmpfs", 0, "size=20m") == 0);
    make_sites();
    NEED(write_noise("main/data/log", 0, 12 * MB, &random) && one_round());
    NEED(RUN(&problem, "cp", "-a", at("snapshot").s, at("before").s));
    /* The second fits while it waits, but could not be applied. */
    for (size_t more = 30; more >= 6; more /= 5) {
        NEED(truncate(at("main/data/log").s, 12 * MB) == 0);
        NEED(write_noise("main/data/log", 12 * MB, more * MB, &random) && !one_round());
        NEED(strstr(problem.text, "no room") != NULL && same_data("before", "far/dr/current"));
    }
    NEED(truncate(at("main/data/log").s, 15 * MB) == 0 && one_round());
    return far_is_like_snapshot();
}

TEST(a_first_copy_needs_only_its_own_room_and_a_round_without_room_is_not_committed)
{
    in_a_world(far_volume_fills);
}

static bool zeroing_stays(void)
{
    be("main");
    NEED(zeroing_note_unfinished(&QM, &problem) && one_round());
    NEED(copy_demote(&QM, &(struct ticket){"last", dr_now()}, &problem) && zeroing_unfinished(&QM));
    NEED(copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && zeroing_unfinished(&QM));
    be("far");
    return copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && !zeroing_unfinished(&QM);
}

TEST(the_note_of_an_unfinished_zeroing_stays_with_its_volume)
{
    in_a_world(zeroing_stays);
}

static bool told_before_mounting(void)
{
    json_auto_t *hello = must(json_object());
    NEED(mount("tmpfs", "/var/lib", "tmpfs", 0, NULL) == 0 && dr_enrol(&QM, &problem));
    put("far/" DR_STATE_FILE, "not readable");
    for (enum dr_role role = DR_SECONDARY;; role = DR_PRIMARY) {
        be("far");
        dr_remember(&QM, &(struct dr_state){role, .epoch = 2});
        NEED(!site_tell(&QM, hello, NULL));
        be("main");
        dr_note_asked(&QM, true);
        NEED(site_hear(&QM, hello).role == DR_ROLE_NONE && dr_may_serve(&QM, NULL) == (role == DR_SECONDARY));
        if (role == DR_PRIMARY)
            return dr_unenrol(&QM, &problem) && dr_remembered(&QM) == 0;
    }
}

TEST(a_promoted_site_says_so_even_without_its_volume)
{
    in_a_world(told_before_mounting);
}

static bool bad_rounds(void)
{
    NEED(one_round());
    put("main/data/log", "two");
    snapshot_overflows = true;
    NEED(!one_round() && text_is(problem.text, "it overflowed"));
    HOLDS("far/dr/current/data/log", "one");
    snapshot_overflows = false;
    NEED(file_remove(at("main/" CONTENTS_MARKER).s, &problem) && !one_round());
    HOLDS("far/dr/current/data/log", "one");

    /* The old primary's next round supersedes nothing at a promoted site. */
    be("far");
    NEED(copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && !one_round() && problem.kind == FAULT_REFUSED);
    HOLDS("far/data/log", "one");
    be("far");
    dr_note_asked(&QM, true);
    NEED(dr_may_serve(&QM, &problem));
    be("main");
    dr_hear(&QM, &(struct dr_state){DR_PRIMARY, .epoch = 2});
    NEED(RUN(&problem, "rm", "-r", at("main-run").s) && !dr_may_serve(&QM, &problem));
    return problem.kind == FAULT_REFUSED;
}

TEST(a_bad_snapshot_or_an_old_primary_commits_nothing)
{
    in_a_world(bad_rounds);
}

static bool voided_ticket(void)
{
    struct ticket first = ticket_issue(), second = ticket_issue();
    be("far");
    AUTO_CLOSE int lock = copy_claim(&QM, &first, &problem);
    NEED(lock >= 0 && copy_claimed(&QM, &first));
    file_close(&lock);
    lock = copy_claim(&QM, &second, &problem);
    NEED(!copy_claimed(&QM, &first) && copy_claimed(&QM, &second));
    file_close(&lock);
    NEED(!copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && !copy_claimed(&QM, &second));
    HOLDS("far/password", "its own");

    /* A link in a copy leads nowhere. */
    NEED(copy_open_incoming(&QM, &problem) && symlink(at("main").s, at("far/dr/current/out").s) == 0);
    NEED(symlink(at("main/password").s, at("far/dr/current/file").s) == 0);
    FILE *part = must(fopen(at("far/dr/incoming/0").s, "w"));
    static const struct record records[] = {{RECORD_REMOVE, .path = "out/password"},
                                            {RECORD_PUT, S_IFREG, .path = "out/password"},
                                            {RECORD_PUT, S_IFREG, .path = "file"},
                                            {RECORD_PUT, S_IFREG, .path = "../../password"}};
    for (size_t i = 0; i < COUNT(records); i++)
        record_write(part, &records[i], NULL);
    NEED(fclose(part) == 0 && !patch_apply(at("far/dr/incoming").s, at("far/dr/current").s, &problem));
    HOLDS("far/dr/current/out/password", "");
    HOLDS("main/password", "secret");
    HOLDS("far/password", "its own");
    NEED(symlink("/etc", at("main/escape").s) == 0 && one_round());
    be("far");
    return copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && inode_of("far/escape") == 0;
}

TEST(only_the_newest_ticket_counts_and_no_link_is_followed)
{
    in_a_world(voided_ticket);
}

static bool receiver_killed(void)
{
    /* Each step is tried twice: before a promotion, and before another round. */
    for (int step = 0, killed = true; killed; step++) {
        int ends[2];
        make_sites();
        NEED(one_round() && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        put("main/data/log", "two");
        put("main/password", "two");
        NEED(file_remove(at("main/data/base").s, &problem));
        put("main/data/base/inner", "new");
        pid_t sender = fork();
        close(ends[sender == 0]);
        if (sender == 0)
            _exit(send_one(ends[0], &problem) ? 0 : 1);
        pid_t far = fork_traced();
        if (far == 0)
            receive_one(ends[1]);
        close(ends[1]);
        killed = kill_at(far, step / 2);
        bool confirmed = spawn_wait(sender, PATIENCE_MS) == 0;
        be("far");
        bool newer = !text_is(copy_ticket(&QM).id, memory.offered.id);
        NEED((newer || !confirmed) && (killed || (confirmed && step > 5)));
        if (step % 2 == 0) {
            NEED(copy_promote(&QM, NULL, DR_NO_ERRAND, &problem));
            HOLDS("far/data/log", newer ? "two" : "one");
            HOLDS("far/password", newer ? "two" : "secret");
            HOLDS("far/data/base/inner", newer ? "new" : "missing");
        } else {
            put("main/data/log", "3rd");
            NEED(one_round() && far_is_like_snapshot());
        }
    }
    return true;
}

TEST(a_receiver_that_is_killed_at_any_step_leaves_one_whole_round)
{
    in_a_world(receiver_killed);
}

static bool change_role(bool promote)
{
    be(promote ? "far" : "main");
    return promote ? copy_promote(&QM, NULL, DR_NO_ERRAND, &problem)
                   : copy_demote(&QM, &(struct ticket){"last", dr_now()}, &problem);
}

static bool role_change_killed(bool promote)
{
    const char *whole = promote ? "far" : "main/dr/current";
    put("main/" CONTENTS_DNS, "{\"format\": 1, \"name\": \"q.example\"}");
    NEED(one_round() && RUN(&problem, "cp", "-a", at(promote ? "far" : "main").s, at("before").s));
    for (int step = 0, killed = true; killed; step++) {
        struct dr_state state;
        struct text site = at(promote ? "far" : "main");
        NEED(file_remove_tree(site.s, &problem) && RUN(&problem, "cp", "-a", at("before").s, site.s));
        pid_t child = fork_traced();
        if (child == 0)
            _exit(!change_role(promote));
        killed = kill_at(child, step);
        NEED(killed || step > 5);

        /* No broker may start on half of the files. */
        be(promote ? "far" : "main");
        dr_note_asked(&QM, true);
        if (dr_may_serve(&QM, NULL)) {
            HOLDS(promote ? "far/data/log" : "main/data/log", "one");
            HOLDS(promote ? "far/password" : "main/password", "secret");
        }
        NEED((step % 2 == 0 || copy_finish_move(&QM, &problem)) && change_role(promote));
        NEED(copy_describe(&QM, &state, &problem) && !state.moving && state.epoch == 1 + promote);
        NEED(state.role == (promote ? DR_PRIMARY : DR_SECONDARY) &&
             text_is(state.round, promote ? "" : "last"));
        HOLDS(text_of("%s/data/log", whole).s, "one");
        HOLDS(text_of("%s/password", whole).s, "secret");
        HOLDS(text_of("%s/data/stale", whole).s, "missing");
        NEED(inode_of(text_of("%s/" CONTENTS_DNS, whole).s) != 0 && inode_of("main/" CONTENTS_DNS) != 0);
        NEED(inode_of(promote ? "far/dr" : "main/data") == 0);
    }
    return true;
}

static bool promotion_killed(void)
{
    return role_change_killed(true);
}

static bool demotion_killed(void)
{
    return role_change_killed(false);
}

TEST(a_promotion_that_is_killed_at_any_step_can_be_finished)
{
    in_a_world(promotion_killed);
}

TEST(a_demotion_that_is_killed_at_any_step_can_be_finished)
{
    in_a_world(demotion_killed);
}
