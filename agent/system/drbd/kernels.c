#include "system/drbd/kernels.h"

#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "base/spawn.h"

#define IMAGE_PREFIX "/boot/vmlinuz-"
#define MODINFO_DEADLINE_MS 10000

/* The rest of the last line that starts so. */
static struct text setting_in(const char *path, const char *start)
{
    struct text value = {""};
    AUTO_FREE char *text = file_read(path, NULL);
    for (char *rest = text; rest != NULL;) {
        const char *line = text_trim(strsep(&rest, "\n"));
        if (text_starts(line, start) && strstr(line, "next_entry}") == NULL)
            value = text_of("%s", line + strlen(start));
    }
    return value;
}

/* An entry's id or title has its kernel's release in it, on Debian and with Red Hat's boot loader entries. */
static struct text default_entry(const char *root)
{
    struct text directory = text_of("%s/boot/grub2", root);
    if (!file_exists(text_of("%s/grubenv", directory.s).s))
        directory = text_of("%s/boot/grub", root);
    struct text environment = text_of("%s/grubenv", directory.s);
    struct text once = setting_in(environment.s, "next_entry=");
    struct text fixed = setting_in(text_of("%s/grub.cfg", directory.s).s, "set default=");
    if (once.s[0] != '\0')
        return once;
    return fixed.s[0] == '\0' || strstr(fixed.s, "saved_entry") != NULL
               ? setting_in(environment.s, "saved_entry=")
               : fixed;
}

struct text kernel_next(const char *root, const char *running)
{
    glob_t images;
    if (glob(text_of("%s" IMAGE_PREFIX "[1-9]*", root).s, 0, NULL, &images) != 0)
        return text_of("%s", running);
    struct text entry = default_entry(root);
    const char *newest = "";
    const char *named = "";
    for (size_t i = 0; i < images.gl_pathc; i++) {
        const char *release = images.gl_pathv[i] + strlen(root) + strlen(IMAGE_PREFIX);
        if (strverscmp(release, newest) > 0 && !text_ends(release, ".old") && !text_ends(release, ".sig"))
            newest = release;
        if (strstr(entry.s, release) != NULL && strlen(release) > strlen(named))
            named = release;
    }
    struct text next = text_of("%s", named[0] != '\0' ? named : newest[0] != '\0' ? newest : running);
    globfree(&images);
    return next;
}

/* The module's path in that list, or "". */
static struct text listed(const char *directory, const char *list)
{
    AUTO_FREE char *text = file_read(text_of("%s/%s", directory, list).s, NULL);
    for (char *rest = text; rest != NULL;) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, ":")] = '\0';
        if (text_is(basename(line), "drbd.ko") || text_starts(basename(line), "drbd.ko."))
            return text_of("%s", line);
    }
    return (struct text){""};
}

bool kernel_find_module(const char *root, const char *release, struct text *path)
{
    struct text directory = text_of("%s/lib/modules/%s", root, release);
    struct text entry = listed(directory.s, "modules.dep");
    *path = (struct text){""};
    if (entry.s[0] == '\0')
        return listed(directory.s, "modules.builtin").s[0] != '\0';
    *path = entry.s[0] == '/' ? text_of("%s%s", root, entry.s) : text_of("%s/%s", directory.s, entry.s);
    return file_exists(path->s); /* a link in weak-updates can outlive its module */
}

static int major_of(const char *version)
{
    return (int)text_int_or(text_of("%.*s", (int)strcspn(version, "."), version).s, 0);
}

int kernel_module_major(const char *path)
{
    AUTO_FREE char *version = NULL;
    return spawn_run(ARGV("modinfo", "--field", "version", path), NULL, MODINFO_DEADLINE_MS, &version, NULL)
               ? major_of(version)
               : 0;
}

int kernel_loaded_major(void)
{
    return major_of(setting_in("/proc/drbd", "version: ").s);
}
