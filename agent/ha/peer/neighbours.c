#include "ha/peer/neighbours.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "system/net/presence.h"

int neighbours_ask(const struct neighbours *list, const struct group *group)
{
    /* Closing a packet socket takes the kernel some 10 ms, so they stay open. */
    static struct presence_sockets sockets = {-1, -1};
    return presence_ask(&sockets, list->each, list->count, timing_of(group->timing).silence_ms);
}

void neighbours_note_break(void)
{
    file_write(BREAK_FILE, text_of("%" PRId64, clock_now()).s, 0644, NULL);
}

void neighbours_end_break(void)
{
    unlink(BREAK_FILE);
}

bool neighbours_cut_off(void)
{
    int64_t noted;
    AUTO_FREE char *text = file_read(BREAK_FILE, NULL);
    return text != NULL && text_to_int(text, clock_now() - NEIGHBOURS_SETTLE_MS, INT64_MAX, &noted);
}

bool neighbours_answer(const struct neighbours *known, const struct group *group)
{
    if (known->count == 0 || neighbours_ask(known, group) >= 0)
        return true;
    neighbours_note_break();
    return false;
}
