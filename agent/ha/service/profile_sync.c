#include "ha/service/profile_sync.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "base/paths.h"
#include "system/broker/profile.h"

#define ALL_FILES SITE_PROFILE_DIR "/*" PROFILE_SUFFIX
#define LEDGER STATE_DIR "/profile-generations"
#define LOCK RUN_DIR "/profiles.lock"
#define LOCK_WAIT_MS 3000

uint64_t profile_sync_stamp(void)
{
    return file_stamp_all(ALL_FILES);
}

static struct text path_of(const char *name)
{
    return text_of(SITE_PROFILE_DIR "/%s" PROFILE_SUFFIX, name);
}

static bool valid(const char *name, const char *text, struct error *err)
{
    struct profile profile;
    return (qm_profile_name_valid(name) ||
            FAIL(err, FAULT_USAGE, "'%s' is not a profile's name", text_printable(name).s)) &&
           profile_parse(path_of(name).s, text, &profile, err);
}

/* From each name to {generation, hash}. */
static json_t *load_ledger(void)
{
    json_auto_t *object = json_read_file(LEDGER, NULL);
    json_t *profiles = json_object_get(object, "profiles");
    return json_is_object(profiles) ? json_incref(profiles) : must(json_object());
}

static bool save_ledger(json_t *ledger, struct error *err)
{
    json_auto_t *object = must(json_pack("{sO}", "profiles", ledger));
    return json_object_size(ledger) == 0 || json_write_file(LEDGER, object, 0600, err);
}

static void record(json_t *ledger, const char *name, const char *text, int64_t generation)
{
    json_object_set_new(
        ledger, name,
        json_pack("{sI sI}", "generation", (json_int_t)generation, "hash", (json_int_t)text_hash(text)));
}

/* Gives the generation of this text. A text that differs from the recorded one is a new edit. */
static int64_t generation_of(json_t *ledger, const char *name, const char *text)
{
    const json_t *known = json_object_get(ledger, name);
    int64_t generation =
        json_int(known, "generation") + ((uint64_t)json_int(known, "hash") != text_hash(text));
    record(ledger, name, text, generation);
    return generation;
}

static bool is_public(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && (info.st_mode & S_IROTH) != 0;
}

json_t *profile_sync_survey(struct error *err)
{
    json_auto_t *survey = must(json_object());
    AUTO_CLOSE int lock = file_lock(LOCK, LOCK_WAIT_MS, err);
    json_auto_t *ledger = load_ledger();
    glob_t files;
    if (lock < 0)
        return NULL;
    if (glob(ALL_FILES, 0, NULL, &files) != 0)
        return json_incref(survey);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *base = strrchr(files.gl_pathv[i], '/') + 1;
        struct text name = text_of("%.*s", (int)(strlen(base) - strlen(PROFILE_SUFFIX)), base);
        struct error why;
        AUTO_FREE char *text = file_read_text(files.gl_pathv[i], &why);
        if (text == NULL || !valid(name.s, text, &why)) {
            log_warning("a profile is not copied to the other appliance: %s", why.text);
            continue;
        }
        json_t *entry = must(json_pack("{ss sI}", "name", name.s, "generation",
                                       (json_int_t)generation_of(ledger, name.s, text)));
        json_put_text(entry, "text", text);
        json_put_flag(entry, "public", is_public(files.gl_pathv[i]));
        json_object_set_new(survey, name.s, entry);
    }
    globfree(&files);
    return save_ledger(ledger, err) ? json_incref(survey) : NULL;
}

/* As it would arrive from the peer. */
static bool same_text(const char *own, const char *offered)
{
    json_auto_t *sent = must(json_object());
    json_put_text(sent, "text", own);
    return text_is(json_text(sent, "text"), offered);
}

bool profile_sync_take(const json_t *offered, struct error *err)
{
    const char *name = json_text(offered, "name");
    const char *text = json_text(offered, "text");
    int64_t generation = json_int(offered, "generation");
    AUTO_CLOSE int lock = valid(name, text, err) ? file_lock(LOCK, LOCK_WAIT_MS, err) : -1;
    if (lock < 0)
        return false;
    struct text path = path_of(name);
    json_auto_t *ledger = load_ledger();
    AUTO_FREE char *own = file_read(path.s, NULL);
    int64_t own_generation = own != NULL && valid(name, own, NULL) ? generation_of(ledger, name, own) : 0;
    if (own != NULL && same_text(own, text)) {
        record(ledger, name, own, generation > own_generation ? generation : own_generation);
        return save_ledger(ledger, err);
    }
    /* One that is not valid yet is being edited. */
    if (own != NULL && (own_generation >= generation || own_generation == 0))
        return FAIL(err, FAULT_REFUSED,
                    "%s differs between the appliances; make one more edit to the one that should count",
                    path.s);
    record(ledger, name, text, generation);
    log_info("taking the other appliance's %s", path.s);
    return (own == NULL || file_write(text_of("%s.replaced", path.s).s, own, 0600, err)) &&
           file_write(path.s, text, json_flag(offered, "public") ? 0644 : 0600, err) &&
           save_ledger(ledger, err);
}
