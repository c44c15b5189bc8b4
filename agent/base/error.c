#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void error_set(struct error *err, enum fault kind, const char *format, ...)
{
    if (err == NULL)
        return;
    struct error fresh = {.kind = kind};
    va_list args;
    va_start(args, format);
    if (vsnprintf(fresh.text, sizeof fresh.text, format, args) >= (int)sizeof fresh.text)
        text_mark_cut(fresh.text, sizeof fresh.text);
    va_end(args);
    *err = fresh;
}

void error_set_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    char what[512];
    va_list args;
    va_start(args, format);
    if (vsnprintf(what, sizeof what, format, args) >= (int)sizeof what)
        text_mark_cut(what, sizeof what);
    va_end(args);
    error_set(err, cause == EACCES || cause == EPERM ? FAULT_DENIED : FAULT_FAILED, "%s: %s", what,
              strerror(cause));
    errno = cause;
}

void *must(void *allocated)
{
    if (allocated == NULL) {
        fputs("mqha: out of memory\n", stderr);
        abort();
    }
    return allocated;
}
