/* The page's files, which are part of the program. */
#ifndef MQHA_ADDONS_WEB_ASSETS_H
#define MQHA_ADDONS_WEB_ASSETS_H

#include "addons/web/http.h"

/* False if no file has that path. */
bool assets_find(const char *path, struct http_reply *reply);

#endif
