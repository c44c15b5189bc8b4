/* Makes the save that Mosquitto would have written just after the last record of the log.
 *
 * The plugin API cannot do this: it makes no sessions, and a message that it publishes has no sender. No
 * access rule is needed here, since Mosquitto checks each queued message again when its client connects. */
#pragma once

#include "system/mosquitto/slice.h"

#define SHARED_PREFIX "$share/"

struct replay_input {
    struct slice save;   /* well formed, or empty */
    struct slice shared; /* records of the shared subscriptions, which Mosquitto does not save */
    struct slice log;
    int64_t now; /* in seconds since the epoch */
};

void replay_write(const struct replay_input *input, FILE *out);

/* By the rules of MQTT. */
bool replay_matches(struct slice filter, struct slice topic);
