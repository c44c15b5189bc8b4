#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ops/backup/tarball.h"
#include "tests/fuzz/forge.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define HOME "/volumes/Q"
#define SPARSE_BYTES (INT64_C(5) << 30)

static struct text omitted;
static struct tarball_totals totals;

static void note_omission(const char *path, const char *why)
{
    TEXT_APPEND(omitted.s, "%s: %s\n", path, why);
}

static bool as_told(const void *trouble, struct error *err)
{
    return trouble == NULL || FAIL(err, FAULT_FAILED, "%s", (const char *)trouble);
}

/* Of the directory "tree". */
static bool pack(const char *name, const char *trouble)
{
    omitted.s[0] = '\0';
    json_auto_t *manifest = json_pack("{ss}", "node", "alpha");
    AUTO_CLOSE int root = open("tree", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int out = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const struct tarball_source source = {"Q",           manifest, root,   HOME, ARGV("lost+found"),
                                          note_omission, as_told,  trouble};
    return tarball_write(out, name, &source, &totals, &problem);
}

/* Closes fd. directory may be NULL. */
static bool take(int fd, const char *directory)
{
    AUTO_CLOSE int in = fd;
    AUTO_CLOSE int into = TARBALL_CHECK_ONLY;
    if (directory != NULL && file_make_directories(directory, NULL))
        into = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    json_auto_t *manifest = tarball_read(in, "it", into, &totals, &problem);
    return manifest != NULL;
}

static bool unpack(const char *name, const char *directory)
{
    return take(open(name, O_RDONLY | O_CLOEXEC), directory);
}

static struct stat stat_of(const char *path)
{
    struct stat info = {0};
    CHECK(lstat(path, &info) == 0);
    return info;
}

static void put_at(const char *path, const char *text, off_t offset)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (pwrite(fd, text, strlen(text), offset) != (ssize_t)strlen(text))
        abort();
}

static void small_tree(void)
{
    CHECK(mkdir("tree", 0755) == 0 && mkdir("tree/data", 0750) == 0);
    put_at("tree/data/log", "one message", 0);
}

TEST(what_goes_in_comes_out_here_and_with_tar)
{
    small_tree();
    struct text deep = text_of("tree/data/%0120d/%0120d", 1, 2);
    CHECK_OK(file_write(text_of("%s/f", deep.s).s, "deep", 0640, &problem));
    put_at("tree/data/empty", "", 0);
    put_at("tree/data/caf\xc3\xa9 \xff\n", "odd name", 0);
    put_at("tree/data/long", "end", 700001);
    CHECK(symlink("log", "tree/data/link") == 0 && mkdir("tree/data/lost+found", 0700) == 0);
    CHECK(utimensat(AT_FDCWD, "tree/data/log", (struct timespec[]){{1000, 0}, {2000, 0}}, 0) == 0);
    static const char *const names[][2] = {
        {"a.tar", "Q/"}, {"a.tar.gz", "\x1f\x8b"}, {"a.tar.zst", "\x28\xb5"}};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *name = names[i][0];
        check_row("%s", name);
        REQUIRE(CHECK_OK(pack(name, NULL)));
        struct tarball_totals written = totals;
        AUTO_FREE char *bytes = file_read(name, NULL);
        CHECK(text_starts(bytes, names[i][1]));
        REQUIRE(CHECK_OK(unpack(name, "copy")));
        CHECK_INT(totals.files, 5);
        CHECK_INT(totals.bytes, written.bytes);
        CHECK_TEXT(totals.digest.s, written.digest.s);
        CHECK_OK(RUN(&problem, "diff", "--recursive", "--no-dereference", "tree", "copy"));
        CHECK_INT(stat_of("copy/data").st_mode, S_IFDIR | 0750);
        CHECK_INT(stat_of("copy/data/log").st_mode, S_IFREG | 0600);
        CHECK_INT(stat_of("copy/data/log").st_mtime, 2000);
        CHECK_OK(file_remove_tree("copy", &problem));
    }
    CHECK_OK(RUN(&problem, "tar", "--extract", "--file=a.tar.gz"));
    CHECK_OK(RUN(&problem, "diff", "--recursive", "--no-dereference", "tree", "Q/volume"));
}

TEST(the_checksum_is_that_of_sha256sum)
{
    small_tree();
    REQUIRE(CHECK_OK(pack("a.tar", NULL)));
    AUTO_FREE char *seal = NULL;
    AUTO_FREE char *sum = NULL;
    REQUIRE(CHECK_OK(RUN_OUTPUT(&seal, &problem, "tar", "-xOf", "a.tar", "Q/SHA256")));
    CHECK(truncate("a.tar", stat_of("a.tar").st_size - TARBALL_TAIL) == 0);
    REQUIRE(CHECK_OK(RUN_OUTPUT(&sum, &problem, "sha256sum", "a.tar")));
    CHECK_TEXT(seal, text_of("%.64s\n", sum).s);
}

TEST(the_manifest_can_be_read_without_the_rest)
{
    small_tree();
    REQUIRE(CHECK_OK(pack("a.tar", NULL)));
    CHECK(truncate("a.tar", stat_of("a.tar").st_size - TARBALL_TAIL) == 0);
    AUTO_CLOSE int in = open("a.tar", O_RDONLY | O_CLOEXEC);
    json_auto_t *manifest = tarball_read(in, "it", TARBALL_MANIFEST_ONLY, &totals, &problem);
    CHECK_OK(manifest);
    CHECK_INT(totals.files, 0);
    CHECK_FAILS(tarball_read(in, "it", TARBALL_CHECK_ONLY, &totals, &problem), FAULT_REFUSED, "truncated");
}

TEST(holes_stay_holes)
{
    small_tree();
    put_at("tree/data/middle", "x", SPARSE_BYTES / 2);
    put_at("tree/data/void", "", 0);
    CHECK(truncate("tree/data/middle", SPARSE_BYTES) == 0 && truncate("tree/data/void", SPARSE_BYTES) == 0);
    REQUIRE(CHECK_OK(pack("a.tar", NULL)) && CHECK_OK(unpack("a.tar", "copy")) &&
            CHECK_OK(RUN(&problem, "tar", "-xf", "a.tar")));
    CHECK(stat_of("a.tar").st_size < 1 << 20);
    static const char *const copies[] = {"copy/data/middle", "Q/volume/data/middle", "copy/data/void",
                                         "Q/volume/data/void"};
    for (size_t i = 0; i < COUNT(copies); i++) {
        char byte = '?';
        check_row("%s", copies[i]);
        AUTO_CLOSE int fd = open(copies[i], O_RDONLY | O_CLOEXEC);
        CHECK(pread(fd, &byte, 1, SPARSE_BYTES / 2) == 1 && byte == (i < 2 ? 'x' : '\0'));
        CHECK_INT(stat_of(copies[i]).st_size, SPARSE_BYTES);
        CHECK(stat_of(copies[i]).st_blocks < 2048);
    }
}

TEST(more_holes_than_are_listed)
{
    small_tree();
    for (off_t i = 0; i < 8192 + 200; i++)
        put_at("tree/data/comb", "x", i * (i < 8192 ? 8192 : 65536 / 4));
    REQUIRE(CHECK_OK(pack("a.tar.zst", NULL)) && CHECK_OK(unpack("a.tar.zst", "copy")));
    CHECK_OK(RUN(&problem, "cmp", "tree/data/comb", "copy/data/comb"));
    CHECK(stat_of("copy/data/comb").st_blocks < stat_of("tree/data/comb").st_blocks * 21 / 20);
}

TEST(what_a_restore_would_refuse_is_left_out)
{
    small_tree();
    CHECK(symlink("/elsewhere", "tree/data/out") == 0 && symlink(HOME "/data/log", "tree/data/own") == 0 &&
          symlink("data", "tree/top") == 0 && mkfifo("tree/data/pipe", 0600) == 0 &&
          mkdir("tree/lost+found", 0700) == 0);
    REQUIRE(CHECK_OK(pack("a.tar", NULL)) && CHECK_OK(unpack("a.tar", "copy")));
    CHECK_HAS(omitted.s, "data/out: a link that may lead out");
    CHECK_HAS(omitted.s, "top: a link at the top");
    CHECK_HAS(omitted.s, "data/pipe: a pipe");
    CHECK_LACKS(omitted.s, "own");
    AUTO_FREE char *text = file_read("copy/data/own", NULL);
    CHECK(text_is(text, "one message") && !file_exists("copy/lost+found"));
}

TEST(the_deepest_tree_that_is_written_can_be_read)
{
    struct text path = text_of("tree");
    for (int i = 0; i < TARBALL_DEPTH_MAX; i++)
        TEXT_APPEND(path.s, "/d");
    CHECK_OK(file_make_directories(path.s, &problem));
    CHECK_OK(pack("a.tar", NULL) && unpack("a.tar", "copy"));
    put_at(text_of("%s/f", path.s).s, "", 0);
    CHECK_FAILS(pack("a.tar", NULL), FAULT_REFUSED, "over 64 levels");
    CHECK_OK(RUN(&problem, "rm", "-r", "tree", "copy"));
}

TEST(the_longest_path_that_is_written_can_be_read)
{
    for (size_t length = TARBALL_PATH_MAX - 2; length <= TARBALL_PATH_MAX; length++) {
        check_row("%zu", length);
        char path[TARBALL_PATH_MAX] = "tree";
        size_t wanted = length - strlen("Q/" TARBALL_TREE) + strlen(path);
        while (wanted - strlen(path) > 200)
            TEXT_APPEND(path, "/%0100d", 0);
        TEXT_APPEND(path, "/%0*d", (int)(wanted - strlen(path) - 1), 0);
        REQUIRE(CHECK_OK(RUN(&problem, "mkdir", "--parents", path)));
        if (length == TARBALL_PATH_MAX - 2)
            CHECK_OK(pack("a.tar", NULL) && unpack("a.tar", NULL));
        else
            CHECK_FAILS(pack("a.tar", NULL) && unpack("a.tar", NULL), FAULT_REFUSED, "move it higher up");
        CHECK_OK(RUN(&problem, "rm", "-r", "tree"));
    }
}

TEST(every_changed_byte_and_every_truncation_is_refused)
{
    small_tree();
    REQUIRE(CHECK_OK(pack("a.tar", NULL)) && CHECK_OK(pack("a.tgz", NULL)) && CHECK_OK(pack("a.zst", NULL)));
    AUTO_CLOSE int fd = open("a.tar", O_RDWR | O_CLOEXEC);
    off_t size = stat_of("a.tar").st_size;
    int accepted = 0;
    for (off_t at = 0; at < size; at++) {
        char byte;
        REQUIRE(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(char){(char)(byte ^ 1)}, 1, at) == 1);
        accepted += unpack("a.tar", NULL) || problem.kind != FAULT_REFUSED;
        REQUIRE(pwrite(fd, &byte, 1, at) == 1);
    }
    CHECK_INT(accepted, 0);
    CHECK_OK(unpack("a.tar", NULL));
    CHECK(ftruncate(fd, size + 512) == 0);
    CHECK_FAILS(unpack("a.tar", NULL), FAULT_REFUSED, "does not match its checksum");
    CHECK(ftruncate(fd, size) == 0);
    for (const char *const *name = ARGV("a.tar", "a.tgz", "a.zst"); *name != NULL; name++) {
        check_row("%s", *name);
        for (size = stat_of(*name).st_size; size-- > 0 && truncate(*name, size) == 0;)
            accepted += unpack(*name, NULL) || strstr(problem.text, "truncated") == NULL;
        CHECK_INT(size, -1);
        CHECK_INT(accepted, 0);
    }
}

TEST(members_that_do_not_belong)
{
    static const char *const rows[][2] = {
        {"f Q/volume/../x a", "outside the volume"},
        {"f Q/x a", "outside the volume"},
        {"f /x a", "outside the volume"},
        {"f x a", "outside the volume"},
        {"f Q/volumes/x a", "outside the volume"},
        {"d Q/volume/..", "outside the volume"},
        {"f Q/volume//x a", "outside the volume"},
        {"f Q/volume/missing/x a", "out of place"},
        {"d Q/volume/d\nl Q/volume/d/l .\nf Q/volume/d/l/x a", "out of place"},
        {"d Q/volume/d\nl Q/volume/d/l /x", "may lead out"},
        {"d Q/volume/d\nl Q/volume/d/l ../..", "may lead out"},
        {"d Q/volume/d\nl Q/volume/d/up ..\nl Q/volume/d/l up/..", "may lead out"},
        {"l Q/volume/password data/x", "may lead out"},
        {"h Q/volume/h Q/backup.json", "hard link"},
        {"p Q/volume/p", "no file, directory or link"},
        {"f Q/SHA256 early\nf Q/volume/x a", "damaged"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        CHECK_FAILS(take(forge_tarball(text_of(FORGED_START "%s", rows[i][0]).s), NULL), FAULT_REFUSED,
                    rows[i][1]);
    }
}

TEST(nothing_is_overwritten_or_made_privileged)
{
    CHECK_FAILS(take(forge_tarball(FORGED_START "s Q/volume/f first\nd Q/volume/d\nl Q/volume/d/l ../f\n"
                                                "f Q/volume/d/l second"),
                     "copy"),
                FAULT_REFUSED, "there already");
    AUTO_FREE char *text = file_read("copy/f", NULL);
    CHECK(text_is(text, "first"));
    CHECK_INT(stat_of("copy/f").st_mode, S_IFREG | 0755);
}

TEST(other_archives)
{
    static const char *const rows[][2] = {
        {"f Q/backup.json {\"format\":2}\nd Q/volume", "upgrade this node"},
        {"f Q/backup.json {\nd Q/volume", "damaged"},
        {"f ../backup.json {\"format\":1}", "was not written by 'mqha backup'"},
        {"d Q/volume", "was not written by 'mqha backup'"},
        {"f Q/backup.json {\"format\":1}\nl Q/volume /", "where the volume should begin"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        CHECK_FAILS(take(forge_tarball(rows[i][0]), NULL), FAULT_REFUSED, rows[i][1]);
    }
    CHECK_OK(take(forge_tarball(FORGED_START), NULL));
    put_file("text", "hello\n");
    CHECK_FAILS(unpack("text", NULL), FAULT_REFUSED, "no tar archive");
}

TEST(a_doubtful_source_gets_no_checksum)
{
    small_tree();
    CHECK_FAILS(pack("a.tar.gz", "it overflowed"), FAULT_FAILED, "it overflowed");
    CHECK_FAILS(unpack("a.tar.gz", NULL), FAULT_REFUSED, "truncated");
}

TEST(a_target_without_room)
{
    small_tree();
    struct rlimit usual;
    REQUIRE(CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0));
    signal(SIGXFSZ, SIG_IGN);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}) == 0);
    bool plain = pack("a.tar", NULL);
    bool compressed = pack("a.tar.gz", NULL);
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, SIG_DFL);
    CHECK_FAILS(plain || compressed, FAULT_FAILED, "cannot write a.tar.gz: File too large");
}

TEST(a_draft_is_private_and_replaces_only_if_told_to)
{
    put_file("name", "old");
    put_file(".interim", "of an earlier attempt");
    for (int replace = 0; replace <= 1; replace++) {
        AUTO_CLOSE int fd = draft_open(".", ".interim", &problem);
        REQUIRE(CHECK(fd >= 0 && file_write_all(fd, "new", 3)));
        CHECK_INT(draft_commit(fd, ".interim", "name", replace, &problem), replace);
        AUTO_FREE char *text = file_read("name", NULL);
        CHECK(text_is(text, replace ? "new" : "old"));
    }
    CHECK_INT(stat_of("name").st_mode, S_IFREG | 0600);
    CHECK(!file_exists(".interim"));
}
