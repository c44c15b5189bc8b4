/* DRBD's configuration for one queue manager. */
#pragma once

#include "core/group.h"

#define DRBD_RESOURCE_PREFIX "mqha-"

struct drbd_setup {
    int module; /* 8 or 9: the loaded module decides the syntax, not the version of the tools */
    const struct qm *qm;
    const struct group *group;
    const char *backing;
    const char *secret;
};

/* The resource section, for the caller to free. */
char *drbd_config_text(const struct drbd_setup *setup);

struct drbd_resource {
    char name[sizeof DRBD_RESOURCE_PREFIX + sizeof((struct qm *)0)->id];
    int minor;
};

/* The resource that replicates a queue manager's volume, and that resource's block device. */
struct drbd_resource drbd_of(const struct qm *qm);
struct text drbd_device(const struct qm *qm);

/* What a volume needs beyond its file system, for DRBD's metadata at its end. */
int64_t drbd_metadata_mb(int64_t size_mb);

/* For mqha's own main file, which drbdadm also reads when the kernel calls it. It would otherwise be free to
 * give up on the hook after ten minutes. */
#define DRBD_GLOBAL_SECTION "global { usage-count no; disable-ip-verification; cmd-timeout-long 0; }\n"
