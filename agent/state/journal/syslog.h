/* Giving a notice: into the program's own journal, and into the system's log as "ID: text". */
#pragma once

#include "state/journal/journal.h"

/* journald's MESSAGE_ID of every notice. Operators' filters depend on it. */
#define NOTICE_MESSAGE_ID "7d1c5a0e93b84f6aa2c4e8b1605f3d97"

/* As journal_add, so journal_flush has to follow. journald gets the fields apart; without it, syslog gets the
 * text. */
int64_t notice_log(struct journal *journal, const struct notice *notice, int64_t wall);

/* One entry of {name, value}, without those that are empty. False if there is no journald. */
bool journald_send(const char *const (*fields)[2], size_t count);
