/* What each path answers. However many requests come, mqhad is asked and each document is made at most once
 * in ROUTES_FRESH_MS; with no request, never. */
#pragma once

#include "addons/web/http.h"
#include "core/health.h"
#include "state/journal/recent.h"

#define ROUTES_FRESH_MS 250

enum document {
    DOCUMENT_STATUS,
    DOCUMENT_NOTICES,
    DOCUMENT_METRICS,
    DOCUMENT_KINDS
};

/* Begins as zeros. */
struct routes {
    struct recent recent;
    json_t *takeovers;
    uint64_t takeovers_stamp; /* of the files that they were read from */
    struct health health;
    int64_t fresh_until;
    json_t *documents[DOCUMENT_KINDS]; /* those that have been made of this health */
};

/* Its context is a struct routes. */
http_route_fn routes_answer;

/* The page's files, which assets.c builds into the program. False if no file has that path. */
bool assets_find(const char *path, struct http_reply *reply);
