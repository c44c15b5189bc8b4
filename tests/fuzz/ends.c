#include "system/net/reset.h"
#include "tests/fuzz/property.h"

void property_ends(const struct input *input)
{
    struct tcp_ends ends;
    struct tcp_ends again;
    if (!tcp_ends_parse(input->text, &ends))
        return;
    EXPECT(ends.local_port != 0 && ends.remote_port != 0);
    EXPECT(ip_family(&ends.local) == ip_family(&ends.remote));
    EXPECT(tcp_ends_parse(tcp_ends_text(&ends).s, &again));
    EXPECT(ip_equal(&again.local, &ends.local) && again.local_port == ends.local_port);
    EXPECT(ip_equal(&again.remote, &ends.remote) && again.remote_port == ends.remote_port);
}
