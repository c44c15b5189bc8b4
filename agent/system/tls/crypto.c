#include "system/tls/crypto.h"

#include <assert.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/lazy.h"

#define HEX_BYTES_MAX 64
#define STRETCH_ROUNDS 200000

static void insist(int result)
{
    if (result < 0) {
        fprintf(stderr, "mqha: GnuTLS failed: %s\n", TLS(gnutls_strerror)(result));
        abort();
    }
}

static gnutls_datum_t datum(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static struct text hex_of(const uint8_t *bytes, size_t size)
{
    struct text hex = {""};
    for (size_t i = 0; i < size; i++)
        TEXT_APPEND(hex.s, "%02x", bytes[i]);
    return hex;
}

struct text crypto_random_hex(size_t bytes)
{
    uint8_t random[HEX_BYTES_MAX];
    assert(bytes <= sizeof random);
    insist(TLS(gnutls_rnd)(GNUTLS_RND_KEY, random, bytes));
    return hex_of(random, bytes);
}

void crypto_derive(const char *key, const char *purpose, uint8_t *out, size_t size)
{
    gnutls_datum_t material = datum(key);
    gnutls_datum_t info = datum(purpose);
    insist(TLS(gnutls_hkdf_expand)(GNUTLS_MAC_SHA256, &material, &info, out, size));
}

struct text crypto_derive_hex(const char *key, const char *purpose, size_t bytes)
{
    uint8_t derived[HEX_BYTES_MAX];
    assert(bytes <= sizeof derived);
    crypto_derive(key, purpose, derived, bytes);
    return hex_of(derived, bytes);
}

void crypto_stretch(const char *secret, uint8_t out[LINK_KEY_BYTES])
{
    gnutls_datum_t material = datum(secret);
    gnutls_datum_t salt = datum("mqha pairing, format 1");
    insist(TLS(gnutls_pbkdf2)(GNUTLS_MAC_SHA256, &material, &salt, STRETCH_ROUNDS, out, LINK_KEY_BYTES));
}
