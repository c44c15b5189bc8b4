/* A list of a broker's hosts, as its clients want it. */
#pragma once

#include "base/json.h"
#include "system/broker/profile.h"

/* hosts: an array of names or addresses. Gives an array of one URI, or of one for each host where the
 * broker's syntax has no list. No URI holds the password. */
json_t *uri_list(const struct profile *profile, const json_t *hosts, int port, bool tls);
