/* A read-only HTTP server within fixed limits, on one thread. A connection carries one request. */
#pragma once

#include "addons/web/listen.h"
#include "base/json.h"

#define HTTP_HEAD_MAX 8192
#define HTTP_CONNECTION_MAX 256

/* Counted from the connection's start, so that a slow sender cannot extend them. */
#define HTTP_REQUEST_MS 5000
#define HTTP_CONNECTION_MS 15000

#define HTTP_TEXT "text/plain; charset=utf-8"

struct http_reply {
    unsigned code;
    const char *type;
    json_t *body; /* a string, of which the server takes this reference: replies can share one */
};

/* path is decoded. qm is the query's value of that name, or NULL. */
typedef struct http_reply http_route_fn(void *context, const char *path, const char *qm);

/* One line of text. */
struct http_reply http_say(unsigned code, const char *text);

struct http;

struct http *http_open(const struct site *site, http_route_fn *route, void *context, struct error *err);
void http_close(struct http *http);

/* Waits until something is to be done, for at most that long, and does it. `now` is monotonic. */
void http_step(struct http *http, int64_t (*now)(void), int wait_ms);
