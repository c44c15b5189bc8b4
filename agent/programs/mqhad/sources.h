/* Where the daemon's events come from. Each source's tick connects it if it is not, and polls what has no
 * event. */
#ifndef MQHA_PROGRAMS_MQHAD_SOURCES_H
#define MQHA_PROGRAMS_MQHAD_SOURCES_H

#include "programs/mqhad/daemon.h"

bool sources_open(struct daemon *daemon, struct error *err);
void sources_tick(struct daemon *daemon);
void sources_close(struct daemon *daemon);

/* What DRBD and the CIB report follows from this node's files and from membership, so those are read first.
 */
void sources_read_causes(struct daemon *daemon);

bool source_store_open(struct daemon *daemon, struct error *err);
void source_store_drain(struct daemon *daemon);
void source_membership_tick(struct daemon *daemon);
void source_membership_drain(struct daemon *daemon);
void source_drbd_tick(struct daemon *daemon);
void source_cib_tick(struct daemon *daemon);
void source_doctor_tick(struct daemon *daemon);
void source_doctor_stop(struct daemon *daemon);
void source_witness_tick(struct daemon *daemon);
void source_witness_tell_records(struct daemon *daemon);

#endif
