/* A number that changes when a file is written or replaced. Compare it only within one process. */
#pragma once

#include <stdint.h>

/* 0 if the file cannot be found. On NFS it asks the server, not the cache. */
uint64_t file_stamp(const char *path);

/* One stamp for all the files that match a glob pattern, and their names. 0 if there are none. */
uint64_t file_stamp_all(const char *pattern);
