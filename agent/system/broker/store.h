/* What a profile wants done to a broker's data before a start. None of it takes a process. */
#pragma once

#include "system/broker/profile.h"

/* Removes the files that the profile's `discard` names, with the rights of the directory's owner. The broker
 * must not be running. */
bool store_discard(const struct profile *profile, const char *data, struct error *err);

/* Cuts the zeros off the end of each file that matches. A power cut can leave them where a write was never
 * synced, and so never acknowledged. */
bool store_trim_zeros(const char *files, struct error *err);

/* That there is room for a copy of the files that the profile's `room_for` names, and a margin. */
bool store_check_room(const struct profile *profile, const char *data, struct error *err);
