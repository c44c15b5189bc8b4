#include "system/storage/lvm.h"

#include <stdio.h>
#include <string.h>

#include "system/storage/filesystem.h"

#define WORDS_MAX 24

/* LVM takes a device if it accepts any one of its names. */
#define NO_DRBD "\"r|^/dev/drbd|\",\"r|^/dev/block/147:|\""

/* A filter on the command line replaces the site's, so that is put behind ours. A list of devices would
 * replace both of the site's filters, and miss a disk that has just joined the volume group. */
char *lvm_configuration(bool discard)
{
    AUTO_FREE char *printed = NULL;
    RUN_OUTPUT(&printed, NULL, "lvmconfig", "devices/global_filter");
    const char *first = printed != NULL ? strchr(printed, '"') : NULL;
    int length = first != NULL ? (int)(strrchr(first, '"') + 1 - first) : 0;
    char *text;
    if (asprintf(&text, "devices{global_filter=[" NO_DRBD "%s%.*s]%s}", length > 0 ? "," : "", length,
                 length > 0 ? first : "", discard ? " issue_discards=1" : "") < 0)
        text = NULL;
    return must(text);
}

bool lvm_run(const char *const *argv, struct lvm_options options, struct error *err)
{
    /* udev then drops the device's event, and LVM waits for it without end. */
    bool changes_volume = text_starts(argv[0], "lv") && options.output == NULL;
    if (changes_volume && filesystem_full("/run"))
        return FAIL(err, FAULT_UNAVAILABLE, "%s cannot work while /run is full; free some space there",
                    argv[0]);
    AUTO_FREE char *config = lvm_configuration(options.discard);
    const char *words[WORDS_MAX + 1] = {argv[0], "--config", config};
    for (int from = 1, to = 3; argv[from] != NULL; from++, to++) {
        if (to == WORDS_MAX)
            return FAIL(err, FAULT_FAILED, "too many arguments for %s", argv[0]);
        words[to] = argv[from];
    }
    return spawn_run(words, NULL, options.deadline_ms != 0 ? options.deadline_ms : SPAWN_DEADLINE_MS,
                     options.output, err);
}

json_t *lvm_report(const char *const *argv, const char *kind, struct error *err)
{
    AUTO_FREE char *text = NULL;
    if (!lvm_run(argv, (struct lvm_options){.output = &text}, err))
        return NULL;
    json_auto_t *all = json_loads(text, 0, NULL);
    json_t *rows = json_object_get(json_array_get(json_object_get(all, "report"), 0), kind);
    if (!json_is_array(rows))
        return FAIL_NULL(err, FAULT_FAILED, "cannot read the report of %s", argv[0]);
    return json_incref(rows);
}

int64_t lvm_number(const json_t *row, const char *column)
{
    return text_int_or(json_text(row, column), 0);
}
