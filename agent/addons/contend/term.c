#include "addons/contend/term.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/log.h"
#include "ha/service/service.h"
#include "ops/dns/status.h"

void term_report(const struct term *term, struct report report)
{
    send(term->line, &report, sizeof report, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void term_notice(const struct term *term, enum notice_kind notice, const char *format, ...)
{
    struct report report = {.kind = REPORT_NOTICE, .notice = notice};
    va_list args;
    va_start(args, format);
    vsnprintf(report.detail.text, sizeof report.detail.text, format, args);
    va_end(args);
    term_report(term, report);
}

void term_recovery(const struct term *term, enum notice_kind notice)
{
    term_report(term, (struct report){.kind = REPORT_RECOVERY, .notice = notice});
}

bool term_clear(const struct term *term, int wait_ms)
{
    const struct qm *qm = &term->contender.qm;
    struct error err;
    /* Briefly at first, so that clients hear their connections close. A hung broker loses its addresses. */
    bool gone = process_kill_descendants(wait_ms < 100 ? wait_ms : 100);
    if (!service_abort(qm, &err) || !dns_status_forget(qm, &err))
        log_error("%s", err.text);
    return gone || process_kill_descendants(wait_ms);
}
