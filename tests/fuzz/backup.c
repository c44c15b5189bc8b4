/* A backup's archive, and --env-file. */
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ops/backup/tarball.h"
#include "programs/cli/terminal.h"
#include "tests/fuzz/forge.h"
#include "tests/fuzz/property.h"

#define OVERLAY_MAX 64

/* Nothing beside the tree, no link that leads out of it, and nothing special. */
static bool contained(const char *cell, const char *tree)
{
    AUTO_FREE char *root = must(realpath(tree, NULL));
    FTS *walk = must(fts_open((char *const[]){(char *)cell, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL));
    bool inside = true;
    for (FTSENT *entry; inside && (entry = fts_read(walk)) != NULL;) {
        AUTO_FREE char *real = entry->fts_level > 0 ? realpath(entry->fts_path, NULL) : NULL;
        mode_t mode = entry->fts_statp->st_mode;
        inside = (real == NULL || text_is(real, root) || text_starts(real, text_of("%s/", root).s)) &&
                 (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) && (mode & (S_ISUID | S_ISGID)) == 0;
    }
    fts_close(walk);
    return inside;
}

static void try_archive(const struct input *input, int fd)
{
    struct error err = {0};
    struct tarball_totals checked, unpacked;
    json_auto_t *manifest = tarball_read(fd, "f", TARBALL_CHECK_ONLY, &checked, &err);
    EXPECT(manifest != NULL || well_refused(&err, FAULT_REFUSED));

    /* Even what the check refuses must be safe to unpack: the file may change in between. */
    struct text cell = text_of("%s/cell", input->scratch);
    struct text tree = text_of("%s/tree", cell.s);
    EXPECT((file_remove_tree(cell.s, NULL) || RUN(NULL, "rm", "-rf", cell.s)) && mkdir(cell.s, 0700) == 0 &&
           mkdir(tree.s, 0700) == 0);
    AUTO_CLOSE int into = open(tree.s, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    json_auto_t *again = tarball_read(fd, "f", into, &unpacked, &err);
    EXPECT(contained(cell.s, tree.s));
    EXPECT(again == NULL || (json_equal(again, manifest) && unpacked.bytes == checked.bytes &&
                             text_is(unpacked.digest.s, checked.digest.s)));
}

/* The input is a script of forge.h, and then the bytes of a tar. */
void property_tarball(const struct input *input)
{
    AUTO_CLOSE int forged = forge_tarball(input->text);
    try_archive(input, forged);
    AUTO_CLOSE int raw = forge_sealed(input->text, input->size);
    try_archive(input, raw);

    /* No change goes unnoticed. */
    uint64_t random = text_hash(input->text);
    off_t at = (off_t)random_below(&random, (size_t)lseek(forged, 0, SEEK_END));
    char before[OVERLAY_MAX];
    ssize_t size = pread(forged, before, input->size < OVERLAY_MAX ? input->size : OVERLAY_MAX, at);
    EXPECT(size >= 0 && pwrite(forged, input->text, (size_t)size, at) == size);
    struct tarball_totals totals;
    json_auto_t *manifest = tarball_read(forged, "f", TARBALL_CHECK_ONLY, &totals, NULL);
    EXPECT(manifest == NULL || memcmp(before, input->text, (size_t)size) == 0);
}

void property_environment(const struct input *input)
{
    struct text path = scratch_file(input, "variables", input->text, input->size);
    struct options options = {.value[OPT_ENVIRONMENT_FILE] = path.s};
    struct run_settings settings = {0};
    struct error err = {0};
    if (!read_environment(&options, &settings, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE) && strstr(err.text, "hush") == NULL);
        return;
    }
    for (const char *line = settings.environment; *line != '\0'; line += strcspn(line, "\n") + 1)
        EXPECT(strcspn(line, "= \t#\r") > 0 && line[strcspn(line, "= \t#\r")] == '=');
}
