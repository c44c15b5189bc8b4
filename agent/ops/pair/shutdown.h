/* This node's part in stopping the whole group and starting it again. Nothing of it is on disk, so however
 * far it got, booting both nodes undoes it. */
#ifndef MQHA_OPS_PAIR_SHUTDOWN_H
#define MQHA_OPS_PAIR_SHUTDOWN_H

#include "base/error.h"

/* Both nodes take each step before either takes the next. All are safe to repeat.
 *
 *   check        that mqhad runs, since it is the scores that end the queue managers (core/score.c), and
 *                that Pacemaker manages them all
 *   announce     tells both mqhads; does nothing where Pacemaker is stopped
 *   begin-stop   has Pacemaker stop, without waiting, so that neither node takes on the other's resources
 *   stop         waits for that
 *
 *   begin-start  withdraws the announcement, or has the cluster start
 *   start        waits for that */
bool shutdown_step(const char *step, struct error *err);

#endif
