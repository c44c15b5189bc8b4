/* The routing file, whose keys are a table in rules_file.c. Keys and keywords ignore letter case.
 * An error names the line and the cause. */
#pragma once

#include "addons/router/rules.h"

struct routing *rules_file_read(const char *path, struct error *err);
struct routing *rules_file_parse(const char *path, const char *content, struct error *err);

/* For the rules in the CIB. Where those have a queue both as NAME and as /queue/NAME, the first is the one
 * that the router has been following, so the other is left out and not refused. */
struct routing *rules_file_parse_stored(const char *path, const char *content, struct error *err);

/* What a running router needs besides, and the algorithm does not: above all, the addresses. */
bool rules_file_check_runnable(const char *path, const struct routing *rules, struct error *err);

/* That a running router can go from the one to the other. */
bool rules_file_check_change(const char *path, const struct routing *before, const struct routing *after,
                             struct error *err);

/* The same rules with no comment and no default, for the caller to free. It has no '|'. */
char *rules_file_text(const struct routing *rules);

/* Tells one set of rules from another, however they were spelled. */
struct text rules_file_digest(const struct routing *rules);

struct page;
void rules_file_describe(struct page *page);
