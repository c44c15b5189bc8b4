/* A list of a broker's hosts, as its clients want it. */
#pragma once

#include "base/json.h"
#include "system/broker/profile.h"

struct uri_wish {
    int port;
    bool tls;
    bool login;           /* the broker asks for one */
    const char *password; /* NULL leaves it out */
};

/* hosts: an array of names or addresses. Gives an array of one URI, or of one for each host where the
 * broker's syntax has no list. */
json_t *uri_list(const struct profile *profile, const json_t *hosts, const struct uri_wish *wish);
