/* The commands about a broker, and how commands hand its configuration to both nodes. */
#pragma once

#include "programs/cli/command.h"
#include "programs/cli/session.h"
#include "system/broker/installation.h"

operation_fn op_config, op_apply, op_profiles, op_check_profiles, op_uri;

/* password: NULL leaves it out. */
bool say_uris(const struct options *options, const struct profile *profile, json_t *hosts, int port, bool tls,
              const char *password);

/* That the volume is mounted on this node, and not frozen. The error says where else to run the command. */
bool broker_need_volume(const struct qm *qm, struct error *err);

/* Of a broker that runs on this node, with the configuration that was last applied. */
bool broker_restart(const struct cib_qm *cib, const struct qm *qm, struct error *err);

/* The setup that a new queue manager begins with, from --home, --user, --env and --memory, and from
 * the directory of --adopt, of which it says what it finds. */
json_t *broker_setup_new(const struct options *options, const struct profile *profile, struct error *err);

/* Gives the peer the profile if it is the site's own, and checks that each node could start the broker with
 * that setup. An unreachable peer causes only a warning. */
bool broker_setup_check(struct session *session, const struct qm *qm, json_t *setup, struct error *err);

/* Likewise, where the volume is not mounted and what wrote its store is known otherwise. */
bool broker_setup_check_for(struct session *session, const struct qm *qm, json_t *setup,
                            const struct writer *writer, struct error *err);

/* Asks about each new setting that breaks durability. Before the broker starts, since some such settings
 * destroy what it holds at once. */
bool broker_setup_confirm(const struct options *options, const struct qm *qm, json_t *setup,
                          struct error *err);

/* Where its files are, and which are not applied. apply: the command that does so. */
bool broker_setup_show(const struct options *options, const struct qm *qm, const char *apply,
                       struct error *err);

/* The lines of status on what the broker promises, from handoff_promise. */
void broker_print_promise(const json_t *promise);
