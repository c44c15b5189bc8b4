#include "ops/pair/shutdown.h"

#include <stdlib.h>

#include "base/spawn.h"
#include "base/text.h"
#include "state/group_file.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_read.h"
#include "system/pacemaker/tools.h"

#define SERVICE_DEADLINE_MS (15 * 60 * 1000)

static bool runs(const char *unit)
{
    return RUN(NULL, "systemctl", "--quiet", "is-active", unit);
}

static bool check_managed(struct error *err)
{
    struct group group;
    AUTO_XML xmlDoc *document = group_load(&group, err) ? pacemaker_query(err) : NULL;
    if (document == NULL)
        return false;
    struct cib_facts *cib = must(calloc(1, sizeof *cib));
    cib_read(xmlDocGetRootElement(document), group.self.id, cib);
    bool managed = true;
    for (int i = 0; managed && i < cib->qm_count; i++)
        if (cib->qms[i].unmanaged)
            managed =
                FAIL(err, FAULT_REFUSED,
                     "Pacemaker is not managing %s, and would leave it running; end maintenance mode with "
                     "pcs or crm first",
                     cib->qms[i].def.name);
    free(cib);
    return managed;
}

bool shutdown_step(const char *step, struct error *err)
{
    if (text_is(step, "check"))
        return (runs("mqhad") ||
                FAIL(err, FAULT_UNAVAILABLE, "mqhad is not running; run 'systemctl start mqhad' there")) &&
               (!runs("pacemaker") || check_managed(err));
    if (text_is(step, "announce"))
        return !runs("pacemaker") || pacemaker_set_halting(true, err);
    if (text_is(step, "begin-stop"))
        return RUN(err, "systemctl", "--no-block", "stop", "pacemaker");
    if (text_is(step, "stop"))
        return spawn_run(ARGV("systemctl", "stop", "pacemaker"), NULL, SERVICE_DEADLINE_MS, NULL, err);
    if (text_is(step, "begin-start"))
        return (!runs("pacemaker") || pacemaker_set_halting(false, err)) &&
               RUN(err, "systemctl", "--no-block", "start", "mqhad", "corosync", "pacemaker");
    if (text_is(step, "start"))
        return spawn_run(ARGV("systemctl", "start", "pacemaker"), NULL, SERVICE_DEADLINE_MS, NULL, err);
    return FAIL(err, FAULT_FAILED, "its mqha does not know the step '%s'; upgrade it",
                text_printable(step).s);
}
