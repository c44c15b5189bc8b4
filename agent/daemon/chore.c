/* mqha-chore CHORE ID: does for mqhad what may have to wait. */
#include <stdio.h>

#include "base/log.h"
#include "base/spawn.h"
#include "core/chores.h"
#include "node/fallback.h"
#include "node/floating.h"
#include "node/ownership.h"
#include "node/resync.h"
#include "store/definitions.h"

static bool tend_witness(const struct qm *qm, struct error *err)
{
    struct group group;
    return group_load(&group, err) && ownership_tend(qm, &group, err);
}

int main(int argc, char **argv)
{
    static bool (*const work[CHORE_KINDS])(const struct qm *qm, struct error *err) = {
        [CHORE_TEND_WITNESS] = tend_witness,
        [CHORE_RECONNECT] = resync_restart,
        [CHORE_DROP_FALLBACK] = fallback_drop,
        [CHORE_ANNOUNCE] = floating_announce,
    };
    spawn_prepare_process();
    log_open("mqha-chore");
    for (int chore = 0; argc == 3 && chore < CHORE_KINDS; chore++) {
        if (!text_is(argv[1], chore_name((enum chore)chore)))
            continue;
        struct qm qm;
        struct error err;
        if (definition_load(argv[2], &qm, &err) && work[chore](&qm, &err))
            return 0;
        log_warning("%s of %s: %s", argv[1], argv[2], err.text);
        return (int)err.kind;
    }
    fputs("mqha-chore is run by mqhad, as: mqha-chore CHORE ID\n", stderr);
    return FAULT_USAGE;
}
