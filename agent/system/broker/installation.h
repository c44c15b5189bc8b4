/* A profile's program and user as this node has them, with a queue manager's own settings. */
#pragma once

#include <sys/types.h>

#include "system/broker/profile.h"

/* What wrote a store, as far as that is known. Each is "" if it is not. */
struct writer {
    char program[64]; /* without its directory. It is preferred, if it is installed */
    char series[32];  /* what a '*' in the profile's programs must be; otherwise the newest is taken */
};

struct installation {
    struct writer writer; /* this program */
    struct text program;
    struct text file; /* the one that shows it to be installed; "" if it is not */
    struct text home;
    struct text path; /* its PATH */
    char user[33];
    uid_t uid;
    gid_t gid;
    int64_t memory_mb;
    int64_t stamp; /* changes when the broker is upgraded */
};

bool installation_find(const struct profile *profile, const struct run_settings *settings,
                       struct installation *installation, struct error *err);

bool installation_find_for(const struct profile *profile, const struct run_settings *settings,
                           const struct writer *writer, struct installation *installation, struct error *err);

/* Reads the first line of a profile's series_file, if there is one at that path. */
void installation_read_series(const char *path, struct writer *writer);

/* Whether it is as new as the profile asks; one of unknown version passes. This runs the broker or the
 * package manager, so a takeover does not call it. */
bool installation_check_version(const struct profile *profile, const struct installation *installation,
                                struct error *err);

/* Without root, a broker can only run as the caller. */
bool installation_keep_user(struct run_settings *settings, struct error *err);

/* Another of the broker's programs: in its install directory, beside it, or else on its PATH. */
bool installation_locate(const struct installation *installation, const char *program, struct text *found);

/* Gives the broker's user a directory. No package fixes its user id, so the nodes may differ. */
bool installation_own(const struct installation *installation, const char *directory, struct error *err);
