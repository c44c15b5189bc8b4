/* The files through which contenders know of each other. docs/reference/files.md lists them. Any call here
 * may hang with the directory. */
#pragma once

#include "addons/contend/contender.h"
#include "addons/contend/lease.h"

#define BOARD_MEMBERS_MAX 256

struct text board_heartbeat_path(const char *directory);
struct text board_member_path(const char *directory, const char *node);

/* All zero unless every member is valid. */
struct lease_record board_record_from_json(const json_t *object);
json_t *board_record_to_json(const struct lease_record *record);

bool board_read_record(const char *directory, struct lease_record *record, struct error *err);
bool board_write_record(const char *directory, int lock, const struct lease_record *record,
                        struct error *err);

/* mgr_primary_node. "" for none. */
bool board_name_primary(const char *directory, const char *node, struct error *err);

/* Locks a contender's own file, for as long as it runs. -1 and FAULT_REFUSED if the name is in use. */
int board_join(const char *directory, const char *node, struct error *err);

/* By name, what each contender that ever ran last wrote. */
json_t *board_members(const char *directory, struct error *err);

/* Fills in what a look takes from the members and the data. */
bool board_survey(const char *directory, struct lease_look *look, struct error *err);

/* A request that this node follow the primary of that epoch. It is void once another epoch has begun. */
bool board_ask_handover(const char *directory, int64_t epoch, const char *node, struct error *err);
struct text board_successor(const char *directory, int64_t epoch);

struct board_addresses {
    int count;
    struct endpoint each[QM_ADDRESS_MAX];
};
bool board_read_addresses(const char *directory, struct board_addresses *addresses, struct error *err);
bool board_write_addresses(const char *directory, const struct board_addresses *addresses, struct error *err);

/* How full its file system is, or 0. */
int board_percent_used(const char *directory);

/* The status object that `mqha contend status --help` describes. The heartbeat's age comes from a contender
 * on this machine. Without one, and with `watch`, this waits up to two intervals to see a heartbeat itself.
 */
json_t *summary_take(const struct contender *contender, bool watch, struct error *err);
