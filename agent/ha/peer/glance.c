#include "ha/peer/glance.h"

#include "state/control/client.h"

#define MOMENT_MS 100

struct link *peer_open_for_report(const struct group *group, int wait_ms, struct error *err)
{
    AUTO_REPORT struct pair_report *status = daemon_status_promptly();
    return peer_open(group, status != NULL && status->peer == LINK_DOWN ? MOMENT_MS : wait_ms, NULL, err);
}
