#include "system/broker/release.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"

#define QUERY_DEADLINE_MS 10000
#define DIGITS "0123456789"

static struct text ask(const char *const *argv, const char *ends)
{
    AUTO_FREE char *answer = NULL;
    if (!spawn_run(argv, NULL, QUERY_DEADLINE_MS, &answer, NULL))
        return (struct text){""};
    return text_of("%.*s", (int)strcspn(answer, ends), answer);
}

static struct text packaged_version(const char *path)
{
    struct text package = {""};
    if (file_exists("/var/lib/dpkg/status"))
        package = ask(ARGV("dpkg-query", "--search", path), ":, \n");
    if (package.s[0] != '\0')
        return ask(ARGV("dpkg-query", "--show", "--showformat=${Version}\n", package.s), "\n");
    return ask(ARGV("rpm", "--query", "--queryformat", "%{VERSION}-%{RELEASE}\n", "--file", path), "\n");
}

static struct text dotted_number(const char *text, bool last)
{
    struct text version = {""};
    for (const char *rest = text, *start;
         (last || version.s[0] == '\0') && (start = strpbrk(rest, DIGITS)) != NULL;) {
        size_t length = strspn(start, DIGITS ".");
        rest = start + length;
        while (start[length - 1] == '.')
            length--;
        if (memchr(start, '.', length) != NULL)
            version = text_of("%.*s", (int)length, start);
    }
    return version;
}

struct text release_in_path(const char *path)
{
    return dotted_number(path, true);
}

struct text release_said(const char *program, const char *argument, uid_t uid, gid_t gid)
{
    struct text said =
        geteuid() == 0 ? ask(ARGV("setpriv", "--no-new-privs", "--clear-groups", text_of("--reuid=%u", uid).s,
                                  text_of("--regid=%u", gid).s, "--", program, argument),
                             "\n")
                       : ask(ARGV(program, argument), "\n");
    return dotted_number(said.s, false);
}

json_t *release_of(const char *file)
{
    AUTO_FREE char *real = realpath(file, NULL);
    const char *path = real != NULL ? real : file;
    struct text version = packaged_version(path);
    struct stat info;
    json_t *release = must(json_object());
    json_put_text(release, "version", version.s[0] != '\0' ? version.s : release_in_path(path).s);
    json_put_int(release, "bytes", stat(path, &info) == 0 ? info.st_size : 0);
    return release;
}

static const char *after_epoch(const char *version)
{
    size_t epoch = strspn(version, DIGITS);
    return version[epoch] == ':' ? version + epoch + 1 : version;
}

static bool series_of(const char *version, unsigned long series[2])
{
    version = after_epoch(version);
    char *rest;
    series[0] = strtoul(version, &rest, 10);
    series[1] = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    return isdigit((unsigned char)version[0]) != 0;
}

int release_compare_series(const char *one, const char *other)
{
    unsigned long first[2];
    unsigned long second[2];
    if (!series_of(one, first) || !series_of(other, second))
        return 0;
    int part = first[0] == second[0];
    return (first[part] > second[part]) - (first[part] < second[part]);
}

static struct text own_number(const char *version)
{
    return text_of("%.*s", (int)strspn(after_epoch(version), DIGITS "."), after_epoch(version));
}

bool release_older(const char *one, const char *other)
{
    return own_number(one).s[0] != '\0' && strverscmp(own_number(one).s, own_number(other).s) < 0;
}
