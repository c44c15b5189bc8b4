/* Prometheus's text format. Samples are kept by family, since a family must be written in one piece. */
#pragma once

#include "base/json.h"

/* An exposition is a JSON object that begins empty. */

/* A list that ends in NULL. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A name that ends in _total is a counter, and any other a gauge. labels has each name and then its value,
 * in UTF-8, and may be NULL. */
void exposition_add(json_t *exposition, const char *name, const char *help, const char *const *labels,
                    double value);

/* Adds another program's text, or nothing of it if it has a line that would spoil the whole scrape. */
bool exposition_merge(json_t *exposition, const char *text);

/* A JSON string. */
json_t *exposition_text(json_t *exposition);
