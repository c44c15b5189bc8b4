/* This node's part of a support bundle: the files and the output of the programs on a fixed list. It opens no
 * key file for that, nothing on a volume, and no broker's log, which may quote messages. */
#pragma once

#include "base/json.h"

#define DOCTOR_BUNDLE_FILE_BYTES (1 << 20) /* of a longer one, the end is kept */
#define DOCTOR_BUNDLE_BYTES (7 << 20)
#define DOCTOR_BUNDLE_MS 60000

/* The command that prints the log of every program of mqha. */
extern const char *const DOCTOR_BUNDLE_OWN_LOG[];

/* {files: {NAME: text}, secrets}, whatever is broken; the file "collection.txt" says what is left out.
 *
 * The files are not redacted yet. One node's logs can hold a secret that only the other knows, so the caller
 * applies the secrets of both to each (ops/doctor/redact.h). */
json_t *doctor_bundle_collect(bool with_doctor);
