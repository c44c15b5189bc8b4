/* mqha-worker job NAME [ID [DETAIL...]]: does one job for mqhad, and ends. */
#include "base/log.h"
#include "base/spawn.h"
#include "core/jobs.h"
#include "ha/replica/dead_peer.h"
#include "ops/doctor/run.h"
#include "ops/qm/follow.h"
#include "ops/qm/history.h"
#include "programs/mqhad/work.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/stonith_file.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_fencing.h"
#include "system/pacemaker/cib_read.h"

static bool check_up(struct error *err)
{
    json_auto_t *checkup = doctor_run(true, err);
    return checkup != NULL;
}

static void set_fence_delay(xmlNode *cib, const void *facts)
{
    cib_set_fence_delay(cib, facts);
}

static bool tend_fencing(struct error *err)
{
    static struct cib_facts facts;
    struct group group;
    AUTO_XML xmlDoc *document = group_load(&group, err) ? pacemaker_query(err) : NULL;
    if (document == NULL)
        return false;
    cib_read(xmlDocGetRootElement(document), group.self.id, &facts);
    bool recorded = !facts.known || stonith_record(facts.stonith, err);
    return (!facts.fence_delay_due || pacemaker_change(set_fence_delay, &facts, err)) && recorded;
}

static bool perform(int argc, char **argv, struct error *err)
{
    struct qm qm;
    if (argc == 1 && text_is(argv[0], "hang-up"))
        return dead_peer_disconnect(err);
    if (argc == 1 && text_is(argv[0], "checkup"))
        return check_up(err);
    if (argc == 1 && text_is(argv[0], "fencing"))
        return tend_fencing(err);
    if (argc == 1 && text_is(argv[0], "follow"))
        return follow_definitions(err);
    if (argc == 4 && text_is(argv[0], "record-takeover"))
        return definition_load(argv[1], &qm, err) &&
               history_record(&qm, cause_find(argv[2]), text_int_or(argv[3], 0), err);
    for (int job = 0; argc == 2 && job < JOB_KINDS; job++)
        if (text_is(argv[0], job_name((enum job)job)))
            return definition_load(argv[1], &qm, err) && work_perform((enum job)job, &qm, err);
    return FAIL(err, FAULT_USAGE, "there is no such job; restart mqhad if mqha has been upgraded");
}

int worker_job(int argc, char **argv)
{
    struct error err;
    if (!text_is(argv[0], "hang-up"))
        spawn_lower_priority(); /* mqhad's is raised during takeovers */
    if (perform(argc, argv, &err))
        return 0;
    log_warning("%s%s%s: %s", argv[0], argc > 1 ? " of " : "", argc > 1 ? argv[1] : "", err.text);
    return (int)err.kind;
}
