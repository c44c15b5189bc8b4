#include "system/broker/field.h"

#include <regex.h>
#include <string.h>

#include "base/page.h"
#include "core/group.h"
#include "system/broker/run_settings.h"

/* Every key of a profile; one that is not here is refused. The keys of a section stand together. */
static const struct key {
    const char *section, *name;
    bool repeats;
    const char *meaning;
} KEYS[] = {
    {"profile", "format", false, "1."},
    {"profile", "description", false, "Free text."},
    {"profile", "syncs", false,
     "`yes` if the broker syncs before it acknowledges; `no` by default. mqha reports this and cannot check "
     "it."},
    {"profile", "port", false, "Required: the usual port."},
    {"profile", "min_size", false, "The smallest volume."},
    {"profile", "min_version", false,
     "The oldest broker, such as `2.10`. `create` and `restore` refuse an older one, and doctor warns of it. "
     "No start is refused."},
    {"run", "program", false,
     "Required: alternatives, separated by commas. It must stay in the foreground. The one that last served "
     "from the volume runs wherever it is installed. Otherwise the first that is installed runs, and doctor "
     "warns of the change; so to change programs, remove the old one. A `*` in a path takes the newest "
     "version for a new store, and afterwards only the one in `series_file`."},
    {"run", "user", false, "Required: the user for each alternative, in the same order."},
    {"run", "home", false,
     "The usual install directory. Without it, a queue manager's own is searched for the program, with its "
     "`bin` and `sbin`."},
    {"run", "needs", false,
     "A file that shows the broker to be installed, where the program is an interpreter."},
    {"run", "series_file", false,
     "A file under `${data}` that begins with what a `*` in `program` must stand for."},
    {"run", "version_argument", false,
     "Makes the program print its version. Without it, that of its package or its path counts."},
    {"run", "host_in", false,
     "A variable of the environment whose value ends in `@HOST`, for `${own_host}`."},
    {"run", "helper_port", false,
     "A port on loopback that the broker must reach even while it may not dial out."},
    {"run", "memory", false, "The default for `${memory}`."},
    {"run", "arguments", true, "Split at blanks, with no shell."},
    {"run", "environment", true,
     "`NAME=VALUE`. Otherwise the broker has only `PATH`, `USER`, and its data directory as `HOME`."},
    {"run", "initialize", true,
     "A command that makes the store while the data directory is empty. There, and in the environment, "
     "`${data}` is a draft, which is synced and then moved into place. A power cut has it made again."},
    {"run", "initialize_input", true,
     "A line of standard input for those commands. Give a password here, since a command line is public."},
    {"run", "prepare", true,
     "A command that the broker's user runs in the data directory before each start."},
    {"run", "discard", false,
     "A pattern of files in the data directory that are removed before each start, and when the broker has "
     "ended on a full volume."},
    {"run", "room_for", false,
     "A pattern of files in the data directory. The broker starts only with room for a copy of them, and 4 "
     "MB more."},
    {"run", "trim_zeros", false,
     "A pattern of files in the data directory whose trailing zeros are cut off before each start."},
    {"run", "start_timeout", false, "Seconds to become ready: 120 by default, at most 600."},
    {"run", "stop_signal", false,
     "What asks it to end: `TERM` by default, or `INT`, `QUIT`, `HUP`, `USR1` or `USR2`."},
    {"run", "stop_timeout", false,
     "Seconds from that to SIGKILL, which MQHA1023W reports: 30 by default, at most 300."},
    {"probe", "send", false,
     "Sent to the port, on loopback and where clients connect, with TLS if the broker wants it. `\\r`, "
     "`\\n`, `\\t`, `\\\\` and `\\xNN` are escapes."},
    {"probe", "ready", false, "Required: what the reply must contain."},
    {"probe", "refused", true,
     "A reply that turns the probe away, and so also shows that the broker serves."},
    {"probe", "full", true,
     "A reply that says that it takes no more clients. The broker is left alone, and MQHA1176W warns."},
    {"config", "file", false, "The name of the broker's configuration file; `broker.conf` by default."},
    {"config", "line", true, "A line at its start."},
    {"config", "standby_file", false,
     "One of the `[file NAME]`s, which a warm standby's arguments and environment get as `${config}`. It "
     "must include the main file."},
    {"login", "line", true, "A line that follows, unless the node has `allow_anonymous`."},
    {"anonymous", "line", true, "A line that follows if it has."},
    {"seed", "line", true, "A line that the operator's own file begins with. That file comes last."},
    {"file NAME", "line", true,
     "A line of another file, unless the operator has one of that name. Up to eight files, in lower case."},
    {"amend NAME", "unless", false,
     "A pattern. Unless the operator's file matches it, the broker's copy of that file is amended. This is "
     "for formats in which a `[config]` line cannot come first, and it also reaches files that were seeded "
     "earlier. Up to eight amendments, in order."},
    {"amend NAME", "after", false,
     "The text goes after each match of this pattern, or of its first group if it has one."},
    {"amend NAME", "replace", false, "Or else the text takes the place of each such match."},
    {"amend NAME", "text", true, "That text."},
    {"durability", "forbid", true,
     "A pattern that must not match. A match in any of the broker's files draws a warning."},
    {"durability", "require", true,
     "A pattern that must match in the broker's files. If it has a group, the last match must not leave the "
     "first one empty: `^\\s*default_queue_type\\s*=\\s*(quorum)?` warns if that setting is missing, or if "
     "its last value is not `quorum`."},
    {"durability", "window", false, "The first group of the last match is the seconds between saves."},
    {"durability", "window_extra", false, "Seconds that are added to those."},
    {"durability", "include", false,
     "The first group of each match names a file, a pattern of files, or a directory of `*.conf`. Those are "
     "judged too."},
    {"durability", "stored", false,
     "A pattern of files under `${data}` in which clients can leave settings. Doctor judges them by "
     "`forbid`."},
    {"limits", "min_free", false,
     "With less free on its volume, the broker stops its clients. Status then gives the cause `space`, and a "
     "start that fails waits for room."},
    {"limits", "min_free_setting", false, "The first group of the last match takes the place of `min_free`."},
    {"adopt", "expect", false, "A pattern of files that an adopted directory must hold."},
    {"adopt", "advice", false, "What to do if it does not."},
    {"adopt", "saves_at_intervals", false,
     "`yes` if a running broker may have no file open there. Adoption is then refused while any such broker "
     "runs outside mqha."},
    {"adopt", "refuse", true, "`FILES TEXT`. The directory is refused with that text if it has such a file."},
    {"adopt", "newer", true, "The same, for a file that is newer than all beside the expected one."},
    {"adopt", "note", true, "`FILES TEXT`. The text is printed for each such file."},
    {"adopt", "line", true,
     "`FILES TEXT`. The text goes into the operator's file, with its `*` replaced by what the `*` in `FILES` "
     "matched. Several matches are refused."},
    {"adopt", "environment", true, "The same, for a variable in `run.conf`."},
    {"adopt", "program", true,
     "`FILES START PROGRAM`. If such a file begins like the pattern `START`, only that program can read the "
     "store."},
    {"adopt", "take", true,
     "A file of the old installation that is copied among the operator's, if it exists."},
    {"adopt", "into", false, "The directory under `${data}` that gets the copy."},
    {"adopt", "beside", false,
     "The suffix of a file that is named after the adopted directory and lies beside it. It is copied beside "
     "`into`."},
    {"client", "host", false, "One node, for `mqha uri`; `${host}:${port}` by default."},
    {"client", "tls_host", false, "The same, if the broker wants TLS."},
    {"client", "uri", false, "The whole, with the nodes as `${hosts}`. Without it each node gets a line."},
    {"client", "login", false, "What `${login}` stands for with `--with-password`."},
    {"client", "user", false, "What it stands for otherwise."},
    {"tools", "environment", true,
     "`NAME=VALUE`, for every tool of `mqha exec`, besides the broker's own environment. `HOME` is "
     "`${files}`."},
    {"tool NAME", "program", false, "What runs in place of `NAME`. Up to eight tools."},
    {"tool NAME", "arguments", true, "What comes before the operator's arguments."},
    {"tool NAME", "tls_arguments", true, "More of those, if the broker wants TLS."},
    {"queues", "command", false,
     "The query that lists the queues. This is the tool to run. The password may not be in it."},
    {"queues", "input", true,
     "The command's standard input. Without a command it is sent to the port, with the escapes of `[probe]` "
     "and no line ends of its own."},
    {"queues", "expect", false, "What a good answer contains. From the port, it must be the answer's end."},
    {"queues", "refused", false, "What an answer contains if the login is refused."},
    {"queues", "name", false,
     "A pattern whose first group is a queue's name. Its part of the answer runs to the next match."},
    {"queues", "depth", false, "A pattern whose first group is its depth."},
    {"queues", "consumers", false, "A pattern whose first group is the number of its consumers."},
    {"queues", "incomplete", false, "A pattern which shows that the answer lacks some queues."},
    {"password", "user", false, "As whom clients log in."},
    {"password", "stored", false,
     "`yes` if the broker keeps its password with its data, so that only `[password change]` changes it."},
    {"password", "reloads", false, "`yes` if it reads its files again at SIGHUP."},
    {"password", "prepare", true, "A command to run before that."},
    {"password check", "command", false, "The query that logs in with `${password}`."},
    {"password check", "input", true, "As in `[queues]`."},
    {"password check", "expect", false, "As in `[queues]`."},
    {"password check", "refused", false, "As in `[queues]`."},
    {"password change", "command", false,
     "The query that makes `${password}` the password, where `${old_password}` was. It must be safe to "
     "repeat. With neither this nor `reloads`, a rotation restarts the broker."},
    {"password change", "input", true, "As in `[queues]`."},
    {"password change", "expect", false, "As in `[queues]`."},
    {"password change", "refused", false, "As in `[queues]`."},
};

static bool belongs(const struct key *key, const char *section)
{
    struct text start = text_of("%.*s ", (int)strcspn(key->section, " "), key->section);
    return text_ends(key->section, " NAME") ? text_starts(section, start.s) : text_is(section, key->section);
}

bool field_is_known(const char *section, const char *name, struct error *err)
{
    struct text known = {""};
    for (const struct key *key = KEYS; key < KEYS + COUNT(KEYS); key++) {
        if (!belongs(key, section))
            continue;
        if (text_is(key->name, name))
            return true;
        TEXT_APPEND(known.s, "%s%s", known.s[0] != '\0' ? ", " : "; it has ", key->name);
    }
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'%s", text_printable(section).s,
                text_printable(name).s, known.s);
}

void field_describe(struct page *page)
{
    for (const struct key *key = KEYS; key < KEYS + COUNT(KEYS); key++) {
        if (key == KEYS || !text_is(key->section, key[-1].section))
            page_subheading(page, text_of("[%s]", key->section).s);
        page_item(page, key->name, "%s%s", key->meaning, key->repeats ? " It may repeat." : "");
    }
}

bool field_set(struct field field, const char *section, const char *key, const char *value, struct error *err)
{
    if (!field.repeats && field.text[0] != '\0')
        return FAIL(err, FAULT_USAGE, "%s is set twice in [%s]; remove one", key, section);
    return (field.check == NULL || field.check(value, err)) &&
           (text_append(field.text, field.size, "%s%s", value, field.repeats ? "\n" : "") ||
            FAIL(err, FAULT_USAGE, "%s in [%s] is longer than %zu characters in all", key, section,
                 field.size - 1));
}

bool field_set_among(const struct field *fields, size_t count, const char *section, const char *key,
                     const char *value, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (text_is(fields[i].name, key))
            return field_set(fields[i], section, key, value, err);
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'", text_printable(section).s,
                text_printable(key).s);
}

bool field_set_flag(bool *flag, const char *key, const char *value, struct error *err)
{
    return text_to_bool(value, flag) ||
           FAIL(err, FAULT_USAGE, "%s is '%s'; write yes or no", key, text_printable(value).s);
}

bool field_check_file_name(const char *name, struct error *err)
{
    return (name_is_plain(name) && name[0] != '.' && !text_is(name, RUN_SETTINGS_NAME)) ||
           FAIL(err, FAULT_USAGE, "'%s' cannot be the file's name; use letters, digits, '.', '_' and '-'",
                text_printable(name).s);
}

bool field_check_expression(const char *value, struct error *err)
{
    regex_t compiled;
    AUTO_FREE char *expression = pattern_expand(value, &(struct values){0}, EXPAND_PLAIN, NULL, err);
    if (expression == NULL || value[0] == '\0' || regcomp(&compiled, expression, REG_EXTENDED) != 0)
        return FAIL(err, FAULT_USAGE, "'%s' is not an extended regular expression", text_printable(value).s);
    regfree(&compiled);
    return true;
}
