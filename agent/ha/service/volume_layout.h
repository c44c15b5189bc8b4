/* What is on a queue manager's mounted volume: a marker, the broker's password and its data. */
#pragma once

#include "core/qm.h"

#define CONTENTS_MARKER "mqha-volume.json"
#define CONTENTS_PASSWORD "password"
#define CONTENTS_OLD_PASSWORD "password.old"
#define CONTENTS_DNS "dns.json"
#define CONTENTS_CHECK ".mqha-check"     /* ha/check overwrites it every second */
#define CONTENTS_ZEROING ".mqha-zeroing" /* see ha/replica/zeroing.h */

/* Makes the file system, mounts it and fills it. */
bool volume_layout_create(const struct qm *qm, int64_t zeroed_mb, struct error *err);
bool volume_layout_fill(const struct qm *qm, struct error *err);

/* A broker started on a bare mount point would make an empty store and look healthy. */
bool volume_layout_check(const struct qm *qm, struct error *err);
bool volume_layout_check_at(const struct qm *qm, const char *volume, struct error *err);

struct text volume_layout_data(const struct qm *qm);
bool volume_layout_password(const struct qm *qm, struct text *password, struct error *err);

/* The password that is replaced stays on the volume as the old one, until it is forgotten. */
bool volume_layout_change_password(const struct qm *qm, const char *password, struct error *err);
bool volume_layout_old_password(const struct qm *qm, struct text *password);
bool volume_layout_forget_old_password(const struct qm *qm, struct error *err);
