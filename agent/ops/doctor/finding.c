#include "ops/doctor/finding.h"

#include "base/text.h"

#define AS_ROW(check, name, traits) {name, traits},
static const struct {
    const char *name;
    int traits;
} CHECKS[CHECK_KINDS] = {EACH_CHECK(AS_ROW)};

void finding_add(const struct findings *to, enum check check, enum weight weight, const char *problem,
                 const char *fix)
{
    json_t *finding = must(json_pack("{ss ss ss ss? sb}", "check", CHECKS[check].name, "severity",
                                     weight == WEIGHT_WARNING ? "warning" : "error", "node", to->node, "qm",
                                     to->qm, "bars_both", weight == WEIGHT_BARS_BOTH));
    json_put_text(finding, "problem", problem);
    json_put_text(finding, "fix", fix);
    json_array_append_new(to->list, finding);
}

enum weight finding_weight(const json_t *finding)
{
    return !text_is(json_text(finding, "severity"), "error") ? WEIGHT_WARNING
           : json_flag(finding, "bars_both")                 ? WEIGHT_BARS_BOTH
                                                             : WEIGHT_BARS_NODE;
}

bool finding_concerns(const json_t *finding, const char *name)
{
    return name == NULL || json_text(finding, "qm")[0] == '\0' || text_is(json_text(finding, "qm"), name);
}

bool finding_has(const json_t *finding, enum trait trait)
{
    for (int check = 0; check < CHECK_KINDS; check++)
        if (text_is(CHECKS[check].name, json_text(finding, "check")))
            return (CHECKS[check].traits & trait) != 0;
    return false;
}
