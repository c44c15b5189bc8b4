/* The pair as one file. */
#include "base/file.h"
#include "ops/declare/cmd_declare.h"
#include "programs/cli/terminal.h"

static bool write_secret(const struct section *qm, enum spec_key file, enum spec_key content,
                         struct error *err)
{
    return qm->value[file] == NULL || file_write(qm->value[file], qm->value[content], 0600, err);
}

bool op_export(const struct options *options, struct error *err)
{
    SESSION(session);
    AUTO_SPEC struct spec *spec = session_look(&session, err) ? declare_survey(&session, err) : NULL;
    if (spec == NULL)
        return false;
    FOR_EACH_SECTION (qm, spec, SPEC_QM) {
        if (qm->unread)
            warn("the volume of %s is not mounted, so its DNS name and how its broker is run are left out",
                 qm->name);
        if (GIVEN(options, OPT_WITH_PASSWORD) && (!write_secret(qm, SPEC_ENV_FILE, SPEC_ENVIRONMENT, err) ||
                                                  !write_secret(qm, SPEC_DNS_KEY_FILE, SPEC_DNS_KEY, err)))
            return false;
    }
    AUTO_FREE char *text = spec_text(spec);
    fputs(text, stdout);
    return !spec->peer_unread || FAIL(err, FAULT_UNAVAILABLE, "this lacks what only the other node knows: %s",
                                      session.peer_problem.text);
}
