/* Corosync, Pacemaker and our services on this node: setting them up for a group and taking them down. */
#pragma once

#include "state/group_file.h"

/* FAULT_REFUSED if this node has a cluster configuration that somebody made. */
bool cluster_setup_check_unused(struct error *err);

/* Stops the cluster, keeps a copy of its configuration and writes the group's. founding: the CIB starts
 * here, and does not come from a peer. */
bool cluster_setup_configure(const struct group *group, const struct group_key *key, bool founding,
                             struct error *err);

/* Starts it all, now and at every boot. */
bool cluster_setup_start(struct error *err);

/* Pacemaker and Corosync, until the next start or boot. */
bool cluster_setup_stop(struct error *err);

/* mqhad reads the group only as it starts. */
bool cluster_setup_restart_daemon(struct error *err);

bool cluster_setup_write_corosync(const struct group *group, bool with_peer, struct error *err);

bool cluster_setup_remove(struct error *err);

/* Makes it the current key of Corosync and DRBD. The old one is still accepted. */
bool cluster_setup_switch_key(const struct group_key *key, struct error *err);

/* Corosync applies it at the next reload. */
bool cluster_setup_set_timing(enum timing_profile profile, struct error *err);

/* Makes every running Corosync of the group read its files again. */
bool cluster_setup_reload(struct error *err);

/* Makes another machine the peer, with a new key that shuts out the old one. Nothing stops. */
bool cluster_setup_replace_peer(const struct group *old, const struct group *fresh,
                                const struct group_key *key, bool encrypted, struct error *err);
