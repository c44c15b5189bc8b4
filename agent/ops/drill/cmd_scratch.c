#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ops/drill/cmd_drill.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/recovery.h"
#include "state/definitions.h"
#include "system/broker/profile.h"
#include "system/tls/crypto.h"

#define RECORD_FILE STATE_DIR "/drills/scratch"
#define LOCK_WAIT_MS 2000
#define SIZE_MB 128

int scratch_lock(struct error *err)
{
    int lock = file_lock(RUN_DIR "/drill.lock", LOCK_WAIT_MS, err);
    if (lock < 0 && err->kind == FAULT_TIMEOUT)
        error_set(err, FAULT_REFUSED, "a drill is running or cleaning up here; try again when it has ended");
    return lock;
}

static bool claim_name(const char *uid, struct error *err)
{
    struct qm qm;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_need_peer(&session, err))
        return false;
    if (cib_find_qm(session.cib, SCRATCH_NAME) != NULL || definition_find(SCRATCH_NAME, &qm, NULL))
        return FAIL(err, FAULT_REFUSED,
                    SCRATCH_NAME
                    " exists, and no drill on this appliance made it; run 'mqha drill --clean' on "
                    "%s, or stop and delete it",
                    session.group.peer.name);
    json_auto_t *record = must(json_pack("{ss}", "uid", uid));
    return json_write_file(RECORD_FILE, record, 0644, err);
}

bool scratch_create(const struct options *options, struct error *err)
{
    struct profile profile;
    const char *broker = GIVEN(options, OPT_BROKER) ? options->value[OPT_BROKER] : DEFAULT_PROFILE;
    if (!profile_load(broker, &profile, err))
        return false;
    bool large = profile.min_size_mb > SIZE_MB;
    struct text size = text_of("%" PRId64 "M", large ? profile.min_size_mb : SIZE_MB);
    struct text port = text_of("%d", PORT_DRILL);
    struct options creation = *options;
    creation.value[OPT_QM] = SCRATCH_NAME;
    creation.value[OPT_SIZE] = size.s;
    creation.value[OPT_PORT] = GIVEN(options, OPT_PORT) ? options->value[OPT_PORT] : port.s;
    struct text uid = crypto_random_hex(8);
    return claim_name(uid.s, err) && create_with_uid(&creation, uid.s, err) &&
           op_prefer(&(struct options){.value = {[OPT_QM] = SCRATCH_NAME, [OPT_NONE] = ""}}, err);
}

/* Opening the session also undoes a creation that was cut short, and finishes a deletion. */
static bool find_own(bool *found, struct error *err)
{
    SESSION(session);
    json_auto_t *record = json_read_file(RECORD_FILE, err);
    if (record == NULL || !recovery_open(&session, err) || !session_need_peer(&session, err))
        return false;
    const struct cib_qm *qm = cib_find_qm(session.cib, SCRATCH_NAME);
    *found = qm != NULL && text_is(qm->def.uid, json_text(record, "uid"));
    return true;
}

bool scratch_remove(struct error *err)
{
    const struct options scratch = {.value = {[OPT_QM] = SCRATCH_NAME, [OPT_YES] = ""}};
    bool found;
    if (!file_exists(RECORD_FILE))
        return true;
    /* Without the cleaning, the crashes of three drills would add up to a ban. */
    return find_own(&found, err) &&
           (!found || (op_stop(&scratch, err) && op_clean(&scratch, err) && op_delete(&scratch, err))) &&
           file_remove(RECORD_FILE, err);
}

int scratch_guard(struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set_errno(err, "cannot start the drill's guard");
        return -1;
    }
    pid_t guard = spawn_detach(ends[0]);
    if (guard == 0) {
        char dismissed;
        struct error why;
        if (read(SPAWN_KEPT_FD, &dismissed, 1) == 0 && (scratch_lock(&why) < 0 || !scratch_remove(&why)))
            log_error("cannot clean up after a drill that was killed; run 'mqha drill --clean': %s",
                      why.text);
        _exit(0);
    }
    close(ends[0]);
    if (guard < 0) {
        error_set_errno(err, "cannot start the drill's guard");
        file_close(&ends[1]);
    }
    return ends[1];
}
