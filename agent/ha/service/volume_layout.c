#include "ha/service/volume_layout.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"

static struct text inside(const struct qm *qm, const char *name)
{
    return text_of("%s/%s", path_mount(qm).s, name);
}

struct text volume_layout_data(const struct qm *qm)
{
    return tenancy() != NULL && tenancy()->data.s[0] != '\0' ? tenancy()->data : inside(qm, "data");
}

bool volume_layout_fill(const struct qm *qm, struct error *err)
{
    json_auto_t *marker = must(json_pack("{ss ss}", "name", qm->name, "uid", qm->uid));
    return (mkdir(volume_layout_data(qm).s, 0750) == 0 ||
            FAIL_ERRNO(err, "cannot make %s", volume_layout_data(qm).s)) &&
           file_write(inside(qm, CONTENTS_PASSWORD).s, text_of("%s\n", crypto_random_hex(16).s).s, 0600,
                      err) &&
           json_write_file(inside(qm, CONTENTS_MARKER).s, marker, 0644, err);
}

bool volume_layout_create(const struct qm *qm, int64_t zeroed_mb, struct error *err)
{
    if (!filesystem_make(path_device(qm).s, qm->size_mb, zeroed_mb, err) ||
        !pool_allocate(definition_pool(qm).s, err) ||
        !filesystem_mount(path_device(qm).s, path_mount(qm).s, false, err))
        return false;
    /* Under SELinux a new file system has no label. Its files take the one of its root, on both nodes. */
    if (file_exists("/sys/fs/selinux/enforce"))
        RUN(NULL, "restorecon", path_mount(qm).s);
    return volume_layout_fill(qm, err);
}

bool volume_layout_check(const struct qm *qm, struct error *err)
{
    if (tenancy() == NULL && !filesystem_mounted(path_device(qm).s, path_mount(qm).s))
        return FAIL(err, FAULT_REFUSED, "the volume of %s is not mounted on this appliance", qm->name);
    return volume_layout_check_at(qm, path_mount(qm).s, err) &&
           (tenancy() == NULL || tenancy()->confirm == NULL || tenancy()->confirm(err));
}

bool volume_layout_check_at(const struct qm *qm, const char *volume, struct error *err)
{
    json_auto_t *marker = json_read_file(text_of("%s/" CONTENTS_MARKER, volume).s, err);
    return marker != NULL && (text_is(json_text(marker, "uid"), qm->uid) ||
                              FAIL(err, FAULT_FAILED, "%s holds another queue manager's data", volume));
}

bool volume_layout_password(const struct qm *qm, struct text *password, struct error *err)
{
    AUTO_FREE char *text = file_read(inside(qm, CONTENTS_PASSWORD).s, err);
    if (text != NULL)
        *password = text_of("%s", text_trim(text));
    return text != NULL;
}

bool volume_layout_change_password(const struct qm *qm, const char *password, struct error *err)
{
    struct text old;
    return volume_layout_password(qm, &old, err) &&
           file_write(inside(qm, CONTENTS_OLD_PASSWORD).s, old.s, 0600, err) &&
           file_write(inside(qm, CONTENTS_PASSWORD).s, text_of("%s\n", password).s, 0600, err);
}

/* Both are the same if a change was cut short between its writes. */
bool volume_layout_old_password(const struct qm *qm, struct text *password)
{
    struct text newer;
    AUTO_FREE char *old = file_read(inside(qm, CONTENTS_OLD_PASSWORD).s, NULL);
    *password = text_of("%s", old != NULL ? old : "");
    return old != NULL && volume_layout_password(qm, &newer, NULL) && !text_is(old, newer.s);
}

bool volume_layout_forget_old_password(const struct qm *qm, struct error *err)
{
    return file_remove(inside(qm, CONTENTS_OLD_PASSWORD).s, err);
}
