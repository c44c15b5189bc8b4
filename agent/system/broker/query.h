/* Asking a running broker one of its profile's queries. */
#pragma once

#include "system/broker/launch.h"

#define QUERY_WAIT_MS 30000

/* The answer, for the caller to free. NULL with FAULT_DENIED if the broker gave the query's refusal, and with
 * another fault if there is no telling. */
char *query_ask(const struct query *query, const struct launch *launch, bool tls, struct error *err);
