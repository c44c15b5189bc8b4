/* One tar.gz of both nodes' state and logs, without secrets. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ha/peer/glance.h"
#include "ops/doctor/bundle.h"
#include "ops/doctor/cmd_doctor.h"
#include "ops/doctor/redact.h"
#include "programs/cli/terminal.h"

#define DIAL_WAIT_MS 1500
#define ANSWER_DEADLINE_MS (DOCTOR_BUNDLE_MS + 15000)

static json_t *ask_peer(const struct group *group)
{
    struct error why;
    AUTO_LINK struct link *link = peer_open_for_report(group, DIAL_WAIT_MS, &why);
    json_auto_t *request = peer_request(REQUEST_EVIDENCE, NULL);
    json_auto_t *reply = link != NULL ? link_call(link, request, ANSWER_DEADLINE_MS, &why) : NULL;
    if (reply != NULL)
        return json_incref(json_object_get(reply, "evidence"));
    warn("%s is left out, so run this there too: %s", group->peer.name, why.text);
    json_t *files = must(json_object());
    json_put_text(files, "collection.txt", text_of("left out: %s\n", why.text).s);
    return must(json_pack("{so}", "files", files));
}

static bool stage(const char *directory, const json_t *collected, json_t *secrets, struct error *err)
{
    json_t *files = json_object_get(collected, "files");
    FOR_EACH_MEMBER (files, name, text) {
        AUTO_FREE char *clean = redact_text(json_text(files, name), secrets);
        if (strstr(name, "..") == NULL && !file_write(text_of("%s/%s", directory, name).s, clean, 0600, err))
            return false;
    }
    return true;
}

static bool pack(const char *directory, const char *top, int out, const char *path, struct error *err)
{
    pid_t child = spawn_start(
        ARGV("tar", "--create", "--gzip", "--file=-", "--sort=name", "--directory", directory, top), -1, out,
        STDERR_FILENO, err);
    return child >= 0 &&
           ((spawn_wait(child, SPAWN_DEADLINE_MS) == 0 && (out == STDOUT_FILENO || fsync(out) == 0)) ||
            FAIL(err, FAULT_FAILED, "tar could not write %s; is there room for it?", path));
}

/* It is staged in memory, since a full disk is one reason to want it. */
static bool make(const char *top, int out, const char *path, struct error *err)
{
    struct group group;
    bool grouped = group_load(&group, NULL);
    struct utsname host;
    uname(&host);
    json_auto_t *own = doctor_bundle_collect(grouped);
    json_auto_t *other = grouped ? ask_peer(&group) : NULL;
    json_t *secrets = json_object_get(own, "secrets");
    json_object_update(secrets, json_object_get(other, "secrets"));

    char directory[] = "/run/mqha-support.XXXXXX";
    if (mkdtemp(directory) == NULL)
        return FAIL_ERRNO(err, "cannot make a directory in /run");
    bool done =
        stage(text_of("%s/%s/%s", directory, top, grouped ? group.self.name : host.nodename).s, own, secrets,
              err) &&
        (!grouped || stage(text_of("%s/%s/%s", directory, top, group.peer.name).s, other, secrets, err)) &&
        pack(directory, top, out, path, err);
    file_remove_tree(directory, NULL);
    return done;
}

bool op_support_bundle(const struct options *options, struct error *err)
{
    struct text now = clock_iso(clock_wall());
    struct text top = text_of("mqha-support-%.13s%.2s%.2sZ", now.s, now.s + 14, now.s + 17);
    struct text usual = text_of("%s.tar.gz", top.s);
    const char *path = GIVEN(options, OPT_STREAM) ? options->value[OPT_STREAM] : usual.s;
    if (text_is(path, "-"))
        return make(top.s, STDOUT_FILENO, "to standard output", err);
    AUTO_CLOSE int out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0)
        return errno == EEXIST ? FAIL(err, FAULT_REFUSED, "%s exists; name a new file", path)
                               : FAIL_ERRNO(err, "cannot create %s", path);
    if (!make(top.s, out, path, err)) {
        unlink(path);
        return false;
    }
    say("Wrote %s (%s). It has host names and addresses; keys and passwords are removed.", path,
        text_bytes((uint64_t)lseek(out, 0, SEEK_END)).s);
    return true;
}
