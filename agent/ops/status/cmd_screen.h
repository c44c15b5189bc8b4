/* The health of the pair and the last notices, as one screen of ASCII. */
#ifndef MQHA_OPS_STATUS_CMD_SCREEN_H
#define MQHA_OPS_STATUS_CMD_SCREEN_H

#include "core/health.h"

struct board_shape {
    int columns;
    int rows; /* 0 for as many as it takes */
    bool colour;
};

/* Lines that each end in a newline and fit the shape, for the caller to free. only may be NULL, or name the
 * one queue manager to show. */
char *board_draw(const struct health *health, json_t *notices, const char *only, struct board_shape shape);

#endif
