#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "state/definitions.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(ids_are_stable)
{
    static const char *const rows[][2] = {
        {"QM_HA1", "QM_HA1"}, {"qm.1", "QM_1-61c76e07d8742a92"}, {"../%", "____-713312a6838ca1d9"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct qm qm = {0};
        CHECK_OK(qm_set_name(&qm, rows[i][0], &problem));
        CHECK_TEXT(qm.name, rows[i][0]);
        CHECK_TEXT(qm.id, rows[i][1]);
    }
}

TEST(bad_names)
{
    struct text too_long = text_of("%049d", 0);
    const char *const names[] = {NULL, "", "a b", "a-b", "a\n", "a\"", "$a", "\xc3\xa9", too_long.s};
    for (size_t i = 0; i < COUNT(names); i++) {
        check_row("%zu", i);
        CHECK_FAILS(qm_set_name(&(struct qm){0}, names[i], &problem), FAULT_USAGE, "use 1 to 48 characters");
    }
}

static int by_folded_id(const void *a, const void *b)
{
    return strcasecmp(((const struct qm *)a)->id, ((const struct qm *)b)->id);
}

/* Every name of up to four characters that an id could confuse, alone and as the end of a longest name. */
TEST(different_names_get_ids_that_differ_in_more_than_case)
{
    static const char alphabet[] = "Aa0._/%";
    static struct qm all[2 * (7 + 49 + 343 + 2401)];
    size_t count = 0;
    for (int number = 1; count < COUNT(all); number++) {
        char name[8] = "";
        for (int rest = number; rest > 0; rest = (rest - 1) / 7)
            TEXT_APPEND(name, "%c", alphabet[(rest - 1) % 7]);
        REQUIRE(CHECK_OK(qm_set_name(&all[count++], name, &problem)));
        REQUIRE(CHECK_OK(qm_set_name(&all[count++], text_of("%044d%s", 0, name).s, &problem)));
    }
    qsort(all, count, sizeof *all, by_folded_id);
    for (size_t i = 0; i < count; i++) {
        check_row("%s", all[i].name);
        REQUIRE(CHECK(i == 0 || by_folded_id(&all[i - 1], &all[i]) != 0));
        REQUIRE(CHECK(name_is_plain(all[i].id) && strchr(all[i].id, '.') == NULL));
    }
}

TEST(sizes)
{
    static const struct {
        const char *text;
        int64_t mb;
    } good[] = {{"3", 3072},     {"3G", 3072},     {"3gb", 3072},  {"512M", 512},    {"64mb", 64},
                {"1.5GB", 1536}, {"0.5", 512},     {"010", 10240}, {"8T", 8388608},  {"10GiB", 10240},
                {"10 G", 10240}, {" 2 Gi ", 2048}, {".5G", 512},   {"65536 kB", 64}, {"67108864B", 64}};
    static const char *const not_sizes[] = {"",     "G",   "-1",  "1,5", "1.2.3", "0x10",
                                            "1 0G", "1GG", "1iB", "inf", "nan"};
    static const char *const out_of_range[] = {"0", "63M", "1K", "1e999", "8193G", "99999999999999999999999"};
    int64_t mb = 0;
    for (size_t i = 0; i < COUNT(good); i++) {
        CHECK_OK(qm_parse_size(good[i].text, &mb, &problem));
        CHECK_INT(mb, good[i].mb);
    }
    for (size_t i = 0; i < COUNT(not_sizes); i++)
        CHECK_FAILS(qm_parse_size(not_sizes[i], &mb, &problem), FAULT_USAGE,
                    text_of("'%s' is not a size", not_sizes[i]).s);
    for (size_t i = 0; i < COUNT(out_of_range); i++)
        CHECK_FAILS(qm_parse_size(out_of_range[i], &mb, &problem), FAULT_USAGE, "give 64M to 8192G");
}

TEST(ports)
{
    static const int good[] = {1024, 7788, 7864, 65535};
    static const char *const bad[][2] = {
        {"1023", "from 1024 to 65535"}, {"65536", "from 1024 to 65535"}, {"", "not a port"},
        {"1414x", "not a port"},        {"7789", "ports 7789 to 7863"},  {"7863", "ports 7789 to 7863"}};
    int port = 0;
    for (size_t i = 0; i < COUNT(good); i++) {
        CHECK_OK(qm_parse_port(text_of("%d", good[i]).s, &port, &problem));
        CHECK_INT(port, good[i]);
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK_FAILS(qm_parse_port(bad[i][0], &port, &problem), FAULT_USAGE, bad[i][1]);
}

#define STORED                                                                                               \
    "{\"version\":\"1\",\"name\":\"QM1\",\"uid\":\"0123456789abcdef\",\"profile\":\"valkey\","               \
    "\"size-mb\":\"3072\",\"port\":\"6379\",\"replicated\":\"yes\",\"slot\":\"3\",\"phase\":\"joining\","    \
    "\"home\":\"1\",\"preferred\":\"2\",\"preferred-since\":\"1769851800250\"}"

TEST(a_definition_survives_the_round_trip)
{
    json_auto_t *stored = json_loads(STORED, 0, NULL);
    struct qm qm;
    REQUIRE(CHECK_OK(definition_from_json(stored, &qm, &problem)));
    CHECK_TEXT(text_of("%s %s %s %d %d", qm.id, qm.uid, qm.profile, qm.port, qm.slot).s,
               "QM1 0123456789abcdef valkey 6379 3");
    CHECK(qm.size_mb == 3072 && qm.replicated && qm.phase == PHASE_JOINING && qm.home == 1);
    CHECK(qm.preferred == 2 && qm.preferred_since == 1769851800250);
    json_auto_t *again = definition_to_json(&qm);
    json_put_text(stored, "id-name", "QM1");
    json_put_text(stored, "fail-back", "at-once");
    CHECK(json_equal(again, stored));
    json_put_text(stored, "fail-back", "never");
    CHECK(definition_from_json(stored, &qm, NULL) && qm.fail_back_s == FAIL_BACK_NEVER);
}

TEST(damaged_and_newer_definitions_are_refused)
{
    static const char *const rows[][2] = {
        {"uid", "../x"},           {"profile", "../x"},      {"size-mb", "63"}, {"port", "65536"},
        {"replicated", "perhaps"}, {"slot", "64"},           {"phase", "new"},  {"home", "3"},
        {"preferred", "3"},        {"preferred-since", "-1"}};
    struct qm qm;
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        json_auto_t *stored = json_loads(STORED, 0, NULL);
        json_put_text(stored, rows[i][0], rows[i][1]);
        CHECK_FAILS(definition_from_json(stored, &qm, &problem), FAULT_FAILED,
                    "definition of QM1 is damaged");
        json_object_del(stored, rows[i][0]);
        CHECK_FAILS(definition_from_json(stored, &qm, &problem), FAULT_FAILED,
                    "definition of QM1 is damaged");
    }
    json_auto_t *stored = json_loads(STORED, 0, NULL);
    json_put_text(stored, "added-later", "1");
    CHECK_OK(definition_from_json(stored, &qm, &problem));
    json_put_text(stored, "version", "3");
    CHECK_FAILS(definition_from_json(stored, &qm, &problem), FAULT_FAILED, "a newer mqha defined QM1");
}

TEST(a_fail_back_policy_has_one_spelling_and_needs_its_unit)
{
    static const char *const rows[][2] = {{"At Once", "at-once"}, {"0s", "at-once"}, {"NEVER", "never"},
                                          {"90 s", "90s"},        {"120sec", "2m"},  {"60 Minutes", "1h"},
                                          {"168h", "168h"}};
    static const char *const wrong[] = {
        "", "10", "m", "-5s", "1.5h", "169h", "at", "soon", "99999999999999999999s"};
    int seconds;
    for (size_t i = 0; i < COUNT(rows); i++)
        if (CHECK_OK(qm_parse_fail_back(rows[i][0], &seconds, &problem)))
            CHECK_TEXT(qm_fail_back_text(seconds).s, rows[i][1]);
    for (size_t i = 0; i < COUNT(wrong); i++)
        CHECK_FAILS(qm_parse_fail_back(wrong[i], &seconds, &problem), FAULT_USAGE, "not a fail-back policy");
}

TEST(a_renamed_one_keeps_its_id_and_an_older_release_refuses_it)
{
    json_auto_t *stored = json_loads(STORED, 0, NULL);
    struct qm qm, again;
    REQUIRE(CHECK_OK(definition_from_json(stored, &qm, &problem)));
    CHECK_FAILS(qm_rename(&qm, "a-b", &problem), FAULT_USAGE, "not a queue manager name");
    CHECK(qm_rename(&qm, "second", NULL) && qm_rename(&qm, "third", NULL));
    json_auto_t *renamed = definition_to_json(&qm);
    REQUIRE(CHECK_OK(definition_from_json(renamed, &again, &problem)));
    CHECK_TEXT(
        text_of("%s %s %s %s", again.name, again.id, qm_id_name(&again), json_text(renamed, "version")).s,
        "third QM1 QM1 2");
    CHECK(qm_rename(&again, "QM1", NULL));
    json_auto_t *back = definition_to_json(&again);
    CHECK_TEXT(json_text(back, "version"), "1");
}
