#include "state/paths.h"

#include "base/file.h"
#include "base/paths.h"
#include "base/tenancy.h"
#include "state/definitions.h"
#include "system/drbd/config.h"
#include "system/storage/volume.h"

struct text path_backing(const struct qm *qm)
{
    return volume_path(definition_pool(qm).s, volume_name(qm).s);
}

struct text path_tap(const struct qm *qm)
{
    return text_of("/dev/mapper/mqha.tap.%s", qm->id);
}

struct text path_disk(const struct qm *qm)
{
    return file_exists(path_tap(qm).s) ? path_tap(qm) : path_backing(qm);
}

struct text path_device(const struct qm *qm)
{
    return qm->replicated ? drbd_device(qm) : path_disk(qm);
}

struct text path_mount(const struct qm *qm)
{
    return tenancy() != NULL ? tenancy()->directory : text_of(VOLUME_DIR "/%s", qm->id);
}

struct text path_runtime(const struct qm *qm, const char *suffix)
{
    return text_of("%s/%s.%s", tenancy_runtime(), qm->id, suffix);
}

struct text path_starter(const struct qm *qm)
{
    return path_runtime(qm, "starter");
}
