/* The key that signs DNS updates, from a file in one of three forms: BIND's key clause, what Knot's keymgr
 * prints, or one line of [algorithm:]name:secret. CRLF, a BOM, comments, spacing and the letter case of all
 * but the secret make no difference. An error names the file and the line and quotes nothing, since any word
 * could be the secret. */
#pragma once

#include "base/error.h"
#include "ops/dns/domain.h"

#define TSIG_SECRET_MAX 512

struct tsig_key {
    char name[DOMAIN_SIZE];
    char algorithm[32];               /* as it is sent */
    char secret[TSIG_SECRET_MAX + 1]; /* base64 */
};

bool tsig_key_parse(const char *text, const char *file, struct tsig_key *key, struct error *err);

/* "-" is standard input. */
bool tsig_key_read(const char *path, struct tsig_key *key, struct error *err);

bool tsig_key_make(const char *algorithm, const char *name, const char *secret, struct tsig_key *key,
                   struct error *err);
