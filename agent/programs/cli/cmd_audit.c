/* The audit trail, read back from the system's journal: a line for each command. */

#include <string.h>

#include "base/clock.h"
#include "core/qm.h"
#include "programs/cli/audit.h"
#include "programs/cli/terminal.h"
#include "state/journal/journald_field.h"
#include "system/broker/process.h"

#define LAST_DEFAULT 100
#define LAST_MAX 100000
#define FIELD_MAX 4096

/* {key, journald's field}. */
static const char *const FIELDS[][2] = {
    {"began", "MQHA_BEGAN"},
    {"user", "MQHA_USER"},
    {"user_source", "MQHA_USER_SOURCE"},
    {"sudo_user", "MQHA_SUDO_USER"},
    {"unit", "_SYSTEMD_UNIT"},
    {"node", "MQHA_NODE"},
    {"program", "SYSLOG_IDENTIFIER"},
    {"command", "MQHA_COMMAND"},
    {"arguments", "MQHA_ARGUMENTS"},
    {"qm", "MQHA_QM"},
    {"result", "MQHA_RESULT"},
    {"reason", "MQHA_REASON"},
};

/* For the caller to free; "" if the entry has none. */
static char *field(sd_journal *journal, const char *name)
{
    char *text = journald_field(journal, name, FIELD_MAX);
    for (char *c = text; *c != '\0'; c++)
        *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    return text;
}

static struct text short_field(sd_journal *journal, const char *name)
{
    AUTO_FREE char *text = field(journal, name);
    return text_of("%s", text);
}

static bool still_runs(sd_journal *journal)
{
    sd_id128_t boot;
    char now[SD_ID128_STRING_MAX];
    return sd_id128_get_boot(&boot) >= 0 &&
           text_is(sd_id128_to_string(boot, now), short_field(journal, "_BOOT_ID").s) &&
           process_alive((struct process){(pid_t)text_int_or(short_field(journal, "_PID").s, 0),
                                          text_int_or(short_field(journal, "MQHA_PROCESS_START").s, 0)});
}

static json_t *read_record(sd_journal *journal)
{
    json_t *record = must(json_object());
    for (size_t i = 0; i < COUNT(FIELDS); i++) {
        AUTO_FREE char *text = field(journal, FIELDS[i][1]);
        json_object_set_new(record, FIELDS[i][0], text[0] != '\0' ? json_string(text) : json_null());
    }
    uint64_t microseconds = 0;
    sd_journal_get_realtime_usec(journal, &microseconds);
    bool ended = !text_is(json_text(record, "result"), AUDIT_BEGUN);
    struct text time = clock_iso((int64_t)(microseconds / 1000));
    json_object_set_new(record, "ended", ended ? json_string(time.s) : json_null());
    json_object_set_new(record, "exit",
                        ended ? json_integer(text_int_or(short_field(journal, "MQHA_EXIT").s, FAULT_FAILED))
                              : json_null());
    if (!ended)
        json_put_text(record, "result", still_runs(journal) ? "running" : "interrupted");

    /* Anyone can write to the journal, but journald adds who did. Only a few commands work without root, and
     * their entries cannot be verified. */
    int64_t uid = text_int_or(short_field(journal, "_UID").s, -1);
    if (uid != 0) {
        struct actor actor = audit_actor(short_field(journal, "_AUDIT_LOGINUID").s, NULL, (uid_t)uid);
        json_put_text(record, "user", actor.name.s);
        json_put_text(record, "user_source", actor.source);
        json_object_set_new(record, "sudo_user", json_null());
        json_put_text(record, "began", time.s);
        bool possible = audit_needs_no_root(json_text(record, "command"));
        json_put_text(record, "result", possible ? "unverified" : AUDIT_REFUSED);
        if (!possible)
            json_put_int(record, "exit",
                         text_is(short_field(journal, "MQHA_EXIT").s, "2") ? FAULT_USAGE : FAULT_DENIED);
    }
    return record;
}

/* From the newest backwards, so that a command's end is met before its beginning. */
static json_t *gather(sd_journal *journal, size_t last, struct error *err)
{
    json_auto_t *records = must(json_array());
    json_auto_t *ended = must(json_object());
    int result = sd_journal_seek_tail(journal);
    while (result >= 0 && json_array_size(records) < last && (result = sd_journal_previous(journal)) > 0) {
        struct text process =
            text_of("%s %s %s %s", short_field(journal, "_BOOT_ID").s, short_field(journal, "_PID").s,
                    short_field(journal, "_UID").s, short_field(journal, "MQHA_BEGAN").s);
        if (!text_is(short_field(journal, "MQHA_RESULT").s, AUDIT_BEGUN))
            json_put_flag(ended, process.s, true);
        else if (json_object_del(ended, process.s) == 0)
            continue;
        json_array_append_new(records, read_record(journal));
    }
    if (result < 0)
        return FAIL_NULL(err, FAULT_FAILED, "cannot read the system's journal: %s", strerror(-result));
    json_t *oldest_first = must(json_array());
    for (size_t i = json_array_size(records); i-- > 0;)
        json_array_append(oldest_first, json_array_get(records, i));
    return oldest_first;
}

static void print_record(const json_t *record)
{
    const char *user = json_text(record, "user");
    const char *via =
        json_text(record, text_is(json_text(record, "user_source"), "process") ? "unit" : "sudo_user");
    const char *arguments = json_text(record, "arguments");
    const char *reason = json_text(record, "reason");
    say("%s  %s%s  %s  %s %s%s%s  %s%s%s", json_text(record, "began"), user,
        via[0] != '\0' && !text_is(via, user) ? text_of(" (%s)", via).s : "", json_text(record, "node"),
        json_text(record, "program"), json_text(record, "command"), arguments[0] != '\0' ? " " : "",
        arguments, json_text(record, "result"), reason[0] != '\0' ? ": " : "", reason);
}

bool op_audit(const struct options *options, struct error *err)
{
    int64_t last = LAST_DEFAULT;
    struct qm qm;
    if (GIVEN(options, OPT_LAST) && !text_to_int(options->value[OPT_LAST], 1, LAST_MAX, &last))
        return FAIL(err, FAULT_USAGE, "--last takes a number from 1 to %d", LAST_MAX);
    if (GIVEN(options, OPT_QM) && !qm_set_name(&qm, options->value[OPT_QM], err))
        return false;
    __attribute__((cleanup(sd_journal_closep))) sd_journal *journal = NULL;
    int result = sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY);
    if (result >= 0)
        result = sd_journal_add_match(journal, "MESSAGE_ID=" AUDIT_MESSAGE_ID, 0);
    if (result >= 0 && GIVEN(options, OPT_QM))
        result = sd_journal_add_match(journal, text_of("MQHA_QM=%s", qm.name).s, 0);
    if (result < 0)
        return FAIL(err, FAULT_UNAVAILABLE, "cannot open the system's journal: %s", strerror(-result));
    json_auto_t *records = gather(journal, (size_t)last, err);
    return records != NULL &&
           say_list(options, records, print_record, "The journal of this appliance has no such command.");
}
