/* The requests about the pair's keys, timing and shutdown. */
#include "ha/peer/requests.h"
#include "ops/pair/cluster_setup.h"
#include "ops/pair/shutdown.h"
#include "state/group_file.h"

static bool stage_key(const struct call *call)
{
    struct group_key key;
    return key_from_json(json_object_get(call->request, "key"), &key, call->err) &&
           cluster_setup_stage_key(&key, call->err);
}

static bool switch_key(const struct call *call)
{
    struct group_key key;
    return key_from_json(json_object_get(call->request, "key"), &key, call->err) &&
           cluster_setup_switch_key(&key, call->err);
}

static bool retire_key(const struct call *call)
{
    return cluster_setup_retire_key(call->err);
}

static bool reload(const struct call *call)
{
    return cluster_setup_reload(call->err);
}

static bool set_timing(const struct call *call)
{
    enum timing_profile profile;
    return timing_parse(json_text(call->request, "profile"), &profile, call->err) &&
           cluster_setup_set_timing(profile, call->err);
}

static bool leave_group(const struct call *call)
{
    return cluster_setup_remove(call->err);
}

static bool halt(const struct call *call)
{
    return shutdown_step(json_text(call->request, "step"), call->err);
}

const struct request_handler PAIR_REQUESTS[] = {
    {REQUEST_STAGE_KEY, NO_QM, stage_key, NULL},
    {REQUEST_SWITCH_KEY, NO_QM, switch_key, NULL},
    {REQUEST_RETIRE_KEY, NO_QM, retire_key, NULL},
    {REQUEST_RELOAD, NO_QM, reload, NULL},
    {REQUEST_SET_TIMING, NO_QM, set_timing, NULL},
    {REQUEST_LEAVE_GROUP, NO_QM, leave_group, NULL},
    {REQUEST_HALT, NO_QM, halt, NULL},
    {0},
};
