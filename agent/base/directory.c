#include "base/directory.h"

#include "base/text.h"

const char *directory_next(DIR *directory)
{
    for (const struct dirent *entry; directory != NULL && (entry = readdir(directory)) != NULL;)
        if (!text_is(entry->d_name, ".") && !text_is(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

void directory_close(DIR **directory)
{
    if (*directory != NULL)
        closedir(*directory);
}
