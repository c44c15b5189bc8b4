/* The checks and the runner. Run it from the top of the source tree; arguments select suites by name. */
#include "tests/unit/check.h"

#include <CUnit/CUnit.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/spawn.h"

struct error problem;

static struct test {
    struct text suite;
    const char *name;
    void (*body)(void);
} tests[1024];
static size_t test_count;
static struct text row;
static struct text source_root;
static struct text skip_reason;
static int passes, failures, skips;

void check_register(const char *file, const char *name, void (*body)(void))
{
    if (test_count == COUNT(tests))
        abort();
    const char *stem = strrchr(file, '/') + strlen("/test_");
    tests[test_count++] = (struct test){text_of("%.*s", (int)strcspn(stem, "."), stem), name, body};
}

void check_row(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(row.s, sizeof row.s, format, args);
    va_end(args);
}

void check_skip(const char *reason)
{
    skip_reason = text_of("%s", reason);
}

struct text source_path(const char *relative)
{
    return text_of("%s/%s", source_root.s, relative);
}

bool check_that(bool holds, const char *file, int line, const char *format, ...)
{
    char message[4096] = "";
    if (!holds) {
        va_list args;
        va_start(args, format);
        vsnprintf(message, sizeof message, format, args);
        va_end(args);
        if (row.s[0] != '\0')
            TEXT_APPEND(message, " [%s]", text_printable(row.s).s);
    }
    CU_assertImplementation(holds, (unsigned)line, message, file, "", CU_FALSE);
    return holds;
}

static const char *shown(const char *text)
{
    return text != NULL ? text : "(null)";
}

bool check_int(int64_t actual, int64_t expected, const char *what, const char *file, int line)
{
    return check_that(actual == expected, file, line, "%s is %" PRId64 ", not %" PRId64, what, actual,
                      expected);
}

bool check_text(const char *actual, const char *expected, const char *file, int line)
{
    return check_that(actual == expected || text_is(actual, expected), file, line,
                      "\n       got \"%s\"\n    wanted \"%s\"", shown(actual), shown(expected));
}

bool check_has(const char *text, const char *part, bool wanted, const char *file, int line)
{
    return check_that(text != NULL && (strstr(text, part) != NULL) == wanted, file, line,
                      "\"%s\" is %s \"%s\"", part, wanted ? "missing from" : "in", shown(text));
}

bool check_ok(bool succeeded, const char *what, const char *file, int line)
{
    return check_that(succeeded, file, line, "%s failed: %s", what, problem.text);
}

bool check_fails(bool succeeded, enum fault kind, const char *part, const char *what, const char *file,
                 int line)
{
    bool passed = check_that(!succeeded, file, line, "%s succeeded", what) &&
                  check_int(problem.kind, kind, "the fault", file, line) &&
                  check_has(problem.text, part, true, file, line);
    problem = (struct error){0};
    return passed;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *position)
{
    (void)info;
    (void)type;
    (void)position;
    return remove(path);
}

static void run_current(void)
{
    const struct test *test = tests;
    while (!text_is(test->suite.s, CU_get_current_suite()->pName) ||
           !text_is(test->name, CU_get_current_test()->pName))
        test++;
    const char *parent = getenv("TMPDIR");
    struct text scratch = text_of("%s/mqha-unit-XXXXXX", text_starts(parent, "/") ? parent : "/tmp");
    REQUIRE(CHECK(mkdtemp(scratch.s) != NULL && chdir(scratch.s) == 0));

    row.s[0] = '\0';
    problem = (struct error){0};
    unsigned before = CU_get_number_of_asserts();
    test->body();
    CHECK(CU_get_number_of_asserts() > before || skip_reason.s[0] != '\0');
    CHECK(chdir(source_root.s) == 0 && nftw(scratch.s, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

/* This replaces CUnit's own report, which knows no skip and would count one as a pass. */
static void report_test(CU_pTest test, CU_pSuite suite, CU_pFailureRecord failure)
{
    if (failure != NULL) {
        failures++;
        printf("FAILED: %s.%s\n", suite->pName, test->pName);
        for (; failure != NULL; failure = failure->pNext)
            printf("    %s:%u: %s\n", failure->strFileName, failure->uiLineNumber, failure->strCondition);
    } else if (skip_reason.s[0] != '\0') {
        skips++;
        printf("NOT RUN: %s.%s: %s\n", suite->pName, test->pName, skip_reason.s);
    } else {
        passes++;
    }
    skip_reason.s[0] = '\0';
}

int main(int argc, char **argv)
{
    spawn_prepare_process();
    setlogmask(LOG_MASK(LOG_EMERG)); /* keeps the tests out of the system log */
    setvbuf(stdout, NULL, _IONBF, 0);
    if (getcwd(source_root.s, sizeof source_root.s) == NULL || CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    CU_pSuite suite = NULL;
    for (const struct test *test = tests; test < tests + test_count; test++) {
        if (argc > 1 && text_index(test->suite.s, (const char *const *)argv + 1, (size_t)argc - 1) < 0)
            continue;
        if (suite == NULL || !text_is(suite->pName, test->suite.s))
            suite = must(CU_add_suite(test->suite.s, NULL, NULL));
        must(CU_add_test(suite, test->name, run_current));
    }
    CU_set_test_complete_handler(report_test);
    CU_run_all_tests();
    CU_cleanup_registry();
    printf("%d passed, %d failed, %d skipped\n", passes, failures, skips);
    return failures == 0 && passes + skips > 0 ? 0 : 1;
}
