#include "tests/unit/ops/dr/sites.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "ops/dr/site.h"
#include "state/paths.h"

const struct qm QM = {"Q", "Q", "0123456789abcdef", "valkey", .size_mb = 64, .port = 6379};
static const struct link_key KEY = {"site-1", {1, 2, 3}};
static struct text home;
bool snapshot_overflows;
struct round_memory memory;
int64_t bytes_read, bytes_written;

#define IMAGE_MB 32
static char *image; /* of the main site's volume, if it has one */

struct text at(const char *path)
{
    return text_of("%s/%s", home.s, path);
}

void be(const char *site)
{
    tenancy_set(&(struct tenancy){at(site), .runtime = at(text_of("%s-run", site).s)});
}

void put(const char *path, const char *text)
{
    CHECK_OK(file_write(at(path).s, text, 0644, &problem));
}

struct text got(const char *path)
{
    AUTO_FREE char *text = file_read(at(path).s, NULL);
    return text_of("%s", text != NULL ? text : "missing");
}

void make_sites(void)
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
void in_a_world(bool (*body)(void))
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
bool use_ext4(void)
{
    struct text path = at("main.image");
    AUTO_CLOSE int fd = open(path.s, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    NEED(ftruncate(fd, (off_t)IMAGE_MB * MB) == 0);
    image = mmap(NULL, (size_t)IMAGE_MB * MB, PROT_READ, MAP_SHARED, fd, 0);
    NEED(RUN(&problem, "mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0", "-d", at("main").s,
             path.s));
    return RUN(&problem, "mount", "-o", "loop,noatime,commit=600", path.s, at("main").s);
}

bool same_data(const char *one, const char *other)
{
    const char *script = "list() { cd \"$1\"/data && find . -printf '%p %y %m %U %G %l\\n' -type f -printf "
                         "'%p %T@\\n' | sort; }; diff <(list $1) <(list $2) >&2 && "
                         "diff -rq --no-dereference $1/data $2/data >&2";
    return RUN(&problem, "bash", "-c", script, "-", at(one).s, at(other).s);
}

bool far_is_like_snapshot(void)
{
    return same_data("snapshot", "far/dr/current");
}

void receive_one(int fd)
{
    be("far");
    struct link *link = link_accept(fd, &KEY, 1, PATIENCE_MS, NULL);
    json_t *request = link != NULL ? link_receive(link, PATIENCE_MS, NULL) : NULL;
    if (request != NULL && !round_receive(link, &QM, request, &problem))
        link_send_error(link, &problem);
    _exit(0);
}

bool send_one(int fd, struct error *err)
{
    be("main");
    AUTO_LINK struct link *link = link_connect(fd, &KEY, PATIENCE_MS, err);
    return link != NULL &&
           round_send(link, &QM, &(struct round_source){count, take, sound, drop}, &memory, err);
}

bool one_round(void)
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

ino_t inode_of(const char *path)
{
    struct stat info;
    return stat(at(path).s, &info) == 0 ? info.st_ino : 0;
}
