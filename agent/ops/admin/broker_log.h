/* What a queue manager's brokers have printed on this node, from the system's journal. */
#pragma once

#include "base/json.h"
#include "core/qm.h"

#define BROKER_LOG_LINES_MAX 10000

/* {lines: [{time_ms, text}], cursor}, oldest first: at most `count` lines, which are the first after the
 * cursor, or the last of all if that is "". */
json_t *broker_log_read(const struct qm *qm, const char *cursor, size_t count, struct error *err);
