/* Time, in milliseconds. */
#pragma once

#include "base/text.h"

int64_t clock_now(void);  /* monotonic */
int64_t clock_wall(void); /* since the epoch */
void clock_sleep(int ms);

/* What is left until a monotonic deadline, never negative. */
int clock_left(int64_t deadline);

/* The step of a polling loop: false once the deadline has passed, otherwise sleeps and returns true. */
bool clock_retry(int64_t deadline, int pause_ms);

struct text clock_iso(int64_t wall);   /* 2026-01-31T09:30:00.250Z */
struct text clock_local(int64_t wall); /* 2026-01-31 10:30:00 CET */

/* 20260131T093000Z, for names. */
struct text clock_compact(int64_t wall);
