#include "system/storage/block.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/file.h"

int block_open(const char *path, int64_t *size, struct error *err)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || ioctl(fd, BLKGETSIZE64, size) != 0) {
        error_set_errno(err, "cannot open %s", path);
        file_close(&fd);
    }
    return fd;
}

bool block_zero(int device, int64_t offset, int64_t length, struct error *err)
{
    const uint64_t range[2] = {(uint64_t)offset, (uint64_t)length};
    return ioctl(device, BLKZEROOUT, range) == 0 || FAIL_ERRNO(err, "cannot zero the volume");
}
