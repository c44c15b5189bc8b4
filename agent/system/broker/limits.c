#include "system/broker/limits.h"

#include <sys/param.h>

#include "base/text.h"

#define MESSAGE_SHARE 16
#define MESSAGE_MAX_MB 512

int64_t limits_bytes(const char *text)
{
    double bytes;
    return text_to_bytes(text, 1, &bytes) && bytes < 0x1p62 ? (int64_t)bytes : -1;
}

int64_t limits_max_message(int64_t memory_mb, int64_t volume_mb)
{
    int64_t room_mb = memory_mb > 0 ? MIN(memory_mb, volume_mb) : volume_mb;
    return MAX(1, MIN(room_mb / MESSAGE_SHARE, MESSAGE_MAX_MB)) << 20;
}
