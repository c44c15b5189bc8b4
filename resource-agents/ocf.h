/* The frame of an OCF 1.1 resource agent: meta-data, parameters, exit codes. */
#pragma once

#include "core/qm.h"

/* NOT_CONFIGURED stops a resource on every node, so it is only for parameters that are wrong anywhere. */
enum ocf_result {
    OCF_SUCCESS = 0,
    OCF_FAILED = 1,
    OCF_BAD_ARGUMENTS = 2,
    OCF_UNIMPLEMENTED = 3,
    OCF_NO_PERMISSION = 4,
    OCF_NOT_INSTALLED = 5,
    OCF_NOT_CONFIGURED = 6,
    OCF_NOT_RUNNING = 7,
    OCF_PROMOTED = 8,
    OCF_FAILED_PROMOTED = 9,
};

/* A handler that fails fills err, which becomes Pacemaker's exit reason. */
struct ocf_action {
    const char *name;
    enum ocf_result (*handle)(const struct qm *qm, struct error *err);
    const char *attributes; /* of its element in the meta-data */
};

struct ocf_agent {
    const char *name;
    const char *summary;
    const char *description;
    const char *parameters;              /* XML, for those other than qm */
    bool (*validate)(struct error *err); /* those parameters; may be NULL */
    const struct ocf_action *actions;    /* ends with a NULL name */
    bool without_qm;                     /* it has no such parameter, and its handlers get NULL */
};

/* NULL if it is not set. */
const char *ocf_parameter(const char *name);

int ocf_main(const struct ocf_agent *agent, int argc, char **argv);
