#include "ops/qm/follow.h"
#include "ops/qm/peer_room.h"
#include "tests/unit/check.h"

static json_t *room_of_three(void)
{
    json_auto_t *facts = json_loads("{\"qms\": {"
                                    "\"A\": {\"uid\": \"a\", \"pool\": \"p\", \"pool_free_mb\": 1000, "
                                    "\"extent_kb\": 4096, \"size_mb\": 100},"
                                    "\"B\": {\"uid\": \"b\", \"pool\": \"p\", \"pool_free_mb\": 1000, "
                                    "\"extent_kb\": 4096, \"size_mb\": 100},"
                                    "\"C\": {\"uid\": \"c\", \"pool\": \"q\", \"pool_free_mb\": 9000, "
                                    "\"extent_kb\": 4096, \"size_mb\": 100},"
                                    "\"D\": {\"volume_missing\": true}}}",
                                    0, NULL);
    return peer_room_from_facts(facts);
}

// NOLINTBEGIN(bugprone-macro-parentheses): a string that fills an array takes none
#define CLAIM(id, mb, dr)                                                                                    \
    {                                                                                                        \
        &(struct qm){.name = "Q", .uid = id, .size_mb = (mb)}, dr                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

TEST(growth_fits_up_to_what_the_peer_last_had_free)
{
    json_auto_t *room = room_of_three();
    CHECK_OK(peer_room_check(room, &(struct room_claim)CLAIM("a", 1094, false), 1, 4096, &problem));
    CHECK_FAILS(peer_room_check(room, &(struct room_claim)CLAIM("a", 1095, false), 1, 4096, &problem),
                FAULT_REFUSED, "last had");
    CHECK_FAILS(peer_room_check(room, &(struct room_claim)CLAIM("a", 600, true), 1, 4096, &problem),
                FAULT_REFUSED, "last had");
}

TEST(what_others_were_promised_since_counts_in_the_same_volume_group)
{
    json_auto_t *room = room_of_three();
    struct room_claim claims[] = {CLAIM("a", 600, false), CLAIM("c", 5000, false), CLAIM("b", 600, false)};
    CHECK_OK(peer_room_check(room, claims, 2, 4096, &problem));
    CHECK_FAILS(peer_room_check(room, claims, 3, 4096, &problem), FAULT_REFUSED, "last had");
    claims[2] = (struct room_claim)CLAIM("new", 500, false);
    CHECK_FAILS(peer_room_check(room, claims, 3, 4096, &problem), FAULT_REFUSED, "last had");
}

TEST(no_record_or_other_extents_are_refused)
{
    json_auto_t *room = room_of_three();
    struct room_claim claim = CLAIM("a", 200, false);
    CHECK_FAILS(peer_room_check(NULL, &claim, 1, 4096, &problem), FAULT_UNAVAILABLE, "no checkup");
    CHECK_FAILS(peer_room_check(room, &claim, 1, 32768, &problem), FAULT_UNAVAILABLE, "extent size");
}

TEST(a_secondary_follows_only_while_the_peer_is_primary)
{
    struct qm own = {.name = "Q", .uid = "a", .replicated = true, .phase = PHASE_READY, .size_mb = 100};
    struct cib_qm cib = {.def = own, .on[SELF].replica_active = true};
    cib.def.size_mb = 200;
    CHECK(!follow_due(&own, &cib));
    cib.on[PEER].promoted = true;
    CHECK(follow_due(&own, &cib));
    cib.unmanaged = true;
    CHECK(!follow_due(&own, &cib));
    cib.unmanaged = false;
    own.size_mb = 300;
    CHECK(!follow_due(&own, &cib));
}
