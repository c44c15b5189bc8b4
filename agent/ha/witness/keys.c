#include "ha/witness/keys.h"

struct group_key witness_key_of(const struct group_key *group_key)
{
    struct group_key key = *group_key;
    TEXT_COPY(key.hex, crypto_derive_hex(group_key->hex, "witness", KEY_HEX_SIZE / 2).s);
    return key;
}

struct group_key witness_key_of_secret(const char *secret)
{
    uint8_t bytes[LINK_KEY_BYTES];
    crypto_stretch(secret, bytes);
    struct group_key key = {.generation = 1};
    for (size_t i = 0; i < sizeof bytes; i++)
        TEXT_APPEND(key.hex, "%02x", bytes[i]);
    return key;
}

struct link_key witness_link_key(const char *name, const struct group_key *key)
{
    struct link_key link_key;
    TEXT_COPY(link_key.name, name);
    crypto_derive(key->hex, "witness link", link_key.bytes, sizeof link_key.bytes);
    return link_key;
}
