/* A broker's deepest queues as they were last seen, which anyone may read. */
#pragma once

#include "base/json.h"
#include "core/qm.h"

#define QUEUE_SAMPLE_MAX 100
#define QUEUE_SAMPLE_AGE_MAX_MS 300000

/* list: as `mqha queues --json` prints it. */
bool queue_sample_save(const struct qm *qm, const json_t *list);
void queue_sample_remove(const struct qm *qm);

/* {queues, count, age_ms}, or NULL if there is none or it is too old. */
json_t *queue_sample_load(const struct qm *qm);
