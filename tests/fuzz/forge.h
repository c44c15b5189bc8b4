/* Archives that 'mqha backup' would never write, with a correct checksum. */
#pragma once

#include <stddef.h>

/* Each line of the script is a member: a letter, its path and, after another blank, its content or target.
 * The letters are f for a file, d, l for a symbolic link, h for a hard one, p for a pipe and s for a
 * set-user-id file. The seal is added as Q/SHA256. Gives a descriptor. */
int forge_tarball(const char *script);

/* Those bytes, then their digest and zeros. */
int forge_sealed(const void *data, size_t size);

#define FORGED_START "f Q/backup.json {\"format\":1}\nd Q/volume\n"
