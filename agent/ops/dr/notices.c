#include "ops/dr/notices.h"

#include "base/clock.h"
#include "state/journal/syslog.h"

void dr_give_notices(struct journal *journal, json_t *said, const char *qm, const struct dr_report *report)
{
    enum notice_kind kinds[DR_SUBJECTS];
    struct text target = text_of("%lld", (long long)report->target_s);
    dr_notices(report, kinds);
    for (int i = 0; i < DR_SUBJECTS; i++) {
        if (kinds[i] == NOTICE_NONE)
            continue;
        struct notice notice = notice_make(kinds[i], (struct notice_fields){.qm = qm, .detail = target.s});
        enum notice_kind last = catalogue_find(json_text(json_object_get(said, notice.subject), "id"));
        bool ends_alarm = kinds[i] == NOTICE_DR_NOT_LATE || kinds[i] == NOTICE_DR_CONFIRMED;
        if (last == kinds[i] || (last == NOTICE_NONE && (ends_alarm || !report->configured)))
            continue;
        int64_t wall = clock_wall();
        json_object_set_new(said, notice.subject,
                            journal_record(&notice, notice_log(journal, &notice, wall), wall));
    }
}
