#include "state/settings.h"

#include <string.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/log.h"
#include "base/oid.h"
#include "base/page.h"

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

enum setting {
    VOLUME_GROUP,
    AUTO_REPAIR,
    HEARTBEAT,
    REPLICATION,
    ENCRYPTION,
    SCRIPT,
    SCRIPT_TIMEOUT,
    ROOT_OID,
    AGENTX_SOCKET,
    ALLOW_ANONYMOUS,
    LISTEN,
    HOSTS,
    SETTINGS
};

/* The keys of a section stand together. */
static const struct {
    const char *section, *key, *usual, *read, *meaning;
} KEYS[SETTINGS] = {
    [VOLUME_GROUP] = {"storage", "volume_group", "`mqha-trial`, a 16 GB pool in a file, for trials only",
                      "When a volume is made",
                      "The LVM volume group for new volumes. Existing ones stay where they are."},
    [AUTO_REPAIR] = {"storage", "auto_repair", "`no`", "When the timer runs",
                     "With `yes`, the scheduled verification overwrites what differs with the primary's "
                     "data, even if that is the damaged copy. The primary's setting counts."},
    [HEARTBEAT] =
        {"network", "heartbeat", "eth13, or else the interface towards the peer; and eth17 if it exists",
         "When the group is formed",
         "One or two interfaces, on one line or two. The first must lead to the address given for pairing."},
    [REPLICATION] = {"network", "replication", "eth21, or else the first heartbeat interface",
                     "When the group is formed", "DRBD's interface."},
    [ENCRYPTION] =
        {"network", "encryption", "`on`", "Within seconds, once both nodes have it",
         "With `off`, every message and password crosses the replication link in clear. `external` does the "
         "same, and says that the site protects the link, with its own IPsec or MACsec; mqha does not check "
         "that. While the nodes differ nothing changes, and doctor warns."},
    [SCRIPT] = {"notices", "script", "None", "Within a second",
                "The path of a program to run for each notice, with no arguments. It must belong to root, be "
                "executable, and be writable by nobody else."},
    [SCRIPT_TIMEOUT] = {"notices", "script_timeout", "30", "Within a second",
                        "The seconds after which it is killed with its process group, from 1 to 3600."},
    [ROOT_OID] = {"snmp", "root_oid", "A placeholder: net-snmp's playpen", "When mqha-snmp starts",
                  "The root of all SNMP objects and traps, below 1.3.6.1.4.1."},
    [AGENTX_SOCKET] = {"snmp", "agentx_socket", "`/var/agentx/master`", "When mqha-snmp starts",
                       "Where snmpd listens for subagents."},
    [ALLOW_ANONYMOUS] = {"brokers", "allow_anonymous", "`no`", "When a broker starts",
                         "With `yes`, anyone who reaches a broker's port can read and delete messages. Set "
                         "it alike on both nodes."},
    [LISTEN] = {"web", "listen", "`localhost`, port 7792", "When mqha-web starts",
                "Up to 8 addresses, each with or without a port from 1024 up, as in `192.0.2.1, "
                "[2001:db8::1]:8080`. `localhost` and `*` count as two: the loopback addresses, or all "
                "addresses, of IPv4 and IPv6."},
    [HOSTS] = {"web", "hosts", "None", "When mqha-web starts",
               "The names under which clients may call mqha-web, besides `localhost` and IP addresses. "
               "Without it, any name will do except on loopback."},
};

static bool refuse_unknown(const char *section, const char *key, struct error *err)
{
    struct text known = {""};
    for (int i = 0; i < SETTINGS; i++)
        if (i > 0 && text_is(KEYS[i].section, KEYS[i - 1].section))
            TEXT_APPEND(known.s, ", %s", KEYS[i].key);
        else
            TEXT_APPEND(known.s, "; [%s] has %s", KEYS[i].section, KEYS[i].key);
    return FAIL(err, FAULT_USAGE, "[%s] has no setting '%s'%s", text_printable(section).s,
                text_printable(key).s, known.s);
}

static bool on_entry(void *context, const char *section, const char *key, const char *value,
                     struct error *err)
{
    struct reading *reading = context;
    struct settings *settings = reading->settings;
    enum setting setting = 0;
    while (setting < SETTINGS &&
           !(text_is(section, KEYS[setting].section) && text_is(key, KEYS[setting].key)))
        setting++;
    switch (setting) {
    case VOLUME_GROUP:
        return set_name(settings->volume_group, sizeof settings->volume_group, value, "a volume group", err);
    case AUTO_REPAIR:
        return set_flag(&settings->auto_repair, key, value, err);
    case HEARTBEAT:
        return add_heartbeat(reading, value, err);
    case REPLICATION:
        return settings_set_replication(settings, value, err);
    case ENCRYPTION:
        return set_encryption(settings, value, err);
    case SCRIPT:
        return set_path(settings->script, sizeof settings->script, key, value, err);
    case SCRIPT_TIMEOUT:
        return set_seconds(&settings->script_timeout, key, value, err);
    case ROOT_OID:
        return oid_parse_root(value, &(struct object_id){0}, err) && TEXT_COPY(settings->root_oid, value);
    case AGENTX_SOCKET:
        return set_path(settings->agentx_socket, sizeof settings->agentx_socket, key, value, err);
    case ALLOW_ANONYMOUS:
        return set_flag(&settings->allow_anonymous, key, value, err);
    case LISTEN:
        return TEXT_COPY(settings->web_listen.s, value);
    case HOSTS:
        return TEXT_COPY(settings->web_hosts.s, value);
    case SETTINGS:
        break;
    }
    return refuse_unknown(section, key, err);
}

void settings_describe(struct page *page)
{
    page_table(page, CELLS("Setting", "Meaning", "Default", "Read"));
    for (int i = 0; i < SETTINGS; i++)
        page_row(page, CELLS(text_of("[%s] %s", KEYS[i].section, KEYS[i].key).s, KEYS[i].meaning,
                             KEYS[i].usual, KEYS[i].read));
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
