#include "base/proc.h"

#include <sys/stat.h>

#include "base/file.h"

pid_t proc_next(DIR *walk)
{
    pid_t pid = 0;
    for (const char *name; pid == 0 && (name = directory_next(walk)) != NULL;)
        pid = (pid_t)text_int_or(name, 0);
    return pid;
}

struct text proc_name(pid_t pid)
{
    AUTO_FREE char *name = file_read(text_of("/proc/%d/comm", pid).s, NULL);
    return text_printable(name != NULL ? text_trim(name) : "?");
}

bool proc_program_replaced(pid_t pid)
{
    struct stat info;
    return stat(text_of("/proc/%d/exe", pid).s, &info) == 0 && info.st_nlink == 0;
}
