/* Which release of a broker is installed. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* {version, bytes} of the file behind any links, found without running it. The version is that of its
 * package, or else the one in its path, or "". */
json_t *release_of(const char *file);

/* "5.18.3" for /opt/apache-activemq-5.18.3/bin/activemq.jar, or "". */
struct text release_in_path(const char *path);

/* The first number with a dot in what the program prints for that argument, or "". */
struct text release_said(const char *program, const char *argument, uid_t uid, gid_t gid);

/* Negative if `one` is of an earlier series, by the first two numbers; 0 if either has none. A package's
 * epoch is left aside. */
int release_compare_series(const char *one, const char *other);

/* Whether the broker's own number is lower. A package's epoch and revision say nothing of the store. */
bool release_older(const char *one, const char *other);
