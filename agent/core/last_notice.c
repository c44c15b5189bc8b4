#include "core/last_notice.h"

static int find(const struct last_notices *table, const char *subject)
{
    uint64_t hash = text_hash(subject);
    for (int i = 0; i < table->count; i++)
        if (table->entries[i].subject == hash)
            return i;
    return -1;
}

enum notice_kind last_notice_last(const struct last_notices *table, const char *subject)
{
    int at = find(table, subject);
    return at < 0 ? NOTICE_NONE : table->entries[at].kind;
}

static int make_room(struct last_notices *table)
{
    if (table->count < LAST_NOTICES_MAX)
        return table->count++;
    int oldest = 0;
    for (int i = 1; i < table->count; i++)
        if (table->entries[i].when < table->entries[oldest].when)
            oldest = i;
    return oldest;
}

bool last_notice_record(struct last_notices *table, enum notice_kind kind, const char *subject,
                        const char *text)
{
    struct last_notice fresh = {text_hash(subject), text_hash(text), ++table->clock, kind};
    int at = find(table, subject);
    bool changed = at < 0 || table->entries[at].kind != kind || table->entries[at].text != fresh.text;
    table->entries[at >= 0 ? at : make_room(table)] = fresh;
    return changed;
}
