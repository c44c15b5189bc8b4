#include "addons/contend/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "addons/contend/inheritance.h"
#include "addons/contend/slot.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/tenancy.h"

#define EPOCH_DIGITS_MAX 16

static struct text terms_of(const char *directory)
{
    return text_of("%s/terms", directory);
}

static struct text in_terms(const char *directory, int64_t epoch, const char *suffix)
{
    return text_of("%s/%lld%s", terms_of(directory).s, (long long)epoch, suffix);
}

struct text store_path(const char *directory, int64_t epoch)
{
    return epoch == 0 ? text_of("%s/data", directory) : in_terms(directory, epoch, "");
}

/* The epoch of a name in terms/ that has this suffix, or -1. */
static int64_t epoch_of(const char *name, const char *suffix)
{
    size_t digits = strspn(name, "0123456789");
    bool plain = digits > 0 && digits <= EPOCH_DIGITS_MAX && (name[0] != '0' || digits == 1);
    return plain && text_is(name + digits, suffix) ? text_int_or(text_of("%.*s", (int)digits, name).s, -1)
                                                   : -1;
}

static bool count_in(const char *directory, int64_t epoch, struct store_survey *survey, struct error *err)
{
    struct text path = store_path(directory, epoch);
    struct stat info;
    if (stat(path.s, &info) != 0)
        return errno == ENOENT || FAIL_ERRNO(err, "cannot read %s", path.s);
    if (!S_ISDIR(info.st_mode))
        return true;
    if (survey->count++ == 0 || epoch < survey->lowest)
        survey->lowest = epoch;
    if (epoch > survey->highest)
        survey->highest = epoch;
    return true;
}

bool store_survey(const char *directory, struct store_survey *survey, struct error *err)
{
    struct text terms = terms_of(directory);
    *survey = (struct store_survey){0};
    if (!slot_refresh(directory, err) || !count_in(directory, 0, survey, err))
        return false;
    if (file_missing(terms.s))
        return true;
    if (!slot_refresh(terms.s, err))
        return false;
    struct dirent **entries = NULL;
    int count = scandir(terms.s, &entries, NULL, NULL);
    bool done = count >= 0 || FAIL_ERRNO(err, "cannot list %s", terms.s);
    for (int i = 0; i < count; i++) {
        int64_t epoch = epoch_of(entries[i]->d_name, "");
        done = done && (epoch <= 0 || count_in(directory, epoch, survey, err));
        free(entries[i]);
    }
    free(entries);
    return done;
}

static bool survey_as_last(const char *directory, int64_t epoch, struct store_survey *survey,
                           struct error *err)
{
    if (!store_survey(directory, survey, err))
        return false;
    if (survey->count == 0)
        return FAIL(err, FAULT_FAILED, "%s has lost its data, and no broker starts without it; restore %s",
                    directory, terms_of(directory).s);
    return survey->highest <= epoch ||
           FAIL(err, FAULT_REFUSED, "the primary of epoch %lld has taken its data",
                (long long)survey->highest);
}

static bool confirm(struct error *err)
{
    const char *directory = tenancy()->directory.s;
    struct store_survey survey;
    return store_survey(directory, &survey, err) &&
           ((survey.count > 0 && text_is(store_path(directory, survey.highest).s, tenancy()->data.s)) ||
            FAIL(err, FAULT_REFUSED, "a later primary has taken %s", tenancy()->data.s));
}

void store_occupy(int64_t epoch)
{
    struct tenancy own = *tenancy();
    own.data = store_path(own.directory.s, epoch);
    own.confirm = confirm;
    tenancy_set(&own);
}

/* An empty file in its place, since a broker that misses its directory may make it again, and start empty. */
static bool block_path(const char *directory, int64_t epoch, struct error *err)
{
    struct text path = store_path(directory, epoch);
    AUTO_CLOSE int fd = open(path.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd >= 0 ? file_sync_parent(path.s, err)
                   : errno == EEXIST || FAIL_ERRNO(err, "cannot make %s", path.s);
}

/* What is left of earlier moves. A file that some process here has open cannot go yet. */
static void sweep(const char *directory, int64_t epoch)
{
    struct text terms = terms_of(directory);
    AUTO_DIRECTORY DIR *names = opendir(terms.s);
    for (const char *name; (name = directory_next(names)) != NULL;) {
        int64_t of = epoch_of(name, text_ends(name, ".old") ? ".old" : ".draft");
        if (of >= 0 && of < epoch)
            file_remove_tree(text_of("%s/%s", terms.s, name).s, NULL);
    }
}

static bool rename_durably(const char *from, const char *to, struct error *err)
{
    return (rename(from, to) == 0 || FAIL_ERRNO(err, "cannot rename %s", from)) &&
           file_sync_parent(to, err) && file_sync_parent(from, err);
}

static bool drain(const char *directory, int64_t older, int64_t epoch, struct error *err)
{
    struct text from = store_path(directory, older);
    return inheritance_seal(from.s, err) &&
           inheritance_move(from.s, store_path(directory, epoch).s, in_terms(directory, epoch, ".draft").s,
                            err) &&
           rename_durably(from.s, in_terms(directory, older, ".old").s, err) &&
           block_path(directory, older, err);
}

static bool drain_all(const char *directory, int64_t epoch, struct error *err)
{
    for (int drained = 0;; drained++) {
        struct store_survey survey;
        sweep(directory, epoch);
        if (!survey_as_last(directory, epoch, &survey, err))
            return false;
        if (survey.lowest == epoch)
            return drained > 0 || FAIL(err, FAULT_FAILED, "the data in %s has just gone", directory);
        if (!drain(directory, survey.lowest, epoch, err))
            return false;
    }
}

bool store_take(const char *directory, int64_t epoch, bool fence, struct error *err)
{
    struct text own = store_path(directory, epoch);
    struct store_survey survey;
    if (!survey_as_last(directory, epoch - 1, &survey, err) ||
        !file_make_directories(terms_of(directory).s, err))
        return false;
    /* The proof is of the predecessor alone, so the data must be that one's. */
    if (!fence && survey.count == 1 && (survey.lowest == epoch - 1 || survey.lowest == 0)) {
        sweep(directory, epoch);
        return rename_durably(store_path(directory, survey.lowest).s, own.s, err) &&
               block_path(directory, 0, err) && inheritance_take(own.s, NULL, false, err);
    }
    if (mkdir(own.s, 0750) != 0)
        return FAIL_ERRNO(err, "cannot make %s", own.s);
    if (file_sync_parent(own.s, err) && drain_all(directory, epoch, err))
        return block_path(directory, 0, err);
    rmdir(own.s); /* if it is empty, so that tries in a full directory do not pile up */
    return false;
}
