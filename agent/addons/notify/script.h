/* One run of the operator's script. */
#pragma once

#include "base/json.h"

enum script_result {
    SCRIPT_DONE,
    SCRIPT_FAILED,  /* it ran, and failed or was killed */
    SCRIPT_NOT_RUN, /* it has not seen the notice */
};

/* The script gets no argument, the record's members as MQHA_ID and so on, the record as one line of JSON on
 * its standard input, and this process's output streams. At the deadline its whole process group is killed.
 * One that another user could change is not run. */
enum script_result script_run(const char *path, const json_t *record, int deadline_ms, struct error *err);
