#include "addons/contend/boottime.h"

#include <signal.h>

#include "base/file.h"

int64_t boottime_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct text boottime_id(void)
{
    AUTO_FREE char *id = file_read("/proc/sys/kernel/random/boot_id", NULL);
    return text_of("%s", id != NULL ? text_trim(id) : "");
}

bool boottime_alarm(timer_t *timer, int signal_number, struct error *err)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal_number};
    return timer_create(CLOCK_BOOTTIME, &event, timer) == 0 || FAIL_ERRNO(err, "cannot make a timer");
}

void boottime_alarm_at(timer_t timer, int64_t when)
{
    timer_settime(timer, TIMER_ABSTIME,
                  &(struct itimerspec){.it_value = {when / 1000, when % 1000 * 1000000}}, NULL);
}
