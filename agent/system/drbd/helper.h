/* The program that DRBD 8.4 runs for each event. Its own, drbdadm, needs three more programs to reach
 * mqha-hook, all at normal priority, while a takeover waits and Pacemaker holds its election. So while mqhad
 * runs, mqha-hook is that program, and passes on to drbdadm whatever is not the fencing of a queue manager.
 */
#pragma once

#define DRBD_OWN_HELPER "/sbin/drbdadm"

/* Neither replaces a program that the operator has chosen. After a failure, takeovers are only slower. */
void drbd_helper_take(void);
void drbd_helper_give_back(void);
