/* Each node's files and locks, and what the product reads from them that the simulation does not vary. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/witness_file.h"
#include "tests/sim/fakes.h"

#define FIRST_LOCK_FD 1000
/* A wait of this length may break the order of the locks; see state/locks.h. */
#define SHORT_WAIT_MS 1000

static struct file *find(const char *path)
{
    struct node *node = here();
    size_t length = strlen(path);
    for (struct file *file = node->files; file < node->files + node->file_count; file++)
        if (file->length == length && memcmp(file->path, path, length) == 0)
            return file;
    return NULL;
}

static void drop(struct file *file)
{
    free(file->text);
    *file = (struct file){0};
}

static struct file *store(const char *path, const char *text)
{
    struct node *node = here();
    struct file *file = find(path);
    if (file == NULL && (file = find("")) == NULL) {
        assert(node->file_count < FILES_MAX);
        file = &node->files[node->file_count++];
    }
    char *copy = must(strdup(text));
    drop(file);
    *file = (struct file){.length = strlen(path), .text = copy, .written = world.now};
    TEXT_COPY(file->path, path);
    return file;
}

void files_lose_power(struct node *node)
{
    for (struct file *file = node->files; file < node->files + node->file_count; file++)
        if (text_starts(file->path, RUN_DIR))
            drop(file);
}

void files_unlock_all(struct node *node, struct process process)
{
    for (struct file *file = node->files; file < node->files + node->file_count; file++)
        if (file->locker.started == process.started)
            file->locker = (struct process){0};
}

char *file_read(const char *path, struct error *err)
{
    if (!fake_begin(CALL_file_read, path, err))
        return NULL;
    const struct file *file = find(path);
    if (file == NULL)
        error_set(err, FAULT_NOT_FOUND, "a file does not exist");
    return file != NULL ? must(strdup(file->text)) : NULL;
}

static void await_root(const char *path)
{
    while (here()->root_hung && task_current() != NULL && !text_starts(path, RUN_DIR))
        clock_sleep(STEP_MS);
}

bool file_write(const char *path, const char *text, mode_t mode, struct error *err)
{
    (void)mode;
    if (!fake_begin(CALL_file_write, path, err))
        return false;
    await_root(path);
    store(path, text);
    here()->files_changed = true;
    return fake_end(err);
}

bool file_remove(const char *path, struct error *err)
{
    if (!fake_begin(CALL_file_remove, path, err))
        return false;
    if (find(path) != NULL)
        await_root(path);
    if (find(path) != NULL) {
        drop(find(path));
        here()->files_changed = true;
    }
    return fake_end(err);
}

bool file_missing(const char *path)
{
    return fake_begin(CALL_file_missing, path, NULL) && find(path) == NULL;
}

bool file_exists(const char *path)
{
    return fake_begin(CALL_file_missing, path, NULL) && find(path) != NULL;
}

static void check_order(const char *path)
{
    bool later = false;
    for (enum lock lock = 0; lock < LOCKS; lock++) {
        const struct file *file = find(world.lock_paths[lock].s);
        if (later && file != NULL && file->locker.started == task_current()->process.started)
            oracle_fail("%s waits for %s while it holds %s", task_current()->name, path, file->path);
        later = later || text_is(world.lock_paths[lock].s, path);
    }
}

int file_lock(const char *path, int wait_ms, struct error *err)
{
    if (!fake_begin(CALL_file_lock, path, err))
        return -1;
    if (wait_ms > SHORT_WAIT_MS)
        check_order(path);
    struct file *file = find(path) != NULL ? find(path) : store(path, "");
    int64_t deadline = clock_now() + wait_ms;
    while (file->locker.pid != 0) {
        if (!clock_retry(deadline, 20)) {
            error_set(err, FAULT_TIMEOUT, "another operation holds %s", path);
            return -1;
        }
    }
    file->locker = task_current()->process;
    return FIRST_LOCK_FD + (int)(file - here()->files);
}

void file_close(int *fd)
{
    if (*fd >= FIRST_LOCK_FD)
        here()->files[*fd - FIRST_LOCK_FD].locker = (struct process){0};
    *fd = -1;
}

int fake_rename(const char *from, const char *to)
{
    bool works = fake_begin(CALL_rename, from, NULL);
    struct file *file = find(from);
    errno = works ? ENOENT : EIO;
    if (!works || file == NULL)
        return -1;
    store(to, file->text)->written = file->written;
    drop(file);
    return 0;
}

int fake_unlink(const char *path)
{
    if (find(path) != NULL)
        drop(find(path));
    return 0;
}

int64_t process_record_age_ms(const char *path)
{
    return find(path) != NULL ? world.now - find(path)->written : 0;
}

bool process_save(const char *path, struct process process, struct error *err)
{
    return file_write(path, text_of("%d %" PRId64, process.pid, process.started).s, 0644, err);
}

bool process_read(const char *path, struct process *process, struct error *err)
{
    struct error why;
    AUTO_FREE char *text = file_read(path, &why);
    *process = (struct process){0};
    if (text == NULL)
        return why.kind == FAULT_NOT_FOUND || FAIL(err, FAULT_FAILED, "%s", why.text);
    char *started;
    process->pid = (pid_t)strtol(text, &started, 10);
    process->started = strtoll(started, NULL, 10);
    return true;
}

struct process process_load(const char *path)
{
    struct process process;
    process_read(path, &process, NULL);
    return process;
}

bool group_load(struct group *group, struct error *err)
{
    if (!fake_begin(CALL_group_load, NULL, err))
        return false;
    *group = here()->group;
    return true;
}

bool keys_load(struct keys *keys, struct error *err)
{
    *keys = (struct keys){.current.generation = 1};
    return fake_begin(CALL_file_read, KEYS_FILE, err);
}

bool witness_load(struct witness *witness, struct error *err)
{
    *witness = (struct witness){.name = "gamma", .address_count = 1, .addresses = {WITNESS_ADDRESS}};
    return fake_begin(CALL_file_read, WITNESS_FILE, err) &&
           (world.witness.exists || FAIL(err, FAULT_NOT_FOUND, "the group has no witness"));
}

void definitions_load(struct definitions *all)
{
    all->count = definition_load(world.qm.id, &all->qms[0], NULL);
}
