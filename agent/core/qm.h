/* What a queue manager is, and the rules for what users may call it. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define QM_MAX 64
#define QM_NAME_MAX 48
#define QM_ID_SIZE 52
#define QM_SIZE_MIN_MB 64
#define QM_SIZE_MAX_MB (INT64_C(8) << 20)
#define QM_SIZE_DEFAULT_MB 3072
#define QM_ADDRESS_MAX 8
#define FAIL_BACK_NEVER (-1)
#define FAIL_BACK_MAX_S (7 * 24 * 60 * 60)

/* Ports that mqha itself uses. A replicated queue manager's slot fixes its DRBD port and minor. */
#define PORT_HEARTBEAT_BASE 5405 /* Corosync's default, plus the link's number */
#define PORT_PAIRING 7789
#define PORT_PEER 7790
#define PORT_WITNESS 7791
#define PORT_WEB 7792
#define PORT_DR 7793
#define PORT_PROBE_BASE 7796 /* up to the next; encrypted calls to PORT_PEER come from these */
#define PORT_REPLICATION_BASE 7800
#define PORT_DRILL 7864 /* by default; any other queue manager may have it too */
#define MINOR_BASE 100

/* Every phase but READY is a command in progress. The next command undoes CREATING and JOINING and
 * finishes the others. */
enum phase {
    PHASE_READY,
    PHASE_CREATING,
    PHASE_DELETING,
    PHASE_JOINING, /* a stand-alone queue manager on its way into HA */
    PHASE_LEAVING,
};

struct qm {
    char name[QM_NAME_MAX + 1];
    char id[QM_ID_SIZE]; /* from its first name; safe in a path, a volume name and a resource id */
    char uid[17];        /* random; tells this queue manager from an earlier one of the same name */
    char profile[33];
    int64_t size_mb;
    int port;
    bool replicated;
    int slot;
    enum phase phase;
    int home;                /* the node that has the data while joining and keeps it when leaving */
    int preferred;           /* a node id, or 0 */
    int64_t preferred_since; /* changes each time that the preference is set, even to the same node */
    int fail_back_s; /* the preferred node is well this long before it takes it back; or FAIL_BACK_NEVER */
    char id_name[QM_NAME_MAX + 1]; /* the name that its id comes from, or "" if that is its own */
};

/* Checks the name and sets name and id. A name of capitals, digits and '_' is its own id. Any other gets
 * '-' and a hash, and no name contains '-', so ids differ even where a tool ignores letter case. */
bool qm_set_name(struct qm *qm, const char *name, struct error *err);

/* Checks the name and sets it alone. The id stays, and with it the volume, the marks and the resources. */
bool qm_rename(struct qm *qm, const char *name, struct error *err);

/* Gives it the name and the id of another. */
void qm_copy_name(struct qm *qm, const struct qm *other);

/* The name that gives its id. Pacemaker's resources have this one, so that renaming restarts nothing. */
const char *qm_id_name(const struct qm *qm);

/* A size for text_to_bytes(). A number alone is gigabytes. */
bool qm_parse_size(const char *text, int64_t *size_mb, struct error *err);
bool qm_parse_port(const char *text, int *port, struct error *err);

/* "at-once", "never", or a time such as "90s", "10m" or "2h". */
bool qm_parse_fail_back(const char *text, int *seconds, struct error *err);
struct text qm_fail_back_text(int seconds);

/* A definition as named values, which is how files, messages and the CIB hold it. */
typedef void qm_put_fn(void *context, const char *key, const char *value);
typedef const char *qm_get_fn(void *context, const char *key);
void qm_export(const struct qm *qm, qm_put_fn *put, void *context);
bool qm_import(struct qm *qm, qm_get_fn *get, void *context, struct error *err);

bool qm_profile_name_valid(const char *name);
const char *phase_name(enum phase phase);
