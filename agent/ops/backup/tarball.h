/* A backup's archive: a pax tar, plain or compressed, whose members are in this order:
 *
 *   TOP/backup.json    the manifest, with the format version
 *   TOP/volume/...     directories, files and symbolic links, depth first
 *   TOP/SHA256         the digest of all but the last 1536 bytes of the tar, which are it and zeros
 *
 * So no byte can change unnoticed, and both directions are streams whose memory is fixed. */
#pragma once

#include "base/json.h"
#include "base/text.h"

#define TARBALL_MANIFEST "backup.json"
#define TARBALL_TREE "volume"
#define TARBALL_SEAL "SHA256"
#define TARBALL_TAIL 1536
#define TARBALL_MANIFEST_MAX (8 << 20)
#define TARBALL_PATH_MAX 2048
#define TARBALL_DEPTH_MAX 64

struct tarball_totals {
    int64_t files;
    int64_t bytes; /* without holes */
    struct text digest;
};

struct tarball_source {
    const char *top;
    json_t *manifest;
    int root;                   /* a directory in which nothing changes */
    const char *home;           /* its usual path; links that go by it become relative */
    const char *const *skipped; /* names in it that are not wanted, ending with NULL */
    /* For what a restore would refuse. */
    void (*left_out)(const char *path, const char *why);
    /* Asked before the digest is written: whether all that was read can be trusted. */
    bool (*sound)(const void *context, struct error *err);
    const void *context;
};

/* A name that ends in .gz, .tgz or .zst has it compressed. */
bool tarball_write(int out, const char *name, const struct tarball_source *source,
                   struct tarball_totals *totals, struct error *err);

#define TARBALL_CHECK_ONLY (-1)
#define TARBALL_MANIFEST_ONLY (-2) /* stops after the manifest, which is then not known to be sound */

/* Reads all of a file and gives its manifest, or NULL; the fault is FAULT_REFUSED if the archive is not
 * sound. It unpacks the tree into the directory `into` as it goes, so check first. Nothing is ever written
 * outside that, through a link, or over what exists. Owners go by name; an unknown one is left as it is. */
json_t *tarball_read(int in, const char *name, int into, struct tarball_totals *totals, struct error *err);

/* Whether a link in a directory that many levels down stays in the tree, wherever other such links lead. At
 * the top are files that root reads and writes, so no link may be there. */
bool tarball_link_stays(int depth, const char *target);

/* SHA-256. The end releases it, and gives the line that the seal holds. */
struct tarball_digest;
struct tarball_digest *tarball_digest_begin(void);
void tarball_digest_add(struct tarball_digest *digest, const void *data, size_t size);
struct text tarball_digest_end(struct tarball_digest *digest);
