/* The file of 'mqha ensure', and the steps that follow from it. */
#include "ops/declare/agenda.h"
#include "tests/fuzz/property.h"

static void check_agenda(const struct spec *wanted, const struct spec *live)
{
    json_auto_t *faults = must(json_array());
    AUTO_AGENDA struct agenda agenda = agenda_make(wanted, live, false, faults);
    for (int i = 0; i < agenda.count; i++) {
        EXPECT(!agenda.tasks[i].deletes && agenda.tasks[i].action != ACTION_DELETE);
        EXPECT(i == 0 || agenda.tasks[i - 1].action <= agenda.tasks[i].action);
    }
}

void property_spec(const struct input *input)
{
    static const char pair[] = "[pair]\ntiming=vm\n[node alpha]\n[node beta]\n[witness]\naddress=192.0.2.30\n"
                               "[qm ORDERS]\nbroker=valkey\nsize=1\nport=6379\naddress=192.0.2.9@eth0\n"
                               "[qm OTHER]\nbroker=nats\nsize=1\nport=4222\nstandalone=beta\ndr=yes\n";
    json_auto_t *faults = must(json_array());
    AUTO_SPEC struct spec *live = spec_read(pair, faults);
    AUTO_SPEC struct spec *bare = spec_new();
    TEXT_COPY(bare->host, "alpha");
    EXPECT(json_array_size(faults) == 0);

    AUTO_SPEC struct spec *spec = spec_read(input->text, faults);
    int64_t line = 0;
    FOR_EACH_ITEM (faults, index, fault) {
        struct error shown = {.kind = FAULT_USAGE};
        TEXT_COPY(shown.text, json_text(fault, "text"));
        EXPECT(json_int(fault, "line") > line && well_refused(&shown, FAULT_USAGE));
        line = json_int(fault, "line");
    }
    check_agenda(spec, live);
    check_agenda(spec, bare);
    if (json_array_size(faults) > 0)
        return;

    /* Blanks around '=' may make a line too long, and quotes are lost from a rule. */
    AUTO_FREE char *text = spec_text(spec);
    AUTO_SPEC struct spec *again = spec_read(text, faults);
    AUTO_FREE char *second = spec_text(again);
    EXPECT(text_is(text, second) || strpbrk(input->text, "\"'") != NULL || strstr(text, "rule = #") != NULL ||
           strstr(text, "rule = ;") != NULL ||
           strstr(json_text(json_array_get(faults, 0), "text"), "longer") != NULL);
}
