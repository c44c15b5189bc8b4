/* Requests to the witness, the files of its ledger, and what a node keeps about it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "ha/witness/keys.h"
#include "ha/witness/server.h"
#include "tests/fuzz/property.h"

/* The corpora use these too. */
#define PAIR "00112233aabbccdd"
#define UID "0123456789abcdef"
#define KEY "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define EPOCH 7

static const char PAIR_FILE[] =
    "{\"format\":1,\"id\":\"" PAIR
    "\",\"node1\":\"alpha\",\"node2\":\"beta\",\"key\":{\"generation\":1,\"key\":\"" KEY "\"}}";
static const char RECORDS_FILE[] =
    "{\"format\":1,\"epoch\":7,\"records\":{\"" UID "\":{\"epoch\":7,\"owner\":2}}}";
static const char INVITATION_FILE[] =
    "{\"format\":1,\"generation\":1,\"key\":\"" KEY "\",\"until\":9000000000000000}";

static void put(const struct input *input, const char *name, const char *text)
{
    scratch_file(input, name, text, strlen(text));
}

static bool holds(const struct input *input, const char *name, const char *text)
{
    AUTO_FREE char *present = file_read(text_of("%s/%s", input->scratch, name).s, NULL);
    return text_is(present, text);
}

/* One pair with one record, and an open invitation. */
static void make_ledger(const struct input *input)
{
    put(input, PAIR ".pair", PAIR_FILE);
    put(input, PAIR ".records", RECORDS_FILE);
    put(input, "invitation", INVITATION_FILE);
}

static bool pair_untouched(const struct input *input)
{
    return holds(input, PAIR ".pair", PAIR_FILE) && holds(input, PAIR ".records", RECORDS_FILE);
}

static json_t *serve(const struct input *input, const char *name, const char *key, const json_t *request,
                     struct error *err)
{
    struct witness_caller caller = {input->scratch, input->scratch, "", {.generation = 1}, 0};
    TEXT_COPY(caller.name, name);
    TEXT_COPY(caller.key.hex, key);
    return witness_serve(&caller, request, err);
}

static struct witness_record stored_record(const struct input *input, const char *uid)
{
    json_auto_t *records = records_load(input->scratch, PAIR, NULL);
    return records_find(records, uid);
}

static void as_a_stranger(const struct input *input, const json_t *request)
{
    static const char *const names[] = {PAIR, INVITED, "ffffffffffffffff"};
    for (size_t i = 0; i < COUNT(names); i++) {
        struct error err = {0};
        json_auto_t *reply = serve(input, names[i], "another key", request, &err);
        EXPECT(reply == NULL && well_refused(&err, FAULT_DENIED));
    }
    EXPECT(pair_untouched(input) && holds(input, "invitation", INVITATION_FILE));
}

static void as_the_invited(const struct input *input, const json_t *request)
{
    struct error err = {0};
    struct records_pair pairs[RECORDS_PAIR_MAX];
    json_auto_t *reply = serve(input, INVITED, KEY, request, &err);
    bool enrolled = reply != NULL;
    EXPECT(pair_untouched(input) && holds(input, "invitation", INVITATION_FILE) != enrolled);
    EXPECT(records_pairs(input->scratch, pairs) == 1 + enrolled);
    if (!enrolled) {
        EXPECT(well_refused(&err, err.kind));
        return;
    }
    const char *id = json_text(json_object_get(request, "pair"), "id");
    EXPECT(text_is(json_text(request, "operation"), "enrol") && pair_id_valid(id));
    EXPECT(records_remove_pair(input->scratch, id, NULL));
}

static void as_a_member(const struct input *input, const json_t *request)
{
    struct error err = {0};
    json_auto_t *reply = serve(input, PAIR, KEY, request, &err);
    const char *operation = json_text(request, "operation");
    if (reply == NULL || text_is(operation, "read")) {
        EXPECT(pair_untouched(input));
        EXPECT(reply == NULL ? well_refused(&err, err.kind)
                             : records_find(json_object_get(reply, "records"), UID).owner == 2);
        return;
    }
    const char *uid = json_text(request, "uid");
    struct records_pair pair;
    struct witness_record held = stored_record(input, UID);
    bool named = text_is(uid, UID);
    if (text_is(operation, "swap")) {
        struct witness_record swapped = stored_record(input, uid);
        EXPECT(json_int(request, "epoch") == (named ? EPOCH : 0) &&
               swapped.epoch ==
                   (json_int(request, "above") > EPOCH ? json_int(request, "above") : EPOCH) + 1);
        EXPECT(swapped.owner == (json_flag(request, "claim") ? json_int(request, "node") : 0));
        EXPECT(named || (held.epoch == EPOCH && held.owner == 2));
    } else if (text_is(operation, "forget")) {
        EXPECT(held.epoch == (named ? 0 : EPOCH));
    } else if (text_is(operation, "renew")) {
        EXPECT(records_load_pair(input->scratch, PAIR, &pair, NULL) && pair.key.generation > 1 &&
               held.epoch == EPOCH);
    } else {
        EXPECT(text_is(operation, "leave") && !records_load_pair(input->scratch, PAIR, &pair, NULL));
    }
}

void property_request(const struct input *input)
{
    json_auto_t *request = json_loads(input->text, 0, NULL);
    if (request == NULL)
        return;
    make_ledger(input);
    as_a_stranger(input, request);
    as_the_invited(input, request);
    as_a_member(input, request);
}

static void as_a_pair(const struct input *input)
{
    struct records_pair pair, again, all[RECORDS_PAIR_MAX];
    struct error err = {0};
    scratch_file(input, PAIR ".pair", input->text, input->size);
    bool loaded = records_load_pair(input->scratch, PAIR, &pair, &err);
    EXPECT(records_pairs(input->scratch, all) == loaded);
    if (!loaded) {
        EXPECT(well_refused(&err, FAULT_FAILED) && strstr(err.text, KEY) == NULL);
        return;
    }
    EXPECT(pair_id_valid(pair.id) && name_is_plain(pair.nodes[0]) && name_is_plain(pair.nodes[1]));
    json_auto_t *written = records_pair_to_json(&pair);
    EXPECT(records_pair_from_json(written, &again, NULL));
    json_auto_t *rewritten = records_pair_to_json(&again);
    EXPECT(json_equal(written, rewritten));
}

static void as_an_invitation(const struct input *input)
{
    struct group_key key;
    json_auto_t *object = json_loads(input->text, 0, NULL);
    scratch_file(input, "invitation", input->text, input->size);
    if (records_invitation(input->scratch, &key))
        EXPECT(json_int(object, "until") > 0 && strlen(key.hex) == KEY_HEX_SIZE - 1 &&
               text_is(key.hex, json_text(object, "key")));
}

static void as_records(const struct input *input)
{
    struct error err = {0};
    scratch_file(input, PAIR ".records", input->text, input->size);
    json_auto_t *records = records_load(input->scratch, PAIR, &err);
    if (records == NULL) {
        EXPECT(well_refused(&err, FAULT_FAILED) && !records_swap(input->scratch, PAIR, UID, 0, 0, 1, NULL));
        EXPECT(holds(input, PAIR ".records", input->text));
        return;
    }
    struct witness_record before = records_find(records, UID);
    EXPECT(before.epoch >= 0 && before.owner >= 0 && before.owner <= (before.epoch > 0 ? 2 : 0));
    EXPECT(!records_swap(input->scratch, PAIR, UID, before.epoch ^ 1, 0, 1, NULL));
    if (!records_swap(input->scratch, PAIR, UID, before.epoch, 0, 1, &err)) {
        EXPECT(well_refused(&err, FAULT_FAILED) && holds(input, PAIR ".records", input->text));
        return;
    }
    /* Whatever the file held, one reading allows one swap. */
    EXPECT(!records_swap(input->scratch, PAIR, UID, before.epoch, 0, 2, NULL));
    json_auto_t *after = records_load(input->scratch, PAIR, NULL);
    EXPECT(after == NULL || records_find(after, UID).owner == 1); /* the epochs can run out */
}

void property_ledger(const struct input *input)
{
    as_a_pair(input);
    as_an_invitation(input);
    as_records(input);
}

void property_witness(const struct input *input)
{
    json_auto_t *object = json_loads(input->text, 0, NULL);
    struct witness witness, again;
    struct error err = {0};
    if (!witness_from_json(object, &witness, &err)) {
        EXPECT(well_refused(&err, FAULT_FAILED) && strstr(err.text, KEY) == NULL);
        return;
    }
    EXPECT(text_is(witness.name, json_text(object, "name")) && name_is_plain(witness.name));
    EXPECT(text_is(witness.pair, json_text(object, "pair")) && strpbrk(witness.pair, "./") == NULL);
    EXPECT(witness.address_count > 0 && witness.address_count <= WITNESS_ADDRESS_MAX);
    json_auto_t *written = witness_to_json(&witness);
    EXPECT(witness_from_json(written, &again, NULL));
    json_auto_t *rewritten = witness_to_json(&again);
    EXPECT(json_equal(written, rewritten));
}

void property_addresses(const struct input *input)
{
    struct witness witness = {0}, again = {0};
    struct error err = {0};
    if (!witness_set_addresses(&witness, input->text, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        return;
    }
    int dots = 0;
    for (const char *c = input->text; *c != '\0'; c++)
        dots += *c == '.';
    EXPECT(witness.address_count > 0 && witness.address_count <= WITNESS_ADDRESS_MAX &&
           dots == 3 * witness.address_count);
    for (int i = 0; i < witness.address_count; i++)
        EXPECT(address_check(witness.addresses[i], NULL) &&
               strstr(input->text, witness.addresses[i]) != NULL);
    struct text text = witness_addresses_text(&witness);
    EXPECT(witness_set_addresses(&again, text.s, NULL) && text_is(witness_addresses_text(&again).s, text.s));
}
