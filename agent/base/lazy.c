#include "base/lazy.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"

void *lazy_symbol(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY);
    void *symbol = handle != NULL ? dlsym(handle, name) : NULL;
    if (symbol != NULL)
        return symbol;
    const char *why = dlerror();
    log_error("%s; install the package that has %s", why, library);
    fprintf(stderr, "%s; install the package that has %s\n", why, library);
    abort();
}
