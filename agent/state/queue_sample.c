#include "state/queue_sample.h"

#include "base/clock.h"
#include "base/file.h"
#include "state/paths.h"

static struct text path_of(const struct qm *qm)
{
    return path_runtime(qm, "queues");
}

bool queue_sample_save(const struct qm *qm, const json_t *list)
{
    const json_t *all = json_object_get(list, "queues");
    json_auto_t *sample = must(json_pack("{s[] sI sI}", "queues", "count", (json_int_t)json_array_size(all),
                                         "at", (json_int_t)clock_now()));
    for (size_t i = 0; i < json_array_size(all) && i < QUEUE_SAMPLE_MAX; i++)
        json_array_append(json_object_get(sample, "queues"), json_array_get(all, i));
    return json_write_file(path_of(qm).s, sample, 0644, NULL);
}

void queue_sample_remove(const struct qm *qm)
{
    if (file_exists(path_of(qm).s))
        file_remove(path_of(qm).s, NULL);
}

json_t *queue_sample_load(const struct qm *qm)
{
    json_auto_t *sample = json_read_file(path_of(qm).s, NULL);
    int64_t age_ms = clock_now() - json_int(sample, "at");
    if (sample == NULL || age_ms > QUEUE_SAMPLE_AGE_MAX_MS)
        return NULL;
    json_put_int(sample, "age_ms", age_ms);
    return json_incref(sample);
}
