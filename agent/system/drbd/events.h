/* Lines of `drbdsetup events2`, from modules 8.4 and 9. */
#pragma once

#include "core/drbd_state.h"

enum drbd_line_kind {
    DRBD_LINE_OTHER,    /* nothing that we use */
    DRBD_LINE_OBJECT,   /* a resource or a part of one appeared, changed or went */
    DRBD_LINE_COMPLETE, /* the end of the initial state */
    DRBD_LINE_SKIPPED,  /* events were lost: the state must be read afresh */
};

#define DRBD_LINE_FIELDS 40

struct drbd_line {
    enum drbd_line_kind kind;
    const char *verb;
    const char *object;
    const char *resource;
    int field_count;
    struct {
        const char *key;
        const char *value;
    } fields[DRBD_LINE_FIELDS];
};

/* Splits text in place. Any input is safe. */
struct drbd_line drbd_parse_line(char *text);

/* A line names only what changed, so it is applied to the state of line->resource so far. */
void drbd_apply_line(const struct drbd_line *line, struct replica *replica);

/* The disks, the replication and the peer's role of one minor in 8.4's /proc/drbd. False if it is not there.
 */
bool drbd_parse_proc(const char *text, int minor, struct replica *replica);

/* All but the size, likewise, of a minor with a disk that is either in sync or without its peer.
 * False, with the replica unchanged, for any other state. */
bool drbd_parse_steady(const char *text, int minor, struct replica *replica);
