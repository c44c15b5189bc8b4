/* The names in a directory, one at a time. */
#pragma once

#include <dirent.h>

/* The next name other than "." and "..", or NULL at the end. A NULL directory has none. */
const char *directory_next(DIR *directory);

void directory_close(DIR **directory);
#define AUTO_DIRECTORY __attribute__((cleanup(directory_close)))
