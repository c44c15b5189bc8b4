/* One round: the far site issues a ticket, this site takes a snapshot and sends its files, and the far site
 * commits them in one step. No client's write waits for any of it. */
#pragma once

#include "ops/dr/copy.h"
#include "system/tls/link.h"

/* Where a round's files come from. */
struct round_source {
    /* Gives a directory that holds the volume as it is now, and that the round may change. *lag_ms is how
     * much older than that the newest message in it may be. */
    bool (*take)(const struct qm *qm, struct text *directory, int64_t *lag_ms, struct error *err);
    bool (*sound)(const struct qm *qm, struct error *err);
    bool (*drop)(const struct qm *qm, struct error *err);
    const char *pipe_program;
};

struct round_outcome {
    char id[DR_ROUND_ID_SIZE];
    int64_t work_ms; /* that the snapshot cost this node */
};

/* Under DR_LOCK_ROUND. After a failure the link is of no more use. */
bool round_send(struct link *link, const struct qm *qm, const struct round_source *source,
                struct round_outcome *outcome, struct error *err);

/* The far site's part, from that request for a ticket to the commit. It sends the replies, but not the error
 * that it may fail with. */
bool round_receive(struct link *link, const struct qm *qm, const json_t *request, struct error *err);

/* For status. problem is "" if there is none. */
void round_note_problem(const struct qm *qm, const char *problem);

/* The next round compares every file's content. For when the volume has been elsewhere. */
void round_forget(const struct qm *qm);
