/* Encryption's part in forming a group or replacing a node, between the two introductions and the order to
 * join. `key` is the one that the pairing's secret gave. */
#pragma once

#include "core/group.h"
#include "system/tls/link.h"

/* Refuses an older release, settings that conflict and a link that blocks encrypted packets. Then it says
 * whether the pair is to encrypt. */
bool pairing_lead(const struct group *group, struct link *link, const struct link_key *key, bool *encrypted,
                  struct error *err);

/* Sends `introduction`, serves the leader's steps, and gives the first message that is none. */
json_t *pairing_follow(const struct group *group, struct link *link, const struct link_key *key,
                       json_t *introduction, int wait_ms, struct error *err);

/* Stores what was agreed, before any replica can connect. */
bool pairing_adopt(const struct group *group, bool encrypted, struct error *err);
