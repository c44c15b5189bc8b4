/* The linker sends the product's calls of these C library functions to the fakes; see sim.mk. */
#pragma once

#include <stdio.h>

#include "tests/sim/world.h"

int fake_rename(const char *from, const char *to) __asm__("__wrap_rename");
int fake_unlink(const char *path) __asm__("__wrap_unlink");
int fake_rmdir(const char *path) __asm__("__wrap_rmdir");
pid_t fake_getpid(void) __asm__("__wrap_getpid");
uid_t fake_geteuid(void) __asm__("__wrap_geteuid");
const char *fake_getenv(const char *name) __asm__("__wrap_getenv");
void fake_syslog(int priority, const char *format, ...) __asm__("__wrap_syslog")
    __attribute__((format(printf, 2, 3)));
int fake_fprintf(FILE *stream, const char *format, ...) __asm__("__wrap_fprintf");

/* The programs' main functions, which sim.mk renames. */
int replica_main(int argc, char **argv);
int broker_main(int argc, char **argv);
int hook_main(int argc, char **argv);
