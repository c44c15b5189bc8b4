#include "ha/dr/rules.h"
#include "ha/dr/writes.h"
#include "tests/fuzz/property.h"
#include "tests/unit/check.h"

/* clang-format off */
#define SILENT {.role = DR_ROLE_NONE}
#define PRIMARY {DR_PRIMARY, 1, 60, .age_ms = -1}
#define SUPERSEDED {DR_SUPERSEDED, 2, 60, .age_ms = -1}
#define EMPTY {DR_SECONDARY, 1, 60, .age_ms = -1}
#define HOLDING(id, age) {DR_SECONDARY, 1, 60, .round = {(id)}, .age_ms = (age)}
/* clang-format on */
#define NOW 100000

static struct dr_facts facts_of(struct dr_state own, struct dr_state other)
{
    return (struct dr_facts){
        NOW, own, other, NOW, other.role != DR_ROLE_NONE ? NOW : 0, 1, .silence = text_of("silence")};
}

TEST(each_status_and_its_recovery_point)
{
    static const struct {
        struct dr_state own, other;
        enum dr_status status;
        int64_t point_s;
    } rows[] = {
        {PRIMARY, HOLDING('a', 4001), DR_NORMAL, 5},
        {HOLDING('a', 60000), PRIMARY, DR_NORMAL, 60},
        {HOLDING('a', 60001), PRIMARY, DR_SYNCHRONIZING, 61},
        {PRIMARY, EMPTY, DR_SYNCHRONIZING, -1},
        {EMPTY, PRIMARY, DR_SYNCHRONIZING, -1},
        {HOLDING('a', -1), PRIMARY, DR_SYNCHRONIZING, -1},
        {EMPTY, SILENT, DR_INCONSISTENT, -1},
        {PRIMARY, SILENT, DR_UNAVAILABLE, -1},
        {HOLDING('a', 9000), SILENT, DR_UNAVAILABLE, 9},
        {HOLDING('a', 900000), HOLDING('a', 1), DR_INACTIVE, 0},
        {HOLDING('a', 9000), HOLDING('b', 1), DR_INACTIVE, 9},
        {SUPERSEDED, SILENT, DR_PARTITIONED, -1},
        {PRIMARY, SUPERSEDED, DR_PARTITIONED, -1},
        {PRIMARY, PRIMARY, DR_PARTITIONED, -1},
        {SILENT, PRIMARY, DR_UNKNOWN, -1},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct dr_facts facts = facts_of(rows[i].own, rows[i].other);
        struct dr_report report = dr_judge(&facts, "Q", NOW);
        CHECK_INT(report.status, rows[i].status);
        CHECK_INT(report.point_s, rows[i].point_s);
        CHECK((report.problem.s[0] == '\0') == (report.status == DR_NORMAL));
    }
}

TEST(an_answer_ages_and_old_facts_are_not_shown)
{
    struct dr_facts facts = facts_of((struct dr_state)PRIMARY, (struct dr_state)HOLDING('a', 55000));
    struct dr_report report = dr_judge(&facts, "Q", NOW + DR_SILENCE_MS);
    CHECK(report.status == DR_UNAVAILABLE && report.point_s == 65 && report.late);
    report = dr_judge(&facts, "Q", NOW + 31000);
    CHECK(report.status == DR_UNKNOWN && report.point_s == -1);
    CHECK_HAS(report.problem.s, "mqha-dr");
}

TEST(a_stepped_clock_makes_no_copy_younger)
{
    const struct dr_moment then = {1000000, 5000, "one"};
    CHECK_INT(dr_age_ms(&then, &(struct dr_moment){1003000, 8000, "one"}), 3000);
    CHECK_INT(dr_age_ms(&then, &(struct dr_moment){3000, 8000, "one"}), 3000);
    CHECK_INT(dr_age_ms(&then, &(struct dr_moment){1009000, 10, "two"}), 9000);
    CHECK_INT(dr_age_ms(&then, &(struct dr_moment){3000, 10, "two"}), -1);
    CHECK_INT(dr_age_ms(&(struct dr_moment){0, 5000, "one"}, &then), -1);
}

TEST(only_the_same_round_is_promoted_without_asking)
{
    static const struct {
        struct dr_state own, other;
        enum dr_promotion verdict;
        enum dr_switch way;
    } rows[] = {
        {PRIMARY, HOLDING('a', 1), DR_PROMOTED_ALREADY, DR_GIVE},
        {{DR_PRIMARY, 2, .errand = DR_STARTING}, HOLDING('a', 1), DR_PROMOTED_ALREADY, DR_TAKE_ENDED},
        {HOLDING('a', 1), PRIMARY, DR_OTHER_IS_PRIMARY, DR_TAKE},
        {HOLDING('a', 1), {DR_PRIMARY, 2, .errand = DR_STARTING}, DR_OTHER_IS_PRIMARY, DR_GIVE_ENDED},
        {HOLDING('a', 1), HOLDING('a', 1), DR_LOSES_NOTHING, DR_TAKE_ENDED},
        {{DR_SECONDARY, .resigned = true, .round = "a"}, HOLDING('a', 1), DR_LOSES_NOTHING, DR_GIVE_ENDED},
        {HOLDING('a', 1), HOLDING('b', 1), DR_LOSES_RECENT, DR_SWITCH_REFUSED},
        {HOLDING('a', 1), SILENT, DR_LOSES_RECENT, DR_SWITCH_REFUSED},
        {EMPTY, EMPTY, DR_NO_COPY, DR_SWITCH_REFUSED},
        {SUPERSEDED, PRIMARY, DR_WINS_PARTITION, DR_SWITCH_REFUSED},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        CHECK_INT(dr_judge_promotion(&rows[i].own, &rows[i].other), rows[i].verdict);
        CHECK_INT(dr_judge_switch(&rows[i].own, &rows[i].other), rows[i].way);
    }
}

/* Blind promotions, demotions and reboots, in any order, and now and then a hello. */
TEST(after_a_hello_at_most_one_site_may_serve)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct dr_state sites[2] = {PRIMARY, EMPTY};
        int64_t rivals[2] = {0, 0};
        uint64_t random = seed;
        for (int step = 0; step < 30; step++) {
            size_t one = random_below(&random, 2), act = random_below(&random, 4);
            if (act == 0 && sites[one].role != DR_PRIMARY)
                sites[one] = (struct dr_state){DR_PRIMARY, .epoch = dr_next_epoch(&sites[one], rivals[one])};
            if (act == 1)
                sites[one].role = DR_SECONDARY;
            if (act == 2)
                rivals[one] = 0;
            if (act != 3)
                continue;
            for (int side = 0; side < 2; side++)
                if (sites[!side].role == DR_PRIMARY && sites[!side].epoch > rivals[side])
                    rivals[side] = sites[!side].epoch;
            for (int side = 0; side < 2; side++)
                if (dr_superseded(&sites[side], rivals[side]))
                    sites[side].role = DR_SUPERSEDED;
            check_row("seed %d, step %d", (int)seed, step);
            REQUIRE(CHECK(dr_bar(&sites[0], 0) != NULL || dr_bar(&sites[1], 0) != NULL));
        }
    }
}

TEST(only_an_area_with_the_same_count_is_unwritten)
{
    struct writes before = {.series = "a"}, after = before;
    CHECK_OK(writes_parse("0+2048 1 0 8 1 5 0 40 2 0 3 3 1 2\n2048+2048 0 0 0 0 7 0 56 1 0 1 1 0 1\n",
                          &before, &problem));
    CHECK_OK(writes_parse("0+2048 9 0 72 4 5 0 40 2 0 6 6 4 2\n2048+2048 0 0 0 0 8 0 64 1 0 1 1 0 1\n",
                          &after, &problem));
    CHECK(!writes_between(&before, &after, 0, 1 << 20) && writes_between(&before, &after, (1 << 20) - 1, 2));
    CHECK(writes_between(&before, &before, 2 << 20, 1));
    after = before;
    after.at = INT64_C(13) * 3600 * 1000;
    CHECK(!writes_between(&before, &after, 0, 1) && writes_between(&before, &after, 1 << 20, 1));
    after = before;
    after.series[0] = 'b';
    CHECK(writes_between(&before, &after, 0, 1));
    CHECK(!writes_parse("", &after, NULL) && !writes_parse("0+2048 1 0 8 1 5 0 4", &after, NULL));
    CHECK_INT(writes_area_sectors(131072), 2048);
    CHECK_INT(writes_area_sectors(INT64_C(2048) * WRITES_AREA_MAX + 1), 4096);
}
