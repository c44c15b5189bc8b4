/* One AgentX session with snmpd, through net-snmp's agent library. Only mqha-snmp links it. */
#pragma once

#include "addons/snmp/values.h"

enum agentx_state {
    AGENTX_WAITING, /* for snmpd, which is tried every second */
    AGENTX_READY,
    AGENTX_SENDING, /* snmpd has not answered the last trap yet */
    AGENTX_TAKEN,   /* it has sent that trap to its targets; ready for the next */
    AGENTX_LOST,    /* final: the library cannot be started twice in one process */
};

/* `values` is called for each request. agentx_wait returns when `wake` (may be -1) is readable. */
bool agentx_open(const char *socket, const struct object_id *root, const struct values *(*values)(void),
                 int wake, struct error *err);

/* Answers requests, for a second at most. AGENTX_TAKEN is given once for each trap. */
enum agentx_state agentx_wait(void);

/* Only when it is ready. */
void agentx_send(const struct object_id *trap, const struct values *fields);
