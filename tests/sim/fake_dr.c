/* The simulated pair has no disaster recovery. */
#include "ha/dr/files.h"
#include "ha/dr/tap.h"

bool dr_may_serve(const struct qm *qm, struct error *err)
{
    (void)qm, (void)err;
    return true;
}

bool dr_barred(const struct qm *qm)
{
    (void)qm;
    return false;
}

void tap_install(const struct qm *qm)
{
    (void)qm;
}

bool tap_remove(const struct qm *qm, struct error *err)
{
    (void)qm, (void)err;
    return true;
}
