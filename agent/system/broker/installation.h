/* A profile's program and user as this node has them, with a queue manager's own settings. */
#pragma once

#include <sys/types.h>

#include "system/broker/profile.h"

struct installation {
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

/* Without root, a broker can only run as the caller. */
bool installation_keep_user(struct run_settings *settings, struct error *err);

/* Another of the broker's programs: in its install directory, or else on its PATH. */
bool installation_locate(const struct installation *installation, const char *program, struct text *found);

/* Gives the broker's user a directory. No package fixes its user id, so the nodes may differ. */
bool installation_own(const struct installation *installation, const char *directory, struct error *err);
