/* A thin layer over CUnit: tests that register themselves, and checks that print what they compared. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Each file is a suite. Each test starts in an empty directory of its own, and fails if it checks nothing. */
#define TEST(name)                                                                                           \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void register_##name(void)                                           \
    {                                                                                                        \
        check_register(__FILE__, #name, name);                                                               \
    }                                                                                                        \
    static void name(void)

#define CHECK(condition) check_that(condition, __FILE__, __LINE__, "%s", #condition)
#define CHECK_INT(actual, expected)                                                                          \
    check_int((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) check_text(actual, expected, __FILE__, __LINE__)
#define CHECK_HAS(text, part) check_has(text, part, true, __FILE__, __LINE__)
#define CHECK_LACKS(text, part) check_has(text, part, false, __FILE__, __LINE__)

/* For a call that takes &problem: it succeeds, or it fails with that kind and mentions `part`. */
extern struct error problem;
#define CHECK_OK(call) check_ok(!!(call), #call, __FILE__, __LINE__)
#define CHECK_FAILS(call, kind, part) check_fails(!!(call), kind, part, #call, __FILE__, __LINE__)

/* Ends the test unless the check passed. */
#define REQUIRE(check)                                                                                       \
    do {                                                                                                     \
        if (!(check))                                                                                        \
            return;                                                                                          \
    } while (0)

/* Counts the running test as skipped, unless a check in it fails, and prints NOT RUN with the reason. The
 * test should then return. */
void check_skip(const char *reason);

/* Names the row of a table in the failures that follow. */
void check_row(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The path of a file in the source tree. */
struct text source_path(const char *relative);

void check_register(const char *file, const char *name, void (*body)(void));
bool check_that(bool holds, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
bool check_int(int64_t actual, int64_t expected, const char *what, const char *file, int line);
bool check_text(const char *actual, const char *expected, const char *file, int line);
bool check_has(const char *text, const char *part, bool wanted, const char *file, int line);
bool check_ok(bool succeeded, const char *what, const char *file, int line);
bool check_fails(bool succeeded, enum fault kind, const char *part, const char *what, const char *file,
                 int line);
