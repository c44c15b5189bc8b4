/* Making the last primary's files safe to use on this machine. */
#pragma once

#include "base/error.h"

/* Has an NFS client forget what it cached of the tree under `data`.
 *
 * With `fence`, also replaces each file by a copy, made in `scratch`, which is emptied first. That keeps a
 * dead broker's late writes from the data, but does not stop one that still runs. It is for a directory that
 * has not been migrated, where the data must stay at its path. */
bool inheritance_take(const char *data, const char *scratch, bool fence, struct error *err);

/* Takes a file or a tree from its owner, and makes it read-only. Removing it would not do: Linux's NFS server
 * writes to a removed file for as long as some client has it open, and a machine that wakes opens its files
 * again. But it checks permissions at each write, sparing only the file's owner and root. */
bool inheritance_seal(const char *path, struct error *err);

/* Moves what is in a sealed tree into the directory `to`, as new files that belong to the caller. Each is
 * made as `draft`, and is durable in `to` before it leaves `from`. So this needs room for the largest file,
 * and is safe to interrupt. `from` itself stays, and so may files that were deleted while open. */
bool inheritance_move(const char *from, const char *to, const char *draft, struct error *err);
