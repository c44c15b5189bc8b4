#include "ha/dr/files.h"

#include <sys/param.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/tenancy.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"

#define STATE_WAIT_MS 10000

static struct text enrolment_path(const struct qm *qm)
{
    return text_of(DR_DIR "/%s.%s", qm->id, qm->uid);
}

bool dr_enrolled(const struct qm *qm)
{
    return file_exists(enrolment_path(qm).s);
}

bool dr_enrol(const struct qm *qm, struct error *err)
{
    return dr_enrolled(qm) || file_write(enrolment_path(qm).s, "", 0644, err);
}

static struct text epoch_path(const struct qm *qm)
{
    return text_of("%s.epoch", enrolment_path(qm).s);
}

int64_t dr_remembered(const struct qm *qm)
{
    AUTO_FREE char *text = file_read(epoch_path(qm).s, NULL);
    return text != NULL ? text_int_or(text, 0) : 0;
}

void dr_remember(const struct qm *qm, const struct dr_state *own)
{
    struct error err;
    int64_t epoch = own->role == DR_PRIMARY ? own->epoch : 0;
    if (epoch != dr_remembered(qm) && dr_enrolled(qm) &&
        !(epoch != 0 ? file_write(epoch_path(qm).s, text_of("%lld", (long long)epoch).s, 0644, &err)
                     : file_remove(epoch_path(qm).s, &err)))
        log_error("%s", err.text);
}

bool dr_unenrol(const struct qm *qm, struct error *err)
{
    static const char *const suffixes[] = {"rival", "asked", "facts", "sending", "ticket"};
    if (!dr_enrolled(qm))
        return true;
    for (size_t i = 0; i < COUNT(suffixes); i++)
        file_remove(dr_runtime(qm, suffixes[i]).s, NULL);
    return file_remove(epoch_path(qm).s, err) && file_remove(enrolment_path(qm).s, err);
}

bool dr_check_unenrolled(const struct qm *qm, const char *what, struct error *err)
{
    return !dr_enrolled(qm) ||
           FAIL(err, FAULT_REFUSED, "%s has disaster recovery; run 'mqha dr remove %s' before you %s",
                qm->name, qm->name, what);
}

/* In a directory of their own, since each change in RUN_DIR wakes mqhad. */
struct text dr_runtime(const struct qm *qm, const char *suffix)
{
    return text_of("%s/dr/%s.%s", tenancy_runtime(), qm->uid, suffix);
}

int dr_lock(const struct qm *qm, const char *lock, int wait_ms, struct error *err)
{
    return file_lock(dr_runtime(qm, lock).s, wait_ms, err);
}

bool dr_mounted(const struct qm *qm)
{
    return tenancy() != NULL || filesystem_mounted(path_device(qm).s, path_mount(qm).s);
}

static struct text state_path(const struct qm *qm)
{
    return text_of("%s/" DR_STATE_FILE, path_mount(qm).s);
}

bool dr_state_load(const struct qm *qm, struct dr_state *state, struct error *err)
{
    struct error why;
    json_auto_t *json = json_read_file(state_path(qm).s, &why);
    *state = dr_state_from_json(json);
    if (json == NULL)
        return why.kind == FAULT_NOT_FOUND || FAIL(err, why.kind, "%s", why.text);
    return state->role != DR_ROLE_NONE ||
           FAIL(err, FAULT_FAILED, "%s is damaged; run 'mqha dr remove %s --force' here", state_path(qm).s,
                qm->name);
}

bool dr_state_change(const struct qm *qm, dr_edit_fn *edit, const void *context, struct error *err)
{
    struct dr_state state;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_STATE, STATE_WAIT_MS, err);
    if (lock < 0 || !dr_state_load(qm, &state, err))
        return false;
    if (!dr_mounted(qm))
        return FAIL(err, FAULT_UNAVAILABLE, "the volume of %s has left this appliance; try again", qm->name);
    struct dr_state before = state;
    if (!edit(&state, context, err))
        return false;
    json_auto_t *old = dr_state_to_json(&before, true);
    json_auto_t *json = dr_state_to_json(&state, true);
    if (json_equal(old, json))
        return true;
    if (!json_write_file(state_path(qm).s, json, 0644, err))
        return false;
    if (state.role != before.role && tenancy() == NULL)
        log_info("%s: its DR role is now %s, in epoch %lld", qm->name, json_text(json, "role"),
                 (long long)state.epoch);
    return true;
}

int64_t dr_rival(const struct qm *qm)
{
    AUTO_FREE char *text = file_read(dr_runtime(qm, "rival").s, NULL);
    return text != NULL ? text_int_or(text, 0) : 0;
}

static bool supersede(struct dr_state *state, const void *context, struct error *err)
{
    (void)err;
    const int64_t *rival = context;
    if (dr_superseded(state, *rival)) {
        state->role = DR_SUPERSEDED;
        state->epoch = MAX(state->epoch, *rival);
        state->errand = DR_NO_ERRAND;
    }
    return true;
}

static void raise_rival(const struct qm *qm, int64_t epoch)
{
    struct error err;
    AUTO_CLOSE int lock = dr_lock(qm, "rival-lock", STATE_WAIT_MS, NULL);
    if (epoch > dr_rival(qm) &&
        !file_write(dr_runtime(qm, "rival").s, text_of("%lld", (long long)epoch).s, 0644, &err))
        log_error("%s", err.text);
}

void dr_hear(const struct qm *qm, const struct dr_state *other)
{
    int64_t rival = dr_rival(qm);
    if (other->role == DR_PRIMARY && other->epoch > rival) {
        rival = other->epoch;
        raise_rival(qm, rival);
    }
    struct dr_state own;
    struct error err;
    if (dr_mounted(qm) && dr_state_load(qm, &own, NULL) && own.role == DR_PRIMARY &&
        dr_superseded(&own, rival) && !dr_state_change(qm, supersede, &rival, &err))
        log_error("%s", err.text);
}

void dr_note_asked(const struct qm *qm, bool answered)
{
    struct text path = dr_runtime(qm, "asked");
    if (file_missing(path.s) || (answered && dr_unanswered(qm)))
        file_write(path.s, answered ? "answered" : "silent", 0644, NULL);
}

bool dr_unanswered(const struct qm *qm)
{
    AUTO_FREE char *text = file_read(dr_runtime(qm, "asked").s, NULL);
    return text_is(text, "silent");
}

static bool check_bar(const struct qm *qm, struct dr_state *state, struct error *err)
{
    if (!dr_state_load(qm, state, err))
        return false;
    const char *bar = state->role != DR_ROLE_NONE ? dr_bar(state, dr_rival(qm)) : NULL;
    return bar == NULL || FAIL(err, FAULT_REFUSED, "%s may not serve here: %s", qm->name, bar);
}

bool dr_may_serve(const struct qm *qm, struct error *err)
{
    struct dr_state state;
    if (!check_bar(qm, &state, err))
        return false;
    if (state.role == DR_ROLE_NONE)
        return true;
    int64_t deadline = clock_now() + DR_SILENCE_MS;
    while (file_missing(dr_runtime(qm, "asked").s) && dr_rival(qm) < state.epoch && clock_retry(deadline, 50))
        continue;
    dr_note_asked(qm, false);
    return check_bar(qm, &state, err);
}

bool dr_barred(const struct qm *qm)
{
    struct dr_state state;
    struct error why;
    return !check_bar(qm, &state, &why) && why.kind == FAULT_REFUSED;
}

bool dr_check_start(const struct qm *qm, struct error *err)
{
    struct dr_state state;
    if (!dr_enrolled(qm))
        return true;
    if (dr_mounted(qm))
        return check_bar(qm, &state, err);
    const char *bar = dr_bar(&(struct dr_state){.role = dr_report_load(qm).role, .epoch = 1}, 0);
    return bar == NULL || FAIL(err, FAULT_REFUSED, "%s may not serve here: %s", qm->name, bar);
}

struct dr_facts dr_facts_load(const struct qm *qm)
{
    json_auto_t *json = json_read_file(dr_runtime(qm, "facts").s, NULL);
    return dr_facts_from_json(json);
}

struct dr_report dr_report_load(const struct qm *qm)
{
    if (!dr_enrolled(qm))
        return (struct dr_report){0};
    struct dr_facts facts = dr_facts_load(qm);
    return dr_judge(&facts, qm->name, clock_now());
}

bool dr_facts_save(const struct qm *qm, const struct dr_facts *facts, struct error *err)
{
    json_auto_t *json = dr_facts_to_json(facts);
    return json_write_file(dr_runtime(qm, "facts").s, json, 0644, err);
}

struct dr_moment dr_now(void)
{
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    struct dr_moment now = {clock_wall(), (int64_t)up.tv_sec * 1000 + up.tv_nsec / 1000000, ""};
    AUTO_FREE char *boot = file_read("/proc/sys/kernel/random/boot_id", NULL);
    TEXT_COPY(now.boot, boot != NULL ? text_trim(boot) : "");
    return now;
}

json_t *dr_moment_to_json(const struct dr_moment *moment)
{
    return must(json_pack("{sI sI ss}", "wall", (json_int_t)moment->wall, "uptime",
                          (json_int_t)moment->uptime, "boot", moment->boot));
}

struct dr_moment dr_moment_from_json(const json_t *json)
{
    struct dr_moment moment = {json_int(json, "wall"), json_int(json, "uptime"), ""};
    TEXT_COPY(moment.boot, json_text(json, "boot"));
    return moment;
}
