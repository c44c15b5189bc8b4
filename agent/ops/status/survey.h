/* The health of the pair as this node sees it now: mqhad's report and this node's brokers, judged. Status,
 * list and the web service show it. It needs no root and waits for no volume. */
#pragma once

#include "core/health.h"
#include "ha/service/pid_files.h"
#include "state/definitions.h"

struct health survey_take(void);

/* Likewise, for these queue managers. It takes over the report, which may be NULL. */
struct health survey_judge(struct pair_report *report, const struct definitions *all);

/* Whether the trouble is one of the notes under that queue manager. */
bool survey_noted(const struct trouble *trouble, const struct qm_health *qm);

/* docs/reference/web.md lists its fields. `wall` is when the survey was taken. */
json_t *survey_to_json(const struct health *health, int64_t wall);

/* Why a broker in that state does not serve, or NULL. */
const char *survey_broker_problem(enum service_state state);

struct text survey_host(void);
