#include "state/journal/syslog.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

/* Where it is missing, libsystemd drops the message and reports success. */
#define JOURNALD_SOCKET "/run/systemd/journal/socket"

bool journald_send(const char *const (*fields)[2], size_t count)
{
    struct iovec *parts = must(calloc(count, sizeof *parts));
    int used = 0;
    for (size_t i = 0; i < count; i++) {
        char *line;
        if (fields[i][1][0] != '\0' && asprintf(&line, "%s=%s", fields[i][0], fields[i][1]) >= 0)
            parts[used++] = (struct iovec){line, strlen(line)};
    }
    /* The parentheses keep out the macro, which would add this file's name and line. */
    bool sent = file_exists(JOURNALD_SOCKET) && (sd_journal_sendv)(parts, used) >= 0;
    while (used > 0)
        free(parts[--used].iov_base);
    free(parts);
    return sent;
}

static bool tell_journald(const struct notice *notice, int64_t number, int priority, const char *message)
{
    struct text level = text_of("%d", priority);
    struct text facility = text_of("%d", LOG_FAC(LOG_DAEMON));
    struct text pid = text_of("%d", getpid());
    struct text sequence = text_of("%" PRId64, number);
    const char *const fields[][2] = {
        {"MESSAGE", message},
        {"MESSAGE_ID", NOTICE_MESSAGE_ID},
        {"PRIORITY", level.s},
        {"SYSLOG_FACILITY", facility.s},
        {"SYSLOG_PID", pid.s},
        {"MQHA_ID", catalogue_entry(notice->kind)->id},
        {"MQHA_SEVERITY", notice_severity(notice->kind)},
        {"MQHA_SUBJECT", notice->subject},
        {"MQHA_QM", notice->qm},
        {"MQHA_NODE", notice->node},
        {"MQHA_INTERFACE", notice->interface},
        {"MQHA_SEQ", sequence.s},
    };
    return journald_send(fields, COUNT(fields));
}

int64_t notice_log(struct journal *journal, const struct notice *notice, int64_t wall)
{
    const char *id = catalogue_entry(notice->kind)->id;
    int priority = text_ends(id, "S")   ? LOG_CRIT
                   : text_ends(id, "E") ? LOG_ERR
                   : text_ends(id, "W") ? LOG_WARNING
                                        : LOG_NOTICE;
    char message[sizeof notice->text + 16];
    TEXT_FORMAT(message, "%s: %s", id, notice->text);
    int64_t number = journal_add(journal, notice, wall);
    if (!tell_journald(notice, number, priority, message))
        syslog(priority, "%s", message);
    return number;
}
