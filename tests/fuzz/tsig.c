#include "ops/dns/tsig_key.h"
#include "tests/fuzz/property.h"

void property_tsig(const struct input *input)
{
    struct tsig_key key;
    struct tsig_key again;
    struct error err;
    if (!tsig_key_parse(input->text, "f", &key, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE) && text_starts(err.text, "f, line "));
        return;
    }
    char line[sizeof key];
    EXPECT(TEXT_FORMAT(line, "%s:%s:%s", key.algorithm, key.name, key.secret));
    EXPECT(tsig_key_parse(line, "f", &again, NULL));
    EXPECT(text_is(again.algorithm, key.algorithm) && text_is(again.name, key.name) &&
           text_is(again.secret, key.secret));
}
