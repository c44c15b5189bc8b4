#include "core/timing.h"

#include <strings.h>

#include "base/text.h"

/* A profile is one number: how long a node may be quiet. */
static const struct {
    const char *name;
    int quiet_ms;
} PROFILES[TIMING_PROFILES] = {
    [TIMING_DEFAULT] = {"default", 1000},
    [TIMING_FAST] = {"fast", 500},
    [TIMING_VM] = {"vm", 10000},
};

struct timing timing_of(enum timing_profile profile)
{
    int quiet = PROFILES[profile].quiet_ms;
    int detection = DRBD_PING_INTERVAL_S * 1000 + quiet;
    int silence = quiet / 2 < 2000 ? quiet / 2 : 2000;
    return (struct timing){.token_ms = quiet,
                           .consensus_ms = quiet / 5,
                           .link_timeout_ms =
                               quiet / 2 > 2 * LINK_PING_INTERVAL_MS ? quiet / 2 : 2 * LINK_PING_INTERVAL_MS,
                           .ping_timeout_ms = quiet,
                           .detection_ms = detection,
                           .silence_ms = silence,
                           .peer_still_primary_ms = detection + 500,
                           .promote_patience_ms = detection + 1500,
                           .witness_wait_ms = 2 * silence < 1000 ? 1000 : 2 * silence,
                           .precedence_ms = detection + silence + 6000,
                           .promote_fence_ms = detection + 13000};
}

const char *timing_name(enum timing_profile profile)
{
    return PROFILES[profile].name;
}

bool timing_parse(const char *name, enum timing_profile *profile, struct error *err)
{
    for (int each = 0; each < TIMING_PROFILES; each++) {
        if (strcasecmp(name, PROFILES[each].name) == 0) {
            *profile = (enum timing_profile)each;
            return true;
        }
    }
    return FAIL(err, FAULT_USAGE, "there is no timing profile '%s'; choose fast, default or vm",
                text_printable(name).s);
}
