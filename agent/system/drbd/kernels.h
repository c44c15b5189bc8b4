/* The installed kernels and their DRBD modules. root is "" except in tests. */
#pragma once

#include "base/text.h"

/* The release that GRUB's default entry names, or else the newest in /boot. With none there, `running`. */
struct text kernel_next(const char *root, const char *running);

/* The file that modprobe would load, wherever depmod found it; "" if it is built in. */
bool kernel_find_module(const char *root, const char *release, struct text *path);

/* Major versions, or 0: of such a file, and of the module that is loaded. Neither loads it. */
int kernel_module_major(const char *path);
int kernel_loaded_major(void);
