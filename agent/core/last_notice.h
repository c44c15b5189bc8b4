/* The last notice on each subject. A notice is due when it differs from that one, which also holds across a
 * restart because the journal fills this table again. */
#pragma once

#include "core/catalogue.h"

/* Past this, the subject with the oldest notice is forgotten. */
#define LAST_NOTICES_MAX 2048

struct last_notices {
    int count;
    uint64_t clock;
    struct last_notice {
        uint64_t subject;
        uint64_t text;
        uint64_t when;
        enum notice_kind kind;
    } entries[LAST_NOTICES_MAX];
};

enum notice_kind last_notice_last(const struct last_notices *table, const char *subject);

/* Returns false if the last notice on the subject has this kind and this text. */
bool last_notice_record(struct last_notices *table, enum notice_kind kind, const char *subject,
                        const char *text);
