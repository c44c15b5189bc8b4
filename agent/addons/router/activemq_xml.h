/* The part of an activemq.xml that makes its broker one of a network, in which a message that is sent to any
 * can be consumed from any. The rest of the file, with its comments, stays. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* The login that all its brokers share: a connector gives the same one at both of its ends. */
#define MESH_USER "mqha-network"

/* others: by the name of each other broker, its IP:PORT. With none the broker leaves the network. Safe to
 * repeat. For the caller to free. */
char *activemq_xml_config_edit(const char *config, json_t *others, const char *password, struct error *err);

/* The configuration of that broker once it has left its network, for the caller to free. NULL if it is in
 * none, or is another broker's. */
char *activemq_xml_config_withdraw(const char *config);

/* The password that the file gives MESH_USER, or "". */
struct text activemq_xml_config_password(const char *config);
