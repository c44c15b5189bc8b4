#include "addons/contend/board.h"
#include "addons/contend/contender.h"
#include "tests/fuzz/property.h"

void property_heartbeat(const struct input *input)
{
    struct lease_record record;
    scratch_file(input, "mgr_heartbeat", input->text, input->size);
    if (!board_read_record(input->scratch, &record, NULL))
        return;
    EXPECT(record.epoch > 0
               ? name_is_plain(record.owner) && record.token[0] != '\0' && record.interval_ms > 0 &&
                     record.deadline_ms > 0 && record.deadline_ms <= CONTEND_DEADLINE_MAX_MS
               : record.token[0] == '\0' && record.deadline_ms == 0);
    json_auto_t *object = board_record_to_json(&record);
    struct lease_record again = board_record_from_json(object);
    EXPECT(again.epoch == record.epoch && again.beat == record.beat && text_is(again.token, record.token));
}

void property_contender(const struct input *input)
{
    struct contender contender, again;
    struct error err;
    json_auto_t *object = json_loadb(input->text, input->size, 0, NULL);
    if (!contender_from_json(object, &contender, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        return;
    }
    EXPECT(contender.interval_ms >= CONTEND_INTERVAL_MIN_MS &&
           contender.deadline_ms >= 4 * contender.interval_ms);
    json_auto_t *written = contender_to_json(&contender);
    EXPECT(contender_from_json(written, &again, NULL));
    EXPECT(again.interval_ms == contender.interval_ms && again.deadline_ms == contender.deadline_ms);
    EXPECT(text_is(again.directory.s, contender.directory.s) && text_is(again.node, contender.node));
}
