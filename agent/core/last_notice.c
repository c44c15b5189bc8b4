#include "core/last_notice.h"

static int find(const struct last_notices *said, const char *subject)
{
    uint64_t hash = text_hash(subject);
    for (int i = 0; i < said->count; i++)
        if (said->entries[i].subject == hash)
            return i;
    return -1;
}

enum notice_kind last_notice_last(const struct last_notices *said, const char *subject)
{
    int at = find(said, subject);
    return at < 0 ? NOTICE_NONE : said->entries[at].kind;
}

static int make_room(struct last_notices *said)
{
    if (said->count < SAID_MAX)
        return said->count++;
    int oldest = 0;
    for (int i = 1; i < said->count; i++)
        if (said->entries[i].when < said->entries[oldest].when)
            oldest = i;
    return oldest;
}

bool last_notice_record(struct last_notices *said, enum notice_kind kind, const char *subject,
                        const char *text)
{
    struct said_entry fresh = {text_hash(subject), text_hash(text), ++said->clock, kind};
    int at = find(said, subject);
    bool news = at < 0 || said->entries[at].kind != kind || said->entries[at].text != fresh.text;
    said->entries[at >= 0 ? at : make_room(said)] = fresh;
    return news;
}
