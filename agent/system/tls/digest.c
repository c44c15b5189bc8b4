#include "system/tls/digest.h"

#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "base/lazy.h"

struct digest digest_of(const void *data, size_t size)
{
    uint8_t whole[32];
    struct digest digest;
    if (TLS(gnutls_hash_fast)(GNUTLS_DIG_SHA256, data, size, whole) < 0)
        abort();
    memcpy(digest.bytes, whole, sizeof digest.bytes);
    return digest;
}

bool digest_same(struct digest one, struct digest other)
{
    return memcmp(one.bytes, other.bytes, sizeof one.bytes) == 0;
}
