/* Reading and changing the live CIB. */
#pragma once

#include "system/pacemaker/xml.h"

#define CIB_DIR "/var/lib/pacemaker/cib"
#define CIB_FILE CIB_DIR "/cib.xml"

xmlDoc *pacemaker_query(struct error *err);

/* Applies `edit` to the present configuration, in one atomic step. */
typedef void cib_edit_fn(xmlNode *cib, const void *context);
bool pacemaker_change(cib_edit_fn *edit, const void *context, struct error *err);
