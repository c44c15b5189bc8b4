/* A profile tells how to set up, start, probe and stop one kind of broker on a volume. field.c explains its
 * keys. */
#pragma once

#include "core/qm.h"
#include "system/broker/admin.h"
#include "system/broker/pattern.h"
#include "system/broker/run_settings.h"

#define DEFAULT_PROFILE "valkey"
#define PROFILE_SUFFIX ".profile"
#define DEFAULT_CONFIG_NAME "broker.conf"
#define PROFILE_BYTES_MAX (256 << 10)
#define PROFILE_CONFIG_SIZE 8192
#define PROFILE_FILES_MAX 8
#define PROFILE_AMENDMENTS_MAX 8

/* Pacemaker's timeouts for the broker leave room for these. */
#define PROFILE_START_MAX_S 600
#define PROFILE_STOP_MAX_S 300

/* A key that repeats has a line here for each time. */
struct profile {
    char description[200];
    bool syncs; /* before it acknowledges */
    int port;
    int64_t min_size_mb;
    char min_version[32];

    char programs[200]; /* alternatives; the first that is installed runs, as the user in the same position */
    char users[200];
    struct run_settings defaults; /* but for the user */
    char needs[200];
    char version_argument[32];
    char series_file[200];
    char host_in[64];
    int helper_port;
    char arguments[2048];
    char initialize[1024];
    char initialize_input[400];
    char prepare[1024];
    char trim_zeros[200];
    char discard[200];
    char room_for[200];
    int start_timeout_s;
    int stop_timeout_s;
    int stop_signal;

    char probe_send[200];
    char probe_ready[200];
    char probe_refused[1024];
    char probe_full[400];

    char config_name[64];
    char standby_name[64]; /* the file that a warm standby is given as ${config}, if another */
    char config[PROFILE_CONFIG_SIZE];
    char login_config[1024]; /* one of these two is added, as the node's allow_anonymous says */
    char anonymous_config[1024];
    char seed[PROFILE_CONFIG_SIZE]; /* what the operator's own file starts as */
    struct profile_file {
        char name[64];
        char lines[2048];
    } files[PROFILE_FILES_MAX];
    struct amendment {
        char name[64];
        char unless[200];
        char after[200];
        char replace[200];
        char text[600];
    } amendments[PROFILE_AMENDMENTS_MAX];

    char forbid[2048];
    char require[1024];
    char window[200];
    int window_extra_s;
    char include[200];
    char stored[200];

    int64_t min_free; /* bytes */
    char min_free_setting[200];

    bool adopt_saves_at_intervals;
    char adopt_into[64];
    char adopt_beside[64];
    char adopt_expect[200];
    char adopt_advice[200];
    char adopt_take[400];
    /* Each line of these is a pattern of files, a blank, and a text. */
    char adopt_refuse[600];
    char adopt_newer[400];
    char adopt_note[600];
    char adopt_line[400];
    char adopt_environment[400];
    char adopt_program[400];

    char client_uri[200];
    char client_host[200];
    char client_tls_host[200];
    char client_user[100]; /* ${login} without the password, and with it */
    char client_login[100];

    struct admin admin;
};

bool profile_read(const char *path, struct profile *profile, struct error *err);

/* Refuses a key that is set twice, with both lines. Reading does not, so that such a profile still starts its
 * broker. */
bool profile_check_repeats(const char *path, struct error *err);

bool profile_parse(const char *path, const char *text, struct profile *profile, struct error *err);

/* Refuses what only a shell would understand. Reading does not, since a broker may be running with it. */
bool profile_check_commands(const struct profile *profile, struct error *err);

/* The site's profile of that name, or else ours. "" if there is none. */
struct text profile_path(const char *name);
bool profile_load(const char *name, struct profile *profile, struct error *err);

/* For a new queue manager: in any letter case, unless a profile is spelled just so. Sets qm->profile. */
bool profile_choose(const char *name, struct qm *qm, struct profile *profile, struct error *err);

/* Anywhere in what makes the broker's command or files. */
bool profile_uses(const struct profile *profile, enum variable variable);

/* That its broker is given the password at all. */
bool profile_need_login(const struct profile *profile, const char *name, struct error *err);
