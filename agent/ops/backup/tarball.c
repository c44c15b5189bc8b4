#include "ops/backup/tarball.h"

#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "base/lazy.h"

#define DIGEST_BYTES 32

/* After a name, which may be another link, ".." could lead anywhere. */
bool tarball_link_stays(int depth, const char *target)
{
    bool stays = depth > 0 && target[0] != '/' && target[0] != '\0' && strlen(target) < TARBALL_PATH_MAX;
    bool named = false;
    for (const char *part = target; stays && *part != '\0'; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && text_starts(part, ".."))
            stays = !named && depth-- > 0;
        else if (length != 1 || *part != '.')
            named = true;
        part += length;
    }
    return stays;
}

struct tarball_digest *tarball_digest_begin(void)
{
    gnutls_hash_hd_t hash = NULL;
    return must(TLS(gnutls_hash_init)(&hash, GNUTLS_DIG_SHA256) == 0 ? hash : NULL);
}

void tarball_digest_add(struct tarball_digest *digest, const void *data, size_t size)
{
    static __typeof__(&gnutls_hash) add; /* looked up once, since this is called for each header */
    if (add == NULL)
        add = &TLS(gnutls_hash);
    if (add((gnutls_hash_hd_t)digest, data, size) != 0)
        abort();
}

struct text tarball_digest_end(struct tarball_digest *digest)
{
    uint8_t bytes[DIGEST_BYTES];
    TLS(gnutls_hash_deinit)((gnutls_hash_hd_t)digest, bytes);
    struct text line = {""};
    for (size_t i = 0; i < sizeof bytes; i++)
        TEXT_APPEND(line.s, "%02x%s", bytes[i], i + 1 == sizeof bytes ? "\n" : "");
    return line;
}
