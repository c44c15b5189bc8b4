#include "system/corosync/member.h"

#include <corosync/corotypes.h>

#include <corosync/cmap.h>
#include <unistd.h>

#include "base/lazy.h"
#include "base/spawn.h"
#include "base/text.h"

#define ANSWER_DEADLINE_MS 3000

static bool ask_corosync(int node)
{
    cmap_handle_t map;
    cs_error_t result = CMAP(cmap_initialize)(&map);
    if (result != CS_OK)
        return result == CS_ERR_TRY_AGAIN;
    AUTO_FREE char *status = NULL;
    result = CMAP(cmap_get_string)(map, text_of("runtime.members.%d.status", node).s, &status);
    CMAP(cmap_finalize)(map);
    return result == CS_OK ? text_is(status, "joined") : result != CS_ERR_NOT_EXIST;
}

bool membership_may_include(int node)
{
    pid_t child = fork();
    if (child == 0)
        _exit(ask_corosync(node));
    return child < 0 || spawn_wait(child, ANSWER_DEADLINE_MS) != 0;
}
