#include "ha/replica/context.h"

#include "base/file.h"
#include "base/paths.h"
#include "state/witness_file.h"

bool context_load(const struct qm *qm, struct context *context, struct error *err)
{
    *context = (struct context){.qm = qm, .drbd = drbd_of(qm)};
    context->mode = witness_exists()             ? SAFETY_WITNESS
                    : file_missing(STONITH_FILE) ? SAFETY_SILENCE
                                                 : SAFETY_STONITH;
    context->grouped = group_load(&context->group, err);
    return context->grouped;
}

struct context context_of(const struct qm *qm)
{
    struct context context;
    context_load(qm, &context, NULL);
    return context;
}
