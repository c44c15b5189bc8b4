/* The single steps that one node asks of itself and of the other; exchange.h puts them in order. Their names
 * travel between the nodes. */
#pragma once

#include "ha/encryption/plan.h"
#include "ha/peer/requests.h"

#define STEP_LOOK "look"     /* repairs what has vanished, and gives the view */
#define STEP_LOCK "lock"     /* of the peer alone, which holds LOCK_KEYING until the connection ends */
#define STEP_TRY "try"       /* {stage} */
#define STEP_COMMIT "commit" /* {committed} */
#define STEP_TAKE "take"     /* {key}: decrypts with this one too */
#define STEP_SEND "send"     /* {key}: encrypts with this one alone */
#define STEP_RETIRE "retire" /* {keep}: the names of the two keys that stay */
#define STEP_HEARD "heard"   /* {within_ms}: whether each replica has had a packet since then */

/* A key's name and then its bytes, in hexadecimal. */
#define STEP_KEY_BYTES 40

/* The group is given, since a node that pairs has not stored it yet. */
json_t *steps_serve(const struct group *group, const json_t *request, struct error *err);

struct view steps_view(const json_t *reply);

/* 0 if the text is no key. */
uint32_t steps_key_name(const char *key);
