#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_stamp.h"
#include "base/json.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static struct stat info_of(const char *path)
{
    struct stat info = {0};
    stat(path, &info);
    return info;
}

TEST(writing_makes_directories_and_sets_the_mode)
{
    CHECK_OK(file_write("a/b/c", "one\n", 0600, &problem));
    AUTO_FREE char *text = file_read("a/b/c", &problem);
    CHECK_TEXT(text, "one\n");
    CHECK_INT(info_of("a/b/c").st_mode & 07777, 0600);
}

TEST(an_equal_write_leaves_the_file_alone)
{
    CHECK_OK(file_write("f", "same", 0644, &problem));
    ino_t first = info_of("f").st_ino;
    CHECK_OK(file_write("f", "same", 0644, &problem));
    CHECK_INT(info_of("f").st_ino, first);
    CHECK_OK(file_write("f", "same", 0600, &problem));
    CHECK_INT(info_of("f").st_mode & 07777, 0600);
}

TEST(a_failed_write_keeps_the_old_content_and_no_draft)
{
    put_file("f", "old");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    bool written = file_write("f", "new and longer", 0644, &problem);
    setrlimit(RLIMIT_FSIZE, &usual);

    CHECK_FAILS(written, FAULT_FAILED, "cannot write f: File too large");
    AUTO_FREE char *text = file_read("f", &problem);
    CHECK_TEXT(text, "old");
    glob_t drafts;
    CHECK_INT(glob(".draft*", 0, NULL, &drafts), GLOB_NOMATCH);
    globfree(&drafts);
}

TEST(what_cannot_be_read)
{
    CHECK_FAILS(file_read("absent", &problem), FAULT_NOT_FOUND, "absent does not exist");
    CHECK_FAILS(file_read(".", &problem), FAULT_FAILED, "cannot read .: Is a directory");
    put_file("huge", "");
    CHECK(truncate("huge", 17 << 20) == 0);
    CHECK_FAILS(file_read("huge", &problem), FAULT_USAGE, "larger than the limit of 16 MB");
}

TEST(removing_twice_succeeds)
{
    put_file("f", "");
    CHECK_OK(file_remove("f", &problem));
    CHECK(!file_exists("f"));
    CHECK_OK(file_remove("f", &problem));
}

TEST(a_directory_is_empty_only_if_it_is_there_and_hides_nothing)
{
    CHECK(file_directory_empty(".") && !file_directory_empty("missing"));
    put_file(".hidden", "");
    CHECK(!file_directory_empty("."));
}

TEST(a_lock_excludes_until_it_is_closed)
{
    int first = file_lock("locks/l", 0, &problem);
    CHECK_OK(first >= 0);
    CHECK_FAILS(file_lock("locks/l", 0, &problem) >= 0, FAULT_TIMEOUT, "another operation has held locks/l");
    file_close(&first);
    AUTO_CLOSE int second = file_lock("locks/l", 0, &problem);
    CHECK_OK(second >= 0);
}

TEST(json_files_carry_a_format)
{
    json_auto_t *object = json_object();
    json_put_text(object, "name", "caf\xe9");
    CHECK_OK(json_write_file("f", object, 0644, &problem));
    json_auto_t *back = json_read_file("f", &problem);
    CHECK_INT(json_int(back, "format"), 1);
    CHECK_TEXT(json_text(back, "name"), "caf?");
    CHECK_TEXT(json_text(back, "format"), "");

    static const char *const bad[][2] = {{"{\"format\": 2}", "f has format 2, and this mqha reads up to 1"},
                                         {"{}", "f is damaged: it has no format version"},
                                         {"{\n\"format\": ", "f is damaged at line 2"}};
    for (size_t i = 0; i < COUNT(bad); i++) {
        put_file("f", bad[i][0]);
        CHECK_FAILS(json_read_file("f", &problem), FAULT_FAILED, bad[i][1]);
    }
}

TEST(a_stamp_changes_with_the_files)
{
    CHECK(file_stamp("a.x") == 0 && file_stamp_all("*.x") == 0);
    put_file("a.x", "1");
    uint64_t one = file_stamp("a.x");
    uint64_t all = file_stamp_all("*.x");
    put_file("other", "");
    CHECK(one != 0 && file_stamp("a.x") == one && file_stamp_all("*.x") == all);
    put_file("b.x", "");
    CHECK(file_stamp_all("*.x") != all);
    put_file("a.x", "12");
    CHECK(file_stamp("a.x") != one);
}

TEST(standard_input_is_checked_like_a_file)
{
    CHECK_OK(file_write_bytes("f", "A=1\n\0B=2\n", 9, 0644, &problem));
    AUTO_CLOSE int usual = dup(STDIN_FILENO);
    AUTO_CLOSE int fd = open("f", O_RDONLY | O_CLOEXEC);
    dup2(fd, STDIN_FILENO);
    CHECK_FAILS(file_read_input(&(const char *){"-"}, &problem), FAULT_USAGE, "standard input has NUL bytes");
    dup2(usual, STDIN_FILENO);
}

TEST(a_cut_path_names_no_file)
{
    char slashes[400] = "";
    memset(slashes, '/', sizeof slashes - 1);
    CHECK_OK(file_write("kept/f", "", 0644, &problem) && file_write("also kept/f", "", 0644, &problem));
    struct text cut = text_of("kept%sother", slashes);
    CHECK(open(cut.s, O_RDONLY | O_CREAT | O_CLOEXEC, 0600) < 0 && errno == ENAMETOOLONG);
    CHECK(access(text_of("%s/f", cut.s).s, F_OK) != 0 && errno == ENAMETOOLONG);

    const struct text paths[] = {cut, text_of("also kept%sother", slashes)};
    for (size_t i = 0; i < COUNT(paths); i++) {
        const char *path = paths[i].s;
        CHECK_FAILS(file_remove_tree(path, &problem), FAULT_USAGE, "longer than 367 bytes");
        CHECK_FAILS(file_remove(path, &problem), FAULT_USAGE, "longer than 367 bytes");
        CHECK_FAILS(file_write(path, "", 0644, &problem), FAULT_USAGE, "longer than 367 bytes");
        CHECK_FAILS(file_make_directories(path, &problem), FAULT_USAGE, "longer than 367 bytes");
        CHECK_FAILS(file_lock(path, 0, &problem) >= 0, FAULT_USAGE, "longer than 367 bytes");
    }
    CHECK(file_exists("kept/f") && file_exists("also kept/f"));
}

TEST(the_longest_path_can_be_written)
{
    CHECK_OK(file_write(text_of("%0200d/%0*d/f", 0, FILE_PATH_MAX - 203, 0).s, "", 0644, &problem));
    CHECK(!file_write(text_of("%0200d/%0*d/fg", 0, FILE_PATH_MAX - 203, 0).s, "", 0644, &problem));
}

TEST(a_file_that_cannot_be_checked_is_not_missing)
{
    CHECK(file_missing("loop") && !file_exists("loop"));
    REQUIRE(CHECK(symlink("loop", "loop") == 0));
    CHECK(!file_missing("loop") && !file_exists("loop"));
}
