#include "system/broker/limits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define MESSAGE_SHARE 16
#define MESSAGE_MAX_MB 512

int64_t limits_bytes(const char *text)
{
    static const char units[] = "KMGT";
    char *rest;
    double number = strtod(text, &rest);
    rest += strspn(rest, " ");
    const char *unit = *rest != '\0' ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit != NULL) {
        number *= (double)(INT64_C(1024) << 10 * (unit - units));
        rest += 1 + (rest[1] == 'i');
    }
    return isdigit((unsigned char)text[0]) && number < 0x1p62 && (*rest == '\0' || strcasecmp(rest, "B") == 0)
               ? (int64_t)number
               : -1;
}

int64_t limits_max_message(int64_t memory_mb, int64_t volume_mb)
{
    int64_t room_mb = memory_mb > 0 ? MIN(memory_mb, volume_mb) : volume_mb;
    return MAX(1, MIN(room_mb / MESSAGE_SHARE, MESSAGE_MAX_MB)) << 20;
}
