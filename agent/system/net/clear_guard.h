/* A filter on an interface that drops the packets of those connections if they would leave unencrypted, as
 * they do once something has flushed the IPsec policies. An interface has at most one such filter. */
#pragma once

#include "system/net/esp.h"

/* Both succeed if the interface is missing, and change nothing that is as it should be. */
bool clear_guard_raise(const char *interface, const struct esp_path *path, struct esp_ports ports,
                       struct error *err);
bool clear_guard_lower(const char *interface, const struct esp_path *path, struct error *err);
