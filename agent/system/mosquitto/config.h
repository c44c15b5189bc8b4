/* Writes the configuration that Mosquitto really gets: the given one, with the plugin worked in.
 *
 * Fixed lines in the profile would not do. With per_listener_settings the plugin must be named once for each
 * listener and nowhere earlier. And to see subscriptions it must take part in access checks, where the answer
 * that changes nothing depends on who else does. Its option "access" says which:
 *
 *   open      nobody else, so all is allowed
 *   file      an acl_file, which decides after the plugin, and allows every subscription
 *   foreign   another plugin, which may deny a subscription or leave it undecided, so ours takes no part
 *
 * memory_limit becomes an option of the plugin too: at its own limit, Mosquitto acknowledges and drops. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Each include_dir is copied to a directory beside `to`. *save becomes the path of Mosquitto's save, or ""
 * if persistence is off; there is then no plugin. */
bool mosquitto_config_write(const char *from, const char *to, const char *plugin, struct text *save,
                            struct error *err);
