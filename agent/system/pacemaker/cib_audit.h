/* Looks at a CIB for doctor and the support bundle. */
#pragma once

#include "core/facts.h"
#include "system/pacemaker/xml.h"

enum drift_kind {
    DRIFT_CHANGED,    /* from what mqha writes; whatever was only added is left alone */
    DRIFT_CONSTRAINT, /* an operator's, of another kind than struct cib_qm lists */
    DRIFT_FENCING,
};

struct drift {
    enum drift_kind kind;
    const char *qm; /* or NULL */
    bool grave;     /* no takeover would work */
    const char *problem;
    const char *fix;
};

typedef void drift_fn(void *context, const struct drift *drift);
void cib_audit(xmlNode *cib, const struct cib_facts *facts, enum timing_profile profile, drift_fn *found,
               void *context);

/* Hides the parameters of all resources and alerts but mqha's, since any could be a password. `found`
 * gets the name and the value of each. */
typedef void parameter_fn(void *context, const char *name, const char *value);
void cib_hide_parameters(xmlNode *cib, const char *blot, parameter_fn *found, void *context);
