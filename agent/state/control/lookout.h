/* Asks mqhad for a program that must neither hang with it nor end. The question is put by a child process,
 * which is replaced after each failure: libqb cannot drop a half-made connection, and those would pile up. */
#ifndef MQHA_STATE_CONTROL_LOOKOUT_H
#define MQHA_STATE_CONTROL_LOOKOUT_H

#include "base/json.h"

#define LOOKOUT_PATIENCE_MS 2000

typedef json_t *lookout_ask_fn(struct error *err);

struct lookout;

struct lookout *lookout_open(lookout_ask_fn *ask, int patience_ms);
void lookout_close(struct lookout *lookout);

/* An answer that was asked for in this call, or NULL. While an earlier question is overdue, NULL at once. */
json_t *lookout_ask(struct lookout *lookout);

#endif
