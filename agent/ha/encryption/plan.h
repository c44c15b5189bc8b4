/* What the pair should do about encryption, given what each node says of itself. No I/O. Either node may ask,
 * at any moment, so a change that a power cut has left half done is finished or undone from here. */
#pragma once

#include "core/report.h"

#define KEY_LIFE_S 3600

struct view {
    enum encryption wanted; /* by its settings; unknown if they cannot be read */
    bool committed;
    uint32_t sends, takes; /* the names of its keys; 0 unless it has exactly one for that way */
    int64_t key_age_s;     /* negative after a step of the clock */
    int64_t received;      /* a count of encrypted packets */
    struct text flaw;      /* why its kernel is not as it should be, or "" */
};

enum plan {
    PLAN_NOTHING,
    PLAN_RENEW,
    PLAN_TURN_ON, /* if plan_check_pair and a probe pass */
    PLAN_FINISH,  /* one node has committed, so the other must */
    PLAN_TURN_OFF,
};

enum plan plan_choose(const struct view views[2]);

/* Of this node, for status. */
enum encryption plan_state(const struct view *own);

/* Each is false, with what the operator must do, if the settings conflict, or if the pair is in no state for
 * a trial. status is NULL if mqhad does not answer. */
bool plan_check_settings(const struct view views[2], const struct group *group, struct error *err);
bool plan_check_pair(const struct pair_report *status, struct error *err);
