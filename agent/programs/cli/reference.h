/* The reference and the man pages that mqha and mqcli write, for `--reference FILE`. */
#pragma once

#include "programs/cli/command.h"

/* Both give the exit code. */
int reference_of_mqha(const struct command_table *table, const char *file);
int reference_of_mqcli(const struct command_table *table, const char *file);

/* In reference_files.c and reference_notices.c. They use no context. */
struct page;
void reference_settings(struct page *page, const void *context);
void reference_conf(struct page *page, const void *context);
void reference_profiles(struct page *page, const void *context);
void reference_files(struct page *page, const void *context);
void reference_notices(struct page *page, const void *context);
void reference_doctor(struct page *page, const void *context);
