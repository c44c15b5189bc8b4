#include "programs/cli/audit.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ops/doctor/redact.h"
#include "state/journal/syslog.h"
#include "system/broker/process.h"

#define VALUE_MAX 300
#define FIELDS_MAX 24
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,=%@+[]"

/* Commands that need root and change nothing. `password` is not among them: it gives out a secret. */
static const char *const REPORTS[] = {
    "audit",       "compare",      "config",        "dns",          "dr",     "dspdrsecondary", "dspmqerr",
    "doctor",      "dsphakeys",    "history",       "logs",         "queues", "keys",           "ports",
    "route rules", "route status", "snapshot list", "witness pairs"};

/* Commands that need no root and are no reports. */
static const char *const UNPRIVILEGED[] = {"contend",     "contend address",  "contend apply",
                                           "contend dns", "contend handover", "contend password"};

/* Of the command that is under way. */
static struct audit {
    json_t *fields; /* NULL for a report */
    json_t *secrets;
    bool tell_reason;
} audit;

static void send_entry(json_t *entry)
{
    const char *fields[FIELDS_MAX][2];
    size_t count = 0;
    FOR_EACH_MEMBER (entry, key, value) {
        fields[count][0] = key;
        fields[count++][1] = json_string_value(value);
    }
    if (!journald_send((const char *const(*)[2])fields, count))
        syslog(LOG_AUTHPRIV | LOG_NOTICE, "%s", json_text(entry, "MESSAGE"));
}

void (*audit_sink)(json_t *fields) = send_entry;

static struct text user_name(uid_t uid)
{
    const struct passwd *account = getpwuid(uid);
    return account != NULL ? text_printable(account->pw_name) : text_of("%u", uid);
}

struct actor audit_actor(const char *login_uid, const char *sudo_user, uid_t uid)
{
    int64_t login;
    if (login_uid != NULL && text_to_int(login_uid, 0, (uid_t)-2, &login))
        return (struct actor){user_name((uid_t)login), "login"};
    if (uid == 0 && sudo_user != NULL && sudo_user[0] != '\0')
        return (struct actor){text_printable(sudo_user), "sudo"};
    return (struct actor){user_name(uid), "process"};
}

bool audit_needs_no_root(const char *command)
{
    return text_index(command, UNPRIVILEGED, COUNT(UNPRIVILEGED)) >= 0;
}

bool audit_is_report(const struct command *command, const struct options *options)
{
    return (command->for_anyone && !audit_needs_no_root(command->name)) ||
           text_index(command->name, REPORTS, COUNT(REPORTS)) >= 0 ||
           ((text_is(command->name, "uri") || text_is(command->name, "export")) && options != NULL &&
            !GIVEN(options, OPT_WITH_PASSWORD)) ||
           (text_is(command->name, "timing") && options != NULL && !GIVEN(options, OPT_PROFILE));
}

/* A secret that was typed where its file or an address belongs. */
static bool is_misplaced(const struct parameter *parameter, const char *value)
{
    if (parameter->option == OPT_ADDRESS)
        return value[strspn(value, "0123456789abcdefABCDEF.:,/")] != '\0' || strpbrk(value, ".:") == NULL;
    return (parameter->option == OPT_SECRET_FILE || parameter->option == OPT_KEY_FILE ||
            parameter->option == OPT_ENVIRONMENT_FILE) &&
           !text_is(value, "-") && !file_exists(value);
}

/* As one line of ASCII, so that no text can pose as another entry. */
static void put_escaped(FILE *out, const char *text, size_t most, const char *special)
{
    for (size_t i = 0; text[i] != '\0' && i < most; i++)
        fprintf(out, text[i] < ' ' || text[i] > '~' || strchr(special, text[i]) != NULL ? "\\x%02x" : "%c",
                (unsigned char)text[i]);
    fputs(strlen(text) > most ? "..." : "", out);
}

static void put_value(FILE *out, const struct parameter *parameter, const char *value)
{
    const char *secret = NULL;
    if (parameter->option == OPT_ENVIRONMENT) {
        secret = strchr(value, '=') != NULL ? strchr(value, '=') + 1 : value;
    } else if (is_misplaced(parameter, value)) {
        secret = value;
        audit.tell_reason = false; /* which may quote a part of it */
    } else if (parameter->option == OPT_SECRET || redact_suspects(parameter->value)) {
        secret = value;
    }
    AUTO_FREE char *shown =
        secret != NULL ? must(strndup(value, (size_t)(secret - value))) : redact_text(value, audit.secrets);
    if (secret != NULL)
        json_object_set_new_nocheck(audit.secrets, secret, json_true());
    const char *quote = value[0] == '\0' || shown[strspn(shown, PLAIN)] != '\0' ? "'" : "";
    fprintf(out, " %s", quote);
    put_escaped(out, shown, VALUE_MAX, "'\\");
    fprintf(out, "%s%s", secret != NULL ? SCRUBBED : "", quote);
}

static char *arguments_of(const struct command *command, const struct options *options)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    fputs(options == NULL ? " " SCRUBBED : "", out);
    for (const struct parameter *each = command->parameters; options != NULL && each->option != OPT_END;
         each++) {
        if (each[1].option == each->option || each->option == OPT_IGNORED)
            continue; /* two spellings of one option, or one that does nothing */
        const char *value = options->value[each->option];
        if (value != NULL && each->flag != NULL)
            fprintf(out, " %s", each->flag);
        if (value != NULL && each->value != NULL)
            put_value(out, each, value);
    }
    fclose(out);
    return text;
}

/* redact_text passes over a short secret, which could be any word. At the end of an argument it is surely
 * one. */
static bool ends_in_secret(const char *argument)
{
    FOR_EACH_MEMBER (audit.secrets, secret, unused)
        if (secret[0] != '\0' && text_ends(argument, secret))
            return true;
    return false;
}

static void overwrite_secrets(bool all, int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        AUTO_FREE char *clean = redact_text(argv[i], audit.secrets);
        if (all || !text_is(clean, argv[i]) || ends_in_secret(argv[i]))
            memset(argv[i], '*', strlen(argv[i]));
    }
}

static void emit(json_t *fields, const char *result, const char *reason)
{
    json_t *message = json_sprintf(
        "audit: %s on %s: %s %s%s%s: %s%s%s", json_text(fields, "MQHA_USER"), json_text(fields, "MQHA_NODE"),
        json_text(fields, "SYSLOG_IDENTIFIER"), json_text(fields, "MQHA_COMMAND"),
        json_text(fields, "MQHA_ARGUMENTS")[0] != '\0' ? " " : "", json_text(fields, "MQHA_ARGUMENTS"),
        result, reason[0] != '\0' ? ": " : "", reason);
    json_object_set_new(fields, "MESSAGE", must(message));
    json_put_text(fields, "MQHA_RESULT", result);
    json_put_text(fields, "MQHA_REASON", reason);
    audit_sink(fields);
}

static void put_actor(json_t *fields)
{
    AUTO_FREE char *login = file_read("/proc/self/loginuid", NULL);
    const char *sudo_user = getuid() == 0 ? getenv("SUDO_USER") : NULL;
    struct actor actor = audit_actor(login, sudo_user, getuid());
    json_put_text(fields, "MQHA_USER", actor.name.s);
    json_put_text(fields, "MQHA_USER_SOURCE", actor.source);
    json_put_text(fields, "MQHA_SUDO_USER", sudo_user != NULL ? text_printable(sudo_user).s : "");
}

struct text audit_describe(void)
{
    const json_t *fields = audit.fields;
    const char *qm = json_text(fields, "MQHA_QM");
    if (fields == NULL)
        return text_of("a request to %s", program_invocation_short_name);
    return text_of("'%s %s%s%s', run by %s on %s at %.19sZ,", json_text(fields, "SYSLOG_IDENTIFIER"),
                   json_text(fields, "MQHA_COMMAND"), qm[0] != '\0' ? " " : "", qm,
                   json_text(fields, "MQHA_USER"), json_text(fields, "MQHA_NODE"),
                   json_text(fields, "MQHA_BEGAN"));
}

void audit_name_qm(const char *name)
{
    if (audit.fields != NULL)
        json_put_text(audit.fields, "MQHA_QM", text_printable(name).s);
}

void audit_begin(const char *program, const struct command *command, const struct options *options, int argc,
                 char **argv)
{
    audit = (struct audit){.tell_reason = options != NULL};
    if (audit_is_report(command, options))
        return;
    struct utsname host;
    uname(&host);
    audit.secrets = must(json_object());
    AUTO_FREE char *arguments = arguments_of(command, options);
    overwrite_secrets(options == NULL, argc, argv);
    /* Any argument of another program might be a secret. */
    for (int i = 1; options != NULL && options->rest != NULL && options->rest[i] != NULL; i++)
        overwrite_secrets(true, 1, argv + argc - i);
    json_t *fields = audit.fields =
        must(json_pack("{ss ss ss ss}", "MESSAGE_ID", AUDIT_MESSAGE_ID, "SYSLOG_IDENTIFIER", program,
                       "MQHA_COMMAND", command->name, "MQHA_ARGUMENTS", text_trim(arguments)));
    json_put_text(fields, "SYSLOG_FACILITY", text_of("%d", LOG_FAC(LOG_AUTHPRIV)).s);
    json_put_text(fields, "PRIORITY", text_of("%d", LOG_NOTICE).s);
    json_put_text(fields, "SYSLOG_PID", text_of("%d", getpid()).s);
    json_put_text(fields, "MQHA_NODE", host.nodename);
    json_put_text(fields, "MQHA_BEGAN", clock_iso(clock_wall()).s);
    json_put_text(fields, "MQHA_PROCESS_START", text_of("%" PRId64, process_identify(getpid()).started).s);
    put_actor(fields);
    for (const struct parameter *each = command->parameters; options != NULL && each->option != OPT_END;
         each++)
        if (text_is(each->value, "QM") && GIVEN(options, each->option))
            audit_name_qm(options->value[each->option]);
    emit(fields, AUDIT_BEGUN, "");
}

void audit_end(const struct error *failure)
{
    if (audit.fields == NULL)
        return;
    const char *result = "done";
    AUTO_FREE char *reason = NULL;
    size_t size;
    FILE *out = must(open_memstream(&reason, &size));
    if (failure != NULL) {
        result = failure->kind == FAULT_TIMEOUT                                        ? "timed out"
                 : failure->kind == FAULT_FAILED || failure->kind == FAULT_UNAVAILABLE ? "failed"
                                                                                       : AUDIT_REFUSED;
        AUTO_FREE char *clean = redact_text(audit.tell_reason ? failure->text : "", audit.secrets);
        put_escaped(out, clean, sizeof failure->text, "");
    }
    fclose(out);
    json_put_text(audit.fields, "MQHA_EXIT", text_of("%d", failure != NULL ? (int)failure->kind : 0).s);
    emit(audit.fields, result, reason);
    json_decref(audit.fields);
    json_decref(audit.secrets);
    audit = (struct audit){0};
}
