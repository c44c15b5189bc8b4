/* Whether the interfaces of the floating addresses have their cables. */
#include "programs/mqhad/sources.h"
#include "system/net/interfaces.h"

void source_carrier_tick(struct daemon *daemon)
{
    for (int i = 0; i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        const struct cib_qm *cib = cib_find_qm(&daemon->core.cib, qm->def.id);
        const char *dead = "";
        for (int each = 0; cib != NULL && each < cib->address_count && dead[0] == '\0'; each++)
            if (!interface_has_carrier(cib->addresses[each].interface))
                dead = cib->addresses[each].interface;
        if (cib != NULL && !text_is(dead, qm->no_carrier.holds ? qm->dead_interface : ""))
            daemon_step(daemon, (struct event){.kind = EVENT_CARRIER, .id = qm->def.id, .interface = dead});
    }
}
