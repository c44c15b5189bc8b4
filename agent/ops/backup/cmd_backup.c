/* Writing a backup. `mqha backup --help` has the manifest's fields. */
#include "ops/backup/cmd_backup.h"

#include <errno.h>
#include <libgen.h>
#include <linux/ioprio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/dr/files.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/volume_layout.h"
#include "ops/backup/snapshot.h"
#include "ops/backup/tarball.h"
#include "ops/dns/name.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "state/paths.h"

#define TARGET_PATH_MAX 240
#define READER_NICE 10
/* Not the idle class: a write to the volume waits for any read of its chunk that is under way. */
#define READER_IO_PRIORITY IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, 7)

struct target {
    struct text directory;
    struct text path;
    struct text interim;
    bool replace;
};

static bool choose_target(const struct options *options, const struct qm *qm, const char *host,
                          struct target *target, struct error *err)
{
    const char *given = options->value[OPT_FILE];
    struct stat info;
    bool folder = text_ends(given, "/") || (stat(given, &info) == 0 && S_ISDIR(info.st_mode));
    struct text parent = text_of("%s", given);
    AUTO_FREE char *directory = realpath(folder ? given : dirname(parent.s), NULL);
    if (directory == NULL)
        return FAIL(err, FAULT_USAGE, "cannot write %s: %s; name a file in a directory that exists", given,
                    strerror(errno));
    struct text name = folder ? text_of("%s-%s-%s.tar.gz", qm->id, host, clock_compact(clock_wall()).s)
                              : text_of("%s", strchr(given, '/') != NULL ? strrchr(given, '/') + 1 : given);
    if (given[0] == '\0' || strlen(given) > TARGET_PATH_MAX || strlen(directory) > TARGET_PATH_MAX)
        return FAIL(err, FAULT_USAGE, "give a file or a directory whose path has 1 to %d characters",
                    TARGET_PATH_MAX);
    AUTO_FREE char *volumes = realpath(VOLUME_DIR, NULL);
    if (volumes != NULL && text_starts(text_of("%s/", directory).s, text_of("%s/", volumes).s))
        return FAIL(err, FAULT_USAGE, "%s is on a queue manager's volume; write the backup elsewhere", given);
    target->directory = text_of("%s", directory);
    if (!TEXT_FORMAT(target->path.s, "%s/%s", text_is(directory, "/") ? "" : directory, name.s))
        return FAIL(err, FAULT_USAGE, "the path of %s is too long; choose a shorter one", given);
    target->interim = text_of("%s/.%s-%s.partial", directory, qm->id, host);
    target->replace = lstat(target->path.s, &info) == 0;
    if (target->replace && !S_ISREG(info.st_mode))
        return FAIL(err, FAULT_USAGE, "%s is not an ordinary file; name a file or a directory", given);
    if (access(directory, W_OK) != 0)
        return FAIL_ERRNO(err, "cannot create a file in %s", directory);
    return !target->replace ||
           confirm(options, text_of("This replaces %s, once the new backup is complete.", target->path.s).s,
                   err);
}

/* The cluster's definition where that can be had, since only it has the addresses. */
static bool find(struct session *session, const char *name, struct qm *qm, json_t *manifest,
                 struct error *err)
{
    const struct cib_qm *cib;
    if (!definition_find(name, qm, err))
        return false;
    if (qm->replicated && qm->phase == PHASE_READY && cib_find_qm(session->cib, qm->id) == NULL) {
        warn("the cluster's definition cannot be read, so no floating address is recorded");
        return true;
    }
    if (!session_find(session, name, qm, &cib, err))
        return false;
    for (int i = 0; cib != NULL && i < cib->address_count; i++)
        json_array_append_new(json_object_get(manifest, "addresses"),
                              json_pack("{ss ss}", "address", cib->addresses[i].address, "interface",
                                        cib->addresses[i].interface));
    return true;
}

static bool describe(const struct qm *qm, int root, json_t *manifest, struct error *err)
{
    struct text volume = text_of("/proc/self/fd/%d", root);
    json_auto_t *dr = json_read_file(text_of("%s/" DR_STATE_FILE, volume.s).s, NULL);
    if (dr_state_from_json(dr).role == DR_SECONDARY || json_flag(dr, "moving"))
        return FAIL(err, FAULT_REFUSED, "this site is the DR secondary of %s; back it up at the other",
                    qm->name);
    json_t *setup = volume_layout_check_at(qm, volume.s, err) ? config_applied_at(qm, volume.s, err) : NULL;
    if (setup == NULL)
        return false;
    json_object_set_new(manifest, "setup", setup);
    json_object_set_new(manifest, "definition", definition_to_json(qm));
    struct dns_name dns;
    if (dns_name_load(text_of("%s/" CONTENTS_DNS, volume.s).s, &dns, NULL))
        json_object_set_new(manifest, "dns", dns_name_describe(&dns));
    struct text profile = profile_path(qm->profile);
    if (!text_starts(profile.s, SITE_PROFILE_DIR "/"))
        return true;
    AUTO_FREE char *text = file_read_text(profile.s, err);
    if (text != NULL)
        json_put_text(manifest, "site_profile", text);
    return text != NULL;
}

static void warn_of_limits(const struct qm *qm)
{
    struct profile profile;
    json_auto_t *promise = handoff_promise(qm);
    if ((profile_load(qm->profile, &profile, NULL) && !profile.syncs) ||
        json_array_size(json_object_get(promise, "warnings")) > 0)
        warn(
            "the broker of %s does not sync before it acknowledges, so the backup has only what it had saved",
            qm->name);
    if (partition_load(qm).exists)
        warn("%s is Partitioned, so the backup does not include what only the other copy has", qm->name);
}

static void warn_left_out(const char *path, const char *why)
{
    warn("%s is left out: it is %s", text_printable(path).s, why);
}

static bool still_sound(const void *snapshot, struct error *err)
{
    return backup_snapshot_check(snapshot, err);
}

static bool pack(const struct backup_snapshot *snapshot, const struct target *target, json_t *manifest,
                 struct error *err)
{
    const struct qm *qm = snapshot->qm;
    struct text home = path_mount(qm);
    const struct tarball_source source = {.top = qm->id,
                                          .manifest = manifest,
                                          .root = snapshot->root,
                                          .home = home.s,
                                          .skipped = ARGV("lost+found", CONTENTS_MARKER, CONTENTS_DNS,
                                                          CONTENTS_CHECK, CONTENTS_ZEROING, DR_STATE_FILE),
                                          .left_out = warn_left_out,
                                          .sound = still_sound,
                                          .context = snapshot};
    struct tarball_totals totals;
    AUTO_CLOSE int out = draft_open(target->directory.s, target->interim.s, err);
    if (out < 0 || !describe(qm, snapshot->root, manifest, err))
        return false;
    say("Writing %s.", target->path.s);
    setpriority(PRIO_PROCESS, 0, READER_NICE);
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, READER_IO_PRIORITY);
    if (!tarball_write(out, target->path.s, &source, &totals, err) ||
        !draft_commit(out, target->interim.s, target->path.s, target->replace, err))
        return false;
    say("%s is backed up as of %s: %lld files and %s, in an archive of %s.", qm->name,
        json_text(manifest, "taken"), (long long)totals.files, text_bytes((uint64_t)totals.bytes).s,
        text_bytes((uint64_t)lseek(out, 0, SEEK_END)).s);
    return true;
}

bool op_backup(const struct options *options, struct error *err)
{
    struct qm qm;
    struct target target;
    struct utsname host;
    uname(&host);
    if (!definition_find(options->value[OPT_QM], &qm, err) ||
        !choose_target(options, &qm, host.nodename, &target, err))
        return false;
    json_auto_t *manifest = must(json_pack("{ss s[]}", "mqha", MQHA_VERSION, "addresses"));
    SESSION(session);
    BACKUP_SNAPSHOT(snapshot);
    if (!recovery_open(&session, err) || !find(&session, options->value[OPT_QM], &qm, manifest, err))
        return false;
    json_put_text(manifest, "node", host.nodename);
    json_put_text(manifest, "taken", clock_iso(clock_wall()).s);
    say("Taking a snapshot.");
    if (!backup_snapshot_begin(&snapshot, &qm, target.interim.s, err))
        return false;
    session_unlock(&session);
    warn_of_limits(&qm);
    struct error why;
    if (pack(&snapshot, &target, manifest, err)) {
        if (!backup_snapshot_end(&snapshot, &why))
            warn("its snapshot is left: %s", why.text);
        return true;
    }
    /* An overflow shows first as some error in reading. */
    if (!backup_snapshot_check(&snapshot, &why))
        *err = why;
    return false;
}

bool op_sweep_snapshots(const struct options *options, struct error *err)
{
    (void)options;
    bool done = true;
    FOR_EACH_DEFINITION (qm) {
        struct error why;
        if (mark_get(qm, MARK_CAPTURED) == 0)
            continue;
        if (backup_snapshot_sweep(qm, &why))
            say("The snapshot of an interrupted backup of %s is dropped.", qm->name);
        else if (why.kind != FAULT_REFUSED)
            done = FAIL(err, why.kind, "%s", why.text);
    }
    return done;
}
