/* Waking Pacemaker's controller. When a node is lost, it often finds its own updates of the CIB still
 * pending, and Pacemaker 2.1 and 3.0.0 then call sleep(1), though those take milliseconds. */
#pragma once

/* For that long, sends it SIGCHLD whenever it is found in that sleep, after which it checks again for itself.
 * It gets no signal at any other time, since one would make its connection to the scheduler fail. */
void nudge_controller(int for_ms);
