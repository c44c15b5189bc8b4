/* One round: the far site issues a ticket, this site takes a snapshot and sends the blocks that have changed,
 * and the far site commits them in one step. No client's write waits for any of it. */
#pragma once

#include "ha/dr/writes.h"
#include "ops/dr/copy.h"
#include "system/tls/link.h"

/* Where a round's files come from. */
struct round_source {
    bool (*count)(const struct qm *qm, struct writes *writes, struct error *err);
    /* Gives a directory that holds the volume as it is now. *lag_ms is how much older than that the newest
     * message in it may be. */
    bool (*take)(const struct qm *qm, struct text *directory, int64_t *lag_ms, struct error *err);
    bool (*sound)(const struct qm *qm, struct error *err);
    bool (*drop)(const struct qm *qm, struct error *err);
};

struct round_sent {
    char id[DR_ROUND_ID_SIZE]; /* "" for none */
    int listing;
    struct writes before; /* its snapshot */
};

/* What a sender keeps from one round to the next. It begins as zeros. Without it, both sites read every file.
 */
struct round_memory {
    struct round_sent held;    /* by the far site, when it last said */
    struct round_sent offered; /* since then; the far site may have committed it even if the round failed */
    int64_t work_ms;           /* that the last snapshot cost this node */
};
void round_forget(struct round_memory *memory);

/* Under DR_LOCK_ROUND. After a failure the link is of no more use. */
bool round_send(struct link *link, const struct qm *qm, const struct round_source *source,
                struct round_memory *memory, struct error *err);

/* The far site's part, from that request for a ticket to the commit. It sends the replies, but not the error
 * that it may fail with. */
bool round_receive(struct link *link, const struct qm *qm, const json_t *request, struct error *err);

/* For status. problem is "" if there is none. */
void round_note_problem(const struct qm *qm, const char *problem);
