/* Mosquitto's data directory. The last good save and the log together hold all that was acknowledged.
 *
 * Mosquitto ignores most errors while it saves, and then renames the cut file over the good one. So it never
 * gets the real file's name. It loads and saves PERSIST_DRAFT, and a draft that passes becomes the save; only
 * then is the log emptied. A crash between those two steps gives duplicates. */
#pragma once

#include "base/text.h"
#include "system/mosquitto/redo.h"

#define PERSIST_DRAFT "mqha.draft"
#define PERSIST_LOG "mqha.redo"
#define PERSIST_SHARED "mqha.shared"
#define PERSIST_RESERVE "mqha.reserve"

struct persist_paths {
    struct text directory, save, draft, unfinished_draft, log, shared, reserve;
};

struct persist_survey {
    size_t records;
    size_t damaged;
    size_t torn_bytes;
};

/* Before each start: writes the draft that Mosquitto loads, or on a full volume writes `spare` and links to
 * it. It changes neither the save nor the log, so it can be repeated. */
bool persist_recover(const char *path, const char *spare, struct error *err);

struct persist {
    struct persist_paths paths;
    int log;
    uint64_t log_size;
    uint64_t save_size;
    uint64_t growth; /* how much larger the next save may be; the caller adds what is not logged */
    bool save_wanted;
    bool broken; /* nothing is logged until a save passes */
    struct error cause;
    char *shared;
    size_t shared_size;
};

/* Once Mosquitto has loaded the draft. Cuts a torn end off the log. */
bool persist_open(struct persist *store, const char *save, struct persist_survey *found, struct error *err);
void persist_close(struct persist *store);

/* Judges the draft, if there is one. Call it between any save and the next record. */
bool persist_settle(struct persist *store, struct error *err);

/* True once the record is on disk. A message is refused unless the volume will still hold two saves, which
 * is what Mosquitto needs to go on saving as consumers drain it. */
bool persist_append(struct persist *store, const struct redo *record, struct error *err);
