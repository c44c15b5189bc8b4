#include <string.h>

#include "core/last_notice.h"
#include "tests/unit/check.h"

static const struct notice_fields FIELDS = {"QM1", "beta", "eth9", "why"};

/* Operators' alert rules match on these. */
static const char *const APPLIANCE[][2] = {
    {"AMQ3596S", "HA status for queue manager QM1 is 'Partitioned'"},
    {"AMQ3591W", "HA status for queue manager QM1 is 'This appliance in standby mode'"},
    {"AMQ3590W", "HA status for queue manager QM1 is 'Secondary appliance in standby mode'"},
    {"AMQ3592E", "HA status for queue manager QM1 is 'Inconsistent'"},
    {"AMQ3597E", "HA status for queue manager QM1 is 'Secondary appliance unavailable'"},
    {"AMQ3594E", "HA status for queue manager QM1 is 'Remote appliance unavailable'"},
    {"AMQ3598W", "HA status for queue manager QM1 is 'Synchronization in progress'"},
    {"AMQ3595W", "HA status for queue manager QM1 is 'Inactive'"},
    {"AMQ3599I", "HA status for queue manager QM1 is 'Normal'"},
    {"AMQ3902I", "HA role for queue manager QM1 is primary"},
    {"AMQ3903I", "HA role for queue manager QM1 is secondary"},
    {"AMQ3569I", "HA role for queue manager QM1 is none"},
    {"AMQ3576E", "HA replication to remote appliance 'beta' for queue manager 'QM1' using interface 'eth9' "
                 "is unavailable"},
    {"AMQ3577I",
     "HA replication to remote appliance 'beta' for queue manager 'QM1' using interface 'eth9' is available"},
    {"AMQ3904E",
     "HA heartbeat connection to secondary appliance 'beta' using interface 'eth9' is unavailable"},
    {"AMQ3905I", "HA heartbeat connection to secondary appliance 'beta' using interface 'eth9' is available"},
    {"AMQ3906S", "HA secondary appliance 'beta' is unavailable"},
    {"AMQ3907I", "HA secondary appliance 'beta' is available"},
    {"AMQ3911W", "HA group suspended on the local appliance"},
    {"AMQ3910W", "HA group suspended on remote appliance 'beta'"},
    {"AMQ3909I", "HA group resumed on the local appliance"},
    {"AMQ3908I", "HA group resumed on remote appliance 'beta'"},
    {"AMQ3912I", "HA preferred appliance for queue manager QM1 is 'beta'"},
    {"AMQ3913I", "HA control for queue manager QM1 is enabled"},
};

TEST(the_appliances_notices_word_for_word)
{
    for (size_t i = 0; i < COUNT(APPLIANCE); i++) {
        check_row("%s", APPLIANCE[i][0]);
        CHECK_TEXT(notice_make(catalogue_find(APPLIANCE[i][0]), FIELDS).text, APPLIANCE[i][1]);
    }
    CHECK_INT(catalogue_find("AMQ0000I"), NOTICE_NONE);
}

TEST(every_other_id_is_our_own_and_unique)
{
    int borrowed = 0;
    for (enum notice_kind kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++) {
        const char *id = catalogue_entry(kind)->id;
        check_row("%s", id);
        CHECK_INT(catalogue_find(id), kind);
        if (text_starts(id, "AMQ"))
            borrowed++;
        else
            CHECK(text_starts(id, "MQHA") && strlen(id) == 9 && strspn(id + 4, "0123456789") == 4 &&
                  strchr("IWES", id[8]) != NULL);
        CHECK_LACKS(notice_make(kind, FIELDS).text, "{");
    }
    CHECK_INT(borrowed, 24);
}

TEST(the_longest_names_fit)
{
    struct text qm = text_of("%048d", 1);
    struct text node = text_of("%064d", 2);
    struct text detail = text_of("%0383d", 3);
    struct notice_fields fields = {qm.s, node.s, "0123456789abcde", detail.s};
    for (enum notice_kind kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++) {
        check_row("%s", catalogue_entry(kind)->id);
        struct notice notice = notice_make(kind, fields);
        CHECK(strlen(notice.subject) + 1 < sizeof notice.subject);
        if (kind != NOTICE_FORCED && kind != NOTICE_FELL_BACK) /* their detail is a time */
            CHECK(strlen(notice.text) + 1 < sizeof notice.text);
    }
}

TEST(severity_and_fields)
{
    CHECK_TEXT(notice_severity(STATUS_NORMAL), "info");
    CHECK_TEXT(notice_severity(STATUS_INACTIVE), "warning");
    CHECK_TEXT(notice_severity(STATUS_INCONSISTENT), "error");
    CHECK_TEXT(notice_severity(STATUS_PARTITIONED), "severe");
    struct notice notice = notice_make(NOTICE_HEARTBEAT_DOWN, FIELDS);
    CHECK_TEXT(text_of("%s|%s|%s|%s", notice.subject, notice.qm, notice.node, notice.interface).s,
               "heartbeat:eth9||beta|eth9");
}

TEST(said_forgets_the_subject_spoken_of_longest_ago)
{
    static struct last_notices last_notices;
    CHECK(last_notice_record(&last_notices, NOTICE_PREFERRED, "kept", "alpha"));
    CHECK(!last_notice_record(&last_notices, NOTICE_PREFERRED, "kept", "alpha"));
    for (int i = 1; i < LAST_NOTICES_MAX; i++)
        last_notice_record(&last_notices, NOTICE_PRIMARY, text_of("%d", i).s, "");
    CHECK(last_notice_record(&last_notices, NOTICE_PREFERRED, "kept", "beta"));
    CHECK(last_notice_record(&last_notices, NOTICE_PRIMARY, "one more", ""));
    CHECK_INT(last_notice_last(&last_notices, "kept"), NOTICE_PREFERRED);
    CHECK_INT(last_notice_last(&last_notices, "1"), NOTICE_NONE);
    CHECK_INT(last_notice_last(&last_notices, "2"), NOTICE_PRIMARY);
}
