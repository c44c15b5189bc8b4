/* The requests about doctor's checks. */
#include <sys/wait.h>

#include "base/file.h"
#include "base/paths.h"
#include "ha/peer/requests.h"
#include "ops/doctor/bundle.h"
#include "ops/doctor/collect.h"
#include "ops/doctor/run.h"

static bool tell_needs(const struct call *call)
{
    AUTO_CLOSE int slot = collect_take_slot(TURNS_DIR, call->err);
    return slot >= 0 && json_object_set_new(call->reply, "needs", collect_needs()) == 0;
}

static bool examine(const struct call *call)
{
    AUTO_CLOSE int slot = collect_take_slot(TURNS_DIR, call->err);
    if (slot < 0)
        return false;
    if (json_flag(call->request, "background"))
        collect_lower_priority();
    json_t *facts = collect_facts(json_object_get(call->request, "needs"), call->err);
    /* A program that is stuck in the kernel keeps the slot. */
    while (wait(NULL) > 0)
        continue;
    return facts != NULL && json_object_set_new(call->reply, "facts", facts) == 0;
}

static bool take_checkup(const struct call *call)
{
    return doctor_run_store(json_object_get(call->request, "checkup"), call->err);
}

static bool collect_bundle(const struct call *call)
{
    AUTO_CLOSE int slot = collect_take_slot(TURNS_DIR, call->err);
    return slot >= 0 && json_object_set_new(call->reply, "evidence", doctor_bundle_collect(false)) == 0;
}

const struct request_handler DOCTOR_REQUESTS[] = {
    {REQUEST_BROKER_NEEDS, NO_QM, tell_needs, NULL},
    {REQUEST_EXAMINE, NO_QM, examine, NULL},
    {REQUEST_CHECKUP, NO_QM, take_checkup, NULL},
    {REQUEST_EVIDENCE, NO_QM, collect_bundle, NULL},
    {0},
};
