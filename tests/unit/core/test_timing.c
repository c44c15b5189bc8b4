#include "core/timing.h"
#include "tests/unit/check.h"

TEST(each_timer_leaves_room_for_those_it_waits_on)
{
    for (enum timing_profile profile = 0; profile < TIMING_PROFILES; profile++) {
        check_row("%s", timing_name(profile));
        struct timing timing = timing_of(profile);
        CHECK(timing.consensus_ms > 0 && timing.consensus_ms < timing.token_ms);
        /* DRBD takes tenths of a second, and at most 300. */
        CHECK(timing.ping_timeout_ms % 100 == 0 && timing.ping_timeout_ms >= 100 &&
              timing.ping_timeout_ms <= 30000);
        CHECK(timing.detection_ms >= DRBD_PING_INTERVAL_S * 1000 + timing.ping_timeout_ms);
        CHECK(timing.detection_ms < timing.peer_still_primary_ms);
        CHECK(timing.peer_still_primary_ms < timing.promote_patience_ms);
        CHECK(timing.silence_ms > 0 && timing.silence_ms < timing.witness_wait_ms);
        /* An idle connection that lives is never quiet for that long, and Corosync has lost its token first.
         */
        CHECK(timing.hang_up_ms > DRBD_PING_INTERVAL_S * 1000 && timing.hang_up_ms > timing.token_ms);
        CHECK(timing.hang_up_ms < timing.detection_ms && timing.detection_ms < timing.reply_timeout_ms);
        CHECK(timing.silence_again_ms >= 50 && timing.silence_again_ms < timing.silence_ms);
        CHECK(timing.dc_deadtime_s * 1000 > timing.token_ms + timing.consensus_ms);
        CHECK(timing.monitor_interval_s > 0 && timing.connect_interval_s > 0 && timing.action_margin_s >= 0);
        /* The serving node notices the loss, waits out the silence and claims, before its peer may. */
        CHECK(timing.detection_ms + timing.silence_ms + timing.witness_wait_ms < timing.precedence_ms);
        CHECK(timing.precedence_ms + timing.silence_ms < timing.promote_fence_ms);
        /* Within the 120 s that Pacemaker gives a promotion. */
        CHECK(timing.promote_patience_ms + timing.promote_fence_ms < 120000);
    }
}

TEST(the_profiles_differ_in_how_long_a_node_may_be_quiet)
{
    CHECK_INT(timing_of(TIMING_FAST).token_ms, 500);
    CHECK_INT(timing_of(TIMING_DEFAULT).token_ms, 1000);
    CHECK_INT(timing_of(TIMING_VM).token_ms, 10000);
}

TEST(names)
{
    enum timing_profile parsed;
    for (enum timing_profile profile = 0; profile < TIMING_PROFILES; profile++)
        CHECK(timing_parse(timing_name(profile), &parsed, NULL) && parsed == profile);
    CHECK(timing_parse("VM", &parsed, NULL) && parsed == TIMING_VM);

    static const char *const wrong[] = {"", "slow", "fas", "fast ", "0"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        CHECK_FAILS(timing_parse(wrong[i], &parsed, &problem), FAULT_USAGE, "choose fast, default or vm");
    CHECK_FAILS(timing_parse("a\nb", &parsed, &problem), FAULT_USAGE, "'a?b'");
    CHECK_INT(parsed, TIMING_VM);
}
