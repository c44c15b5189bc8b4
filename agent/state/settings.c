#include "state/settings.h"

#include <string.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/log.h"
#include "base/oid.h"

static bool set_name(char *field, size_t size, const char *name, const char *what, struct error *err)
{
    if (!name_is_plain(name) || strlen(name) >= size)
        return FAIL(err, FAULT_USAGE, "'%s' is not the name of %s", text_printable(name).s, what);
    return text_format(field, size, "%s", name);
}

bool settings_set_heartbeat(struct settings *settings, const char *names, struct error *err)
{
    memset(settings->heartbeat, 0, sizeof settings->heartbeat);
    AUTO_FREE char *copy = must(strdup(names));
    char *rest;
    int count = 0;
    for (char *name = strtok_r(copy, ", \t", &rest); name != NULL; name = strtok_r(NULL, ", \t", &rest)) {
        if (count == HEARTBEAT_MAX)
            return FAIL(err, FAULT_USAGE, "name at most %d heartbeat interfaces", HEARTBEAT_MAX);
        if (!set_name(settings->heartbeat[count++], sizeof settings->heartbeat[0], name, "an interface", err))
            return false;
    }
    if (count == 0 || text_is(settings->heartbeat[0], settings->heartbeat[1]))
        return FAIL(err, FAULT_USAGE, "name one heartbeat interface, or two different ones");
    return true;
}

bool settings_set_replication(struct settings *settings, const char *name, struct error *err)
{
    return set_name(settings->replication, sizeof settings->replication, name, "an interface", err);
}

enum encryption settings_encryption(const struct settings *settings)
{
    return settings->encryption != ENCRYPTION_UNKNOWN ? settings->encryption : ENCRYPTION_ON;
}

static bool set_encryption(struct settings *settings, const char *value, struct error *err)
{
    bool on;
    if (text_to_bool(value, &on))
        settings->encryption = on ? ENCRYPTION_ON : ENCRYPTION_OFF;
    else if (strcasecmp(value, encryption_name(ENCRYPTION_EXTERNAL)) == 0)
        settings->encryption = ENCRYPTION_EXTERNAL;
    else
        return FAIL(err, FAULT_USAGE, "encryption is '%s'; write on, off or external",
                    text_printable(value).s);
    return true;
}

static bool set_flag(bool *field, const char *key, const char *value, struct error *err)
{
    return text_to_bool(value, field) ||
           FAIL(err, FAULT_USAGE, "%s is '%s'; write yes or no", key, text_printable(value).s);
}

static bool set_path(char *field, size_t size, const char *key, const char *value, struct error *err)
{
    return ((value[0] == '\0' || value[0] == '/') && text_format(field, size, "%s", value)) ||
           FAIL(err, FAULT_USAGE, "%s is '%s'; write a path that starts with /, of at most %zu characters",
                key, text_printable(value).s, size - 1);
}

static bool set_seconds(int *field, const char *key, const char *value, struct error *err)
{
    int64_t seconds;
    if (!text_to_int(value, 1, 3600, &seconds))
        return FAIL(err, FAULT_USAGE, "%s is '%s'; write 1 to 3600, in seconds", key,
                    text_printable(value).s);
    *field = (int)seconds;
    return true;
}

struct reading {
    struct settings *settings;
    bool heartbeats_clash; /* its lines together name over two interfaces, or one of them twice */
};

static bool add_heartbeat(struct reading *reading, const char *names, struct error *err)
{
    struct settings *settings = reading->settings;
    struct text all = text_of("%s %s %s", settings->heartbeat[0], settings->heartbeat[1], names);
    if (!settings_set_heartbeat(&(struct settings){0}, names, err))
        return false;
    reading->heartbeats_clash = reading->heartbeats_clash || !settings_set_heartbeat(settings, all.s, NULL);
    return !reading->heartbeats_clash || settings_set_heartbeat(settings, names, err);
}

static bool on_entry(void *context, const char *section, const char *key, const char *value,
                     struct error *err)
{
    struct reading *reading = context;
    struct settings *settings = reading->settings;
    struct text name = text_of("%s.%s", section, key);
    if (text_is(name.s, "storage.volume_group"))
        return set_name(settings->volume_group, sizeof settings->volume_group, value, "a volume group", err);
    if (text_is(name.s, "network.heartbeat"))
        return add_heartbeat(reading, value, err);
    if (text_is(name.s, "network.replication"))
        return settings_set_replication(settings, value, err);
    if (text_is(name.s, "network.encryption"))
        return set_encryption(settings, value, err);
    if (text_is(name.s, "brokers.allow_anonymous"))
        return set_flag(&settings->allow_anonymous, key, value, err);
    if (text_is(name.s, "storage.auto_repair"))
        return set_flag(&settings->auto_repair, key, value, err);
    if (text_is(name.s, "notices.script"))
        return set_path(settings->script, sizeof settings->script, key, value, err);
    if (text_is(name.s, "notices.script_timeout"))
        return set_seconds(&settings->script_timeout, key, value, err);
    if (text_is(name.s, "snmp.agentx_socket"))
        return set_path(settings->agentx_socket, sizeof settings->agentx_socket, key, value, err);
    if (text_is(name.s, "snmp.root_oid"))
        return oid_parse_root(value, &(struct object_id){0}, err) && TEXT_COPY(settings->root_oid, value);
    if (text_is(name.s, "web.listen"))
        return TEXT_COPY(settings->web_listen.s, value);
    if (text_is(name.s, "web.hosts"))
        return TEXT_COPY(settings->web_hosts.s, value);
    return FAIL(
        err, FAULT_USAGE,
        "[%s] has no setting '%s'; there are volume_group and auto_repair under [storage], heartbeat, "
        "replication and encryption under [network], script and script_timeout under [notices], root_oid and "
        "agentx_socket "
        "under [snmp], listen and hosts under [web], and allow_anonymous under [brokers]",
        text_printable(section).s, text_printable(key).s);
}

static struct text any_key(const char *key, const char *value)
{
    (void)value;
    return text_of("%s", key);
}

static struct text any_key_but_heartbeat(const char *key, const char *value)
{
    return any_key(text_is(key, "heartbeat") ? "" : key, value);
}

/* Leaves the text of `repeat` empty if there is none. */
static bool read_file(const char *path, struct settings *settings, struct error *repeat, struct error *err)
{
    *settings = (struct settings){0};
    repeat->text[0] = '\0';
    if (!file_exists(path))
        return true;
    struct reading reading = {.settings = settings};
    AUTO_FREE char *text = file_read_text(path, err);
    if (text == NULL || !ini_read(path, text, NULL, on_entry, &reading, err)) {
        *settings = (struct settings){0};
        return false;
    }
    if (ini_check_repeats(path, text, any_key_but_heartbeat, repeat) && reading.heartbeats_clash &&
        !ini_check_repeats(path, text, any_key, repeat))
        TEXT_APPEND(repeat->text, ", or name just two different interfaces in all");
    return true;
}

bool settings_read(const char *path, struct settings *settings, struct error *err)
{
    static _Thread_local uint64_t logged; /* some programs read the file every second */
    struct error repeat;
    if (!read_file(path, settings, &repeat, err))
        return false;
    if (repeat.text[0] != '\0' && text_hash(repeat.text) != logged)
        log_warning("%s. Until then the last one counts", repeat.text);
    logged = text_hash(repeat.text);
    return true;
}

bool settings_read_strictly(const char *path, struct settings *settings, struct error *err)
{
    struct error repeat;
    return read_file(path, settings, &repeat, err) &&
           (repeat.text[0] == '\0' || FAIL(err, FAULT_USAGE, "%s", repeat.text));
}
