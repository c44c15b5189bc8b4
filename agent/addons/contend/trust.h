/* Whether a directory's locks, caches and owners can be relied on. Each check appends {check, severity, text}
 * to an array, where the severity is "ok", "warning" or "error". */
#pragma once

#include "base/json.h"

/* From a mount's type and options alone. */
void trust_judge_mount(const char *type, const char *options, json_t *findings);

/* Whether an NFS mount with these options encrypts. */
void trust_judge_wire(const char *options, json_t *findings);

/* The mount that holds it. This writes nothing. */
void trust_check_mount(const char *directory, json_t *findings);

/* That the caller can write and own files there, that a lock keeps another process out, and that
 * an NFS server refuses writes to a sealed file. */
void trust_check_use(const char *directory, json_t *findings);

/* That the locks of the contenders that run on other machines are seen here, and that all agree on their
 * broker's user. Takes up to three of their heartbeat intervals, or TRUST_WATCH_MAX_MS. */
#define TRUST_WATCH_MAX_MS 15000
void trust_check_others(const char *directory, json_t *findings);

/* Fails with the first error. */
bool trust_verdict(const json_t *findings, struct error *err);
