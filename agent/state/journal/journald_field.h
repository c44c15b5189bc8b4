/* Reading an entry of the system's journal. */
#pragma once

#include <systemd/sd-journal.h>

/* At most that many bytes of a field of the current entry, for the caller to free; "" if it has none. */
char *journald_field(sd_journal *journal, const char *name, size_t most);
