/* The password that clients need, and changing it.
 *
 * A rotation first keeps the old password on the volume, beside the new one, and removes it once the broker
 * takes the new. Whoever finds it there finishes the rotation. So no password is printed before it works. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ha/service/cmd_service.h"
#include "ha/service/handoff.h"
#include "ha/service/pid_files.h"
#include "ha/service/volume_layout.h"
#include "ops/admin/cmd_admin.h"
#include "ops/admin/running.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/broker/command_line.h"
#include "system/broker/query.h"
#include "system/tls/crypto.h"

#define RELOAD_WAIT_MS 10000

enum login {
    LOGIN_UNKNOWN,
    LOGIN_WORKS,
    LOGIN_REFUSED
};

static enum login try_login(const struct plan *plan)
{
    const struct query *check = &plan->launch.profile.admin.password_check;
    struct error why = {FAULT_FAILED, ""};
    AUTO_FREE char *answer = query_exists(check) && running_here(plan->qm)
                                 ? query_ask(check, &plan->launch, plan->tls, &why)
                                 : NULL;
    return answer != NULL ? LOGIN_WORKS : why.kind == FAULT_DENIED ? LOGIN_REFUSED : LOGIN_UNKNOWN;
}

static bool change(const struct plan *plan, struct error *err)
{
    AUTO_FREE char *answer =
        query_ask(&plan->launch.profile.admin.password_change, &plan->launch, plan->tls, err);
    return answer != NULL;
}

static bool run_tool(const void *launch, const char *line, struct error *err)
{
    struct query step = {0};
    TEXT_COPY(step.command, line);
    AUTO_FREE char *output = query_ask(&step, launch, false, err);
    return output != NULL;
}

static bool reload(const struct plan *plan, struct error *err)
{
    struct process broker = {0};
    service_state(plan->qm, &broker);
    if (!command_line_each(plan->launch.profile.admin.password_prepare, run_tool, &plan->launch, err))
        return false;
    process_signal(broker, SIGHUP);
    int64_t deadline = clock_now() + RELOAD_WAIT_MS;
    enum login login;
    while ((login = try_login(plan)) == LOGIN_REFUSED && clock_retry(deadline, 100))
        continue;
    return login == LOGIN_WORKS ||
           FAIL(err, FAULT_FAILED, "there is no sign that it has read its files again");
}

/* Has a broker that runs take the volume's password. */
static bool tell_broker(const struct cib_qm *cib, const struct qm *qm, const char *old, struct error *err)
{
    struct plan plan;
    json_auto_t *files = running_plan(qm, &plan, err);
    if (files == NULL || !plan_restage(&plan, files, err))
        return false;
    handoff_renew_password(&plan);
    plan.launch.values.of[VAR_OLD_PASSWORD] = text_of("%s", old);
    const struct admin *admin = &plan.launch.profile.admin;
    if (admin->password_stored)
        return change(&plan, err);
    if (try_login(&plan) == LOGIN_WORKS)
        return true;
    error_set(err, FAULT_FAILED, "it reads its password only as it starts");
    if ((query_exists(&admin->password_change) && change(&plan, err)) ||
        (admin->password_reloads && reload(&plan, err)))
        return true;
    fprintf(stderr, "Restarting the broker of %s: %s.\n", qm->name, err->text);
    return broker_restart(cib, qm, err);
}

static bool finish_rotation(const struct cib_qm *cib, const struct plan *plan, struct error *err)
{
    const struct qm *qm = plan->qm;
    struct text old;
    if (!volume_layout_old_password(qm, &old))
        return true;
    bool told = running_here(qm) ? tell_broker(cib, qm, old.s, err)
                                 : (!plan->launch.profile.admin.password_stored &&
                                    service_state(qm, NULL) == SERVICE_STOPPED) ||
                                       FAIL(err, FAULT_UNAVAILABLE, "it is not running");
    if (!told)
        return FAIL(err, err->kind,
                    "the broker does not have its new password yet: %s. 'mqha password %s' tries again",
                    err->text, qm->name);
    return volume_layout_forget_old_password(qm, err);
}

static bool check_rotation(const struct plan *plan, struct error *err)
{
    const struct qm *qm = plan->qm;
    bool stored = plan->launch.profile.admin.password_stored;
    if (text_is(plan->launch.values.of[VAR_ANONYMOUS].s, "true"))
        return FAIL(err, FAULT_REFUSED,
                    "allow_anonymous is set on this appliance, so a new password would keep nobody out; turn "
                    "that off first");
    if (stored && !running_here(qm))
        return FAIL(err, FAULT_REFUSED,
                    "the broker keeps the password with its data; run 'mqha start %s' first", qm->name);
    return stored || try_login(plan) != LOGIN_REFUSED ||
           FAIL(err, FAULT_REFUSED,
                "the broker has a login of your own; change it in the files that 'mqha config %s' shows",
                qm->name);
}

static bool rotate(const struct options *options, const struct plan *plan, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, plan->qm->name, &qm, &cib, err) ||
        !broker_need_volume(&qm, err))
        return false;
    struct text old;
    /* An interrupted rotation has shown its password to nobody, so finishing it is all that was asked. */
    if (GIVEN(options, OPT_ROTATE) && !volume_layout_old_password(&qm, &old) &&
        (!check_rotation(plan, err) || !volume_layout_change_password(&qm, crypto_random_hex(16).s, err)))
        return false;
    return finish_rotation(cib, plan, err);
}

/* Scripts take all of standard output for the password, so whatever is said on the way goes to standard
 * error. */
static bool rotate_aside(const struct options *options, const struct plan *plan, struct error *err)
{
    AUTO_CLOSE int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return FAIL_ERRNO(err, "cannot set standard output aside");
    bool done = rotate(options, plan, err);
    dup2(output, STDOUT_FILENO);
    return done;
}

bool admin_adopt_login(const struct qm *qm, struct error *err)
{
    struct plan plan;
    json_auto_t *files = running_plan(qm, &plan, err);
    return (files != NULL && (!plan.launch.profile.admin.password_stored || change(&plan, err))) ||
           FAIL(err, err->kind,
                "%s runs with its old logins only: %s. 'mqha password %s --rotate' adds mqha's", qm->name,
                err->text, qm->name);
}

bool admin_password(const struct options *options, struct text *password, struct error *err)
{
    struct qm qm;
    struct plan plan;
    struct text old;
    if (!definition_find(options->value[OPT_QM], &qm, err) || !broker_need_volume(&qm, err))
        return false;
    json_auto_t *files = running_plan(&qm, &plan, err);
    if (files == NULL || !profile_need_login(&plan.launch.profile, qm.profile, err))
        return false;
    bool rotating = GIVEN(options, OPT_ROTATE) || volume_layout_old_password(&qm, &old);
    if ((rotating && !rotate_aside(options, &plan, err)) ||
        !volume_layout_password(&qm, &plan.launch.values.of[VAR_PASSWORD], err))
        return false;
    if (text_is(plan.launch.values.of[VAR_ANONYMOUS].s, "true"))
        warn("allow_anonymous is set on this appliance, so a broker started here asks for no password");
    else if (try_login(&plan) == LOGIN_REFUSED)
        return FAIL(err, FAULT_FAILED, "the broker refuses the password that mqha has for it; %s",
                    plan.launch.profile.admin.password_stored
                        ? text_of("'mqha password %s --rotate' gives it a new one", qm.name).s
                        : text_of("its login is in the files that 'mqha config %s' shows", qm.name).s);
    *password = plan.launch.values.of[VAR_PASSWORD];
    return true;
}

bool op_password(const struct options *options, struct error *err)
{
    struct text password;
    if (!admin_password(options, &password, err))
        return false;
    say("%s", password.s);
    return true;
}
