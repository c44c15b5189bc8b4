#include "addons/contend/trust.h"

#include <fcntl.h>
#include <libmount.h>
#include <stdarg.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/boottime.h"
#include "addons/contend/inheritance.h"
#include "addons/contend/slot.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/lazy.h"
#include "base/spawn.h"
#include "system/tls/crypto.h"

#define RIVAL_WAIT_MS 5000
#define WATCH_POLL_MS 50
#define SOME_USER 1 /* not root, and not nobody, whom servers treat apart */

__attribute__((format(printf, 4, 5))) static void note(json_t *findings, const char *check,
                                                       const char *severity, const char *format, ...)
{
    char text[sizeof(struct error){0}.text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    json_t *finding = must(json_pack("{ss ss}", "check", check, "severity", severity));
    json_put_text(finding, "text", text);
    json_array_append_new(findings, finding);
}

/* A pattern that ends in a comma is a whole option. */
static bool has_option(const char *options, const char *pattern)
{
    AUTO_FREE char *all = NULL;
    must(asprintf(&all, ",%s,", options) < 0 ? NULL : all);
    return strstr(all, text_of(",%s", pattern).s) != NULL;
}

void trust_judge_mount(const char *type, const char *options, json_t *findings)
{
    static const char *const local[] = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay"};
    static const char *const private_locks[] = {"nolock",           "local_lock=all", "local_lock=posix",
                                                "local_lock=flock", "nobrl",          "localflocks"};
    bool nfs = text_is(type, "nfs") || text_is(type, "nfs4");
    if (nfs && !has_option(options, "vers=4")) {
        note(findings, "mount", "error",
             "it is on NFS before version 4, whose locks do not expire with a dead machine; mount it with "
             "vers=4.1 or later");
        return;
    }
    for (size_t i = 0; i < COUNT(private_locks); i++) {
        if (has_option(options, text_of("%s,", private_locks[i]).s)) {
            note(findings, "mount", "error",
                 "it is mounted with %s, which hides locks from other machines; mount it without",
                 private_locks[i]);
            return;
        }
    }
    if (has_option(options, "ro,"))
        note(findings, "mount", "error", "it is mounted read-only; mount it with rw");
    else if (nfs && has_option(options, "nocto,"))
        note(findings, "mount", "error",
             "it is mounted with nocto, so a new primary could read old data from its cache; mount it "
             "without");
    else if (nfs && !has_option(options, "hard,"))
        note(findings, "mount", "warning",
             "it is a soft mount, on which a write that times out may be half done; mount it with hard");
    else if (nfs)
        note(findings, "mount", "ok", "it is on NFSv4, with locks at the server");
    else if (text_index(type, local, COUNT(local)) >= 0)
        note(findings, "mount", "ok", "it is on %s, which serves the contenders of this machine only", type);
    else if (text_is(type, "tmpfs") || text_is(type, "ramfs"))
        note(findings, "mount", "warning", "it is on %s, so its messages do not outlast a reboot", type);
    else
        note(findings, "mount", "warning",
             "it is on %s, with which mqha has not been tried; it must shut a machine out before it frees "
             "that "
             "machine's locks. Check it while another machine contends",
             text_printable(type).s);
}

void trust_judge_wire(const char *options, json_t *findings)
{
    if (has_option(options, "sec=krb5p,") || has_option(options, "xprtsec=tls,") ||
        has_option(options, "xprtsec=mtls,"))
        note(findings, "wire", "ok", "the mount encrypts");
    else
        note(findings, "wire", "warning",
             "the mount sends messages and passwords to the server in clear; mount it with xprtsec=tls or "
             "sec=krb5p, unless that network is private or has IPsec");
}

void trust_check_mount(const char *directory, json_t *findings)
{
    struct error err;
    AUTO_FREE char *real = realpath(directory, NULL);
    if (real == NULL) {
        error_set_errno(&err, "cannot find %s", directory);
        note(findings, "mount", "error", "%s", err.text);
        return;
    }
    struct libmnt_table *table = MOUNT(mnt_new_table_from_file)("/proc/self/mountinfo");
    struct libmnt_fs *mount =
        table != NULL ? MOUNT(mnt_table_find_mountpoint)(table, real, MNT_ITER_BACKWARD) : NULL;
    if (mount != NULL)
        trust_judge_mount(MOUNT(mnt_fs_get_fstype)(mount), MOUNT(mnt_fs_get_options)(mount), findings);
    else
        note(findings, "mount", slot_on_nfs(real) ? "error" : "warning",
             "its mount is not in /proc/self/mountinfo, so the options are not known");
    if (mount != NULL && slot_on_nfs(real))
        trust_judge_wire(MOUNT(mnt_fs_get_options)(mount), findings);
    MOUNT(mnt_unref_table)(table);

    AUTO_FREE char *regains = file_read("/sys/module/nfs/parameters/recover_lost_locks", NULL);
    if (text_starts(regains, "Y") && slot_on_nfs(real))
        note(findings, "mount", "error",
             "this NFS client takes a lost lock again and tells nobody; set nfs.recover_lost_locks=0");
}

static bool keeps_out_a_rival(const char *path)
{
    pid_t rival = fork();
    if (rival == 0) {
        struct error why;
        _exit(slot_lock(path, &why) < 0 && why.kind == FAULT_REFUSED ? 0 : 1);
    }
    return rival > 0 && spawn_wait(rival, RIVAL_WAIT_MS) == 0;
}

static void check_owner(const char *directory, int fd, json_t *findings)
{
    struct stat own, shared;
    if (fstat(fd, &own) != 0)
        return;
    if (own.st_uid != geteuid())
        note(findings, "owners", "error",
             "the server makes user %u the owner of what user %u writes; export it with no_root_squash and "
             "no_all_squash, or run every contender as one user that is not root",
             own.st_uid, geteuid());
    else if (geteuid() != 0 && stat(board_heartbeat_path(directory).s, &shared) == 0 &&
             shared.st_uid != geteuid())
        note(findings, "owners", "error",
             "its contenders run as user %u, and this is user %u; run them all as root, or all with one user "
             "id",
             shared.st_uid, geteuid());
    else
        note(findings, "owners", "ok", "files keep their owners");
}

/* Opens the file as a broker would, so that the server takes its writes for that user's. */
static int open_as_some_user(int fd)
{
    if (fchown(fd, SOME_USER, (gid_t)-1) != 0)
        return -1;
    setfsuid(SOME_USER);
    int theirs = open(text_of("/proc/self/fd/%d", fd).s, O_WRONLY | O_CLOEXEC);
    setfsuid(0);
    return theirs;
}

static bool takes_a_write(int fd)
{
    return pwrite(fd, "x", 1, 0) == 1 && fdatasync(fd) == 0;
}

static void check_refusal(const char *directory, json_t *findings)
{
    if (geteuid() != 0) {
        note(findings, "refusal", "warning",
             "without root, the server cannot tell a paused primary that wakes during a takeover from its "
             "successor, and messages could be lost; run the contenders as root");
        return;
    }
    struct text path = text_of("%s/.check-%s", directory, crypto_random_hex(8).s);
    int own = open(path.s, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int theirs = own >= 0 ? open_as_some_user(own) : -1;
    if (theirs < 0 || !takes_a_write(theirs) || !inheritance_seal(path.s, NULL))
        note(findings, "refusal", "warning",
             "a file could not be written as user %d and taken back, so it is not known whether the server "
             "refuses a paused primary",
             SOME_USER);
    else if (takes_a_write(theirs))
        note(findings, "refusal", "warning",
             "the server takes writes to an open file after its owner has changed, so a paused primary that "
             "wakes during a takeover could lose messages; use a server that checks each write, as Linux "
             "does");
    else
        note(findings, "refusal", "ok", "the server refuses a paused primary's writes");
    file_close(&theirs);
    file_close(&own);
    unlink(path.s);
}

void trust_check_use(const char *directory, json_t *findings)
{
    struct error err;
    struct text path = text_of("%s/.check-%s", directory, crypto_random_hex(8).s);
    json_auto_t *nothing = must(json_object());
    int fd = slot_lock(path.s, &err);
    if (fd < 0) {
        note(
            findings, "writes", "error", "%s; %s", err.text,
            geteuid() == 0 && slot_on_nfs(directory)
                ? "if the server squashes root, export it with no_root_squash, or run every contender as one "
                  "user that is not root"
                : "this user must be able to make and lock files there");
    } else {
        check_owner(directory, fd, findings);
        if (!slot_write(fd, path.s, nothing, SLOT_SIZE_MAX, &err))
            note(findings, "writes", "error", "%s; make room there", err.text);
        else
            note(findings, "writes", "ok", "a write was synced; it is %d%% full",
                 board_percent_used(directory));
        if (keeps_out_a_rival(path.s))
            note(findings, "locks", "ok", "a lock keeps out another process of this machine");
        else
            note(findings, "locks", "error",
                 "a lock does not keep out another process; use another file system");
        if (slot_on_nfs(directory) && trust_verdict(findings, NULL))
            check_refusal(directory, findings);
    }
    file_close(&fd);
    unlink(path.s);
}

/* Whether it writes its file again. */
static bool keeps_writing(const char *path, int64_t deadline)
{
    json_auto_t *before = slot_read(path, NULL);
    do {
        json_auto_t *now = slot_read(path, NULL);
        if (json_int(now, "writes") != json_int(before, "writes"))
            return true;
    } while (clock_retry(deadline, WATCH_POLL_MS));
    return false;
}

void trust_check_others(const char *directory, json_t *findings)
{
    json_auto_t *members = board_members(directory, NULL);
    struct text seen = {""};
    const char *first = NULL;
    bool failed = false;
    int64_t began = clock_now();
    FOR_EACH_MEMBER (members, name, member) {
        struct text path = board_member_path(directory, name);
        const json_t *other = first != NULL ? json_object_get(members, first) : NULL;
        if (other != NULL && json_int(member, "broker_uid") != json_int(other, "broker_uid"))
            note(findings, "owners", "warning",
                 "the broker's user has id %lld on %s and %lld on %s, so a takeover first changes the owner "
                 "of every file; give it one id",
                 (long long)json_int(other, "broker_uid"), first, (long long)json_int(member, "broker_uid"),
                 name);
        first = first != NULL ? first : name;
        if (text_is(json_text(member, "boot"), boottime_id().s) || json_text(member, "role")[0] == '\0')
            continue;
        /* It writes only while it has its lock. Twice, since it is without one between two terms. */
        int64_t interval_ms = json_int(member, "interval_ms");
        int64_t deadline =
            began +
            (interval_ms > 0 && interval_ms < TRUST_WATCH_MAX_MS / 3 ? 3 * interval_ms : TRUST_WATCH_MAX_MS);
        bool locked = slot_is_locked(path.s);
        if (!locked && keeps_writing(path.s, deadline) && !(locked = slot_is_locked(path.s))) {
            failed = true;
            note(findings, "machines", "error",
                 "%s runs on another machine, but its lock is not seen here; stop this machine's contender, "
                 "and compare both mounts",
                 name);
        }
        if (locked)
            TEXT_APPEND(seen.s, "%s%s", seen.s[0] != '\0' ? ", " : "", name);
    }
    if (seen.s[0] != '\0')
        note(findings, "machines", "ok", "the locks of other machines are seen here: %s", seen.s);
    else if (!failed)
        note(
            findings, "machines", "warning",
            "no other machine contends, so locks between machines were not tried; check again when one does");
}

bool trust_verdict(const json_t *findings, struct error *err)
{
    FOR_EACH_ITEM (findings, index, finding)
        if (text_is(json_text(finding, "severity"), "error"))
            return FAIL(err, FAULT_REFUSED, "the directory cannot be trusted: %s",
                        json_text(finding, "text"));
    return true;
}
