#include "system/pacemaker/nudge.h"

#include <signal.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/proc.h"

#define EVERY_MS 20

static pid_t find_controller(void)
{
    PROC_WALK(all);
    for (pid_t pid; (pid = proc_next(all)) != 0;)
        if (text_is(proc_name(pid).s, "pacemaker-contr"))
            return pid;
    return 0;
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
