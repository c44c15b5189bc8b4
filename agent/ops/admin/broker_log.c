#include "ops/admin/broker_log.h"

#include <string.h>

#include "state/journal/journald_field.h"

#define LINE_BYTES_MAX 2048

/* Anyone can use the broker's tag. journald tells who did: the supervisor, or a stand-alone broker's unit. */
static int select_broker(sd_journal *journal, const struct qm *qm)
{
    struct text tag = text_of("SYSLOG_IDENTIFIER=mqha-%s", qm->id);
    const struct text sources[] = {text_of("_UID=0"), text_of("_SYSTEMD_UNIT=mqha-qm@%s.service", qm->id)};
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT(sources); i++)
        if ((result = sd_journal_add_match(journal, tag.s, 0)) >= 0 &&
            (result = sd_journal_add_match(journal, sources[i].s, 0)) >= 0)
            result = sd_journal_add_disjunction(journal);
    return result;
}

/* A client's text may be in it, so nothing is left that steers a terminal. */
static json_t *read_line(sd_journal *journal)
{
    AUTO_FREE char *text = journald_field(journal, "MESSAGE", LINE_BYTES_MAX);
    text_blank_controls(text);
    uint64_t microseconds = 0;
    sd_journal_get_realtime_usec(journal, &microseconds);
    json_t *line = must(json_pack("{sI}", "time_ms", (json_int_t)(microseconds / 1000)));
    json_put_text(line, "text", text);
    return line;
}

/* Leaves the journal on the first line to give. 0 if there is none. */
static int seek(sd_journal *journal, const char *cursor, size_t count)
{
    int result = cursor[0] != '\0' ? sd_journal_seek_cursor(journal, cursor) : sd_journal_seek_tail(journal);
    if (result < 0)
        return result;
    if (cursor[0] == '\0')
        return sd_journal_previous_skip(journal, count);
    result = sd_journal_next(journal);
    return result > 0 && sd_journal_test_cursor(journal, cursor) > 0 ? sd_journal_next(journal) : result;
}

json_t *broker_log_read(const struct qm *qm, const char *cursor, size_t count, struct error *err)
{
    __attribute__((cleanup(sd_journal_closep))) sd_journal *journal = NULL;
    json_auto_t *log = must(json_pack("{s[]}", "lines"));
    json_t *lines = json_object_get(log, "lines");
    json_put_text(log, "cursor", cursor);
    int result = sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY);
    if (result >= 0 && (result = select_broker(journal, qm)) >= 0)
        result = seek(journal, cursor, count);
    for (; result > 0 && json_array_size(lines) < count; result = sd_journal_next(journal)) {
        AUTO_FREE char *here = NULL;
        json_array_append_new(lines, read_line(journal));
        if (sd_journal_get_cursor(journal, &here) >= 0)
            json_put_text(log, "cursor", here);
    }
    return result >= 0
               ? json_incref(log)
               : FAIL_NULL(err, FAULT_FAILED, "cannot read the system's journal: %s", strerror(-result));
}
