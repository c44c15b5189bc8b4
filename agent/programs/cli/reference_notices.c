/* The reference's pages about what mqha reports: notices, doctor's checks and the causes of an outage. */
#include "base/page.h"
#include "base/paths.h"
#include "core/alarm.h"
#include "core/outage.h"
#include "core/timing.h"
#include "ops/doctor/finding.h"
#include "programs/cli/reference.h"
#include "state/journal/journal.h"
#include "state/journal/syslog.h"

static void write_catalogue(struct page *page)
{
    page_table(page, CELLS("Id", "Subject", "Text", "Cleared by"));
    for (enum notice_kind kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++) {
        struct notice notice = notice_make(kind, (struct notice_fields){"QM", "NODE", "IFACE", "DETAIL"});
        struct text ends = alarm_cleared_by(kind);
        page_row(page, CELLS(catalogue_entry(kind)->id, notice.subject, notice.text,
                             alarm_is(kind) && ends.s[0] == '\0' ? "Nothing" : ends.s));
    }
}

void reference_notices(struct page *page, const void *context)
{
    (void)context;
    page_text(
        page,
        "`AMQ` ids and their texts are those of the IBM MQ Appliance. Match notices by id, because a release "
        "may reword an `MQHA` text. The id's last letter is its severity: I (info), W (warning), E (error) "
        "or "
        "S (severe), which are syslog's notice, warning, err and crit. All but I are alarms, and the "
        "runbooks "
        "name each of those.\n"
        "A notice replaces the last on its subject from the same node, and is given only if it differs from "
        "that one, also across a restart of mqhad. So the last on each subject is the present state. The end "
        "of a problem is reported only if the problem was. An alarm that nothing clears tells of a single "
        "event. Changes that begin and end while mqhad is down are not reported.\n"
        "The statuses come first. A queue manager has the first that holds; if none does, as during DRBD's "
        "handshake, it keeps the one that it had. The two nodes can differ.");
    write_catalogue(page);
    page_text(
        page,
        "MQHA1010S, MQHA1012S, MQHA1050E and MQHA1080E are given once the condition has lasted %d s, and not "
        "again when its reason changes. MQHA1051I is also given when a witness is first heard, and MQHA1081I "
        "when the name is removed or the queue manager leaves the node. Deleting a queue manager gives "
        "AMQ3576E, which MQHA1003I then ends.\n"
        "MQHA1030W is given on the primary at 85%% full, and MQHA1031I below 80%%; MQHA1212W and MQHA1213I "
        "likewise. MQHA1060E follows %d s without a link, MQHA1061I %d s with one, and MQHA1070E %d s "
        "without "
        "progress. MQHA1043I is given where the verification was run.\n"
        "Contenders, routers, disaster recovery and the notice script have journals of their own. A "
        "contender "
        "also gives the notices of its role, its broker's failures and its DNS name. MQHA1110W and MQHA1111W "
        "are in no journal, and have the number 0.",
        ALARM_AFTER_MS / 1000, CARRIER_LOST_MS / 1000, CARRIER_BACK_MS / 1000, RESYNC_STALL_MS / 1000);
    page_heading(page, "In journald");
    page_text(
        page,
        "`MESSAGE` is `ID: text`, and `MESSAGE_ID` is `" NOTICE_MESSAGE_ID
        "`. The other fields are `MQHA_ID`, "
        "`MQHA_SEVERITY`, `MQHA_SUBJECT` and `MQHA_SEQ`, and `MQHA_QM`, `MQHA_NODE` and `MQHA_INTERFACE` if "
        "the text names one. Without journald, the text goes to syslog.");
    page_heading(page, "The journal");
    page_text(
        page,
        "`" JOURNAL_DIR
        "/notices.jsonl` has the records of `mqha events --json`, each synced as it is written. "
        "Its first line is a header: `format` (1), `after` (the last number before this file) and `latest` "
        "(the last record on each subject). After %d MiB it becomes `notices.1.jsonl`, replacing the one "
        "before.\n"
        "A torn last line is dropped, and a damaged one skipped. The file's space is reserved in advance. If "
        "a "
        "write still fails, up to %d notices wait in memory; beyond that the oldest are lost, and leave a "
        "gap "
        "in the numbers.",
        JOURNAL_FILE_BYTES >> 20, JOURNAL_BACKLOG_MAX);
}

void reference_doctor(struct page *page, const void *context)
{
    (void)context;
    page_heading(page, "Checks");
    page_text(
        page,
        "mqhad has these made every 15 minutes, and 15 s after the last change to the pair, the packages, "
        "`/boot`, the users, the enabled units or the configuration files. While a queue manager is "
        "Partitioned, or MQHA1090E stands, they are made every minute. One run serves both nodes, at a low "
        "priority, and none begins during a takeover.\n"
        "`can_fail_over` combines the last result with the state at this moment, so it is false at once when "
        "the peer is lost. It is null until the first run, and if a run gives no result within a minute, or "
        "none has for 17 minutes.\n"
        "Both nodes raise MQHA1090E once two runs at least %d s apart have found the same error of this "
        "table, unless one of the next table holds.",
        FAULT_STANDS_MS / 1000);
    finding_describe(page, false);
    page_text(
        page,
        "`next-kernel` is an error although the node could take over until it reboots. The next kernel is "
        "the "
        "one that GRUB's `next_entry`, `saved_entry` or `default` names by its release, or else the newest "
        "`/boot/vmlinuz-*`, or else the running one. Entries chosen by number, other boot loaders and "
        "signatures are not checked. Its module is whichever `depmod` has listed.\n"
        "A broker's version is that of its package, without epoch and revision, or else the one in its path. "
        "For `min_version` the program itself is asked, if its profile says how.");
    page_heading(page, "Checks that have notices of their own");
    finding_describe(page, true);
    page_heading(page, "Why clients are not served");
    page_text(
        page,
        "The cause is the same word in JSON, SNMP and the metrics, and is `none` while they are served. "
        "NODE is the one at fault, or else the primary.");
    page_table(page, CELLS("Cause", "Meaning", "What to do"));
    for (enum outage cause = 0; cause < OUTAGE_KINDS; cause++)
        if (cause != OUTAGE_NONE)
            page_row(page, CELLS(outage_name(cause), outage_reason(cause, "QM", "NODE").s,
                                 outage_fix(cause, "QM", "NODE").s));
}
