/* Making a queue manager from a backup. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "addons/router/activemq_network.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/service/config.h"
#include "ha/service/profile_sync.h"
#include "ha/service/volume_layout.h"
#include "ops/backup/cmd_backup.h"
#include "ops/backup/tarball.h"
#include "ops/qm/cmd_qm.h"
#include "ops/qm/provision.h"
#include "programs/cli/audit.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/broker/dial_out.h"
#include "system/storage/filesystem.h"

#define USABLE_PERCENT 80

/* A backup that has been read to its end and found valid. */
struct backup {
    const char *path;
    int fd;
    json_t *manifest;
    struct tarball_totals totals;
    struct qm qm;
};

static void backup_close(struct backup *backup)
{
    file_close(&backup->fd);
    json_decref(backup->manifest);
}

/* Before the whole archive is read, which can take long. A damaged one is reported by that reading. */
static bool check_limits(const struct backup *backup, const struct options *options, struct error *err)
{
    struct qm qm;
    struct tarball_totals none;
    json_auto_t *manifest =
        tarball_read(backup->fd, backup->path, TARBALL_MANIFEST_ONLY, &none, &(struct error){0});
    return GIVEN(options, OPT_CHECK) ||
           !definition_from_json(json_object_get(manifest, "definition"), &qm, NULL) ||
           provision_check_limits(qm.replicated && !GIVEN(options, OPT_STANDALONE), err);
}

static bool backup_open(struct backup *backup, const struct options *options, struct error *err)
{
    struct stat info;
    backup->fd = open(backup->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (backup->fd < 0)
        return errno == ENOENT ? FAIL(err, FAULT_NOT_FOUND, "%s does not exist", backup->path)
                               : FAIL_ERRNO(err, "cannot open %s", backup->path);
    if (fstat(backup->fd, &info) != 0 || !S_ISREG(info.st_mode))
        return FAIL(err, FAULT_USAGE, "%s is not an ordinary file; give the archive, which is read twice",
                    backup->path);
    if (!check_limits(backup, options, err))
        return false;
    say("Checking %s.", backup->path);
    backup->manifest = tarball_read(backup->fd, backup->path, TARBALL_CHECK_ONLY, &backup->totals, err);
    if (backup->manifest == NULL)
        return false;
    if (!definition_from_json(json_object_get(backup->manifest, "definition"), &backup->qm, err))
        return FAIL(err, FAULT_REFUSED, "%s has no usable definition: %s", backup->path, err->text);
    return json_is_object(json_object_get(backup->manifest, "setup")) ||
           FAIL(err, FAULT_REFUSED, "%s has no configuration; use another backup", backup->path);
}

static struct text shown(const json_t *object, const char *key)
{
    return text_printable(json_text(object, key));
}

static void describe(const struct backup *backup)
{
    const struct qm *qm = &backup->qm;
    say_field("Queue manager:", "%s%s", qm->name, qm->replicated ? "" : " (stand-alone)");
    say_field("Broker:", "%s, on port %d", qm->profile, qm->port);
    say_field("Taken:", "%s on %s", shown(backup->manifest, "taken").s, shown(backup->manifest, "node").s);
    say_field("Data:", "%lld files and %s, from a volume of %s", (long long)backup->totals.files,
              text_bytes((uint64_t)backup->totals.bytes).s, text_bytes((uint64_t)qm->size_mb << 20).s);
}

/* Before the archive is read, which can take long. What is not given stays zero. */
static bool read_choices(const struct options *options, struct qm *qm, struct error *err)
{
    return (!GIVEN(options, OPT_NAME) || qm_set_name(qm, options->value[OPT_NAME], err)) &&
           (!GIVEN(options, OPT_PORT) || qm_parse_port(options->value[OPT_PORT], &qm->port, err)) &&
           (!GIVEN(options, OPT_SIZE) || qm_parse_size(options->value[OPT_SIZE], &qm->size_mb, err));
}

static bool inherit(const struct backup *backup, struct qm *qm, struct error *err)
{
    TEXT_COPY(qm->profile, backup->qm.profile);
    qm->size_mb = qm->size_mb != 0 ? qm->size_mb : backup->qm.size_mb;
    if (qm->name[0] == '\0' || text_is(qm->name, backup->qm.name))
        qm_copy_name(qm, &backup->qm);
    if (qm->port == 0 && !qm_parse_port(text_of("%d", backup->qm.port).s, &qm->port, err))
        return false;
    return qm->size_mb >= backup->qm.size_mb ||
           backup->totals.bytes <= (qm->size_mb << 20) / 100 * USABLE_PERCENT ||
           FAIL(err, FAULT_USAGE, "%s holds %s, which is over %d%% of that volume; give a larger size",
                backup->path, text_bytes((uint64_t)backup->totals.bytes).s, USABLE_PERCENT);
}

/* A profile that is here already may serve other queue managers, so it is never replaced. */
static bool choose_profile(const struct backup *backup, struct profile *profile, bool *missing,
                           struct error *err)
{
    const char *carried = json_text(backup->manifest, "site_profile");
    struct text path = profile_path(backup->qm.profile);
    *missing = path.s[0] == '\0' && carried[0] != '\0';
    if (*missing)
        return profile_parse("the backup's profile", carried, profile, err);
    AUTO_FREE char *own = file_read(path.s, NULL);
    if (carried[0] != '\0' && !text_is(own, carried))
        warn("%s is used, and differs from the \"site_profile\" in the archive's " TARBALL_MANIFEST, path.s);
    return profile_load(backup->qm.profile, profile, err);
}

static bool install_profile(const struct backup *backup, struct error *err)
{
    json_auto_t *offered = must(json_pack("{ss ss si}", "name", backup->qm.profile, "text",
                                          json_text(backup->manifest, "site_profile"), "generation", 1));
    say("Installing " SITE_PROFILE_DIR "/%s" PROFILE_SUFFIX " from the backup.", backup->qm.profile);
    return profile_sync_take(offered, err);
}

static bool check_renaming(const struct backup *backup, const struct profile *profile, struct error *err)
{
    if (profile_uses(profile, VAR_ID))
        return FAIL(err, FAULT_REFUSED,
                    "%s is told its queue manager's name, and under another it may not find its data; keep "
                    "the name %s, or add --force",
                    backup->qm.profile, backup->qm.name);
    struct text home = path_mount(&backup->qm);
    json_t *setup = json_object_get(backup->manifest, "setup");
    FOR_EACH_MEMBER (setup, name, unused) {
        AUTO_FREE char *text = bundle_text(setup, name, NULL);
        if (text != NULL && strstr(text, home.s) != NULL)
            return FAIL(err, FAULT_REFUSED,
                        "its %s names %s, so the broker might use the original's files; keep the name %s, or "
                        "add --force",
                        text_printable(name).s, home.s, backup->qm.name);
    }
    return true;
}

/* The new volume keeps only its own marker. The DNS name and the place in a network of brokers stay with the
 * original, which may be running, and a copy under another name gets to use no bridge. */
static bool unpack(const struct qm *qm, const struct filling *filling, struct error *err)
{
    const struct backup *backup = filling->source;
    struct text home = path_mount(qm);
    say("Unpacking %s.", text_bytes((uint64_t)backup->totals.bytes).s);
    AUTO_CLOSE int root = open(home.s, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0 || rmdir(volume_layout_data(qm).s) != 0 || unlinkat(root, CONTENTS_PASSWORD, 0) != 0)
        return FAIL_ERRNO(err, "cannot clear %s", home.s);
    struct tarball_totals totals;
    struct text password;
    json_auto_t *again = tarball_read(backup->fd, backup->path, root, &totals, err);
    if (again != NULL && !text_is(totals.digest.s, backup->totals.digest.s))
        return FAIL(err, FAULT_REFUSED, "%s changed while it was read; try again", backup->path);
    return again != NULL && volume_layout_password(qm, &password, err) &&
           file_remove(text_of("%s/" CONTENTS_DNS, home.s).s, err) &&
           activemq_network_withdraw_file(qm, filling->profile, err) &&
           (text_is(qm->name, backup->qm.name) || config_forbid_dial_out(qm, filling->setup, err)) &&
           filesystem_sync(home.s, err);
}

static void advise(const struct qm *qm, const json_t *manifest)
{
    const json_t *addresses = json_object_get(manifest, "addresses");
    const json_t *dns = json_object_get(manifest, "dns");
    if (!qm->replicated || (json_array_size(addresses) == 0 && dns == NULL))
        return;
    say("No address or DNS name points here yet. Once the original has gone for good, run:");
    FOR_EACH_ITEM (addresses, index, each)
        say("    mqha address add %s %s %s", qm->name, shown(each, "address").s, shown(each, "interface").s);
    if (dns != NULL)
        say("    mqha dns set %s %s %s --server %s --zone %s --ttl %lld --key-file FILE", qm->name,
            shown(dns, "name").s, shown(dns, "interfaces").s, shown(dns, "server").s, shown(dns, "zone").s,
            (long long)json_int(dns, "ttl"));
}

bool op_restore(const struct options *options, struct error *err)
{
    __attribute__((cleanup(backup_close))) struct backup backup = {options->value[OPT_FILE], .fd = -1};
    struct qm qm = {0};
    if (!read_choices(options, &qm, err) || !backup_open(&backup, options, err) ||
        !inherit(&backup, &qm, err))
        return false;
    audit_name_qm(qm.name);
    describe(&backup);
    if (GIVEN(options, OPT_CHECK)) {
        say("The archive is sound.");
        return true;
    }
    struct profile profile;
    bool missing;
    if (!choose_profile(&backup, &profile, &missing, err) ||
        (!text_is(qm.name, backup.qm.name) && !GIVEN(options, OPT_FORCE) &&
         !check_renaming(&backup, &profile, err)))
        return false;
    struct filling filling = {&profile, json_object_get(backup.manifest, "setup"), unpack, &backup, {"", ""},
                              false};
    bool networked = activemq_network_withdraw_setup(filling.setup, &profile);
    SESSION(session);
    if (!create_define(&session, &qm, &profile, GIVEN(options, OPT_STANDALONE) || !backup.qm.replicated,
                       err) ||
        (missing &&
         (!session_do_both(&session, REQUEST_CHECK, &qm, NULL, err) || !install_profile(&backup, err))) ||
        !create_build(&session, &qm, &filling, err))
        return false;
    advise(&qm, backup.manifest);
    if (json_object_get(filling.setup, DIAL_OUT_FILE) != NULL)
        say("Its broker cannot dial out, so no old message reaches live consumers. To allow that, remove "
            "%s/" DIAL_OUT_FILE " and run 'mqha apply %s'.",
            config_directory(&qm).s, qm.name);
    if (networked)
        say("It is out of its network of brokers. If it replaces the original, run 'mqha route network' "
            "again.");
    return true;
}
