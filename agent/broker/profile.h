/* A profile tells how to set up, start, probe and stop one kind of broker on a volume. */
#ifndef MQHA_BROKER_PROFILE_H
#define MQHA_BROKER_PROFILE_H

#include "base/error.h"
#include "base/text.h"

#define DEFAULT_PROFILE "valkey"
#define PROFILE_CONFIG_SIZE 8192

/* Pacemaker's timeouts for the broker leave room for these. */
#define PROFILE_START_MAX_S 600
#define PROFILE_STOP_MAX_S 300

struct profile {
    char description[200];
    bool syncs; /* before it acknowledges */
    int port;
    char programs[200]; /* alternatives; the first that is installed runs, as the user in the same position */
    char users[200];
    char arguments[200];
    int start_timeout_s;
    int stop_timeout_s;
    char probe_send[200];
    char probe_ready[200];
    char config[PROFILE_CONFIG_SIZE];
    char login_config[1024]; /* added unless the node lets clients in without a password */
};

bool profile_read(const char *path, struct profile *profile, struct error *err);

/* The site's profile of that name, or else ours. */
bool profile_load(const char *name, struct profile *profile, struct error *err);

/* What ${name} stands for in arguments, the probe and the configuration. */
struct profile_values {
    const char *volume;
    const char *data;
    const char *config;
    const char *listen;
    const char *port;
    const char *password;
};

/* For the caller to free. escapes: also turn \r, \n, \t and \\ into their characters. */
char *profile_expand(const char *pattern, const struct profile_values *values, bool escapes,
                     struct error *err);

#endif
