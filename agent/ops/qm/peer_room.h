/* What the peer's volume groups had free at the last checkup, for growing a volume while the peer is away.
 *
 * {UID: {pool, free_mb, extent_kb, size_mb}}, where size_mb is what that queue manager had there. */
#pragma once

#include "base/json.h"
#include "core/qm.h"

/* From one node's facts of a checkup, which may be NULL. */
json_t *peer_room_from_facts(const json_t *facts);

/* An empty one leaves the last in place. */
void peer_room_save(json_t *room);

struct room_claim {
    const struct qm *qm; /* with the size that it is to have */
    bool doubled;        /* DR's scratch volume grows with it */
};

/* Whether the first claim fits, after all that the others have been promised since. extent_kb is this node's.
 */
bool peer_room_check(const json_t *room, const struct room_claim *claims, int count, int64_t extent_kb,
                     struct error *err);
