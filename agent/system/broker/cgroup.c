#include "system/broker/cgroup.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

static struct text path_of(const char *tree, const char *id, pid_t broker)
{
    return text_of("%s/%s.%d", tree, id, broker);
}

static bool move_into(const char *path, struct error *err)
{
    return (mkdir(path, 0755) == 0 || errno == EEXIST || FAIL_ERRNO(err, "cannot make %s", path)) &&
           file_tell_kernel(text_of("%s/cgroup.procs", path).s, "0", err);
}

/* A cgroup that has processes of its own cannot give a controller to its children. */
bool cgroup_open_tree(const char *tree, struct error *err)
{
    return move_into(text_of("%s/keeper", tree).s, err) &&
           file_tell_kernel(text_of("%s/cgroup.subtree_control", tree).s, "+memory", err);
}

bool cgroup_enter(const char *tree, const char *id, struct error *err)
{
    return move_into(path_of(tree, id, getpid()).s, err);
}

bool cgroup_ran_out_of_memory(const char *tree, const char *id, pid_t broker)
{
    static const char label[] = "\noom_kill ";
    AUTO_FREE char *events = file_read(text_of("%s/memory.events", path_of(tree, id, broker).s).s, NULL);
    const char *line = events != NULL ? strstr(events, label) : NULL;
    return line != NULL && strtoll(line + strlen(label), NULL, 10) > 0;
}

void cgroup_sweep(const char *tree)
{
    AUTO_DIRECTORY DIR *all = opendir(tree);
    for (const char *name; (name = directory_next(all)) != NULL;) {
        const char *dot = strrchr(name, '.');
        int64_t broker;
        if (dot != NULL && text_to_int(dot + 1, 1, INT32_MAX, &broker) && kill((pid_t)broker, 0) != 0)
            rmdir(text_of("%s/%s", tree, name).s);
    }
}
