#include "core/status.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

struct row {
    const char *replica;
    int conditions;
    const char *expected;
};

static void check_rows(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        check_row("%zu: %s", i, rows[i].replica);
        CHECK_TEXT(catalogue_entry(status_derive(facts_of(rows[i].replica, rows[i].conditions, 0)))->id,
                   rows[i].expected);
    }
}

#define SELF_SUSPENDED (SELF_STANDBY | SELF_STOPPED)
#define PEER_SUSPENDED (PEER_STANDBY | PEER_STOPPED)

TEST(each_row)
{
    static const struct row rows[] = {
        {PRIMARY_ALONE, PARTITION_KEPT, "AMQ3596S"},
        {REPLICA_DOWN, PARTITION_LOST | CIB_UNKNOWN, "AMQ3596S"},
        {REPLICA_DOWN, SELF_SUSPENDED, "AMQ3591W"},
        {PRIMARY_ALONE, PEER_SUSPENDED, "AMQ3590W"},
        {"Primary/Secondary Diskless/UpToDate Connected Established", DISK_BROKEN, "MQHA1001S"},
        {"Secondary/Secondary Inconsistent/Inconsistent Connected Established", 0, "AMQ3592E"},
        {"Secondary/Primary UpToDate/UpToDate Connected BeforeTarget", 0, "AMQ3592E"},
        {PRIMARY_ALONE, PEER_GONE, "AMQ3597E"},
        {PRIMARY_IN_SYNC, PEER_GONE, "AMQ3597E"},
        {PRIMARY_FROZEN, 0, "AMQ3594E"},
        {SECONDARY_OUTDATED, 0, "AMQ3594E"},
        {"Primary/None UpToDate/Outdated Connected Off", 0, "AMQ3594E"},
        {"Primary/Secondary UpToDate/Failed Connected Established", 0, "MQHA1002E"},
        {"Primary/Secondary UpToDate/Inconsistent Connected Source", 0, "AMQ3598W"},
        {"Secondary/Primary Inconsistent/UpToDate Connected Target", 0, "AMQ3598W"},
        {"Secondary/Secondary UpToDate/UpToDate Connected Established", 0, "AMQ3595W"},
        {PRIMARY_IN_SYNC, 0, "AMQ3599I"},
        {SECONDARY_IN_SYNC, 0, "AMQ3599I"},
    };
    check_rows(rows, COUNT(rows));
}

/* Each line takes away only the condition that won in the line before. */
TEST(the_first_row_that_holds_wins)
{
    static const char down[] = "None/None Inconsistent/Diskless StandAlone Off";
    enum {
        WORSE = DISK_BROKEN | PEER_GONE
    };
    static const struct row rows[] = {
        {down, PARTITION_LOST | SELF_SUSPENDED | PEER_SUSPENDED | WORSE, "AMQ3596S"},
        {down, SELF_SUSPENDED | PEER_SUSPENDED | WORSE, "AMQ3591W"},
        {down, PEER_SUSPENDED | WORSE, "AMQ3590W"},
        {down, WORSE, "MQHA1001S"},
        {down, PEER_GONE, "AMQ3592E"},
        {"Secondary/Secondary UpToDate/Diskless Trying Off", PEER_GONE, "AMQ3597E"},
        {"Secondary/Secondary UpToDate/Diskless Trying Off", 0, "AMQ3594E"},
        {"Secondary/Secondary UpToDate/Diskless Connected Source", 0, "MQHA1002E"},
        {"Secondary/Secondary UpToDate/UpToDate Connected Source", 0, "AMQ3598W"},
        {"Secondary/Secondary UpToDate/UpToDate Connected Established", 0, "AMQ3595W"},
    };
    check_rows(rows, COUNT(rows));
}

TEST(conditions_that_fall_short)
{
    static const struct row rows[] = {
        {"Primary/Secondary UpToDate/Consistent Connected Source", PARTITION_KEPT, "AMQ3598W"},
        {SECONDARY_IN_SYNC, SELF_STANDBY, "AMQ3599I"},
        {REPLICA_DOWN, SELF_STANDBY, "AMQ3594E"},
        {PRIMARY_ALONE, PEER_STANDBY, "AMQ3594E"},
        {PRIMARY_IN_SYNC, PEER_SUSPENDED, "AMQ3599I"},
        {PRIMARY_IN_SYNC, PEER_UNKNOWN | CIB_UNKNOWN, "AMQ3599I"},
        {SECONDARY_IN_SYNC, FENCED, ""},
        {PRIMARY_IN_SYNC " frozen", 0, ""},
        {"Primary/Secondary UpToDate/Inconsistent Connected Established", 0, ""},
        {"Primary/Secondary UpToDate/UpToDate Connected Other", 0, ""},
    };
    check_rows(rows, COUNT(rows));
}

TEST(a_node_that_waits_says_why)
{
    static const struct row rows[] = {
        {SECONDARY_BOOTED, PEER_GONE,
         "the other appliance may have newer data; bring 'beta' back, or run 'mqha make-primary --force QM1' "
         "and lose the writes that only it has"},
        {"Secondary/None Inconsistent/Unknown Trying Off", PEER_GONE,
         "its copy is incomplete; it needs the copy on 'beta'"},
        {SECONDARY_ALONE, PARTITION_LOST,
         "the copies have diverged and this one was not chosen; see both copies with 'mqha compare QM1', "
         "then "
         "run 'mqha make-primary QM1' on the node whose copy you want to keep"},
        {SECONDARY_OUTDATED, PEER_SCORED, ""},
        {SECONDARY_BOOTED, PEER_GONE | CIB_UNKNOWN, ""},
        {SECONDARY_ALONE, PEER_GONE, ""},
        {SECONDARY_IN_SYNC, FENCED, ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_TEXT(status_waiting(facts_of(rows[i].replica, rows[i].conditions, 0), "QM1").s,
                   rows[i].expected);
    CHECK_HAS(status_advice(STATUS_PARTITIONED, "QM1").s, "run 'mqha make-primary QM1'");
    CHECK_TEXT(status_advice(STATUS_NORMAL, "QM1").s, "");
}

TEST(with_a_witness_normal_means_that_its_record_bars_neither_node)
{
    static const struct row rows[] = {
        {SECONDARY_IN_SYNC, WITNESS_UP, "AMQ3599I"}, {SECONDARY_IN_SYNC, WITNESS_DOWN, "AMQ3599I"},
        {SECONDARY_IN_SYNC, NO_RECORD, "AMQ3599I"},  {SECONDARY_IN_SYNC, WITNESS_UP | BEHIND, ""},
        {SECONDARY_IN_SYNC, PEER_OWNS, "AMQ3598W"},  {PRIMARY_IN_SYNC, SELF_OWNS, "AMQ3598W"},
        {PRIMARY_ALONE, SELF_OWNS, "AMQ3594E"},
    };
    check_rows(rows, COUNT(rows));
}

TEST(copies_differ_until_they_are_synchronized)
{
    static const struct row rows[] = {
        {PRIMARY_IN_SYNC, DIFFERS, "MQHA1006S"},
        {"Secondary/Secondary UpToDate/UpToDate Connected Established", DIFFERS, "MQHA1006S"},
        {"Primary/Secondary UpToDate/Inconsistent Connected Source", DIFFERS, "AMQ3598W"},
        {PRIMARY_ALONE, DIFFERS, "AMQ3594E"},
    };
    check_rows(rows, COUNT(rows));
    CHECK_HAS(status_advice(STATUS_DIFFERENT, "QM1").s, "'mqha verify --repair QM1'");
}

TEST(waiting_names_the_witness_or_the_snapshot)
{
    static const char incomplete[] = "Secondary/None Inconsistent/Unknown Trying Off";
    static const struct row rows[] = {
        {SECONDARY_ALONE, PEER_GONE | WITNESS_DOWN, "the witness is unavailable; bring 'beta' back"},
        {SECONDARY_ALONE, PEER_GONE | NO_RECORD, "the witness has no record of it"},
        {SECONDARY_ALONE, PEER_GONE | PEER_OWNS, "the other appliance as sole owner"},
        {SECONDARY_ALONE, PEER_GONE | WITNESS_UP | BEHIND, "may have newer data"},
        {incomplete, PEER_GONE | HAS_FALLBACK, "'mqha fall-back QM1'"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_HAS(status_waiting(facts_of(rows[i].replica, rows[i].conditions, 0), "QM1").s,
                  rows[i].expected);
    CHECK_TEXT(status_waiting(facts_of(SECONDARY_ALONE, PEER_GONE | WITNESS_UP, 0), "QM1").s, "");
}
