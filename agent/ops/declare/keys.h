/* The headings and the keys of the file, and the one spelling of each value. */
#pragma once

#include "ops/declare/spec.h"

#define KEYS_VALUE_SIZE sizeof(struct endpoints_text)

const char *keys_kind_name(enum spec_kind kind);

/* NULL for a secret. */
const char *keys_name(enum spec_key key);

/* For a name in lower case, in which '-' counts as '_'. */
bool keys_find(enum spec_kind kind, const char *name, enum spec_key *key, struct error *err);

bool keys_spell(enum spec_key key, const char *text, char value[KEYS_VALUE_SIZE], struct error *err);

struct page;
void keys_describe(struct page *page);
