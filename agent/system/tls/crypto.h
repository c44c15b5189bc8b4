/* Randomness and key derivation, from GnuTLS. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define LINK_KEY_BYTES 32

/* Twice as many hexadecimal digits as bytes, at most 64 bytes. */
struct text crypto_random_hex(size_t bytes);

/* Independent secrets for different purposes from one key (HKDF). */
void crypto_derive(const char *key, const char *purpose, uint8_t *out, size_t size);
struct text crypto_derive_hex(const char *key, const char *purpose, size_t bytes);

/* A link key from a secret that a person chose; slow on purpose (PBKDF2). */
void crypto_stretch(const char *secret, uint8_t out[LINK_KEY_BYTES]);
