#include "state/witness_file.h"

#include <string.h>

#include "base/file.h"
#include "base/paths.h"

bool witness_set_addresses(struct witness *witness, const char *text, struct error *err)
{
    AUTO_FREE char *copy = must(strdup(text));
    char *rest;
    witness->address_count = 0;
    for (char *one = strtok_r(copy, ", \t", &rest); one != NULL; one = strtok_r(NULL, ", \t", &rest)) {
        if (witness->address_count == WITNESS_ADDRESS_MAX)
            return FAIL(err, FAULT_USAGE, "give at most %d addresses of the witness", WITNESS_ADDRESS_MAX);
        if (!address_check(one, err))
            return false;
        TEXT_COPY(witness->addresses[witness->address_count], one);
        witness->address_count++;
    }
    return witness->address_count > 0 || FAIL(err, FAULT_USAGE, "give an IPv4 address of the witness");
}

struct text witness_addresses_text(const struct witness *witness)
{
    struct text text = {""};
    for (int i = 0; i < witness->address_count; i++)
        TEXT_APPEND(text.s, "%s%s", i > 0 ? "," : "", witness->addresses[i]);
    return text;
}

bool pair_id_valid(const char *id)
{
    return strlen(id) == PAIR_ID_SIZE - 1 && strspn(id, "0123456789abcdef") == PAIR_ID_SIZE - 1;
}

json_t *witness_to_json(const struct witness *witness)
{
    return must(json_pack("{ss ss ss so}", "name", witness->name, "pair", witness->pair, "addresses",
                          witness_addresses_text(witness).s, "key", key_to_json(&witness->key)));
}

bool witness_from_json(const json_t *object, struct witness *witness, struct error *err)
{
    *witness = (struct witness){0};
    return (TEXT_COPY(witness->name, json_text(object, "name")) && name_is_plain(witness->name) &&
            TEXT_COPY(witness->pair, json_text(object, "pair")) && pair_id_valid(witness->pair) &&
            witness_set_addresses(witness, json_text(object, "addresses"), NULL) &&
            key_from_json(json_object_get(object, "key"), &witness->key, NULL)) ||
           FAIL(err, FAULT_FAILED,
                "the description of the witness is damaged; run 'mqha witness remove', then add it again");
}

bool witness_exists(void)
{
    return !file_missing(WITNESS_FILE);
}

bool witness_load(struct witness *witness, struct error *err)
{
    if (!witness_exists())
        return FAIL(err, FAULT_NOT_FOUND, "the group has no witness; 'mqha witness add' gives it one");
    json_auto_t *object = json_read_file(WITNESS_FILE, err);
    return object != NULL && witness_from_json(object, witness, err);
}

bool witness_save(const struct witness *witness, struct error *err)
{
    json_auto_t *object = witness_to_json(witness);
    return json_write_file(WITNESS_FILE, object, 0600, err);
}
