/* Turning a profile into a running program. */
#ifndef MQHA_BROKER_LAUNCH_H
#define MQHA_BROKER_LAUNCH_H

#include <sys/types.h>

#include "broker/profile.h"

/* The profile's program and user as this node has them. */
struct installation {
    struct text program;
    char user[33];
    uid_t uid;
    gid_t gid;
};

bool launch_find(const struct profile *profile, struct installation *installation, struct error *err);

/* Gives the broker's user its data. No package fixes its user id, so the nodes may differ. */
bool launch_own_data(const struct installation *installation, const char *directory, struct error *err);

/* Writes values->config, which only root and the broker's group can read. */
bool launch_write_config(const struct profile *profile, const struct installation *installation,
                         const struct profile_values *values, bool login, struct error *err);

/* Replaces this process by the broker, as its user. Returns only on failure. */
bool launch_exec(const struct profile *profile, const struct installation *installation,
                 const struct profile_values *values, struct error *err);

#endif
