/* The queues in what a broker has answered, found by its profile's rules. */
#pragma once

#include "base/json.h"
#include "system/broker/admin.h"

#define QUEUES_MAX 10000
#define QUEUE_NAME_MAX 255

/* {queues: [{name, depth, consumers}], complete}, deepest first. A queue's text runs from a match of the
 * name's rule to the next. A number that its text lacks is null. */
json_t *queue_list_read(const struct queue_rules *rules, const char *answer);
