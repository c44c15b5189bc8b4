#include "system/pacemaker/nudge.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#define EVERY_MS 20

static pid_t find_controller(void)
{
    glob_t names;
    pid_t found = 0;
    if (glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &names) != 0)
        return 0;
    for (size_t i = 0; found == 0 && i < names.gl_pathc; i++) {
        AUTO_FREE char *name = file_read(names.gl_pathv[i], NULL);
        if (text_is(name, "pacemaker-contr\n"))
            found = (pid_t)strtol(names.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    }
    globfree(&names);
    return found;
}

static bool asleep(pid_t process)
{
    AUTO_FREE char *call = file_read(text_of("/proc/%d/syscall", process).s, NULL);
    return text_starts(call, text_of("%d ", (int)SYS_clock_nanosleep).s);
}

void nudge_controller(int for_ms)
{
    pid_t controller = find_controller();
    int64_t deadline = clock_now() + for_ms;
    for (int looks = 0; controller > 1 && clock_retry(deadline, EVERY_MS);) {
        looks = asleep(controller) ? looks + 1 : 0;
        if (looks == 2) {
            log_info("waking Pacemaker's controller");
            kill(controller, SIGCHLD);
            looks = 0;
        }
    }
}
