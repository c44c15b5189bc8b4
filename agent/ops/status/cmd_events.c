/* The journal of notices, read from its files so that it is there when mqhad is not, and the catalogue. */
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "ops/status/cmd_status.h"
#include "programs/cli/terminal.h"
#include "state/journal/journal.h"

#define FOLLOW_RETRY_MS 5000

static bool print_since(const char *journal, int64_t *after, bool json, struct error *err)
{
    json_auto_t *records = journal_read(journal, *after, err);
    FOR_EACH_ITEM (records, index, record) {
        *after = json_int(record, "seq");
        if (json)
            json_dumpf(record, stdout, JSON_COMPACT);
        else
            printf("%s %lld %s: %s", json_text(record, "time"), (long long)*after, json_text(record, "id"),
                   json_text(record, "text"));
        putchar('\n');
    }
    return records != NULL;
}

bool say_events(const struct options *options, const char *journal, struct error *err)
{
    int64_t after = 0;
    if (GIVEN(options, OPT_SINCE) && !text_to_int(options->value[OPT_SINCE], 0, INT64_MAX, &after))
        return FAIL(err, FAULT_USAGE, "--after takes the number of a notice");
    if (!GIVEN(options, OPT_FOLLOW))
        return print_since(journal, &after, GIVEN(options, OPT_JSON), err);

    AUTO_CLOSE int changes = inotify_init1(IN_CLOEXEC);
    for (;;) {
        bool watched = inotify_add_watch(changes, journal, IN_MODIFY | IN_MOVED_TO) >= 0;
        if (!print_since(journal, &after, GIVEN(options, OPT_JSON), err))
            return false;
        struct pollfd waits[] = {{.fd = changes, .events = POLLIN}, {.fd = STDOUT_FILENO}};
        char events[4096];
        if (fflush(stdout) != 0 || poll(waits, COUNT(waits), watched ? -1 : FOLLOW_RETRY_MS) < 0 ||
            waits[1].revents != 0 || (waits[0].revents != 0 && read(changes, events, sizeof events) < 0))
            return true; /* the reader has gone */
    }
}

bool op_events(const struct options *options, struct error *err)
{
    return say_events(options, JOURNAL_DIR, err);
}

bool op_catalogue(const struct options *options, struct error *err)
{
    (void)err;
    json_auto_t *list = must(json_array());
    for (int kind = NOTICE_NONE + 1; kind < NOTICE_KINDS; kind++) {
        struct notice notice = notice_make(kind, (struct notice_fields){"QM", "NODE", "IFACE", "DETAIL"});
        const char *id = catalogue_entry(kind)->id;
        json_array_append_new(list, json_pack("{ss ss ss ss}", "id", id, "severity", notice_severity(kind),
                                              "subject", notice.subject, "text", notice.text));
        if (!GIVEN(options, OPT_JSON))
            printf("%s: %s\n", id, notice.text);
    }
    return !GIVEN(options, OPT_JSON) || say_json(list);
}
