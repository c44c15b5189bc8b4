/* The numbered, durable record of this node's notices: JSON lines in two files of bounded size.
 *
 * A file starts with a header that carries the next number and the last notice on every subject, so neither
 * is lost when the older file is dropped. One process writes; any number may read. In the writer, one thread
 * may call journal_add while another calls journal_flush. */
#pragma once

#include "base/json.h"
#include "core/catalogue.h"

#define JOURNAL_FILE_BYTES (2 << 20)
#define JOURNAL_BACKLOG_MAX 10000

struct journal;

/* Drops a torn last line. A full disk is no failure here; a newer format is. */
struct journal *journal_open(const char *directory, size_t file_bytes, struct error *err);
void journal_close(struct journal *journal);

/* An object whose values are the last record on each subject. */
json_t *journal_latest(const struct journal *journal);

/* Numbers the notice and queues it. With the backlog full, the oldest queued notice leaves a gap. */
int64_t journal_add(struct journal *journal, const struct notice *notice, int64_t wall);

/* What journal_add would store for that number. */
json_t *journal_record(const struct notice *notice, int64_t number, int64_t wall);

/* Stores what is queued, in order. After a failure it stays queued for the next call. */
bool journal_flush(struct journal *journal, struct error *err);

/* An array of the stored records numbered above `after`, oldest first. Damaged lines are skipped. */
json_t *journal_read(const char *directory, int64_t after, struct error *err);

/* As journal_latest, for a reader. The records are in the order of their numbers. */
json_t *journal_read_latest(const char *directory, struct error *err);

/* The file that is being written. */
struct text journal_file(const char *directory);
