#include "ops/qm/follow.h"

#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/peer/client.h"
#include "ops/qm/provision.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_read.h"

/* A secondary counts as behind once it has been detached, so it waits until the peer holds the data. */
static bool growth_due(const struct qm *own, const struct cib_qm *cib)
{
    return cib->def.size_mb > own->size_mb && !cib->unmanaged && cib->on[SELF].replica_active &&
           cib->on[SELF].promoted != cib->on[PEER].promoted;
}

bool follow_due(const struct qm *own, const struct cib_qm *cib)
{
    return cib != NULL && own->replicated && text_is(own->uid, cib->def.uid) && own->phase == PHASE_READY &&
           cib->def.phase == PHASE_READY && (!text_is(own->name, cib->def.name) || growth_due(own, cib));
}

bool follow_size(struct qm *own, int64_t size_mb, bool primary, struct error *err)
{
    if (!(primary ? provision_grow_primary : provision_grow_secondary)(own, size_mb, err))
        return false;
    log_info("%s: this copy has grown to %s", own->name, text_bytes((uint64_t)size_mb << 20).s);
    own->size_mb = size_mb;
    return definition_save(own, err);
}

static bool follow(const struct group *group, struct qm *own, const struct cib_qm *cib, struct error *err)
{
    if (!text_is(own->name, cib->def.name)) {
        log_info("%s: it is called %s now", own->name, cib->def.name);
        qm_copy_name(own, &cib->def);
        return definition_save(own, err);
    }
    if (!follow_size(own, cib->def.size_mb, cib->on[SELF].promoted, err))
        return false;
    /* The larger copy stopped trying when it met this one. */
    json_auto_t *request = peer_request(REQUEST_TEND, own);
    json_decref(peer_ask(group, request, NULL, NULL));
    return true;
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
    /* Copying a snapshot can take longer than a job may. */
    pid_t child = spawn_detach(lock);
    if (child != 0)
        return child > 0 || FAIL_ERRNO(err, "cannot start a process");
    FOR_EACH_DEFINITION (each) {
        const struct cib_qm *cib = cib_find_qm(&facts, each->id);
        struct qm own = *each;
        if (follow_due(&own, cib) && !follow(&group, &own, cib, err))
            log_warning("%s: this appliance lags behind its definition: %s", own.name, err->text);
    }
    _exit(0);
}
