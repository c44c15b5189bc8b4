#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "addons/notify/script.h"
#include "base/file.h"
#include "state/journal/journal.h"
#include "state/settings.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define DETAIL "$(touch x); 'a' \"b\""

static enum script_result run(const char *text, mode_t mode, int deadline_ms)
{
    struct notice notice = notice_make(NOTICE_WAITING, (struct notice_fields){.qm = "QM1", .detail = DETAIL});
    json_auto_t *record = journal_record(&notice, 7, 1769851800250);
    json_put_text(record, "journal", "mqhad");
    CHECK_OK(file_write("on notice", text, mode, &problem));
    return script_run("./on notice", record, deadline_ms, &problem);
}

TEST(it_gets_the_fields_and_the_record)
{
    CHECK_INT(run("#!/bin/sh\nenv >env; echo \"n=$#\" >>env; cat >in\n", 0700, 60000), SCRIPT_DONE);
    AUTO_FREE char *environment = must(file_read("env", NULL));
    static const char *const lines[] = {"MQHA_ID=MQHA1012S\n",
                                        "MQHA_SEVERITY=severe\n",
                                        "MQHA_SUBJECT=waiting:QM1\n",
                                        "MQHA_QM=QM1\n",
                                        "MQHA_NODE=\n",
                                        "MQHA_INTERFACE=\n",
                                        "MQHA_SEQ=7\n",
                                        "MQHA_JOURNAL=mqhad\n",
                                        "MQHA_TIME=2026-01-31T09:30:00.250Z\n",
                                        "here: " DETAIL "\n",
                                        "n=0\n"};
    for (size_t i = 0; i < COUNT(lines); i++)
        CHECK_HAS(environment, lines[i]);
    AUTO_FREE char *input = must(file_read("in", NULL));
    json_auto_t *record = json_loads(input, 0, NULL);
    CHECK(text_ends(input, "}\n") && text_ends(json_text(record, "text"), DETAIL) && !file_exists("x"));
}

TEST(failures_name_their_cause)
{
    static const struct {
        const char *text;
        mode_t mode;
        enum script_result result;
        const char *cause;
    } rows[] = {
        {"#!/bin/sh\nexit 3\n", 0755, SCRIPT_FAILED, "ended with status 3"},
        {"#!/bin/sh\nkill $$\n", 0755, SCRIPT_FAILED, "signal 15"},
        {"#!/bin/sh\n", 0644, SCRIPT_NOT_RUN, "chmod 755"},
        {"#!/bin/sh\n", 0775, SCRIPT_NOT_RUN, "chmod 755"},
        {"#!/bin/sh\r\n", 0755, SCRIPT_NOT_RUN, "no BOM or CR"},
        {"true\n", 0755, SCRIPT_NOT_RUN, "#!/bin/sh"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].cause);
        CHECK_INT(run(rows[i].text, rows[i].mode, 60000), rows[i].result);
        CHECK_HAS(problem.text, rows[i].cause);
    }
    CHECK_INT(script_run("./absent", NULL, 1000, &problem), SCRIPT_NOT_RUN);
    CHECK_HAS(problem.text, "No such file");
    CHECK_INT(script_run("/", NULL, 1000, &problem), SCRIPT_NOT_RUN);
}

TEST(one_that_hangs_is_killed_with_its_children)
{
    /* The script and its child inherit the pipe, which therefore ends only when both have. */
    int ends[2];
    REQUIRE(CHECK(pipe(ends) == 0));
    CHECK_INT(run("#!/bin/sh\ntrap '' TERM\nsleep 600 &\nwait\n", 0755, 1000), SCRIPT_FAILED);
    CHECK_HAS(problem.text, "did not finish within 1 s");
    close(ends[1]);
    CHECK_INT(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 30000), 1);
    close(ends[0]);
}

TEST(settings)
{
    struct settings settings;
    put_file("f", "[Notices]\r\nScript = \"/etc/On notice\"\r\nscript_timeout = 5\r\n");
    CHECK_OK(settings_read("f", &settings, &problem));
    CHECK(text_is(settings.script, "/etc/On notice") && settings.script_timeout == 5);
    put_file("f", "[notices]\nscript =\n");
    CHECK(settings_read("f", &settings, NULL) && settings.script[0] == '\0');
    put_file("f", "[notices]\nscript = logger hello\n");
    CHECK_FAILS(settings_read("f", &settings, &problem), FAULT_USAGE, "a path that starts with /");
    put_file("f", "[notices]\nscript_timeout = 0\n");
    CHECK_FAILS(settings_read("f", &settings, &problem), FAULT_USAGE, "1 to 3600");
}
