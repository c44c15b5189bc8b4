#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/contender.h"
#include "addons/contend/enrolment.h"
#include "addons/contend/store.h"
#include "base/file.h"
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

/* The input is both a definition and a name in terms/. */
void property_shared(const struct input *input)
{
    struct contender contender = {.directory = text_of("%s", input->scratch)};
    struct error err;
    scratch_file(input, "definition.json", input->text, input->size);
    if (enrolment_load(&contender, &err)) {
        struct contender again = {.directory = contender.directory};
        EXPECT(enrolment_record(&contender, NULL) && enrolment_load(&again, NULL));
        EXPECT(again.migrated && text_is(again.qm.name, contender.qm.name));
    } else {
        EXPECT(err.text[0] != '\0');
    }
    struct text path = text_of("%s/terms/%s", input->scratch, input->text);
    struct store_survey survey;
    if (!name_is_plain(input->text) || input->text[0] == '.' || !file_make_directories(path.s, NULL))
        return;
    EXPECT(store_survey(input->scratch, &survey, NULL));
    EXPECT(survey.count == 0 || text_is(store_path(input->scratch, survey.highest).s, path.s));
    EXPECT(rmdir(path.s) == 0);
}
