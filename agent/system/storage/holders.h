/* Who keeps a block device busy. Processes are found by device number, never by path or name. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* Signals each process that has a file, a directory or a mapping of the device's file system, logs its name,
 * and gives their number. One that has only the device itself open is not ours to end. */
int holders_signal(dev_t device, int signal_number);

/* All holders, of the file system and of the device, as "name (pid), ...". */
struct text holders_describe(dev_t device);
