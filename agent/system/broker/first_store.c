#include "system/broker/first_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

#define DRAFT ".mqha-draft"
#define MADE ".mqha-made"

static bool make_draft(const char *draft, first_store_fn *make, const void *context, struct error *err)
{
    AUTO_CLOSE int fd = mkdir(draft, 0750) == 0 ? open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return (fd >= 0 || FAIL_ERRNO(err, "cannot make %s", draft)) && make(context, draft, err) &&
           (syncfs(fd) == 0 || FAIL_ERRNO(err, "cannot sync %s", draft));
}

static bool move_out(const char *made, const char *data, struct error *err)
{
    AUTO_DIRECTORY DIR *entries = opendir(made);
    if (entries == NULL)
        return errno == ENOENT || FAIL_ERRNO(err, "cannot list %s", made);
    for (const char *name; (name = directory_next(entries)) != NULL;) {
        struct text target = text_of("%s/%s", data, name);
        if (!file_exists(target.s) && rename(text_of("%s/%s", made, name).s, target.s) != 0)
            return FAIL_ERRNO(err, "cannot make %s", target.s);
    }
    return file_sync_directory(data, err) && file_remove_tree(made, err) && file_sync_directory(data, err);
}

bool first_store_ensure(const char *data, first_store_fn *make, const void *context, struct error *err)
{
    struct text draft = text_of("%s/" DRAFT, data);
    struct text made = text_of("%s/" MADE, data);
    if (!file_remove_tree(draft.s, err))
        return false;
    if (file_directory_empty(data) &&
        !(make_draft(draft.s, make, context, err) &&
          (rename(draft.s, made.s) == 0 || FAIL_ERRNO(err, "cannot make %s", made.s)) &&
          file_sync_directory(data, err)))
        return false;
    return move_out(made.s, data, err);
}

bool first_store_made(const char *data)
{
    return !file_directory_empty(data) && file_missing(text_of("%s/" DRAFT, data).s) &&
           file_missing(text_of("%s/" MADE, data).s);
}
