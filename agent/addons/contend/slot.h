/* A file of fixed size that holds one JSON object, and that the holder of its lock rewrites in place. So it
 * is never replaced, needs no new space, and on NFS is written under the lock, which fails once that is lost.
 */
#pragma once

#include "base/json.h"

#define SLOT_SIZE_MAX 4096

/* An open-file-description lock, without waiting. Makes a missing file. -1 and FAULT_REFUSED if taken. */
int slot_lock(const char *path, struct error *err);
bool slot_is_locked(const char *path);

/* Whether the path still leads to the file that is open. */
bool slot_is_at(int fd, const char *path);

bool slot_write(int fd, const char *path, json_t *object, size_t size, struct error *err);

/* Past any cache of an NFS client. A file that is missing, empty or damaged gives an empty object; one that
 * cannot be read, or has a newer format, gives NULL. */
json_t *slot_read(const char *path, struct error *err);

/* Has an NFS client ask the server about this file, or about this directory and so the names in it. */
bool slot_refresh(const char *path, struct error *err);

bool slot_on_nfs(const char *path);

/* Whether it is known that no other machine has a cache of it. */
bool slot_is_local(const char *path);
