#include "ops/doctor/bundle.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/volume_layout.h"
#include "ops/doctor/collect.h"
#include "ops/doctor/redact.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/corosync/config.h"
#include "system/drbd/control.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_audit.h"
#include "system/storage/lvm.h"

#define PROGRAM_DEADLINE_MS 5000
#define JOURNAL_DEADLINE_MS 15000
#define DOCTOR_DEADLINE_MS 20000

#define JOURNAL(lines) "journalctl", "--no-pager", "--quiet", "--output=short-iso-precise", "--lines=" #lines
#define TAG(name) "--identifier=" name

const char *const DOCTOR_BUNDLE_OWN_LOG[] = {
    JOURNAL(5000),      TAG("mqha"),         TAG("mqcli"),       TAG("mqhad"),
    TAG("mqha-agent"),  TAG("mqha-dr"),      TAG("mqha-hook"),   TAG("mqha-peer"),
    TAG("mqha-worker"), TAG("mqha-witness"), TAG("mqha-snmp"),   TAG("mqha-notify"),
    TAG("mqha-web"),    TAG("mqha-contend"), TAG("mqha-router"), NULL};

static const struct {
    const char *name;
    const char *const *argv;
} PROGRAMS[] = {
    {"status.txt", ARGV("mqha", "status")},
    {"status.json", ARGV("mqha", "status", "--json")},
    {"group.txt", ARGV("mqha", "group")},
    {"links.txt", ARGV("mqha", "links")},
    {"keys.txt", ARGV("mqha", "keys")},
    {"profiles.txt", ARGV("mqha", "profiles")},
    {"routers.txt", ARGV("mqha", "route", "status")},
    {"notices.txt", ARGV("mqha", "events")},
    {"log-mqha.txt", DOCTOR_BUNDLE_OWN_LOG},
    {"log-cluster.txt", ARGV(JOURNAL(5000), "_COMM=corosync", "_COMM=pacemakerd", "_COMM=pacemaker-contr",
                             "_COMM=pacemaker-sched", "_COMM=pacemaker-execd", "_COMM=pacemaker-fence",
                             "_COMM=pacemaker-attrd", "_COMM=pacemaker-based")},
    {"log-kernel.txt", ARGV(JOURNAL(5000), "_TRANSPORT=kernel")},
    {"log-systemd.txt", ARGV(JOURNAL(1000), "_PID=1")},
    {"units.txt",
     ARGV("systemctl", "list-units", "--all", "--no-pager", "mqha*", "corosync*", "pacemaker*", "drbd*")},
    {"kernel.txt", ARGV("uname", "--all")},
    {"mqha-version.txt", ARGV("mqha", "--version")},
    {"packages-deb.txt", ARGV("dpkg-query", "--show")},
    {"packages-rpm.txt", ARGV("rpm", "--query", "--all")},
    {"addresses.txt", ARGV("ip", "-statistics", "address")},
    {"routes.txt", ARGV("ip", "route", "show", "table", "all")},
    {"ipsec-policies.txt", ARGV("ip", "xfrm", "policy")}, /* never its states, which show their keys */
    {"listeners.txt", ARGV("ss", "--listening", "--tcp", "--udp", "--numeric", "--processes")},
    {"processes.txt", ARGV("ps", "-eo", "pid,ppid,user,stat,nice,rss,etime,wchan:24,comm")},
    {"corosync-links.txt", ARGV("corosync-cfgtool", "-s")},
    {"corosync-quorum.txt", ARGV("corosync-quorumtool", "-s")},
    {"pacemaker-status.txt",
     ARGV("crm_mon", "--one-shot", "--inactive", "--failcounts", "--show-node-attributes")},
    {"drbd-state.txt", ARGV("drbdsetup", "events2", "--now", "--statistics", "all")},
    {"drbd-running-config.txt", ARGV("drbdsetup", "show", "all")},
    {"space.txt", ARGV("df", "--human-readable", "--local")},
};

/* Each keeps its path. */
static const char *const FILES[] = {"/etc/os-release",
                                    "/proc/drbd",
                                    "/proc/meminfo",
                                    "/proc/net/xfrm_stat",
                                    "/proc/uptime",
                                    SETTINGS_FILE,
                                    COROSYNC_CONFIG_FILE,
                                    "/etc/drbd.d/" DRBD_RESOURCE_PREFIX "*.res",
                                    GROUP_FILE,
                                    QM_DIR "/*",
                                    CHECKUP_FILE,
                                    JOURNAL_DIR "/notices.jsonl",
                                    JOURNALS_DIR "/*/notices.jsonl"};
#define PACEMAKER_LOG "/var/log/pacemaker/pacemaker.log"

struct collection {
    json_t *files;
    json_t *secrets;
    size_t bytes;
    int64_t deadline;
    char notes[8192];
};

static void note(struct collection *all, const char *name, const char *what)
{
    TEXT_APPEND(all->notes, "%s: %s\n", name, what);
}

/* Keeps the end of the file, from the start of a line so that no secret is cut in two. */
static void keep(struct collection *all, const char *name, int fd)
{
    struct stat info;
    size_t room = DOCTOR_BUNDLE_BYTES - all->bytes < DOCTOR_BUNDLE_FILE_BYTES
                      ? DOCTOR_BUNDLE_BYTES - all->bytes
                      : DOCTOR_BUNDLE_FILE_BYTES;
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return;
    off_t skipped = info.st_size > (off_t)room ? info.st_size - (off_t)room : 0;
    AUTO_FREE char *text = must(malloc(room + 1));
    size_t used = 0;
    for (ssize_t got; used < room && (got = pread(fd, text + used, room - used, skipped + (off_t)used)) > 0;)
        used += (size_t)got;
    for (size_t i = 0; i < used; i++)
        if ((unsigned char)text[i] < ' ' && text[i] != '\n' && text[i] != '\t')
            text[i] = ' ';
    text[used] = '\0';
    if (skipped > 0)
        note(all, name, "its beginning is left out, for size");
    json_put_text(all->files, name, text + (skipped > 0 ? strcspn(text, "\n") : 0));
    all->bytes += used;
}

static void keep_file(struct collection *all, const char *pattern)
{
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_CLOSE int fd = open(found.gl_pathv[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0)
            keep(all, found.gl_pathv[i] + 1, fd);
    }
    globfree(&found);
}

static void keep_output(struct collection *all, const char *name, const char *const *argv, int deadline_ms)
{
    struct error why = {.text = "left out, for time"};
    AUTO_CLOSE int out = memfd_create("out", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    int left = clock_left(all->deadline);
    pid_t child = left > 0 ? spawn_start(argv, -1, out, errors, &why) : -1;
    if (child < 0) {
        note(all, name, why.text);
        return;
    }
    int status = spawn_wait(child, left < deadline_ms ? left : deadline_ms);
    if (status < 0)
        note(all, name, "its program did not finish in time");
    else if (status != 0)
        note(all, name, text_of("its program ended with %d", WIFEXITED(status) ? WEXITSTATUS(status) : -1).s);
    keep(all, name, out);
    if (lseek(errors, 0, SEEK_END) > 0)
        keep(all, text_of("%s.stderr", name).s, errors);
}

static void learn(struct collection *all, const char *secret)
{
    json_put_flag(all->secrets, secret, true);
}

static void learn_parameter(void *context, const char *name, const char *value)
{
    if (redact_suspects(name) || strcasestr(name, "token") != NULL || strcasestr(name, "key") != NULL)
        learn(context, value);
}

static void keep_cib(struct collection *all)
{
    AUTO_FREE char *text = NULL;
    if (!spawn_run(ARGV("cibadmin", "--query"), NULL, PROGRAM_DEADLINE_MS, &text, NULL)) {
        text = file_read(CIB_FILE, NULL);
        note(all, "cib.xml",
             text != NULL ? "Pacemaker does not answer, so this is from its file" : "there is none");
    }
    AUTO_XML xmlDoc *document = text != NULL ? xml_parse(text, NULL) : NULL;
    if (document == NULL)
        return;
    cib_hide_parameters(xmlDocGetRootElement(document), SCRUBBED, learn_parameter, all);
    xmlChar *hidden;
    int size;
    xmlDocDumpFormatMemory(document, &hidden, &size, 1);
    AUTO_CLOSE int fd = memfd_create("cib", MFD_CLOEXEC);
    if (hidden != NULL && file_write_all(fd, hidden, (size_t)size))
        keep(all, "cib.xml", fd);
    xmlFree(hidden);
}

static void learn_environment(struct collection *all, const json_t *setup)
{
    struct run_settings settings;
    if (setup == NULL || !config_settings(setup, &settings, NULL))
        return;
    for (char *rest = settings.environment; rest != NULL;) {
        const char *value = strchr(strsep(&rest, "\n"), '=');
        if (value != NULL)
            learn(all, value + 1);
    }
}

/* Keys are long and hexadecimal, so redact_text finds them without help. That also holds for a password until
 * an operator changes it.
 */
static void learn_from(struct collection *all, const struct qm *qm)
{
    json_auto_t *standby = handoff_for_standby(qm);
    learn(all, json_text(standby, "password"));
    learn_environment(all, json_object_get(standby, "setup"));
    struct replica state = {0};
    if ((qm->replicated && !drbd_state(drbd_of(qm), &state, NULL)) || state.frozen ||
        !volume_layout_check(qm, NULL))
        return;
    struct text password;
    if (volume_layout_password(qm, &password, NULL))
        learn(all, password.s);
    json_auto_t *applied = config_applied(qm, NULL);
    json_auto_t *edited = bundle_read(config_directory(qm).s, NULL);
    json_auto_t *dns = json_read_file(text_of("%s/" CONTENTS_DNS, path_mount(qm).s).s, NULL);
    learn_environment(all, applied);
    learn_environment(all, edited);
    learn(all, json_text(dns, "secret"));
}

/* In a process of its own, because a volume can hang. */
static void learn_from_volumes(struct collection *all)
{
    AUTO_CLOSE int fd = memfd_create("secrets", MFD_CLOEXEC);
    pid_t child = fork();
    if (child == 0) {
        struct definitions definitions;
        definitions_load(&definitions);
        for (int i = 0; i < definitions.count; i++)
            learn_from(all, &definitions.qms[i]);
        _exit(json_dumpfd(all->secrets, fd, 0) != 0);
    }
    if (child < 0 || spawn_wait(child, 2 * PROGRAM_DEADLINE_MS) != 0 || lseek(fd, 0, SEEK_SET) != 0) {
        note(all, "volumes", "they did not answer, so their secrets are removed by their form alone");
        return;
    }
    json_auto_t *learned = json_loadfd(fd, 0, NULL);
    json_object_update(all->secrets, learned);
}

static void keep_volumes(struct collection *all)
{
    if (collect_frozen()) {
        note(all, "volumes.txt", "left out, since LVM would wait for a frozen volume");
        return;
    }
    AUTO_FREE char *lvm = lvm_configuration(false);
    keep_output(all, "volume-groups.txt", ARGV("vgs", "--config", lvm), PROGRAM_DEADLINE_MS);
    keep_output(all, "volumes.txt", ARGV("lvs", "--config", lvm, "--options", "+lv_tags,devices"),
                PROGRAM_DEADLINE_MS);
}

json_t *doctor_bundle_collect(bool with_doctor)
{
    struct collection all = {must(json_object()), must(json_object()),
                             .deadline = clock_now() + DOCTOR_BUNDLE_MS};
    note(&all, "collected", clock_iso(clock_wall()).s);
    learn_from_volumes(&all);
    keep_cib(&all);
    if (with_doctor)
        keep_output(&all, "doctor.json", ARGV("mqha", "doctor", "--json"), DOCTOR_DEADLINE_MS);
    for (size_t i = 0; i < COUNT(FILES); i++)
        keep_file(&all, FILES[i]);
    for (size_t i = 0; i < COUNT(PROGRAMS); i++)
        keep_output(&all, PROGRAMS[i].name, PROGRAMS[i].argv,
                    text_is(PROGRAMS[i].argv[0], "journalctl") ? JOURNAL_DEADLINE_MS : PROGRAM_DEADLINE_MS);
    keep_volumes(&all);
    keep_file(&all, PACEMAKER_LOG);
    json_put_text(all.files, "collection.txt", all.notes);
    return must(json_pack("{so so}", "files", all.files, "secrets", all.secrets));
}
