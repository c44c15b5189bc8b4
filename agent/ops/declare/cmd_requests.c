/* What 'mqha export' and 'mqha ensure' ask of a node. */
#include "ops/declare/cmd_declare.h"

const struct request_handler DECLARE_REQUESTS[] = {
    {REQUEST_DECLARED, NO_QM, declare_serve_facts, NULL},
    {REQUEST_TASK, NO_QM, declare_serve_task, NULL},
    {0},
};
