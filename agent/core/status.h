/* A queue manager's HA status is derived from the facts, never tracked: the first row that holds wins. */
#pragma once

#include "core/catalogue.h"
#include "core/facts.h"

/* NOTICE_NONE if no row holds, as for a moment during a handshake; the status then stays what it was. */
enum notice_kind status_derive(const struct qm_facts *facts);

/* What an operator can do about a status, or "". */
struct text status_advice(enum notice_kind status, const char *qm);

/* Why no node is primary and this one cannot be, and what to do about it; "" if that is not so. */
struct text status_waiting(const struct qm_facts *facts, const char *qm);

/* It does not run on its preferred node, because an operator holds fail-back to that node. */
bool status_fail_back_held(const struct qm_facts *facts);
