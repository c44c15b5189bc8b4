#include "addons/notify/script.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"

static bool check(const char *path, struct error *err)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return FAIL_ERRNO(err, "cannot run %s", path);
    if (!S_ISREG(info.st_mode))
        return FAIL(err, FAULT_USAGE, "%s is not a file", path);
    if (info.st_uid != 0 && info.st_uid != geteuid())
        return FAIL(err, FAULT_DENIED, "%s belongs to another user; run 'chown root' on it", path);
    if ((info.st_mode & (S_IWGRP | S_IWOTH)) != 0 || (info.st_mode & S_IXUSR) == 0)
        return FAIL(err, FAULT_DENIED,
                    "%s must be executable, and writable by its owner only; run 'chmod 755' on it", path);
    return true;
}

static void export_fields(const json_t *record)
{
    static const char *const fields[][2] = {
        {"MQHA_ID", "id"},     {"MQHA_SEVERITY", "severity"}, {"MQHA_SUBJECT", "subject"},
        {"MQHA_TEXT", "text"}, {"MQHA_TIME", "time"},         {"MQHA_JOURNAL", "journal"},
        {"MQHA_QM", "qm"},     {"MQHA_NODE", "node"},         {"MQHA_INTERFACE", "interface"},
    };
    for (size_t i = 0; i < COUNT(fields); i++) {
        char value[1024];
        if (!TEXT_COPY(value, json_text(record, fields[i][1])))
            text_mark_cut(value, sizeof value);
        setenv(fields[i][0], value, 1);
    }
    setenv("MQHA_SEQ", text_of("%" PRId64, json_int(record, "seq")).s, 1);
}

static pid_t start(const char *path, const json_t *record, struct error *err)
{
    /* A memory file, so that a script that reads nothing blocks nobody. */
    AUTO_CLOSE int in = memfd_create("notice", MFD_CLOEXEC);
    if (in < 0 || json_dumpfd(record, in, JSON_COMPACT | JSON_ENCODE_ANY) != 0 ||
        !file_write_all(in, "\n", 1)) {
        error_set_errno(err, "cannot run %s", path);
        return -1;
    }
    lseek(in, 0, SEEK_SET);
    export_fields(record);
    pid_t child = spawn_start_group(ARGV(path), in, STDOUT_FILENO, STDERR_FILENO, NULL);
    if (child < 0)
        error_set(
            err, FAULT_FAILED,
            "cannot run %s; it needs a first line such as #!/bin/sh, with no BOM or CR, and a file system "
            "that allows programs",
            path);
    return child;
}

enum script_result script_run(const char *path, const json_t *record, int deadline_ms, struct error *err)
{
    pid_t child = check(path, err) ? start(path, record, err) : -1;
    if (child < 0)
        return SCRIPT_NOT_RUN;
    int status = spawn_wait(child, deadline_ms);
    if (status == 0)
        return SCRIPT_DONE;
    if (status < 0) {
        kill(-child, SIGKILL);
        error_set(err, FAULT_TIMEOUT, "%s did not finish within %d s", path, deadline_ms / 1000);
    } else if (WIFEXITED(status)) {
        error_set(err, FAULT_FAILED, "%s ended with status %d", path, WEXITSTATUS(status));
    } else {
        error_set(err, FAULT_FAILED, "%s was ended by signal %d", path, WTERMSIG(status));
    }
    return SCRIPT_FAILED;
}
