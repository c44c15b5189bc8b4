/* Whole files, written so that a power cut leaves the old content or the new, and file locks. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define FILE_READ_MAX (16 << 20)

/* The longest path that is written, made, locked or removed. A draft's name must still fit a struct text. */
#define FILE_PATH_MAX 367

/* The content, terminated; the caller frees it. A missing file is FAULT_NOT_FOUND. */
char *file_read(const char *path, struct error *err);
/* Likewise, for a file that a person edits: it must pass encoding_check. */
char *file_read_text(const char *path, struct error *err);
/* As file_read_text, in a directory that another user owns: it must be an ordinary file, and no link. */
char *file_read_foreign(const char *path, struct error *err);
/* As file_read_text, where "-" is standard input. *path then becomes those words, for use in messages. */
char *file_read_input(const char **path, struct error *err);
char *file_read_fd(int fd, const char *name, struct error *err);

/* Atomic and durable. Makes missing directories. A small file in QM_DIR needs no free space. */
bool file_write(const char *path, const char *text, mode_t mode, struct error *err);
bool file_write_bytes(const char *path, const void *data, size_t size, mode_t mode, struct error *err);

/* Durable. A missing file is success. */
bool file_remove(const char *path, struct error *err);

/* Not durable. Follows no link, so the tree may belong to anyone. A missing one is success. */
bool file_remove_tree(const char *path, struct error *err);

/* False too if it cannot be listed. */
bool file_directory_empty(const char *path);

/* Each is true only if that is certain, so after an error both are false. */
bool file_exists(const char *path);
bool file_missing(const char *path);

bool file_make_directories(const char *path, struct error *err);
bool file_sync_directory(const char *path, struct error *err);
bool file_sync_parent(const char *path, struct error *err);
bool file_write_all(int fd, const void *data, size_t size);

/* Writes to a file of /proc or /sys. */
bool file_tell_kernel(const char *path, const char *text, struct error *err);

/* An exclusive lock, held until the returned descriptor is closed; -1 and FAULT_TIMEOUT if it stays taken. */
int file_lock(const char *path, int wait_ms, struct error *err);

void file_close(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(file_close), unused))
