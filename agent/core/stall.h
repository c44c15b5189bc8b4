/* Turns a stall into its cause and its remedy. For the core's own use.
 *
 * A part is judged by whether its work completes, never by its own word. The table in stall.c goes from the
 * lowest layer up, so a broker that waits for a lower layer is never blamed. The remedies change who is asked
 * to do what, and the safety rules still decide who may write. */
#pragma once

#include "core/core.h"

/* Takes the row of the table that holds now, and keeps the marks that tell the agents of a stall. */
void stall_judge(struct core *core, struct core_qm *qm, const struct qm_facts *facts);

/* The cause of a stall that has lasted long enough to be reported, or OUTAGE_NONE. */
enum outage stall_cause(const struct core *core, const struct core_qm *qm);

/* Whether that remedy is to be carried out now. */
bool stall_remedy_due(const struct core *core, const struct core_qm *qm, const struct qm_facts *facts,
                      enum remedy remedy);

/* The dropped peer's back-off is over, and its disk is not known to be slow. */
bool stall_rejoin_due(const struct core *core, const struct core_qm *qm);

/* DRBD holds a write that nothing but a reset will end. */
bool stall_stuck(const struct core *core, const struct core_qm *qm);

/* Why only a reset of this machine helps, if it also stops nothing that could not go on. */
enum reset stall_reset_due(const struct core *core);
