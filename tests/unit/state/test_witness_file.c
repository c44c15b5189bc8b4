#include "state/witness_file.h"
#include "tests/unit/check.h"

#define KEY "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const struct witness GAMMA = {
    "gamma", "00112233aabbccdd", 2, {"192.0.2.3", "198.51.100.3"}, {3, 1000, KEY}};

TEST(addresses)
{
    struct witness witness = GAMMA;
    CHECK_OK(witness_set_addresses(&witness, " 192.0.2.1,\t192.0.2.2 192.0.2.3,,192.0.2.4", &problem));
    CHECK_TEXT(witness_addresses_text(&witness).s, "192.0.2.1,192.0.2.2,192.0.2.3,192.0.2.4");
    CHECK_OK(witness_set_addresses(&witness, "203.0.113.255", &problem));
    CHECK_TEXT(witness_addresses_text(&witness).s, "203.0.113.255");

    static const char *const rows[][2] = {
        {"", "give an IPv4 address"},
        {" , ", "give an IPv4 address"},
        {"192.0.2.1 192.0.2.2 192.0.2.3 192.0.2.4 192.0.2.5", "at most 4"},
        {"gamma", "'gamma' is not an IPv4 address"},
        {"192.0.2.1:7790", "is not an IPv4 address"},
        {"2001:db8::1", "is not an IPv4 address"},
        {"192.0.2.1,127.0.0.1", "reserved"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_FAILS(witness_set_addresses(&witness, rows[i][0], &problem), FAULT_USAGE, rows[i][1]);
}

TEST(a_description_is_read_as_it_was_written)
{
    struct witness witness;
    json_auto_t *written = witness_to_json(&GAMMA);
    REQUIRE(CHECK_OK(witness_from_json(written, &witness, &problem)));
    CHECK_TEXT(text_of("%s %s %s %d %s", witness.name, witness.pair, witness_addresses_text(&witness).s,
                       (int)witness.key.generation, witness.key.hex)
                   .s,
               "gamma 00112233aabbccdd 192.0.2.3,198.51.100.3 3 " KEY);
}

TEST(a_damaged_description_says_what_to_do)
{
    static const char *const rows[][2] = {
        {"name", NULL},
        {"name", "two words"},
        {"name", KEY "0"},
        {"pair", NULL},
        {"pair", "00112233AABBCCDD"},
        {"pair", "00112233aabbccd"},
        {"pair", "00112233aabbccdd0"},
        {"addresses", NULL},
        {"addresses", "gamma"},
        {"key", NULL},
        {"key", KEY},
    };
    struct witness witness;
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        json_auto_t *object = witness_to_json(&GAMMA);
        json_object_del(object, rows[i][0]);
        if (rows[i][1] != NULL)
            json_put_text(object, rows[i][0], rows[i][1]);
        CHECK_FAILS(witness_from_json(object, &witness, &problem), FAULT_FAILED, "run 'mqha witness remove'");
    }
    CHECK_FAILS(witness_from_json(NULL, &witness, &problem), FAULT_FAILED, "damaged");
}
