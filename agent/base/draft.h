/* A private file that gets its name only once it is whole and on disk, so a writer that is killed leaves
 * nothing. The last step is always a rename, which is what mqhad watches for. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* It has no name until then, except on a file system that cannot do that, such as NFS: there it is called
 * `interim`, which must be in that directory. Gives -1 on failure. */
int draft_open(const char *directory, const char *interim, struct error *err);
bool draft_commit(int fd, const char *interim, const char *path, bool replace, struct error *err);

/* Call it after each write of a long stream. It syncs every few megabytes and gives their pages back, so that
 * no other program's sync has to wait for gigabytes of ours. */
bool draft_pace(int fd, int64_t *unsynced, size_t written);
