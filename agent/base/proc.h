/* This machine's processes, from /proc. */
#pragma once

#include <sys/types.h>

#include "base/directory.h"
#include "base/text.h"

/* Declares a walk, from which proc_next gives each process in turn, and then 0. */
#define PROC_WALK(name) AUTO_DIRECTORY DIR *name = opendir("/proc")
pid_t proc_next(DIR *walk);

/* Its name, of which the kernel keeps 15 bytes; "?" if it has ended. */
struct text proc_name(pid_t pid);

/* Whether the file that it runs has since been replaced or removed. */
bool proc_program_replaced(pid_t pid);
