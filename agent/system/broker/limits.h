/* The amounts past which a broker would die, or stop its clients. */
#pragma once

#include <stdint.h>

/* A number as brokers write one, with K, M, G or T: "30MB", "1 GiB", "512". Each unit is 1024 of the one
 * before, which never understates a limit. -1 for anything else. */
int64_t limits_bytes(const char *text);

/* The largest message that is safe to take, in bytes. A broker holds several copies of each in memory, and
 * must be able to store it. memory_mb is 0 if none is set. */
int64_t limits_max_message(int64_t memory_mb, int64_t volume_mb);
