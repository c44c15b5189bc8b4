/* The health of the pair as this node sees it now: mqhad's report and this node's brokers, judged. The web
 * service and 'status --watch' both show it. It needs no root and touches no volume. */
#pragma once

#include "core/health.h"
#include "ha/service/pid_files.h"

struct health survey_take(void);

/* docs/web.md lists its fields. `wall` is when the survey was taken. */
json_t *survey_to_json(const struct health *health, int64_t wall);

/* Why a broker in that state does not serve, or NULL. */
const char *survey_broker_problem(enum service_state state);

struct text survey_host(void);
