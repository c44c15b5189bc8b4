#include "announce/reset.h"
#include "tests/fuzz/property.h"

void property_ends(const struct input *input)
{
    struct tcp_ends ends;
    struct tcp_ends again;
    if (!tcp_ends_parse(input->text, &ends))
        return;
    EXPECT(ends.local_port != 0 && ends.remote_port != 0);
    EXPECT(tcp_ends_parse(tcp_ends_text(&ends).s, &again));
    EXPECT(text_is(tcp_ends_text(&again).s, tcp_ends_text(&ends).s));
}
