/* The lease's clock, in milliseconds. Unlike the monotonic one, it goes on while a machine is suspended. */
#pragma once

#include <time.h>

#include "base/error.h"
#include "base/text.h"

int64_t boottime_now(void);

/* Times can be compared only where this is the same. */
struct text boottime_id(void);

/* A timer on which the kernel sends this process a signal. SIGKILL ends even one that is stopped. */
bool boottime_alarm(timer_t *timer, int signal_number, struct error *err);

/* 0 cancels it. */
void boottime_alarm_at(timer_t timer, int64_t when);
