#include "ha/service/version_guard.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/service/volume_layout.h"
#include "state/paths.h"
#include "system/broker/release.h"

#define TAKEOVER_OVER_MS 1000
#define LOOKUP_WAIT_MS 30000
#define LOWEST_NICE 19
#define RECORD_NAME "broker-release.json"

static struct text warning_path(const struct qm *qm)
{
    return path_runtime(qm, "older-broker");
}

/* Queue managers share the answer, until the file changes. */
static json_t *installed_release(const char *file)
{
    struct stat info;
    if (stat(file, &info) != 0)
        return NULL;
    struct text key = text_of("%ju %jd %s", (uintmax_t)info.st_ino, (intmax_t)info.st_ctime, file);
    struct text cache = text_of(RUN_DIR "/releases/%" PRIx64, text_hash(key.s));
    AUTO_CLOSE int lock = file_lock(RUN_DIR "/releases/lock", LOOKUP_WAIT_MS, NULL);
    json_t *release = json_read_file(cache.s, NULL);
    if (release != NULL)
        return release;
    release = release_of(file);
    json_object_del(release, "bytes");
    json_put_text(release, "program", basename(file));
    if (json_text(release, "version")[0] != '\0')
        json_write_file(cache.s, release, 0644, NULL);
    return release;
}

/* By way of a descriptor, so that nothing lands on the bare mount point if the volume is being unmounted. */
static struct text open_record(const struct qm *qm, int *volume)
{
    *volume = open(path_mount(qm).s, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (*volume < 0 || !volume_layout_check(qm, NULL))
        return (struct text){""};
    return text_of("/proc/self/fd/%d/" RECORD_NAME, *volume);
}

struct writer version_guard_writer(const struct qm *qm, const struct profile *profile)
{
    struct writer writer = {0};
    json_auto_t *record = json_read_file(text_of("%s/" RECORD_NAME, path_mount(qm).s).s, NULL);
    TEXT_COPY(writer.program, json_text(record, "program"));
    if (profile->series_file[0] != '\0')
        installation_read_series(text_of("%s/%s", volume_layout_data(qm).s, profile->series_file).s, &writer);
    return writer;
}

bool version_guard_inherit(const struct qm *qm, const char *program, struct error *err)
{
    json_auto_t *record = must(json_pack("{ss ss}", "program", program, "version", ""));
    return json_write_file(text_of("%s/" RECORD_NAME, path_mount(qm).s).s, record, 0644, err);
}

struct text version_guard_compare(const char *record, json_t *started, bool answered)
{
    json_auto_t *newest = json_read_file(record, NULL);
    const char *program = json_text(started, "program");
    const char *version = json_text(started, "version");
    bool same_program = text_is(json_text(newest, "program"), program);
    if (same_program && release_older(version, json_text(newest, "version")))
        return text_of("%s %s was started on a store that %s has opened", program, version,
                       text_printable(json_text(newest, "version")).s);
    struct error err;
    bool news = same_program ? version[0] != '\0' && !text_is(json_text(newest, "version"), version)
                             : answered || newest == NULL;
    if (news && !json_write_file(record, started, 0644, &err))
        log_error("cannot record the broker's release: %s", err.text);
    return (struct text){""};
}

static void note(const struct qm *qm, const struct installation *installation, bool answered)
{
    json_auto_t *started = installed_release(installation->file.s);
    AUTO_CLOSE int volume = -1;
    struct text record = open_record(qm, &volume);
    if (started == NULL || record.s[0] == '\0')
        return;
    struct text text = version_guard_compare(record.s, started, answered);
    if (text.s[0] == '\0') {
        version_guard_forget(qm, NULL);
        return;
    }
    log_warning("%s: %s", qm->name, text.s);
    json_auto_t *warning = must(json_pack("{sO}", "started", started));
    json_put_text(warning, "text", text.s);
    json_write_file(warning_path(qm).s, warning, 0644, NULL);
}

void version_guard_note(const struct qm *qm, const struct installation *installation)
{
    note(qm, installation, false);
}

void version_guard_note_later(const struct qm *qm, const struct installation *installation)
{
    if (spawn_detach(-1) != 0)
        return;
    setpriority(PRIO_PROCESS, 0, LOWEST_NICE);
    clock_sleep(TAKEOVER_OVER_MS);
    note(qm, installation, true);
    _exit(0);
}

struct text version_guard_warning(const struct qm *qm)
{
    json_auto_t *warning = json_read_file(warning_path(qm).s, NULL);
    return text_of("%s", json_text(warning, "text"));
}

bool version_guard_accept(const struct qm *qm, struct error *err)
{
    json_auto_t *warning = json_read_file(warning_path(qm).s, NULL);
    json_t *started = json_object_get(warning, "started");
    if (started == NULL)
        return true;
    AUTO_CLOSE int volume = -1;
    struct text record = open_record(qm, &volume);
    return (record.s[0] == '\0' || json_write_file(record.s, started, 0644, err)) &&
           version_guard_forget(qm, err);
}

bool version_guard_forget(const struct qm *qm, struct error *err)
{
    return file_remove(warning_path(qm).s, err);
}
