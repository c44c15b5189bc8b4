#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/contender.h"
#include "addons/contend/inheritance.h"
#include "addons/contend/slot.h"
#include "addons/contend/trust.h"
#include "base/file.h"
#include "base/file_stamp.h"
#include "base/spawn.h"
#include "system/broker/deadman.h"
#include "system/broker/supervisor.h"
#include "tests/unit/check.h"

#define NFS4 "rw,relatime,vers=4.2,rsize=131072,hard,proto=tcp,sec=sys,"

TEST(mounts)
{
    static const char *const rows[][4] = {
        {"nfs4", NFS4 "local_lock=none,addr=192.0.2.1", "ok", "NFSv4"},
        {"nfs", "rw,vers=3,hard,mountvers=4,local_lock=none", "error", "vers=4.1"},
        {"nfs4", NFS4 "nolock,local_lock=all", "error", "nolock"},
        {"nfs4", NFS4 "local_lock=posix", "error", "local_lock=posix"},
        {"nfs4", NFS4 "local_lock=flock", "error", "local_lock=flock"},
        {"nfs4", NFS4 "nocto", "error", "nocto"},
        {"nfs4", "rw,vers=4.1,soft", "warning", "hard"},
        {"cifs", "rw,nobrl", "error", "nobrl"},
        {"gfs2", "rw,localflocks", "error", "localflocks"},
        {"ext4", "ro,relatime", "error", "read-only"},
        {"ext4", "rw,errors=remount-ro", "ok", "this machine only"},
        {"tmpfs", "rw", "warning", "reboot"},
        {"fuse.sshfs", "rw", "warning", "not been tried"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        json_auto_t *findings = json_array();
        check_row("%s %s", rows[i][0], rows[i][1]);
        trust_judge_mount(rows[i][0], rows[i][1], findings);
        CHECK_INT(json_array_size(findings), 1);
        CHECK_TEXT(json_text(json_array_get(findings, 0), "severity"), rows[i][2]);
        CHECK_HAS(json_text(json_array_get(findings, 0), "text"), rows[i][3]);
        CHECK_INT(trust_verdict(findings, NULL), !text_is(rows[i][2], "error"));
    }
}

TEST(a_mount_in_clear_is_warned_of)
{
    static const char *const rows[][2] = {{NFS4 "addr=192.0.2.1", "warning"},
                                          {"rw,vers=4.2,sec=krb5i", "warning"},
                                          {"rw,vers=4.2,sec=krb5p", "ok"},
                                          {NFS4 "xprtsec=tls", "ok"},
                                          {NFS4 "xprtsec=mtls,addr=192.0.2.1", "ok"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        json_auto_t *findings = json_array();
        check_row("%s", rows[i][0]);
        trust_judge_wire(rows[i][0], findings);
        CHECK_TEXT(json_text(json_array_get(findings, 0), "severity"), rows[i][1]);
    }
}

TEST(timing)
{
    struct contender contender;
    CHECK_OK(contender_set_timing(&contender, "0.29", "1.16s", &problem));
    CHECK(contender.interval_ms == 290 && contender.deadline_ms == 1160);
    CHECK_OK(contender_set_timing(&contender, "5", NULL, &problem));
    CHECK_INT(contender.deadline_ms, 20000);
    CHECK_FAILS(contender_set_timing(&contender, "5", "19", &problem), FAULT_USAGE, "from 20 to 600");
    static const char *const wrong[] = {"",    "0",   "0.05", "61", "-1",   "1e1",
                                        "nan", "0x1", "1m",   " 1", "1.2.3"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        CHECK_FAILS(contender_set_timing(&contender, wrong[i], NULL, &problem), FAULT_USAGE,
                    "from 0.1 to 60");
}

TEST(names_that_would_not_stay_text)
{
    struct contender contender;
    CHECK_FAILS(contender_set_directory(&contender, "/mnt/a b", &problem), FAULT_USAGE, "link to it");
    CHECK_FAILS(contender_set_directory(&contender, "", &problem), FAULT_USAGE, "use a path");
    CHECK_FAILS(contender_set_node(&contender, "..", &problem), FAULT_USAGE, "--node");
    CHECK_FAILS(contender_set_node(&contender, "a/b", &problem), FAULT_USAGE, "--node");
    CHECK_OK(contender_set_directory(&contender, "/mnt/a//", &problem));
    CHECK_TEXT(contender.directory.s, "/mnt/a");
}

TEST(the_heartbeat_is_written_in_place_under_its_lock)
{
    struct text path = board_heartbeat_path(".");
    struct lease_record record = {"alpha", "0a1b", 3, 99, 1000, 10000, true}, read = {0};
    AUTO_CLOSE int lock = slot_lock(path.s, &problem);
    CHECK_FAILS(slot_lock(path.s, &problem) >= 0, FAULT_REFUSED, "locked");
    CHECK_OK(board_write_record(".", lock, &record, &problem) && board_read_record(".", &read, &problem));
    CHECK(text_is(read.owner, "alpha") && read.epoch == 3 && read.beat == 99 && read.unfenced);
    CHECK(slot_is_locked(path.s) && slot_is_at(lock, path.s));

    CHECK_OK(file_write(path.s, "{\"format\":1,\"epo", 0644, &problem) &&
             board_read_record(".", &read, &problem));
    CHECK(read.epoch == 0 && !slot_is_at(lock, path.s));
    CHECK_OK(file_write(path.s, "{\"format\":2}", 0644, &problem));
    CHECK_FAILS(board_read_record(".", &read, &problem), FAULT_FAILED, "upgrade");
}

TEST(the_stamp_outlasts_locking_and_reading_but_not_a_copy)
{
    CHECK(file_stamp("beat") == 0);
    CHECK_OK(file_write("beat", "{}", 0644, &problem));
    uint64_t stamp = file_stamp("beat");
    AUTO_CLOSE int lock = slot_lock("beat", &problem);
    json_auto_t *read = slot_read("beat", &problem);
    CHECK(lock >= 0 && read != NULL && stamp != 0 && file_stamp("beat") == stamp);
    CHECK_OK(file_write("copy", "{}", 0644, &problem));
    CHECK(rename("copy", "beat") == 0 && file_stamp("beat") != stamp);
}

TEST(a_late_write_misses_fenced_data)
{
    struct stat info;
    CHECK_OK(file_write("data/log/1", "acknowledged", 0640, &problem));
    CHECK_OK(file_write("scratch/left", "by an heir that was killed", 0600, &problem));
    AUTO_CLOSE int old = open("data/log/1", O_WRONLY);
    CHECK_OK(inheritance_take("data", "scratch", true, &problem));
    CHECK_INT(write(old, "late", 4), 4);
    AUTO_FREE char *text = file_read("data/log/1", NULL);
    CHECK_TEXT(text, "acknowledged");
    CHECK(stat("data/log/1", &info) == 0 && (info.st_mode & 0777) == 0640 && !file_exists("scratch"));
}

TEST(a_fenced_file_keeps_its_bytes_and_its_holes)
{
    static char before[(4 << 20) + 5], after[sizeof before + 1];
    static const off_t places[] = {0, (1 << 20) - 1, 3 << 20};
    CHECK_OK(file_write("data/log", "", 0600, &problem));
    AUTO_CLOSE int old = open("data/log", O_RDWR);
    for (size_t i = 0; i < COUNT(places); i++)
        CHECK_INT(pwrite(old, "abc", 3, places[i]), 3);
    CHECK(ftruncate(old, sizeof before) == 0 && read(old, before, sizeof before) == sizeof before);
    CHECK_OK(inheritance_take("data", "scratch", true, &problem));

    struct stat info;
    AUTO_CLOSE int copy = open("data/log", O_RDONLY);
    CHECK_INT(read(copy, after, sizeof after), sizeof before);
    CHECK(memcmp(before, after, sizeof before) == 0 && !slot_is_at(old, "data/log"));
    CHECK(fstat(copy, &info) == 0 && info.st_blocks * S_BLKSIZE < 1 << 20);
}

TEST(a_large_fenced_file_arrives_whole)
{
    const off_t size = (256 << 20) + 3;
    char end[4] = "";
    CHECK_OK(file_write("data/log", "", 0600, &problem));
    AUTO_CLOSE int old = open("data/log", O_RDWR);
    CHECK(posix_fallocate(old, 0, size) == 0 && pwrite(old, "end", 3, size - 3) == 3);
    CHECK_OK(inheritance_take("data", "scratch", true, &problem));
    AUTO_CLOSE int copy = open("data/log", O_RDONLY);
    CHECK_INT(pread(copy, end, sizeof end, size - 3), 3);
    CHECK(text_is(end, "end") && !slot_is_at(old, "data/log") && unlink("data/log") == 0);
}

TEST(a_tether_kills_even_what_is_stopped)
{
    int status = 0;
    int held = deadman_hold("tether", &problem);
    REQUIRE(CHECK(held >= 0));
    pid_t child = fork();
    if (child == 0) {
        close(held);
        _exit(setpgid(0, 0) == 0 && deadman_tie("tether", NULL) && raise(SIGSTOP) == 0);
    }
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    close(held);
    status = spawn_wait(child, 60000);
    CHECK(status > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    CHECK(!deadman_in_use("tether"));

    if ((child = fork()) == 0)
        _exit(setpgid(0, 0) != 0 || deadman_tie("tether", NULL));
    CHECK_INT(spawn_wait(child, 60000), 0);
}

static void close_all_and_wait(void *context)
{
    (void)context;
    closefrom(0);
    sleep(120);
}

static void ignore_end(void *context, struct process process, bool for_memory)
{
    (void)for_memory;
    (void)context;
    (void)process;
}

TEST(a_tether_kills_a_broker_that_closes_its_descriptors)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    struct text deadman = text_of("%s/tether", here), record = text_of("%s/record", here);
    int held = deadman_hold(deadman.s, &problem);
    struct supervision supervision = {"mqha-test", record.s, close_all_and_wait, ignore_end, NULL,
                                      deadman.s,   NULL};
    REQUIRE(CHECK(held >= 0) && CHECK(supervisor_start(&supervision, &problem)));
    struct process broker = process_load(record.s);
    CHECK(process_alive(broker));
    close(held);
    CHECK(process_await_end(broker, 60000));
}
