/* What a round sends, and what the far site commits. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ha/replica/zeroing.h"
#include "ops/dr/patch.h"
#include "ops/dr/site.h"
#include "state/paths.h"
#include "tests/fuzz/property.h"
#include "tests/unit/ops/dr/sites.h"

static bool write_noise(const char *path, size_t offset, size_t size, uint64_t *random)
{
    AUTO_FREE char *noise = must(malloc(size + sizeof(size_t)));
    for (size_t i = 0; i < size; i += sizeof(size_t))
        memcpy(noise + i, &(size_t){random_below(random, SIZE_MAX)}, sizeof(size_t));
    AUTO_CLOSE int fd = open(at(path).s, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
    return pwrite(fd, noise, size, (off_t)offset) == (ssize_t)size && fdatasync(fd) == 0;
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
