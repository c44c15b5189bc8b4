/* An error is a kind and one sentence for the operator that names the cause and, where there is one, the fix.
 * Functions that can fail return false (or NULL) and fill the caller's struct error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The values are the commands' exit codes. */
enum fault {
    FAULT_FAILED = 1,
    FAULT_USAGE = 2,
    FAULT_NOT_FOUND = 3,
    FAULT_REFUSED = 4,
    FAULT_UNAVAILABLE = 5,
    FAULT_TIMEOUT = 6,
    FAULT_DENIED = 7,
};

struct error {
    enum fault kind;
    char text[768];
};

/* err may be NULL where the caller has no use for the reason. The arguments may refer to err->text. */
void error_set(struct error *err, enum fault kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Appends the text of errno. */
void error_set_errno(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), false)
#define FAIL_NULL(...) (error_set(__VA_ARGS__), NULL)
#define FAIL_ERRNO_NULL(...) (error_set_errno(__VA_ARGS__), NULL)

/* Returns its argument; ends the program if an allocation failed. */
void *must(void *allocated) __attribute__((returns_nonnull));
