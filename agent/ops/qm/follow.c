#include "ops/qm/follow.h"

#include "base/file.h"
#include "base/log.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_read.h"

bool follow_due(const struct qm *own, const struct cib_qm *cib)
{
    return cib != NULL && own->replicated && text_is(own->uid, cib->def.uid) && own->phase == PHASE_READY &&
           cib->def.phase == PHASE_READY && !text_is(own->name, cib->def.name);
}

static bool follow(struct qm *own, const struct qm *wanted, struct error *err)
{
    log_info("%s: it is called %s now", own->name, wanted->name);
    qm_copy_name(own, wanted);
    return definition_save(own, err);
}

bool follow_definitions(struct error *err)
{
    static struct cib_facts facts;
    struct group group;
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_COMMAND, NULL);
    if (lock < 0)
        return true;
    AUTO_XML xmlDoc *document = group_load(&group, err) ? pacemaker_query(err) : NULL;
    if (document == NULL)
        return false;
    cib_read(xmlDocGetRootElement(document), group.self.id, &facts);
    bool done = true;
    FOR_EACH_DEFINITION (each) {
        const struct cib_qm *cib = cib_find_qm(&facts, each->id);
        struct qm own = *each;
        done = (!follow_due(&own, cib) || follow(&own, &cib->def, err)) && done;
    }
    return done;
}
