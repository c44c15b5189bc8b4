/* What the commands do. Each waits for its result and shows its progress. */
#ifndef MQHA_PROGRAMS_CLI_OPERATIONS_H
#define MQHA_PROGRAMS_CLI_OPERATIONS_H

#include "base/json.h"
#include "programs/cli/command.h"
#include "system/broker/profile.h"

/* pairing.c */
operation_fn op_prepare, op_pair;

/* group.c */
operation_fn op_suspend, op_resume, op_renew_keys, op_timing, op_unpair;

/* shutdown.c, drill.c, show_ports.c */
operation_fn op_shutdown, op_startup, op_drill, op_ports;

/* witness.c, witness_host.c */
operation_fn op_witness, op_add_witness, op_remove_witness;
operation_fn op_prepare_witness, op_witness_pairs, op_forget_pair;

/* create.c, lifecycle.c */
operation_fn op_create, op_delete, op_replicate, op_unreplicate;

/* broker_setup.c, show_profiles.c, show_uri.c */
operation_fn op_config, op_apply, op_profiles, op_check_profiles, op_uri;
bool say_uris(const struct options *options, const struct profile *profile, json_t *hosts, int port,
              bool tls);

/* control.c */
operation_fn op_start, op_stop, op_prefer, op_move, op_clean;

/* configure.c */
operation_fn op_add_address, op_remove_address, op_grow;

/* dns.c */
operation_fn op_dns, op_set_dns, op_remove_dns;

/* route_explain.c, route.c, route_show.c, route_network.c */
operation_fn op_route_explain, op_route_check, op_route_create, op_route_apply, op_route_delete;
operation_fn op_route_suspend, op_route_drain, op_route_resume, op_route_network;
operation_fn op_route_status, op_route_rules, op_route_events;

/* compare.c, choose.c, verify.c, snapshot.c */
operation_fn op_compare, op_make_primary, op_fall_back, op_verify;
operation_fn op_list_snapshots, op_mount_snapshot, op_unmount_snapshot, op_drop_snapshot;

/* backup.c, restore.c, show_audit.c */
operation_fn op_backup, op_sweep_snapshots, op_restore, op_audit;

/* doctor.c, support_bundle.c */
operation_fn op_doctor, op_support_bundle;

/* show_status.c, show_group.c, show_events.c, show_history.c */
operation_fn op_status, op_list, op_password;
operation_fn op_group, op_links, op_keys;
operation_fn op_events, op_catalogue;
bool say_events(const struct options *options, const char *journal, struct error *err);
operation_fn op_history;

#endif
