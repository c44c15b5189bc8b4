/* Two sites in two directories, with real TLS between them. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "ops/dr/round.h"
#include "tests/unit/check.h"

#define PATIENCE_MS 120000
#define MB (1 << 20)

#define NEED(condition)                                                                                      \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            printf("%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, problem.text);                        \
            return false;                                                                                    \
        }                                                                                                    \
    } while (0)
#define HOLDS(path, text) NEED(text_is(got(path).s, text))

extern const struct qm QM;
extern bool snapshot_overflows;
extern struct round_memory memory;
extern int64_t bytes_read, bytes_written; /* by the sender in its last round */

struct text at(const char *path);
void be(const char *site);
void put(const char *path, const char *text);
struct text got(const char *path);
void make_sites(void);
void in_a_world(bool (*body)(void));
bool use_ext4(void);
bool same_data(const char *one, const char *other);
bool far_is_like_snapshot(void);
void receive_one(int fd);
bool send_one(int fd, struct error *err);
bool one_round(void);
ino_t inode_of(const char *path);
