/* mqha-worker peer-vitals: asks the peer how its disks are and whether it serves, and prints a line of JSON
 * with what has changed. What the peer no longer says, or cannot be asked, is null. */
#include <poll.h>
#include <unistd.h>

#include "base/file_stamp.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "programs/mqhad/workers.h"

int worker_peer_vitals(void)
{
    AUTO_LINK struct link *link = NULL;
    json_auto_t *told = NULL;
    uint64_t stamp = 0;
    for (int pause_ms = 0; poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, pause_ms) <= 0;) {
        json_auto_t *request = peer_request(REQUEST_VITALS, NULL);
        json_auto_t *reply = peer_poll(&link, request, VITALS_STALE_MS);
        json_t *vitals = json_object_get(reply, "vitals");
        /* mqhad may not have known a new queue manager when it was first printed. */
        uint64_t before = stamp;
        stamp = file_stamp(QM_DIR);
        json_auto_t *news = must(json_object());
        FOR_EACH_MEMBER (told, uid, old)
            if (json_object_get(vitals, uid) == NULL)
                json_object_set_new(news, uid, json_null());
        FOR_EACH_MEMBER (vitals, uid, fresh)
            if (stamp != before || !json_equal(fresh, json_object_get(told, uid)))
                json_object_set(news, uid, fresh);
        if (json_object_size(news) > 0 && !json_print_line(news))
            break;
        json_decref(told);
        told = json_incref(vitals);
        pause_ms = reply != NULL ? VITALS_POLL_MS : 2 * VITALS_POLL_MS;
    }
    return 0;
}
