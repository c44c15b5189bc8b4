/* The operator's settings for this node, from mqha.conf. */
#pragma once

#include "core/group.h"

/* Empty strings are settings that were left out. */
struct settings {
    char volume_group[64];
    char heartbeat[HEARTBEAT_MAX][16];
    char replication[16];
    enum encryption encryption; /* unknown if it was left out */
    bool allow_anonymous;
    bool auto_repair;
    char script[192];
    int script_timeout; /* seconds; 0 if it was left out */
    char root_oid[192];
    char agentx_socket[108];
    struct text web_listen; /* mqha-web checks these two, so that a mistake in them stops no broker */
    struct text web_hosts;
};

/* A missing file gives the defaults. So does a wrong one, besides the error. Heartbeat lines add up. Any
 * other repeat must not stop a node that serves: the last line counts, and that is logged. */
bool settings_read(const char *path, struct settings *settings, struct error *err);

/* The same, but such a repeat is an error too: for doctor, and for commands that make something lasting. The
 * settings are then still those that settings_read() gives. */
bool settings_read_strictly(const char *path, struct settings *settings, struct error *err);

/* With its default. */
enum encryption settings_encryption(const struct settings *settings);

/* One or two interface names, separated by a comma or blanks. */
bool settings_set_heartbeat(struct settings *settings, const char *names, struct error *err);
bool settings_set_replication(struct settings *settings, const char *name, struct error *err);

struct page;
void settings_describe(struct page *page);
