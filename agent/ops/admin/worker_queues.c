/* mqha-worker queues: asks each broker that runs here for its queues, and leaves the deepest for mqha-web's
 * metrics. Some brokers' tools are heavy, so it runs only beside mqha-web, and rests between its rounds. */
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ops/admin/running.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/queue_sample.h"
#include "system/broker/query.h"

#define REST_LEAST_MS 15000
#define REST_MOST_MS 120000
#define REST_FOR_EACH_MS_OF_WORK 4

/* In a process of its own, since the volume may hang. */
static void sample(const struct qm *qm)
{
    pid_t child = running_here(qm) ? fork() : -1;
    if (child == 0) {
        json_auto_t *list = running_queues(qm, NULL);
        _exit(list == NULL || !queue_sample_save(qm, list));
    }
    if (child < 0 || spawn_wait(child, 2 * QUERY_WAIT_MS) != 0)
        queue_sample_remove(qm);
}

int worker_queues(void)
{
    for (;;) {
        int64_t began = clock_now();
        FOR_EACH_DEFINITION (qm)
            sample(qm);
        int64_t rest = REST_FOR_EACH_MS_OF_WORK * (clock_now() - began);
        clock_sleep(rest < REST_LEAST_MS ? REST_LEAST_MS : rest > REST_MOST_MS ? REST_MOST_MS : (int)rest);
    }
}
