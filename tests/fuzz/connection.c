#include <libmnl/libmnl.h>

#include "system/drbd/net_request.h"
#include "tests/fuzz/property.h"

void property_connection(const struct input *input)
{
    for (int module = 8; module <= 9; module++) {
        struct net_request request;
        struct error err;
        if (!net_request_parse(input->text, module, NET_CREATE, &request, &err)) {
            EXPECT(well_refused(&err, FAULT_FAILED) && strchr(err.text, '=') == NULL);
            continue;
        }
        EXPECT(mnl_nlmsg_ok((const struct nlmsghdr *)request.request.message, sizeof request.request));
        EXPECT(strchr(request.left_out.s, '=') == NULL);
    }
}
