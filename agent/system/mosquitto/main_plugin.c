/* mqha-mosquitto.so, which Mosquitto loads. It logs each message and each lasting subscription before
 * Mosquitto acknowledges it. config.h says how it is loaded. */
#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "system/mosquitto/api.h"
#include "system/mosquitto/persist.h"

#define EXPORTED __attribute__((visibility("default")))
EXPORTED int mosquitto_plugin_version(int count, const int *versions);
EXPORTED int mosquitto_plugin_init(struct mosquitto_plugin_id_t *id, void **own, struct api_opt *options,
                                   int count);
EXPORTED int mosquitto_plugin_cleanup(void *own, struct api_opt *options, int count);

/* Any error but "access denied" ends the connection unanswered. That one would be sent as a PUBACK, which
 * an MQTT 3 client cannot tell from success. */
#define REFUSE API_ERR_UNKNOWN

#define SAVE_PAUSE_MS 1000
#define COMPLAINT_PAUSE_MS 10000
#define MEMORY_PAUSE_MS 100
/* What a save takes for a message's place in a queue, beside the client's name. */
#define QUEUED_SIZE 32

/* With per_listener_settings, each listener loads the plugin for itself. */
struct listener {
    uint16_t port;
    int verdict; /* on every access check: what leaves the outcome as it is without the plugin */
};

static struct {
    int listeners;
    struct persist store;
    int64_t next_save;
    int64_t next_complaint;
    uint64_t memory_limit;
    uint64_t memory_used;
    int64_t next_memory_check;
} plugin;

static struct {
    __typeof__(mosquitto_property_next) *next;
    __typeof__(mosquitto_property_identifier) *identifier;
    __typeof__(mosquitto_property_read_byte) *read_byte;
    __typeof__(mosquitto_property_read_binary) *read_binary;
    __typeof__(mosquitto_property_read_string) *read_string;
    __typeof__(mosquitto_property_read_string_pair) *read_string_pair;
} property;

static bool load_library(struct error *err)
{
    void *library = dlopen(API_LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define LOAD(name) ((property.name = dlsym(library, "mosquitto_property_" #name)) != NULL)
    return (library != NULL && LOAD(next) && LOAD(identifier) && LOAD(read_byte) && LOAD(read_binary) &&
            LOAD(read_string) && LOAD(read_string_pair)) ||
           FAIL(err, FAULT_NOT_FOUND, "%s; install the client library that belongs to this Mosquitto",
                dlerror());
}

static void put_sized(FILE *out, struct slice bytes)
{
    slice_put_number(out, bytes.size, 2);
    slice_put(out, bytes);
}

static bool put_property(FILE *out, api_properties each)
{
    int id = property.identifier(each);
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *value = NULL;
    uint16_t size = 0;
    uint8_t byte = 0;
    api_properties found = each;
    switch (id) {
    case API_PROP_PAYLOAD_FORMAT_INDICATOR:
        found = property.read_byte(each, id, &byte, false);
        fputc(id, out);
        fputc(byte, out);
        break;
    case API_PROP_CONTENT_TYPE:
    case API_PROP_RESPONSE_TOPIC:
        found = property.read_string(each, id, &value, false);
        fputc(id, out);
        put_sized(out, slice_of(value));
        break;
    case API_PROP_CORRELATION_DATA:
        found = property.read_binary(each, id, (void **)&value, &size, false);
        fputc(id, out);
        put_sized(out, (struct slice){value, size});
        break;
    case API_PROP_USER_PROPERTY:
        found = property.read_string_pair(each, id, &name, &value, false);
        fputc(id, out);
        put_sized(out, slice_of(name));
        put_sized(out, slice_of(value));
        break;
    default: /* Mosquitto passes no others on. */
        break;
    }
    return found != NULL;
}

static int refuse(const struct error *why)
{
    if (clock_now() >= plugin.next_complaint) {
        plugin.next_complaint = clock_now() + COMPLAINT_PAUSE_MS;
        mosquitto_log_printf(API_LOG_ERR, "Error: mqha refuses messages: %s.", why->text);
    }
    return REFUSE;
}

static bool check_memory(size_t size, struct error *err)
{
    if (plugin.memory_limit == 0)
        return true;
    if (clock_now() >= plugin.next_memory_check || plugin.memory_used + size > plugin.memory_limit) {
        struct mallinfo2 heap = mallinfo2();
        plugin.memory_used = heap.uordblks + heap.hblkhd;
        plugin.next_memory_check = clock_now() + MEMORY_PAUSE_MS;
    }
    plugin.memory_used += size;
    return plugin.memory_used <= plugin.memory_limit ||
           FAIL(err, FAULT_UNAVAILABLE,
                "Mosquitto is at its memory limit of %s; let consumers drain it, or raise the limit",
                text_bytes(plugin.memory_limit).s);
}

static struct redo record_of(enum redo_kind kind, const struct mosquitto *client,
                             const struct listener *listener, const char *topic, uint8_t qos)
{
    return (struct redo){.kind = kind,
                         .qos = qos,
                         .port = listener->port,
                         .client = slice_of(mosquitto_client_id(client)),
                         .user = slice_of(mosquitto_client_username(client)),
                         .topic = slice_of(topic)};
}

static int on_message(int event, void *data, void *own)
{
    (void)event;
    const struct api_evt_message *message = data;
    struct error err;
    bool clears_retained = message->retain && message->payloadlen == 0;
    if (!clears_retained && !check_memory(message->payloadlen, &err))
        return refuse(&err);
    if (message->qos == 0)
        return API_SUCCESS;

    struct redo record = record_of(REDO_PUBLISH, message->client, own, message->topic, message->qos);
    AUTO_FREE char *properties = NULL;
    FILE *out = must(open_memstream(&properties, &record.properties.size));
    bool whole = true;
    for (api_properties each = message->properties; each != NULL; each = property.next(each))
        whole = put_property(out, each) && whole;
    if (fclose(out) != 0 || !whole)
        return REFUSE;
    record.properties.at = properties;
    record.retain = message->retain;
    record.payload = (struct slice){message->payload, message->payloadlen};
    return persist_append(&plugin.store, &record, &err) ? API_SUCCESS : refuse(&err);
}

/* The only event that comes before a SUBACK. */
static int on_access(int event, void *data, void *own)
{
    (void)event;
    const struct api_evt_acl_check *check = data;
    const struct listener *listener = own;
    if (mosquitto_client_clean_session(check->client))
        return listener->verdict;
    if (check->access == API_ACL_READ && check->qos > 0)
        plugin.store.growth += QUEUED_SIZE + slice_of(mosquitto_client_id(check->client)).size;
    if (check->access != API_ACL_SUBSCRIBE && check->access != API_ACL_UNSUBSCRIBE)
        return listener->verdict;

    enum redo_kind kind = check->access == API_ACL_SUBSCRIBE ? REDO_SUBSCRIBE : REDO_UNSUBSCRIBE;
    struct redo record = record_of(kind, check->client, listener, check->topic, check->qos);
    struct error err;
    /* A consumer subscribes again each time that it connects, and must be able to drain a full volume. */
    if (!persist_append(&plugin.store, &record, &err) && kind == REDO_SUBSCRIBE &&
        mosquitto_client_sub_count(check->client) == 0)
        return refuse(&err);
    return listener->verdict;
}

static int on_tick(int event, void *data, void *own)
{
    (void)event, (void)data, (void)own;
    struct error err;
    if (!persist_settle(&plugin.store, &err))
        refuse(&err);
    if (plugin.store.save_wanted && clock_now() >= plugin.next_save) {
        plugin.next_save = clock_now() + SAVE_PAUSE_MS;
        raise(SIGUSR1);
    }
    return API_SUCCESS;
}

static const char *option(const struct api_opt *options, int count, const char *key)
{
    for (int i = 0; i < count; i++)
        if (text_is(options[i].key, key))
            return options[i].value;
    return "";
}

static bool open_store(const char *save, struct error *err)
{
    struct persist_survey found;
    const char *log = plugin.store.paths.log.s;
    if (!persist_open(&plugin.store, save, &found, err))
        return false;
    if (found.records > 0 || found.torn_bytes > 0)
        mosquitto_log_printf(API_LOG_NOTICE,
                             "mqha took %zu records from %s, and cut %zu unreadable bytes off its end.",
                             found.records, log, found.torn_bytes);
    if (found.damaged > 0)
        mosquitto_log_printf(API_LOG_ERR, "Error: %zu records of %s are damaged and lost; check the disk.",
                             found.damaged, log);
    return true;
}

int mosquitto_plugin_version(int count, const int *versions)
{
    for (int i = 0; i < count; i++)
        if (versions[i] == API_VERSION)
            return API_VERSION;
    return -1;
}

int mosquitto_plugin_init(struct mosquitto_plugin_id_t *id, void **own, struct api_opt *options, int count)
{
    struct error err;
    if (plugin.listeners++ == 0 &&
        !(load_library(&err) && open_store(option(options, count, "save"), &err))) {
        mosquitto_log_printf(API_LOG_ERR, "Error: %s.", err.text);
        return API_ERR_UNKNOWN;
    }
    plugin.memory_limit = (uint64_t)text_int_or(option(options, count, "memory"), 0);

    const char *access = option(options, count, "access");
    struct listener *listener = must(malloc(sizeof *listener));
    *listener = (struct listener){.port = (uint16_t)text_int_or(option(options, count, "port"), 0),
                                  .verdict = text_is(access, "open") ? API_SUCCESS : API_ERR_PLUGIN_DEFER};
    *own = listener;
    int failure = mosquitto_callback_register(id, API_EVT_MESSAGE, on_message, NULL, listener);
    if (failure == 0)
        failure = mosquitto_callback_register(id, API_EVT_TICK, on_tick, NULL, listener);
    if (failure == 0 && (text_is(access, "open") || text_is(access, "file")))
        failure = mosquitto_callback_register(id, API_EVT_ACL_CHECK, on_access, NULL, listener);
    return failure;
}

/* Mosquitto has just made its last save. */
int mosquitto_plugin_cleanup(void *own, struct api_opt *options, int count)
{
    (void)options, (void)count;
    struct error err;
    free(own);
    if (--plugin.listeners > 0)
        return API_SUCCESS;
    if (!persist_settle(&plugin.store, &err))
        mosquitto_log_printf(API_LOG_NOTICE, "mqha keeps the earlier save and its log: %s.", err.text);
    persist_close(&plugin.store);
    return API_SUCCESS;
}
