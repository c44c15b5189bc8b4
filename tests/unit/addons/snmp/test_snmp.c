#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "addons/snmp/values.h"
#include "addons/snmp/view.h"
#include "base/file.h"
#include "core/alarm.h"
#include "state/journal/journal.h"
#include "state/settings.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define ROOT "1.3.6.1.4.1.32473"
#define OF_QM1 ".3.81.77.49"

static const char STATUS[] =
    "{\"nodes\": [{\"state\": \"Online\"}, {\"state\": \"Standby\"}], \"peer\": \"available\", \"fencing\": "
    "false,"
    " \"heartbeats\": [{\"state\": \"available\"}, {\"state\": \"unavailable\"}],"
    " \"replication\": {\"state\": \"available\"}, \"witness\": {\"state\": \"unavailable\"},"
    " \"can_fail_over\": false, \"checked\": \"then\", \"findings\": [{\"severity\": \"warning\", "
    "\"problem\": \"w\"},"
    " {\"severity\": \"error\", \"problem\": \"e1\", \"fix\": \"f1\"}, {\"severity\": \"error\"}],"
    " \"qms\": {\"QM1\": {\"name\": \"QM1\", \"status\": \"Synchronization in progress\", \"status_id\": "
    "\"AMQ3598W\","
    " \"role\": \"Primary\", \"control\": \"Enabled\", \"preferred\": \"beta\", \"in_sync\": false, "
    "\"frozen\": false,"
    " \"sync_percent\": 99.9, \"out_of_sync_bytes\": 1025, \"volume_percent\": 0, \"can_fail_over\": null,"
    " \"local\": {\"node\": \"alpha\", \"role\": \"Primary\", \"disk\": \"UpToDate\", \"running\": true, "
    "\"blocked\": true},"
    " \"remote\": {\"node\": \"beta\", \"disk\": \"Inconsistent\", \"blocked\": true}}}}";

static struct object_id root(void)
{
    struct object_id id;
    CHECK_OK(oid_parse_root(ROOT, &id, &problem));
    return id;
}

/* A line for each value: its OID below ROOT.1, its name and its value. */
static char *lines_of(struct values values)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    const struct value *value = values_from(&values, &(struct object_id){0}, false);
    for (size_t i = 0; i < values.count; i++, value = values_from(&values, &value->id, false)) {
        if (!CHECK(value == &values.all[i] && values_from(&values, &value->id, true) == value))
            break;
        fprintf(out, "\n%s %s=%s;", oid_text(&value->id).s + strlen(ROOT ".1."), value->object->name,
                value->text != NULL ? value->text : text_of("%ld", value->number).s);
    }
    CHECK(value == NULL);
    fclose(out);
    values_free(&values);
    return text;
}

static char *walk(const char *status_text)
{
    static struct definitions all = {.count = 3};
    all.qms[0] = all.qms[1] = all.qms[2] = QM1;
    TEXT_FORMAT(all.qms[0].name, "%0*d", QM_NAME_MAX, 0);
    TEXT_COPY(all.qms[2].name, "ALONE");
    all.qms[2].replicated = false;
    json_auto_t *json = status_text != NULL ? must(json_loads(status_text, 0, NULL)) : NULL;
    AUTO_REPORT struct pair_report *status = json != NULL ? report_from_json(json) : NULL;
    json_auto_t *view = view_build(&(struct view_sources){"alpha", &GROUP, "gamma", &all, status});
    struct object_id id = root();
    return lines_of(values_of_view(&id, view));
}

static void check_lines(const char *text, const char *const *lines)
{
    for (; *lines != NULL; lines++)
        CHECK_HAS(text, text_of("\n%s;", *lines).s);
}

#define CHECK_LINES(text, ...) check_lines(text, (const char *const[]){__VA_ARGS__, NULL})

TEST(a_walk_follows_the_status)
{
    AUTO_FREE char *text = walk(STATUS);
    CHECK_LINES(text, "1.2.0 mqhaHost=alpha", "1.3.0 mqhaDaemon=1", "1.4.0 mqhaPeer=1",
                "1.5.0 mqhaCanFailOver=2", "1.7.0 mqhaErrors=2", "1.8.0 mqhaWarnings=1",
                "1.9.0 mqhaProblem=e1", "1.10.0 mqhaFix=f1");
    CHECK_LINES(text, "2.1.3" OF_QM1 " mqhaQmStatus=3598", "2.1.5" OF_QM1 " mqhaQmRole=1",
                "2.1.6" OF_QM1 " mqhaQmRunning=1", "2.1.7" OF_QM1 " mqhaQmControl=1",
                "2.1.8" OF_QM1 " mqhaQmPreferred=2", "2.1.9" OF_QM1 " mqhaQmBlocked=4",
                "2.1.10" OF_QM1 " mqhaQmCanFailOver=0", "2.1.11" OF_QM1 " mqhaQmInSync=2",
                "2.1.12" OF_QM1 " mqhaQmSyncPercent=99", "2.1.13" OF_QM1 " mqhaQmOutOfSync=2",
                "2.1.14" OF_QM1 " mqhaQmVolumePercent=0", "2.1.17" OF_QM1 " mqhaQmLocalDisk=1",
                "2.1.18" OF_QM1 " mqhaQmRemoteDisk=4");
    CHECK_LINES(text, "3.1.2.2 mqhaNodeName=beta", "3.1.3.3 mqhaNodeKind=3", "3.1.4.1 mqhaNodeState=1",
                "3.1.4.2 mqhaNodeState=2", "3.1.4.3 mqhaNodeState=3", "4.1.3.3 mqhaLinkKind=2",
                "4.1.4.1 mqhaLinkState=1", "4.1.4.2 mqhaLinkState=2", "4.1.4.3 mqhaLinkState=1");
    CHECK_LACKS(text, "ALONE");
}

TEST(an_outage_has_its_cause_and_its_fix)
{
    AUTO_FREE char *text = walk(
        "{\"qms\": {\"QM1\": {\"name\": \"QM1\", \"dropped\": \"slow\", \"remote\": {\"disk_stalled\": true},"
        " \"clients\": {\"served\": false, \"cause\": \"space\", \"reason\": \"full\", \"fix\": "
        "\"grow\"}}}}");
    CHECK_LINES(text, "2.1.23" OF_QM1 " mqhaQmServed=2", "2.1.24" OF_QM1 " mqhaQmOutageCause=space",
                "2.1.25" OF_QM1 " mqhaQmOutageReason=full", "2.1.26" OF_QM1 " mqhaQmOutageFix=grow",
                "2.1.27" OF_QM1 " mqhaQmTurnsAway=2", "2.1.28" OF_QM1 " mqhaQmDropped=slow",
                "2.1.29" OF_QM1 " mqhaQmDiskStalled=2");
}

TEST(without_the_daemon_the_rows_stay_and_are_unknown)
{
    AUTO_FREE char *text = walk(NULL);
    CHECK_LINES(text, "1.3.0 mqhaDaemon=2", "1.4.0 mqhaPeer=0", "1.5.0 mqhaCanFailOver=0",
                "1.7.0 mqhaErrors=-1", "2.1.2" OF_QM1 " mqhaQmName=QM1", "2.1.3" OF_QM1 " mqhaQmStatus=0",
                "2.1.4" OF_QM1 " mqhaQmStatusText=Unknown", "2.1.6" OF_QM1 " mqhaQmRunning=0",
                "2.1.14" OF_QM1 " mqhaQmVolumePercent=-1", "3.1.2.3 mqhaNodeName=gamma",
                "3.1.4.1 mqhaNodeState=0", "4.1.2.3 mqhaLinkInterface=eth21", "4.1.4.3 mqhaLinkState=0");
}

TEST(a_source_that_the_daemon_has_lost_is_unknown)
{
    AUTO_FREE char *text =
        walk("{\"qms\": {\"QM1\": {\"name\": \"QM1\", \"role\": \"Unknown\", \"control\": \"Unknown\","
             " \"in_sync\": false, \"out_of_sync_bytes\": 8796093022208}}}");
    CHECK_LINES(text, "2.1.6" OF_QM1 " mqhaQmRunning=0", "2.1.8" OF_QM1 " mqhaQmPreferred=0",
                "2.1.11" OF_QM1 " mqhaQmInSync=0", "2.1.13" OF_QM1 " mqhaQmOutOfSync=2147483647");
}

static int number_of(enum syntax syntax, const char *name)
{
    for (int i = 0; CONVENTIONS[syntax].labels[i] != NULL; i++)
        if (strcasecmp(CONVENTIONS[syntax].labels[i], name) == 0)
            return i;
    return -1;
}

TEST(each_state_has_the_number_of_its_label)
{
    for (enum node_state state = NODE_UNKNOWN; state <= NODE_OFFLINE; state++)
        CHECK_INT(state, number_of(SYNTAX_NODE_STATE, report_node_state_name(state)));
    for (enum link_state state = LINK_UNKNOWN; state <= LINK_UNUSED; state++)
        CHECK_INT(state, number_of(SYNTAX_PRESENCE, report_link_state_name(state)));
    for (enum control control = CONTROL_UNKNOWN; control <= CONTROL_DISABLED; control++)
        CHECK_INT(control, number_of(SYNTAX_CONTROL, report_control_name(control)));
    CHECK_INT(ANSWER_YES, number_of(SYNTAX_FLAG, "yes"));
    CHECK_INT(ANSWER_NO, number_of(SYNTAX_FLAG, "no"));
    for (enum disk disk = DISK_UNKNOWN; disk <= DISK_UP_TO_DATE; disk++) {
        const char *role = role_name(disk % (ROLE_PRIMARY + 1));
        AUTO_FREE char *text = walk(text_of("{\"qms\": {\"QM1\": {\"name\": \"QM1\", \"role\": \"%s\", "
                                            "\"local\": {\"role\": \"%s\", \"disk\": \"%s\"}}}}",
                                            role, role, disk_name(disk))
                                        .s);
        CHECK_HAS(text, text_of(OF_QM1 " mqhaQmRole=%d;", number_of(SYNTAX_ROLE, role)).s);
        CHECK_HAS(text, text_of(OF_QM1 " mqhaQmLocalDisk=%d;", number_of(SYNTAX_DISK, disk_name(disk))).s);
    }
}

TEST(a_trap_has_each_field_apart)
{
    struct notice notice =
        notice_make(NOTICE_REPLICATION_DOWN, (struct notice_fields){"QM1", "beta", "eth21", NULL});
    json_auto_t *record = journal_record(&notice, 42, 1769851800250);
    struct object_id id = root();
    struct object_id trap = values_trap_id(&id, record);
    CHECK_TEXT(oid_text(&trap).s, ROOT ".0.3576");
    AUTO_FREE char *text = lines_of(values_of_notice(&id, record));
    CHECK_LINES(text, "5.1.0 mqhaNoticeId=AMQ3576E", "5.2.0 mqhaNoticeSeverity=3", "5.3.0 mqhaNoticeQm=QM1",
                "5.4.0 mqhaNoticeNode=beta", "5.5.0 mqhaNoticeInterface=eth21", "5.7.0 mqhaNoticeSequence=42",
                "5.8.0 mqhaNoticeTime=2026-01-31T09:30:00.250Z", "5.9.0 mqhaNoticeSubject=replication:QM1");
    CHECK_HAS(text, notice.text);

    char longer[SNMP_TEXT_MAX + 8];
    TEXT_FORMAT(longer, "%0*d\303\251", SNMP_TEXT_MAX - 1, 1);
    json_put_text(record, "text", longer);
    AUTO_FREE char *cut = lines_of(values_of_notice(&id, record));
    CHECK_HAS(cut, "0001;");
}

TEST(no_two_notices_have_the_same_number)
{
    bool taken[10000] = {[0] = true};
    for (enum notice_kind kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++) {
        check_row("%s", catalogue_entry(kind)->id);
        uint32_t number = schema_notice_number(catalogue_entry(kind)->id);
        CHECK(!taken[number]);
        taken[number] = true;
    }
}

TEST(the_mib_has_a_trap_for_every_notice)
{
    AUTO_FREE char *mib = NULL;
    size_t size;
    FILE *out = must(open_memstream(&mib, &size));
    struct object_id id = root();
    mib_print(out, &id);
    fclose(out);
    CHECK_HAS(mib, "::= { enterprises 32473 }");
    CHECK_HAS(mib, "thisApplianceInStandbyMode(3591)");
    for (enum notice_kind kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++) {
        const char *name = catalogue_entry(kind)->id;
        check_row("%s", name);
        const char *trap = strstr(mib, text_of("\nmqha%s NOTIFICATION-TYPE", name).s);
        CHECK(trap != NULL &&
              text_starts(strstr(trap, "::="), text_of("::= { mqhaTraps %.4s }", name + strlen(name) - 5).s));
    }
}

TEST(roots)
{
    struct object_id id;
    CHECK(oid_parse_root("", &id, NULL) && text_is(oid_text(&id).s, SNMP_DEFAULT_ROOT));
    CHECK(oid_parse_root("." ROOT, &id, NULL) && text_is(oid_text(&id).s, ROOT));
    static const char *const wrong[] = {
        "1.3.6.1.4.1", "1.3.6.1.2.1.1", ROOT ".",           ROOT "..1",
        ROOT ".-1",    ROOT "x",        ROOT ".2147483648", ROOT ".1.1.1.1.1.1.1.1.1.1.1.1.1.1.1.1"};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        check_row("%s", wrong[i]);
        put_file("f", text_of("[snmp]\nroot_oid = %s\n", wrong[i]).s);
        CHECK_FAILS(settings_read("f", &(struct settings){0}, &problem), FAULT_USAGE,
                    "not an enterprise's OID");
    }
}
