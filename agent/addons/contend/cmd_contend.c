/* Becoming a contender, in the foreground or under systemd. */
#include "addons/contend/cmd_contend.h"

#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/enrolment.h"
#include "addons/contend/slot.h"
#include "addons/contend/trust.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "programs/cli/audit.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"

#define CREATION_MS 30000
#define ADOPTION_MS (13 * 60 * 60 * 1000)

bool contend_bounded(operation_fn *operation, const struct options *options, int work_ms, struct error *err)
{
    struct error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    pid_t child = shared != MAP_FAILED ? fork() : -1;
    if (child < 0)
        return FAIL_ERRNO(err, "cannot start a process");
    if (child == 0) {
        *shared = *err;
        bool done = operation(options, shared);
        _exit(fflush(stdout) != 0 || !done);
    }
    int status = spawn_wait(child, work_ms + CONTEND_TIMEOUT_MS);
    *err = *shared;
    munmap(shared, sizeof *shared);
    if (status < 0)
        return FAIL(err, FAULT_TIMEOUT, "%s has not answered within %d s; check its server and its mount",
                    text_printable(options->value[OPT_DIRECTORY]).s, (work_ms + CONTEND_TIMEOUT_MS) / 1000);
    return status == 0;
}

/* Without a look at the directory. */
static bool describe(const struct options *options, struct contender *contender, struct error *err)
{
    const char *const *value = options->value;
    *contender = (struct contender){0};
    return (value[OPT_QM] == NULL || qm_set_name(&contender->qm, value[OPT_QM], err)) &&
           contender_set_directory(contender, value[OPT_DIRECTORY], err) &&
           contender_set_node(contender, value[OPT_NODE], err) &&
           contender_set_timing(contender, value[OPT_HEARTBEAT], value[OPT_DEADLINE], err);
}

bool contend_open(const struct options *options, struct contender *contender, struct error *err)
{
    if (!describe(options, contender, err) || !enrolment_load(contender, err))
        return false;
    contender_occupy(contender, "");
    return true;
}

static bool check_directory(const char *directory, struct error *err)
{
    json_auto_t *findings = must(json_array());
    trust_check_mount(directory, findings);
    if (!trust_verdict(findings, err))
        return false;
    trust_check_use(directory, findings);
    FOR_EACH_ITEM (findings, index, finding)
        if (text_is(json_text(finding, "severity"), "warning"))
            warn("%s: %s", directory, json_text(finding, "text"));
    return trust_verdict(findings, err);
}

static bool create(const struct options *options, struct contender *contender, int port, struct error *err)
{
    struct qm *qm = &contender->qm;
    struct profile profile;
    if (!profile_choose(GIVEN(options, OPT_BROKER) ? options->value[OPT_BROKER] : DEFAULT_PROFILE, qm,
                        &profile, err))
        return false;
    qm->port = port != 0 ? port : profile.port;
    json_auto_t *setup = broker_setup_new(options, &profile, err);
    if (setup == NULL || !enrolment_create(contender, &profile, setup, options->value[OPT_ADOPT], err) ||
        !enrolment_load(contender, err))
        return false;
    say("%s takes clients on port %d; 'mqha contend password --dir %s' prints their password.", qm->name,
        qm->port, contender->directory.s);
    if (!profile.syncs)
        warn("its broker does not sync before it acknowledges, so a crash can lose messages");
    return true;
}

static bool check_agreement(const struct options *options, const struct contender *contender, int port,
                            struct error *err)
{
    const struct qm *qm = &contender->qm;
    if (port != 0 && port != qm->port)
        return FAIL(err, FAULT_REFUSED,
                    "%s has port %d, not %d, and all its contenders must agree; leave -p out", qm->name,
                    qm->port, port);
    if (GIVEN(options, OPT_BROKER) && strcasecmp(options->value[OPT_BROKER], qm->profile) != 0)
        return FAIL(err, FAULT_REFUSED,
                    "%s has the broker %s, not %s, and all its contenders must agree; leave --broker out",
                    qm->name, qm->profile, text_printable(options->value[OPT_BROKER]).s);
    return true;
}

static bool enrol(const struct options *options, struct error *err)
{
    struct contender contender;
    int port = 0;
    if (!describe(options, &contender, err) ||
        (GIVEN(options, OPT_PORT) && !qm_parse_port(options->value[OPT_PORT], &port, err)))
        return false;
    contender_occupy(&contender, "");
    /* Never made here: if the file system is not mounted now, that would create a second queue manager. */
    if (!slot_refresh(contender.directory.s, err))
        return FAIL(err, FAULT_NOT_FOUND, "%s; make it or mount it first", err->text);
    if (!check_directory(contender.directory.s, err))
        return false;
    if (!enrolment_load(&contender, err)) {
        if (err->kind != FAULT_NOT_FOUND || !create(options, &contender, port, err))
            return false;
    } else if (GIVEN(options, OPT_HOME) || GIVEN(options, OPT_USER) || GIVEN(options, OPT_MEMORY) ||
               GIVEN(options, OPT_ENVIRONMENT) || GIVEN(options, OPT_ENVIRONMENT_FILE) ||
               GIVEN(options, OPT_ADOPT)) {
        warn("%s exists, so --home, --user, --memory, --env, --env-file and --adopt change nothing; see "
             "'mqha contend config'",
             contender.qm.name);
    }
    uid_t uid;
    json_auto_t *setup =
        check_agreement(options, &contender, port, err) ? config_applied(&contender.qm, err) : NULL;
    if (setup == NULL || !enrolment_check_broker(&contender, setup, &uid, err))
        return false;
    if (uid == 0 && slot_on_nfs(contender.directory.s))
        warn("its broker runs as root, whose writes the server never refuses, so a paused primary could lose "
             "messages; name another user in 'mqha contend config'");
    return enrolment_remember(&contender, err);
}

static bool reach(const struct options *options, struct error *err)
{
    (void)err;
    slot_refresh(options->value[OPT_DIRECTORY], NULL);
    return true;
}

static bool prepare(const struct options *options, struct contender *contender, struct error *err)
{
    return describe(options, contender, err) && contend_bounded(reach, options, 0, err) &&
           contend_bounded(enrol, options, GIVEN(options, OPT_ADOPT) ? ADOPTION_MS : CREATION_MS, err);
}

bool op_contend(const struct options *options, struct error *err)
{
    struct contender contender;
    if (!file_exists(CONTEND_PROGRAM))
        return FAIL(err, FAULT_UNAVAILABLE, CONTEND_PROGRAM " is missing; install the package mqha-contend");
    if (!prepare(options, &contender, err))
        return false;
    json_auto_t *settings = contender_to_json(&contender);
    AUTO_FREE char *text = must(json_dumps(settings, JSON_COMPACT));
    audit_end(NULL);
    execl(CONTEND_PROGRAM, "mqha-contend", "run", text, NULL);
    return FAIL_ERRNO(err, "cannot run " CONTEND_PROGRAM);
}

static struct text unit_of(const struct qm *qm)
{
    return text_of("mqha-contend@%s.service", qm->id);
}

static bool await_joined(const struct options *options, struct error *err)
{
    struct contender contender;
    if (!contend_open(options, &contender, err))
        return false;
    struct text unit = unit_of(&contender.qm);
    int64_t deadline = clock_now() + AWAIT_SHORT_MS;
    do {
        AUTO_FREE char *pid = NULL;
        json_auto_t *member = slot_read(board_member_path(contender.directory.s, contender.node).s, NULL);
        if (RUN_OUTPUT(&pid, NULL, "systemctl", "show", "--property=MainPID", "--value", unit.s) &&
            json_int(member, "pid") == text_int_or(text_trim(pid), -1) &&
            json_text(member, "role")[0] != '\0')
            return true;
    } while (clock_retry(deadline, AWAIT_POLL_MS));
    return FAIL(err, FAULT_TIMEOUT, "%s is enabled, but has not joined; 'journalctl -u %s' says why",
                contender.node, unit.s);
}

bool op_contend_enable(const struct options *options, struct error *err)
{
    struct contender contender;
    if (!prepare(options, &contender, err))
        return false;
    struct text unit = unit_of(&contender.qm);
    struct text path = contender_unit_file(contender.qm.id);
    json_auto_t *before = json_read_file(path.s, NULL);
    json_auto_t *settings = contender_to_json(&contender);
    if (before != NULL && !text_is(json_text(before, "directory"), contender.directory.s))
        return FAIL(err, FAULT_REFUSED, "%s is enabled here for %s; run 'mqha contend disable %s' first",
                    contender.qm.name, json_text(before, "directory"), contender.qm.name);
    if (!json_write_file(path.s, settings, 0644, err) || !RUN(err, "systemctl", "enable", unit.s) ||
        !spawn_run(ARGV("systemctl", json_equal(before, settings) ? "start" : "restart", unit.s), NULL,
                   AWAIT_BROKER_MS, NULL, err) ||
        !RUN(err, "sync", "--file-system", "/etc/systemd/system") ||
        !contend_bounded(await_joined, options, AWAIT_SHORT_MS, err))
        return false;
    say("%s contends for %s, now and after each boot, as %s.", contender.node, contender.qm.name, unit.s);
    return true;
}

bool op_contend_disable(const struct options *options, struct error *err)
{
    struct qm qm;
    if (!qm_set_name(&qm, options->value[OPT_QM], err))
        return false;
    struct text path = contender_unit_file(qm.id);
    if (!file_exists(path.s))
        return FAIL(err, FAULT_NOT_FOUND, "no contender for %s is enabled on this machine", qm.name);
    if (!spawn_run(ARGV("systemctl", "disable", "--now", unit_of(&qm).s), NULL, AWAIT_BROKER_MS, NULL, err) ||
        !RUN(err, "sync", "--file-system", "/etc/systemd/system") || !file_remove(path.s, err))
        return false;
    say("This machine no longer contends for %s. Its directory is as it was.", qm.name);
    return true;
}
