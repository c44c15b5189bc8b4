#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "ops/doctor/bundle.h"
#include "tests/unit/check.h"

#define CALL "log_open(\""

static bool collected(const char *tag)
{
    for (const char *const *word = DOCTOR_BUNDLE_OWN_LOG; *word != NULL; word++)
        if (text_is(*word, text_of("--identifier=%s", tag).s))
            return true;
    return false;
}

TEST(the_bundle_has_the_log_of_every_program)
{
    glob_t sources;
    const char *pattern = "{agent/*,agent/*/*,resource-agents,kmod-hooks}/*.c";
    REQUIRE(CHECK(glob(source_path(pattern).s, GLOB_BRACE, NULL, &sources) == 0));
    for (size_t i = 0; i < sources.gl_pathc; i++) {
        AUTO_FREE char *text = must(file_read(sources.gl_pathv[i], NULL));
        for (const char *at = text; (at = strstr(at, CALL)) != NULL;) {
            at += strlen(CALL);
            struct text tag = text_of("%.*s", (int)strcspn(at, "\""), at);
            check_that(collected(tag.s), __FILE__, __LINE__, "DOCTOR_BUNDLE_OWN_LOG lacks %s", tag.s);
        }
    }
    globfree(&sources);
    CHECK(collected("mqha-worker"));
}
