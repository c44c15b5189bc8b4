/* The witness's answers, with its ledger in the test's directory. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "ha/witness/keys.h"
#include "ha/witness/server.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define PAIR "00112233aabbccdd"
#define OTHER_PAIR "ffeeddcc00112233"
#define UID "0123456789abcdef"
#define OTHER_UID "fedcba9876543210"
#define RECORDS_FILE "./" PAIR ".records"
#define INVITATION 99

/* Keys go by number. */
static struct group_key key_of(int number)
{
    struct group_key key = {.generation = number};
    TEXT_FORMAT(key.hex, "%064d", number);
    return key;
}

static struct witness_caller caller_of(const char *name, int key)
{
    struct witness_caller caller = {.directory = ".", .runtime_directory = ".", .key = key_of(key)};
    TEXT_COPY(caller.name, name);
    return caller;
}

static json_t *description_of(const char *id, int key)
{
    struct records_pair pair = {.nodes = {"alpha", "beta"}, .key = key_of(key)};
    TEXT_COPY(pair.id, id);
    return records_pair_to_json(&pair);
}

/* These take over the request. */
static json_t *ask(struct witness_caller *caller, json_t *request)
{
    json_auto_t *owned = must(request);
    return witness_serve(caller, owned, &problem);
}

static bool serves(struct witness_caller caller, json_t *request)
{
    json_auto_t *reply = ask(&caller, request);
    return reply != NULL;
}

static json_t *plain(const char *operation, int node)
{
    return json_pack("{ss si ss}", "operation", operation, "node", node, "uid", UID);
}

static json_t *with_pair(const char *operation, const char *id, int key)
{
    return json_pack("{ss si so}", "operation", operation, "node", 1, "pair", description_of(id, key));
}

static bool invite(int64_t for_ms)
{
    return records_invite(".", key_of(INVITATION).hex, clock_wall() + for_ms, &problem);
}

static bool enrol(const char *id, int key)
{
    return serves(caller_of(INVITED, INVITATION), with_pair("enrol", id, key));
}

static bool swap(int node, const char *uid, int64_t epoch, bool claim)
{
    return serves(caller_of(PAIR, 1), json_pack("{ss si ss sI sb}", "operation", "swap", "node", node, "uid",
                                                uid, "epoch", (json_int_t)epoch, "claim", claim));
}

static struct witness_record record_of(const char *pair, int key, const char *uid)
{
    struct witness_caller caller = caller_of(pair, key);
    json_auto_t *reply = ask(&caller, plain("read", 1));
    CHECK_OK(reply);
    return records_find(json_object_get(reply, "records"), uid);
}

static struct witness_record record(void)
{
    return record_of(PAIR, 1, UID);
}

static bool set_up(void)
{
    return CHECK_OK(invite(60000) && enrol(PAIR, 1));
}

TEST(an_invitation_admits_one_pair)
{
    CHECK_FAILS(enrol(PAIR, 1), FAULT_DENIED, "run 'mqha witness prepare'");
    CHECK_OK(invite(60000));
    struct witness_caller caller = caller_of(INVITED, INVITATION);
    json_auto_t *reply = ask(&caller, with_pair("enrol", PAIR, 1));
    CHECK(json_text(reply, "name")[0] != '\0');
    CHECK_FAILS(enrol(OTHER_PAIR, 2), FAULT_DENIED, "not waiting");
    CHECK_INT(record().epoch, 0);

    struct stat info;
    CHECK(stat(PAIR ".pair", &info) == 0 && (info.st_mode & 0777) == 0600);
}

TEST(an_invitation_expires_and_can_be_replaced)
{
    CHECK_OK(invite(-1));
    CHECK_FAILS(enrol(PAIR, 1), FAULT_DENIED, "not waiting");
    CHECK_OK(records_invite(".", key_of(98).hex, clock_wall() + 60000, &problem));
    CHECK_FAILS(enrol(PAIR, 1), FAULT_DENIED, "not waiting");
    put_file("invitation", "{");
    CHECK_FAILS(enrol(PAIR, 1), FAULT_DENIED, "not waiting");
}

TEST(an_invitation_opens_nothing_else_and_outlives_a_mistake)
{
    REQUIRE(set_up() && CHECK_OK(invite(60000)));
    CHECK_FAILS(serves(caller_of(INVITED, INVITATION), plain("read", 1)), FAULT_DENIED, "not waiting");
    CHECK_FAILS(enrol(PAIR, 2), FAULT_REFUSED, "already serves");
    CHECK_FAILS(enrol("not/an/id", 2), FAULT_FAILED, "damaged");
    CHECK_FAILS(serves(caller_of(PAIR, 1), with_pair("enrol", OTHER_PAIR, 2)), FAULT_FAILED,
                "does not know the request 'enrol'");
    CHECK_OK(enrol(OTHER_PAIR, 2));
}

TEST(of_two_claims_on_one_reading_the_first_wins)
{
    REQUIRE(set_up() && CHECK_OK(swap(1, UID, 0, false)));
    struct witness_record seeded = record();
    CHECK(seeded.epoch > 0 && seeded.owner == 0);
    CHECK_OK(swap(2, UID, seeded.epoch, true));
    CHECK_FAILS(swap(1, UID, seeded.epoch, true), FAULT_REFUSED, "has changed");
    CHECK_FAILS(swap(1, UID, 0, false), FAULT_REFUSED, "has changed");
    struct witness_record claimed = record();
    CHECK(claimed.epoch > seeded.epoch && claimed.owner == 2);

    /* A claim by the owner makes a release that is still on its way fail. */
    CHECK_OK(swap(2, UID, claimed.epoch, true));
    CHECK_FAILS(swap(2, UID, claimed.epoch, false), FAULT_REFUSED, "has changed");
    CHECK_OK(swap(2, UID, record().epoch, false));
    CHECK_INT(record().owner, 0);
}

TEST(records_are_apart_by_pair_and_by_queue_manager)
{
    REQUIRE(set_up() && CHECK_OK(invite(60000) && enrol(OTHER_PAIR, 2) && swap(1, UID, 0, true)));
    struct witness_record before = record();
    CHECK_OK(swap(2, OTHER_UID, 0, true));
    CHECK(record().epoch == before.epoch && record().owner == 1 && record_of(PAIR, 1, OTHER_UID).owner == 2);
    CHECK_INT(record_of(OTHER_PAIR, 2, UID).epoch, 0);
    CHECK_FAILS(serves(caller_of(PAIR, 2), plain("read", 1)), FAULT_DENIED, "no longer holds this key");
}

TEST(a_forgotten_or_lost_record_repeats_no_epoch)
{
    REQUIRE(set_up() && CHECK_OK(swap(1, UID, 0, true)));
    for (int lost = 0; lost <= 1; lost++) {
        int64_t old = record().epoch;
        clock_sleep(5);
        CHECK_OK(lost ? file_remove(RECORDS_FILE, &problem) : serves(caller_of(PAIR, 1), plain("forget", 1)));
        CHECK_INT(record().epoch, 0);
        CHECK_OK(serves(caller_of(PAIR, 1), plain("forget", 1)));
        CHECK_FAILS(swap(1, UID, old, true), FAULT_REFUSED, "has changed");
        CHECK_OK(swap(1, UID, 0, false));
        CHECK(record().epoch > old);
    }
}

TEST(a_read_tells_when_the_peer_was_last_heard)
{
    REQUIRE(set_up());
    struct witness_caller caller = caller_of(PAIR, 1);
    int64_t began = clock_now();
    json_auto_t *first = ask(&caller, plain("read", 1));
    json_auto_t *again = ask(&caller, plain("read", 1));
    CHECK(json_int(first, "peer_quiet_ms") == -1 && json_int(again, "peer_quiet_ms") == -1);
    clock_sleep(5);
    json_auto_t *second = ask(&caller, plain("read", 2));
    CHECK(json_int(second, "peer_quiet_ms") >= 4 && json_int(second, "peer_quiet_ms") <= clock_now() - began);
    CHECK_INT(json_int(second, "generation"), 1);
}

TEST(a_renewal_ends_the_old_key_and_keeps_the_records)
{
    REQUIRE(set_up() && CHECK_OK(swap(1, UID, 0, true)));
    struct witness_caller caller = caller_of(PAIR, 1);
    CHECK_FAILS(serves(caller, with_pair("renew", PAIR, 1)), FAULT_REFUSED, "newer key");
    CHECK_FAILS(serves(caller, with_pair("renew", OTHER_PAIR, 2)), FAULT_REFUSED, "");
    CHECK_FAILS(serves(caller, plain("renew", 1)), FAULT_FAILED, "damaged");
    json_auto_t *renewed = ask(&caller, with_pair("renew", PAIR, 2));
    CHECK_OK(renewed && serves(caller, plain("read", 1)));
    CHECK_FAILS(swap(2, UID, record_of(PAIR, 2, UID).epoch, true), FAULT_DENIED, "no longer holds this key");
    CHECK_INT(record_of(PAIR, 2, UID).owner, 1);
    CHECK(!file_exists(OTHER_PAIR ".pair"));
}

TEST(a_pair_that_leaves_leaves_nothing)
{
    REQUIRE(set_up() && CHECK_OK(swap(1, UID, 0, true) && serves(caller_of(PAIR, 1), plain("leave", 2))));
    CHECK(!file_exists(PAIR ".pair") && !file_exists(RECORDS_FILE));
    CHECK_FAILS(swap(1, UID, 0, true), FAULT_DENIED, "no longer holds this key");
}

TEST(requests_that_make_no_sense)
{
    static const struct {
        const char *request;
        enum fault kind;
        const char *part;
    } rows[] = {
        {"{'operation':'read'}", FAULT_USAGE, "name its node"},
        {"{'operation':'read','node':3}", FAULT_USAGE, "name its node"},
        {"{'operation':'read','node':4294967297}", FAULT_USAGE, "name its node"},
        {"[]", FAULT_USAGE, "name its node"},
        {"{'operation':'vote','node':1}", FAULT_FAILED, "'vote'; upgrade it"},
        {"{'operation':'forget','node':1}", FAULT_USAGE, "is not the uid"},
        {"{'operation':'swap','node':1,'uid':'QM1','epoch':0,'claim':true}", FAULT_USAGE, "is not the uid"},
        {"{'operation':'swap','node':1,'uid':'" UID "','claim':true}", FAULT_USAGE, "needs an epoch"},
        {"{'operation':'swap','node':1,'uid':'" UID "','epoch':'0','claim':true}", FAULT_USAGE,
         "needs an epoch"},
        {"{'operation':'swap','node':1,'uid':'" UID "','epoch':0,'claim':1}", FAULT_USAGE,
         "whether it is a claim"},
    };
    REQUIRE(set_up());
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].request);
        struct text text = text_of("%s", rows[i].request);
        for (char *quote; (quote = strchr(text.s, '\'')) != NULL;)
            *quote = '"';
        CHECK_FAILS(serves(caller_of(PAIR, 1), json_loads(text.s, 0, NULL)), rows[i].kind, rows[i].part);
    }
    CHECK(!file_exists(RECORDS_FILE));
}

TEST(damaged_records_are_neither_served_nor_overwritten)
{
    static const char *const rows[] = {
        "",
        "{\"format\":1,\"epoch\":5,\"records\":{",
        "{\"format\":1,\"epoch\":5}",
        "{\"format\":1,\"epoch\":5,\"records\":[]}",
        "{\"format\":1,\"epoch\":0,\"records\":{}}",
        "{\"format\":1,\"epoch\":9223372036854775807,\"records\":{}}",
        "{\"format\":2,\"epoch\":5,\"records\":{}}",
    };
    REQUIRE(set_up());
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i]);
        put_file(RECORDS_FILE, rows[i]);
        CHECK_FAILS(serves(caller_of(PAIR, 1), plain("read", 1)), FAULT_FAILED, "remove it there");
        CHECK_FAILS(serves(caller_of(PAIR, 1), plain("forget", 1)), FAULT_FAILED, "remove it there");
        CHECK_FAILS(swap(1, UID, 0, true), FAULT_FAILED, "remove it there");
        AUTO_FREE char *after = file_read(RECORDS_FILE, NULL);
        CHECK_TEXT(after, rows[i]);
    }
    /* Nor does a node that gets no records count as heard. */
    CHECK_INT(witness_quiet_ms(".", PAIR, 1), -1);
}

TEST(a_damaged_record_is_no_record_and_never_one_without_an_owner)
{
    static const char *const rows[] = {
        "{\"epoch\":5}",
        "{\"epoch\":5,\"owner\":3}",
        "{\"epoch\":5,\"owner\":-1}",
        "{\"epoch\":5,\"owner\":\"1\"}",
        "{\"epoch\":5,\"owner\":4294967296}",
        "{\"epoch\":-5,\"owner\":1}",
        "5",
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i]);
        json_auto_t *records = must(json_loads(text_of("{\"" UID "\":%s}", rows[i]).s, 0, NULL));
        CHECK_INT(records_find(records, UID).epoch, 0);
    }
}

TEST(a_damaged_pair_harms_no_other)
{
    struct records_pair pairs[RECORDS_PAIR_MAX];
    REQUIRE(set_up() && CHECK_OK(invite(60000) && enrol(OTHER_PAIR, 2)));
    put_file(PAIR ".pair", "{\"format\":1}");
    CHECK_FAILS(swap(1, UID, 0, true), FAULT_DENIED, "no longer holds this key");
    CHECK(records_pairs(".", pairs) == 1 && text_is(pairs[0].id, OTHER_PAIR));
}

TEST(the_limit_of_pairs)
{
    for (int i = 1; i < RECORDS_PAIR_MAX; i++) {
        struct text id = text_of("%016d", i);
        json_auto_t *description = description_of(id.s, 100 + i);
        json_put_int(description, "format", FORMAT_VERSION);
        CHECK(json_dump_file(description, text_of("%s.pair", id.s).s, 0) == 0);
    }
    REQUIRE(set_up() && CHECK_OK(invite(60000)));
    CHECK_FAILS(enrol(OTHER_PAIR, 2), FAULT_REFUSED, "at most 32 pairs");
    CHECK_OK(swap(1, UID, 0, true));
    CHECK_OK(serves(caller_of(PAIR, 1), plain("leave", 1)) && enrol(OTHER_PAIR, 2));
}

TEST(a_pair_that_enrols_again_replaces_its_earlier_enrolment)
{
    struct records_pair pairs[RECORDS_PAIR_MAX];
    REQUIRE(set_up() && CHECK_OK(swap(1, UID, 0, false)));
    CHECK_OK(invite(60000) && enrol(OTHER_PAIR, 1));
    CHECK(records_pairs(".", pairs) == 1 && text_is(pairs[0].id, OTHER_PAIR));
    CHECK_INT(record_of(OTHER_PAIR, 1, UID).epoch, 0);
    CHECK_FAILS(swap(1, UID, 0, true), FAULT_DENIED, "no longer holds this key");
}

TEST(the_limit_of_records_stops_only_new_ones)
{
    json_auto_t *book = must(json_pack("{si si s{}}", "format", 1, "epoch", 5, "records"));
    for (int i = 1; i < RECORDS_PER_PAIR_MAX; i++)
        json_object_set_new(json_object_get(book, "records"), text_of("%016d", i).s,
                            json_pack("{si si}", "epoch", 5, "owner", 0));
    REQUIRE(set_up() && CHECK(json_dump_file(book, RECORDS_FILE, 0) == 0));
    CHECK_OK(swap(1, UID, 0, false));
    CHECK_FAILS(swap(1, OTHER_UID, 0, false), FAULT_FAILED, "at most 1024 records");
    CHECK_OK(swap(1, UID, record().epoch, true));
}

TEST(the_witness_never_holds_the_groups_own_key)
{
    struct group_key key = key_of(3);
    struct group_key derived = witness_key_of(&key);
    CHECK(derived.generation == 3 && strlen(derived.hex) == KEY_HEX_SIZE - 1 &&
          !text_is(derived.hex, key.hex));
}

static bool swap_above(int64_t above)
{
    return serves(caller_of(PAIR, 1),
                  json_pack("{ss si ss sI sI sb}", "operation", "swap", "node", 1, "uid", UID, "epoch",
                            (json_int_t)record().epoch, "above", (json_int_t)above, "claim", false));
}

TEST(a_new_epoch_is_above_what_the_node_has_seen)
{
    CHECK_OK(set_up() && swap(1, UID, 0, false));
    int64_t first = record().epoch;
    CHECK_OK(swap_above(first + 100));
    CHECK_INT(record().epoch, first + 101);
    CHECK_OK(swap_above(first));
    CHECK_INT(record().epoch, first + 102);
    CHECK_FAILS(swap_above(INT64_MAX), FAULT_USAGE, "too high");
}

TEST(a_witness_says_that_it_has_just_started)
{
    set_up();
    struct witness_caller caller = caller_of(PAIR, 1);
    caller.started = clock_now() + 60000;
    json_auto_t *early = ask(&caller, plain("read", 1));
    caller.started = clock_now() - WITNESS_STARTING_MS;
    json_auto_t *late = ask(&caller, plain("read", 1));
    CHECK(json_flag(early, "starting") && late != NULL && !json_flag(late, "starting"));
}
