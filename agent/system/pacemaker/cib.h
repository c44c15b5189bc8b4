/* Reading and changing the live CIB. */
#ifndef MQHA_SYSTEM_PACEMAKER_CIB_H
#define MQHA_SYSTEM_PACEMAKER_CIB_H

#include "system/pacemaker/xml.h"

#define CIB_DIR "/var/lib/pacemaker/cib"
#define CIB_FILE CIB_DIR "/cib.xml"

xmlDoc *pacemaker_query(struct error *err);

/* Applies `edit` to the present configuration, in one atomic step. */
typedef void cib_edit_fn(xmlNode *cib, const void *context);
bool pacemaker_change(cib_edit_fn *edit, const void *context, struct error *err);

#endif
