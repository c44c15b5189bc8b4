#include "system/drbd/helper.h"

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"

#define PARAMETER "/sys/module/drbd/parameters/usermode_helper"

static void replace(const char *old, const char *new)
{
    struct error err;
    AUTO_FREE char *now = file_read(PARAMETER, NULL);
    if (now != NULL && text_is(text_trim(now), old) && !file_tell_kernel(PARAMETER, new, &err))
        log_warning("%s", err.text);
}

void drbd_helper_take(void)
{
    replace(DRBD_OWN_HELPER, HOOK_PROGRAM);
}

void drbd_helper_give_back(void)
{
    replace(HOOK_PROGRAM, DRBD_OWN_HELPER);
}
