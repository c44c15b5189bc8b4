#include <string.h>

#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* Proceed, wait, refuse, outdate or let go, for a peer that is: no member, a member; then both when forced.
 */
TEST(the_decision_in_every_state)
{
    static const struct {
        enum fence_answer answer;
        const char *verdicts[2][2]; /* [primary][its disk is UpToDate] */
    } table[] = {
        {ANSWER_OUTDATED, {{"PPPP", "PPPP"}, {"PPPP", "PPPP"}}},
        {ANSWER_INCONSISTENT, {{"PPPP", "PPPP"}, {"PPPP", "PPPP"}}},
        {ANSWER_PRIMARY, {{"oooo", "oooo"}, {"llll", "llll"}}},
        {ANSWER_AHEAD, {{"ooPP", "ooPP"}, {"llPP", "llPP"}}},
        {ANSWER_UNCONFIRMED, {{"wwPP", "wwPP"}, {"wwPP", "wwPP"}}},
        {ANSWER_SILENT, {{"rwPP", "PwPP"}, {"rwPP", "PwPP"}}},
    };
    for (int n = 0; n < REPLICA_STATES; n++) {
        struct replica local = nth_replica(n);
        for (size_t i = 0; i < COUNT(table); i++) {
            char verdicts[5] = "";
            for (int flags = 0; flags < 4; flags++)
                verdicts[flags] = verdict_letter(fence_decide(&local, table[i].answer, flags & 1, flags & 2));
            const char *alone = table[i].verdicts[local.role == ROLE_PRIMARY][local.disk == DISK_UP_TO_DATE];
            REQUIRE(CHECK_TEXT(verdicts, local.replication == REPLICATION_OFF ? alone : "----"));
        }
    }
}

/* For a peer that is: no member, a member; then both when it is overdue. */
TEST(with_a_fence_device_a_primary_shoots_before_it_writes_alone)
{
    static const struct {
        const char *replica;
        enum fence_answer answer;
        bool forced;
        const char *verdicts;
    } rows[] = {
        {PRIMARY_FROZEN, ANSWER_SILENT, false, "swss"},
        {PRIMARY_FROZEN, ANSWER_UNCONFIRMED, false, "wwss"},
        {PRIMARY_FROZEN, ANSWER_OUTDATED, false, "PPPP"},
        {PRIMARY_FROZEN, ANSWER_INCONSISTENT, false, "PPPP"},
        {PRIMARY_FROZEN, ANSWER_PRIMARY, false, "llll"},
        {PRIMARY_FROZEN, ANSWER_AHEAD, false, "llll"},
        {PRIMARY_FROZEN, ANSWER_SILENT, true, "PPPP"},
        {PRIMARY_IN_SYNC, ANSWER_SILENT, false, "----"},
        {SECONDARY_ALONE, ANSWER_SILENT, false, "PwPw"},
        {SECONDARY_ALONE, ANSWER_UNCONFIRMED, false, "wwww"},
        {SECONDARY_BOOTED, ANSWER_SILENT, false, "rwrw"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct replica local = replica_of(rows[i].replica);
        char verdicts[5] = "";
        for (int flags = 0; flags < 4; flags++)
            verdicts[flags] = verdict_letter(
                fence_decide_stonith(&local, rows[i].answer, flags & 1, rows[i].forced, flags & 2));
        CHECK_TEXT(verdicts, rows[i].verdicts);
    }
}

TEST(the_answer)
{
    static const struct {
        const char *replica;
        enum fence_answer answer;
    } rows[] = {
        {PRIMARY_IN_SYNC, ANSWER_PRIMARY},
        {PRIMARY_FROZEN, ANSWER_PRIMARY},
        {SECONDARY_ALONE, ANSWER_OUTDATED},
        {SECONDARY_BOOTED, ANSWER_OUTDATED},
        {"Secondary/None Outdated/Outdated Trying Off", ANSWER_OUTDATED},
        {SECONDARY_IN_SYNC, ANSWER_UNCONFIRMED},
        {"Secondary/None Changing/Unknown StandAlone Off", ANSWER_UNCONFIRMED},
        {"Secondary/None Inconsistent/Unknown Trying Off", ANSWER_INCONSISTENT},
        {"Secondary/Primary Inconsistent/UpToDate Connected Target", ANSWER_INCONSISTENT},
        {"Secondary/None UpToDate/Outdated Trying Off", ANSWER_AHEAD},
        {"Secondary/None UpToDate/Inconsistent Trying Off", ANSWER_AHEAD},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].replica);
        struct replica local = replica_of(rows[i].replica);
        CHECK_INT(fence_respond(&local), rows[i].answer);
    }
}

TEST(a_failed_disk_is_told_only_to_a_peer_that_is_known_to_be_current)
{
    static const struct {
        const char *replica;
        bool was_in_sync, behind, may_be_stale;
    } rows[] = {
        {"Primary/Secondary Diskless/UpToDate Connected Established", true, false, false},
        {"Primary/Secondary Diskless/UpToDate Connected Established", false, false, true},
        {"Secondary/Primary Diskless/UpToDate Connected Established", false, true, false},
        {"Secondary/Secondary Diskless/UpToDate Connected Established", false, true, true},
        {"Secondary/Secondary Diskless/UpToDate Connected Established", true, true, true},
        {"Secondary/None Diskless/Unknown Trying Off", true, false, true},
        {"Secondary/None Diskless/Unknown Trying Off", false, true, true},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu: %s", i, rows[i].replica);
        struct replica local = replica_of(rows[i].replica);
        CHECK_INT(fence_peer_may_be_stale(&local, rows[i].was_in_sync, rows[i].behind), rows[i].may_be_stale);
    }
}

TEST(no_node_gives_way_while_it_serves_or_holds_the_only_new_data)
{
    const struct replica asker = replica_of(SECONDARY_ALONE);
    for (int n = 0; n < REPLICA_STATES; n++) {
        struct replica asked = nth_replica(n);
        bool connected = asked.replication != REPLICATION_OFF;
        bool wrote_alone = asked.disk == DISK_UP_TO_DATE &&
                           (asked.peer_disk == DISK_OUTDATED || asked.peer_disk == DISK_INCONSISTENT);
        bool may_give_way =
            asked.role != ROLE_PRIMARY &&
            (asked.disk == DISK_INCONSISTENT || (!connected && !wrote_alone && asked.disk != DISK_CHANGING));
        enum fence_verdict verdict = fence_decide(&asker, fence_respond(&asked), false, false).verdict;
        REQUIRE(CHECK_INT(verdict == VERDICT_PROCEED, may_give_way));
    }
}

static struct text agreed(struct partition_side a, struct partition_side b, int preferred)
{
    struct text texts[2];
    for (int i = 0; i < 2; i++) {
        struct partition record = partition_agree(i ? &b : &a, i ? &a : &b, preferred, 500);
        texts[i] = text_of("%s, keeper %d, generation %d, at %d", record.exists ? "diverged" : "whole",
                           record.keeper, (int)record.generation, (int)record.detected);
    }
    CHECK_TEXT(texts[1].s, texts[0].s);
    return texts[0];
}

TEST(a_new_partition_is_kept_by_a_primary)
{
    /* [node 1 is primary][node 2 is primary][preferred] */
    static const int keepers[2][2][3] = {{{0, 0, 0}, {2, 2, 2}}, {{1, 1, 1}, {1, 1, 2}}};
    static const struct partition unagreed[] = {{0}, {true, 0, 0, 9}, {true, 2, 0, 9}, {false, 2, 5, 9}};
    for (int n = 0; n < 2 * 2 * 3 * 4 * 4; n++) {
        check_row("%d", n);
        struct partition_side one = {1, n % 2, 0, unagreed[n / 12 % 4]};
        struct partition_side two = {2, n / 2 % 2, 0, unagreed[n / 48]};
        int preferred = n / 4 % 3;
        CHECK_TEXT(agreed(one, two, preferred).s, text_of("diverged, keeper %d, generation 1, at 500",
                                                          keepers[one.primary][two.primary][preferred])
                                                      .s);
    }
}

TEST(the_later_agreement_stands_whoever_is_primary)
{
    static const struct {
        struct partition one, two;
        const char *expected;
    } rows[] = {
        {{true, 2, 1, 10}, {0}, "diverged, keeper 2, generation 1, at 10"},
        {{true, 1, 0, 10}, {true, 0, 1, 20}, "diverged, keeper 0, generation 1, at 20"},
        {{true, 1, 1, 10}, {true, 2, 2, 20}, "diverged, keeper 2, generation 2, at 20"},
        {{true, 1, 3, 10}, {true, 2, 2, 20}, "diverged, keeper 1, generation 3, at 10"},
        {{true, 1, 2, 10}, {true, 2, 2, 20}, "diverged, keeper 1, generation 2, at 10"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        for (int n = 0; n < 12; n++)
            CHECK_TEXT(agreed((struct partition_side){1, n % 2, 0, rows[i].one},
                              (struct partition_side){2, n / 2 % 2, 0, rows[i].two}, n / 4)
                           .s,
                       rows[i].expected);
}

TEST(the_bar_to_promotion_in_every_state)
{
    static const char *const by_disk[] = {[DISK_UNKNOWN] = "its disk is not available",
                                          [DISK_DISKLESS] = "its disk is not available",
                                          [DISK_CHANGING] = "its disk is not available",
                                          [DISK_FAILED] = "its disk is not available",
                                          [DISK_INCONSISTENT] = "its copy is incomplete",
                                          [DISK_OUTDATED] = "its copy is outdated",
                                          [DISK_CONSISTENT] = NULL,
                                          [DISK_UP_TO_DATE] = NULL};
    static const struct partition whole = {false, 2, 1, 0};
    static const struct partition kept = {true, 1, 1, 0};
    static const struct partition not_kept[] = {{true, 2, 1, 0}, {true, 0, 1, 0}, {true, 0, 0, 0}};

    for (int n = 0; n < 2 * REPLICA_STATES; n++) {
        struct replica local = nth_replica(n / 2);
        bool fenced = n % 2;
        const char *const by_role[] = {[ROLE_NONE] = "its replica is stopped",
                                       [ROLE_SECONDARY] =
                                           fenced ? "its copy is outdated" : by_disk[local.disk],
                                       [ROLE_PRIMARY] = NULL};
        const char *bar = by_role[local.role];
        REQUIRE(CHECK_TEXT(promotion_bar(&local, &whole, fenced, 1), bar));
        REQUIRE(CHECK_TEXT(promotion_bar(&local, &kept, fenced, 1), bar));
        if (local.role != ROLE_NONE && local.replication == REPLICATION_OFF)
            bar = "the copies have diverged and this one was not chosen";
        for (size_t i = 0; i < COUNT(not_kept); i++)
            REQUIRE(CHECK_TEXT(promotion_bar(&local, &not_kept[i], fenced, 1), bar));
    }
}

TEST(of_two_primaries_the_one_that_clients_used_last_is_kept)
{
    const struct {
        int64_t idle_ms[2];
        int preferred, keeper;
    } rows[] = {
        {{9000, 10}, 1, 2},
        {{10, 9000}, 2, 1},
        {{PARTITION_UNUSED, 3600000}, 1, 2},
        {{PARTITION_TIE_MS, 0}, 1, 1},
        {{0, PARTITION_TIE_MS}, 2, 2},
        {{PARTITION_UNUSED, PARTITION_UNUSED}, 2, 2},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        CHECK_HAS(agreed((struct partition_side){1, true, rows[i].idle_ms[0], {0}},
                         (struct partition_side){2, true, rows[i].idle_ms[1], {0}}, rows[i].preferred)
                      .s,
                  text_of("keeper %d", rows[i].keeper).s);
    }
}

TEST(a_node_that_is_cut_off_waits_in_either_role_unless_it_is_forced)
{
    for (enum role role = ROLE_SECONDARY; role <= ROLE_PRIMARY; role++) {
        struct replica local = {.role = role, .disk = DISK_UP_TO_DATE};
        CHECK_INT(fence_decide(&local, ANSWER_CUT_OFF, false, false).verdict, VERDICT_RETRY);
        CHECK_INT(fence_decide(&local, ANSWER_CUT_OFF, false, true).verdict, VERDICT_PROCEED);
    }
}
