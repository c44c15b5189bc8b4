/* Names, sizes, ports and definitions. */
#include <inttypes.h>
#include <stdlib.h>

#include "state/definitions.h"
#include "tests/fuzz/property.h"

static void check_name(const char *text)
{
    struct qm qm = {0}, other = {0};
    struct error err = {0};
    if (!qm_set_name(&qm, text, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        return;
    }
    EXPECT(text_is(qm.name, text) && qm.id[0] != '\0' && qm.id[0] != '-');
    EXPECT(qm.id[strspn(qm.id, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdef0123456789_-")] == '\0');

    /* Names that differ in one letter's case have ids that differ in more. */
    struct text flipped = text_of("%s", text);
    for (char *c = flipped.s; *c != '\0'; c++) {
        *c ^= 'a' ^ 'A';
        EXPECT(!qm_set_name(&other, flipped.s, NULL) || strcasecmp(other.id, qm.id) != 0);
        *c ^= 'a' ^ 'A';
    }
    EXPECT(text_is(qm.id, text) || !qm_set_name(&other, qm.id, NULL));
}

static void check_size(const char *text)
{
    int64_t size = -1, again;
    struct error err = {0};
    if (!qm_parse_size(text, &size, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE) && size == -1);
        return;
    }
    EXPECT(size >= QM_SIZE_MIN_MB && size <= QM_SIZE_MAX_MB);
    EXPECT(qm_parse_size(text_of("%" PRId64 "M", size).s, &again, NULL) && again == size);
    double bytes;
    EXPECT(text_to_bytes(text, 1 << 30, &bytes) && size == (int64_t)bytes >> 20);
    EXPECT(strchr(text, '-') == NULL && strpbrk(text, "123456789") != NULL);
    EXPECT(qm_parse_size(text_of("%" PRId64 " kib", size << 10).s, &again, NULL) && again == size);
}

static void check_port(const char *text)
{
    int port = -1;
    struct error err = {0};
    if (!qm_parse_port(text, &port, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE) && port == -1);
        return;
    }
    EXPECT(port >= 1024 && port <= 65535 && text_is(text_of("%d", port).s, text + strspn(text, "0")));
    EXPECT(port != PORT_PAIRING && port != PORT_PEER);
    EXPECT(port < PORT_REPLICATION_BASE || port >= PORT_REPLICATION_BASE + QM_MAX);
}

void property_qm(const struct input *input)
{
    check_name(input->text);
    check_size(input->text);
    check_port(input->text);
}

void property_definition(const struct input *input)
{
    json_auto_t *object = json_loads(input->text, 0, NULL);
    struct qm qm, again;
    struct error err = {0};
    if (!definition_from_json(object, &qm, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE) || well_refused(&err, FAULT_FAILED));
        return;
    }
    check_name(qm.name);
    EXPECT(text_is(qm.name, json_text(object, "name")) && text_is(qm.uid, json_text(object, "uid")) &&
           text_is(qm.profile, json_text(object, "profile")) &&
           text_is(phase_name(qm.phase), json_text(object, "phase")));
    EXPECT(qm.port == strtoll(json_text(object, "port"), NULL, 10) &&
           qm.slot == strtoll(json_text(object, "slot"), NULL, 10));
    EXPECT(qm.slot >= 0 && qm.slot < QM_MAX && qm.home >= 0 && qm.home <= 2 && qm.preferred >= 0 &&
           qm.preferred <= 2);
    EXPECT(qm.size_mb >= QM_SIZE_MIN_MB && qm.size_mb <= QM_SIZE_MAX_MB && strpbrk(qm.profile, "/.") == NULL);

    json_auto_t *written = definition_to_json(&qm);
    EXPECT(definition_from_json(written, &again, NULL));
    json_auto_t *rewritten = definition_to_json(&again);
    EXPECT(json_equal(written, rewritten) && text_is(again.id, qm.id));
}
