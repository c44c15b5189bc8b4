#include "core/timing.h"

#include <limits.h>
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

static int within(int value, int least, int most)
{
    return value < least ? least : value > most ? most : value;
}

struct timing timing_of(enum timing_profile profile)
{
    int quiet = PROFILES[profile].quiet_ms;
    int ping_interval = DRBD_PING_INTERVAL_S * 1000;
    int detection = ping_interval + quiet;
    int silence = within(quiet / 2, 0, 2000);
    int stall_limit = within(10 * quiet, 8000, 60000);
    bool eager = profile == TIMING_FAST;
    return (struct timing){.eager = eager,
                           .token_ms = quiet,
                           .consensus_ms = quiet / 5,
                           .token_overdue_ms = (eager ? 3 : 4) * quiet / 10,
                           .link_timeout_ms = within(quiet / 2, 2 * LINK_PING_INTERVAL_MS, INT_MAX),
                           .ping_timeout_ms = quiet,
                           .reply_timeout_ms = 5000 + quiet,
                           .connect_interval_s = within(2 * quiet / 1000, 1, 5),
                           .detection_ms = detection,
                           .hang_up_ms = within(quiet, ping_interval, INT_MAX) + 100,
                           .silence_ms = silence,
                           .witnessed_silence_ms = eager ? silence / 2 : silence,
                           .silence_holds_ms = 2 * detection,
                           .silence_again_ms = within(silence / 10, 50, INT_MAX),
                           .peer_still_primary_ms = detection + 500,
                           .promote_patience_ms = detection + 1500,
                           .witness_wait_ms = within(2 * silence, 1000, INT_MAX),
                           .witness_poll_ms = eager ? 100 : 250,
                           .witness_hears_ms = eager ? 300 : 750,
                           .precedence_ms = detection + silence + 6000,
                           .promote_fence_ms = detection + 13000,
                           .stall_limit_ms = stall_limit,
                           .slow_ms = stall_limit / 20,
                           .disk_stalled_ms = stall_limit / 10,
                           .stall_ms = 2 * stall_limit / 5,
                           .busy_broker_ms = 5 * stall_limit / 2,
                           .dc_deadtime_s = within(2 * quiet / 1000, 5, INT_MAX),
                           .monitor_interval_s = within(10 * quiet / 1000, 1, 20),
                           .action_margin_s = within(6 * (quiet - 1000) / 1000, 0, INT_MAX)};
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
