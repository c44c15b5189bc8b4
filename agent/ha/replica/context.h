/* What one operation on a replica goes by. It is read once, as the operation begins, so that no operation
 * follows two sets of safety rules. Each try of the hook is an operation of its own. */
#pragma once

#include "system/drbd/config.h"

/* What lets a node write alone when its peer does not confirm. */
enum safety_mode {
    SAFETY_SILENCE, /* the peer answers on no link */
    SAFETY_STONITH, /* Pacemaker has cut the peer's power */
    SAFETY_WITNESS, /* the witness has recorded this node as the sole owner */
};

struct context {
    const struct qm *qm;
    struct drbd_resource drbd;
    enum safety_mode mode; /* an error in reading it gives the stricter one */
    bool grouped;          /* `group` could be read */
    struct group group;
};

/* The first is for an operation that can go on without the group. The second fails without it. */
struct context context_of(const struct qm *qm);
bool context_load(const struct qm *qm, struct context *context, struct error *err);
