/* Puts an ActiveMQ queue manager that serves on this node into a network of brokers, or takes it out, as its
 * operator would: by an edit of its configuration, which is then applied. */
#pragma once

#include "base/json.h"
#include "system/broker/profile.h"

/* request: {others, password, apply}, as activemq_xml_config_edit takes them. Without "apply" it only checks.
 * The reply has the "password" that the broker had, and whether it "changes". One that does not is not
 * restarted. If the broker does not come back, it and the operator's file are as they were. */
bool activemq_network_configure(const struct qm *qm, const json_t *request, json_t *reply, struct error *err);

/* For a copy whose broker has not started yet, which would pass its messages on to the consumers of the
 * original's network. The first says whether it was in one; the second edits the operator's file alike. */
bool activemq_network_withdraw_setup(json_t *setup, const struct profile *profile);
bool activemq_network_withdraw_file(const struct qm *qm, const struct profile *profile, struct error *err);
