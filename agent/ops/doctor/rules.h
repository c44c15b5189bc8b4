/* From the facts of ops/doctor/collect.h to findings. No I/O. */
#pragma once

#include "ops/doctor/finding.h"

#define CLOCK_SKEW_MAX_MS 5000
#define PLACE_ROOM_NONE_KB 1024 /* /run/lock has only 5 MB */
#define STATE_ROOM_LOW_KB (200 << 10)
#define STATE_ROOM_NONE_KB (32 << 10) /* ext4 keeps up to 16 MB even from root */

/* Adds those of one node. other: its peer's facts, or NULL. */
void doctor_rules_node(json_t *facts, const json_t *other, json_t *findings);

/* For each node of a pair that has a router. */
void doctor_rules_routing(const json_t *facts, json_t *findings);

/* Adds those that concern neither alone. skew_ms: how far the peer's clock is ahead. */
void doctor_rules_pair(const json_t *own, const json_t *peer, int64_t skew_ms, json_t *findings);

/* For a peer that gave no facts, for that reason. */
void doctor_rules_silence(const char *node, const struct error *why, json_t *findings);
