/* The decisions of a pair that has a witness. */
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define SECONDARY_AHEAD "Secondary/None UpToDate/Outdated Trying Off"
#define SYNC_SOURCE "Secondary/Secondary UpToDate/Inconsistent Connected Source"
#define SYNC_TARGET "Secondary/Primary Inconsistent/UpToDate Connected Target"

TEST(a_swap_needs_the_epoch_that_was_read)
{
    struct witness_record held = {0};
    CHECK(!witness_swap(&held, 1, 1, 7) && held.epoch == 0);
    CHECK(witness_swap(&held, 0, 0, 7) && held.epoch == 7 && held.owner == 0);
    CHECK(witness_swap(&held, 7, 2, 8) && held.epoch == 8 && held.owner == 2);
    CHECK(!witness_swap(&held, 7, 1, 9) && !witness_swap(&held, 0, 1, 9));
    CHECK(held.epoch == 8 && held.owner == 2);
}

/* For each answer: silent, unconfirmed, outdated, inconsistent, primary, ahead. */
static struct text verdicts_of(const char *description, bool behind, bool forced)
{
    struct replica local = replica_of(description);
    struct text verdicts = {""};
    for (enum fence_answer answer = ANSWER_SILENT; answer <= ANSWER_AHEAD; answer++)
        verdicts.s[answer] = verdict_letter(witness_fence(&local, answer, behind, forced));
    return verdicts;
}

TEST(the_decision_on_each_answer)
{
    CHECK_TEXT(verdicts_of(PRIMARY_FROZEN, false, false).s, "ccPPll");
    CHECK_TEXT(verdicts_of(SECONDARY_ALONE, false, false).s, "ccPPoo");
    CHECK_TEXT(verdicts_of(SECONDARY_BOOTED, false, false).s, "rrPPoo");
    CHECK_TEXT(verdicts_of(SECONDARY_ALONE, true, false).s, "rrrrrr");
    CHECK_TEXT(verdicts_of(SECONDARY_BOOTED, true, true).s, "PPPPoP");
    CHECK_TEXT(verdicts_of(PRIMARY_FROZEN, false, true).s, "PPPPlP");
    CHECK_TEXT(verdicts_of(SECONDARY_IN_SYNC, true, false).s, "------");
}

TEST(in_no_state_does_silence_suffice)
{
    for (int n = 0; n < REPLICA_STATES; n++) {
        struct replica local = nth_replica(n);
        for (int flags = 0; flags < 4; flags++) {
            bool behind = flags & 1;
            enum fence_verdict verdict =
                witness_fence(&local, flags & 2 ? ANSWER_SILENT : ANSWER_UNCONFIRMED, behind, false).verdict;
            bool may_claim = local.disk == DISK_UP_TO_DATE && (!behind || local.role == ROLE_PRIMARY);
            REQUIRE(CHECK(verdict != VERDICT_PROCEED && (verdict != VERDICT_CLAIM || may_claim)));
        }
    }
}

TEST(the_judgement_of_a_record)
{
    const struct witness_record *const records[] = {
        NULL, &(struct witness_record){0, 0}, &(struct witness_record){5, 0}, &(struct witness_record){5, 1},
        &(struct witness_record){5, 2}};
    static const struct {
        const char *replica;
        int self;
        const char *verdicts;
    } rows[] = {
        {PRIMARY_FROZEN, 1, "wwccl"},
        {PRIMARY_FROZEN, 2, "wwclc"},
        {SECONDARY_ALONE, 1, "wwcco"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct replica local = replica_of(rows[i].replica);
        struct text verdicts = {""};
        for (size_t j = 0; j < COUNT(records); j++)
            verdicts.s[j] = verdict_letter(witness_judge(&local, records[j], rows[i].self));
        CHECK_TEXT(verdicts.s, rows[i].verdicts);
    }
}

TEST(a_lost_disk_promises_nothing)
{
    static const struct {
        const char *replica;
        enum fence_answer answer;
    } rows[] = {
        {"Secondary/None Diskless/Unknown Trying Off", ANSWER_UNCONFIRMED},
        {"Secondary/None Failed/Unknown Trying Off", ANSWER_UNCONFIRMED},
        {"Primary/None Diskless/Unknown Trying Off", ANSWER_PRIMARY},
        {SECONDARY_ALONE, ANSWER_OUTDATED},
        {SECONDARY_AHEAD, ANSWER_AHEAD},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].replica);
        struct replica local = replica_of(rows[i].replica);
        CHECK_INT(witness_respond(&local), rows[i].answer);
    }
}

TEST(which_promotions_skip_the_hook_and_which_states_vouch)
{
    static const struct {
        const char *replica;
        bool guarded, vouches, vouches_with_the_peer;
    } rows[] = {
        {SECONDARY_IN_SYNC, false, false, true},
        {SYNC_SOURCE, false, true, true},
        {SYNC_TARGET, true, false, false},
        {"Secondary/Secondary UpToDate/UpToDate Connected BeforeTarget", true, false, false},
        {"Secondary/Secondary UpToDate/Diskless Connected Established", true, false, false},
        {SECONDARY_AHEAD, true, false, false},
        {SECONDARY_ALONE, false, false, false},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].replica);
        struct replica local = replica_of(rows[i].replica);
        CHECK_INT(witness_guards_promotion(&local), rows[i].guarded);
        CHECK_INT(witness_vouches(&local, false), rows[i].vouches);
        CHECK_INT(witness_vouches(&local, true), rows[i].vouches_with_the_peer);
    }
}

/* Take, release or nothing, for: no record, no owner, this node, the peer. */
TEST(the_duty_to_the_record)
{
    static const struct witness_record records[] = {{0, 0}, {5, 0}, {5, 1}, {5, 2}};
    static const char *const rows[][2] = {
        {PRIMARY_ALONE, "tt-t"},     {PRIMARY_ALONE " frozen", "----"},
        {PRIMARY_FROZEN, "----"},    {PRIMARY_IN_SYNC, "r-r-"},
        {SECONDARY_IN_SYNC, "r-r-"}, {SECONDARY_AHEAD, "----"},
        {SYNC_TARGET, "----"},       {REPLICA_DOWN, "----"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        struct replica local = replica_of(rows[i][0]);
        struct text duties = {""};
        for (size_t j = 0; j < COUNT(records); j++)
            duties.s[j] = "-tr"[witness_duty(&local, &records[j], 1)];
        CHECK_TEXT(duties.s, rows[i][1]);
    }
}
