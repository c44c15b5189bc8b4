/* What one site tells the other, and the link between them. */
#include <stdlib.h>
#include <string.h>

#include "ha/dr/writes.h"
#include "ops/dr/record.h"
#include "ops/dr/site.h"
#include "tests/fuzz/property.h"

void property_dr_facts(const struct input *input)
{
    json_auto_t *json = json_loadb(input->text, input->size, 0, NULL);
    struct dr_facts facts = dr_facts_from_json(json);
    json_auto_t *once = dr_facts_to_json(&facts);
    struct dr_facts again = dr_facts_from_json(once);
    EXPECT(again.own.role == facts.own.role && again.own.epoch == facts.own.epoch &&
           again.own.errand == facts.own.errand && again.other.age_ms == facts.other.age_ms);

    struct dr_report report = dr_judge(&facts, "Q", facts.at + 1500);
    const struct dr_state *holder = facts.own.role == DR_SECONDARY ? &facts.own : &facts.other;
    EXPECT(report.point_s < 0 || report.point_s * 1000 >= holder->age_ms ||
           facts.own.role == facts.other.role);
    EXPECT(report.status != DR_NORMAL || (report.point_s >= 0 && report.point_s <= report.target_s));
    EXPECT(report.percent < 100 && strchr(report.problem.s, '\n') == NULL);
    json_auto_t *shown = dr_report_to_json(&report, INT64_C(1800000000000));
    EXPECT(json_is_object(shown));

    int64_t rival = facts.other.role == DR_PRIMARY ? facts.other.epoch : 0;
    EXPECT(dr_next_epoch(&facts.own, rival) > rival && dr_next_epoch(&facts.own, rival) > facts.own.epoch);
    EXPECT(facts.own.role != DR_PRIMARY || facts.other.role != DR_PRIMARY ||
           dr_bar(&facts.own, rival) != NULL || dr_bar(&facts.other, facts.own.epoch) != NULL);
}

void property_dr_link(const struct input *input)
{
    json_auto_t *json = json_loadb(input->text, input->size, 0, NULL);
    struct other_site site, again;
    struct error err;
    if (!site_from_json(json, &site, &err)) {
        EXPECT(well_refused(&err, FAULT_FAILED));
        return;
    }
    json_auto_t *stored = site_to_json(&site);
    EXPECT(site.count >= 1 && site.count <= SITE_ADDRESS_MAX && site_from_json(stored, &again, &err));
    EXPECT(again.side == site.side && text_is(again.key, site.key) &&
           text_is(site_addresses_text(&again).s, site_addresses_text(&site).s));
}

void property_dr_record(const struct input *input)
{
    static struct record record;
    struct error err;
    FILE *from = must(fmemopen((char *)input->text, input->size + 1, "r"));
    bool taken = record_read(from, &record, &err);
    long size = ftell(from);
    fclose(from);
    if (!taken) {
        EXPECT(well_refused(&err, FAULT_FAILED) || well_refused(&err, FAULT_UNAVAILABLE));
        return;
    }
    char framed[PATH_MAX + 2], again[2 * INPUT_MAX];
    TEXT_FORMAT(framed, "/%s/", record.path);
    EXPECT(record.kind <= RECORD_NOTHING ||
           (strstr(framed, "//") == NULL && strstr(framed, "/../") == NULL && strstr(framed, "/./") == NULL &&
            !text_starts(framed, "/" RECORD_STAMP "/")));
    FILE *to = must(fmemopen(again, sizeof again, "w"));
    bool written = record_write(to, &record, NULL) && ftell(to) == size;
    fclose(to);
    EXPECT(written && memcmp(again, input->text, (size_t)size) == 0);
}

void property_dr_writes(const struct input *input)
{
    struct writes writes = {.series = "a"};
    struct error err;
    if (!writes_parse(input->text, &writes, &err)) {
        EXPECT(well_refused(&err, FAULT_FAILED));
        return;
    }
    uint64_t end = writes.count * writes.area_bytes;
    EXPECT(!writes_between(&writes, &writes, 0, end) && writes_between(&writes, &writes, 0, end + 1));
}
