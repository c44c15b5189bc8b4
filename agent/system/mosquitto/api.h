/* The part of Mosquitto's plugin interface, version 5, that the plugin uses.
 *
 * It is declared here because Debian's package of the headers installs and starts a broker, and RHEL has
 * them only in EPEL. tests/cluster/test_mosquitto_local.py compares this with the real headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mosquitto;
struct mosquitto_plugin_id_t;
struct mqtt5__property;

#define API_VERSION 5
enum {
    API_SUCCESS = 0,
    API_ERR_UNKNOWN = 13,
    API_ERR_PLUGIN_DEFER = 17
};
enum {
    API_EVT_ACL_CHECK = 2,
    API_EVT_MESSAGE = 7,
    API_EVT_TICK = 9
};
enum {
    API_ACL_READ = 1,
    API_ACL_SUBSCRIBE = 4,
    API_ACL_UNSUBSCRIBE = 8
};
enum {
    API_LOG_NOTICE = 2,
    API_LOG_ERR = 8
};
enum {
    API_PROP_PAYLOAD_FORMAT_INDICATOR = 1,
    API_PROP_CONTENT_TYPE = 3,
    API_PROP_RESPONSE_TOPIC = 8,
    API_PROP_CORRELATION_DATA = 9,
    API_PROP_USER_PROPERTY = 38,
};

struct api_opt {
    char *key;
    char *value;
};

struct api_evt_acl_check {
    void *future;
    struct mosquitto *client;
    const char *topic;
    const void *payload;
    struct mqtt5__property *properties;
    int access;
    uint32_t payloadlen;
    uint8_t qos;
    bool retain;
};

struct api_evt_message {
    void *future;
    struct mosquitto *client;
    char *topic;
    void *payload;
    struct mqtt5__property *properties;
    char *reason_string;
    uint32_t payloadlen;
    uint8_t qos;
    uint8_t reason_code;
    bool retain;
};

/* The broker's. */
int mosquitto_callback_register(struct mosquitto_plugin_id_t *plugin, int event,
                                int (*callback)(int, void *, void *), const void *event_data, void *own);
void mosquitto_log_printf(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool mosquitto_client_clean_session(const struct mosquitto *client);
const char *mosquitto_client_id(const struct mosquitto *client);
const char *mosquitto_client_username(const struct mosquitto *client);
int mosquitto_client_sub_count(const struct mosquitto *client);

/* The client library's, since the broker exports nothing that reads a property. */
#define API_LIBRARY "libmosquitto.so.1"
typedef const struct mqtt5__property *api_properties;
api_properties mosquitto_property_next(api_properties list);
int mosquitto_property_identifier(api_properties list);
api_properties mosquitto_property_read_byte(api_properties list, int identifier, uint8_t *value, bool skip);
api_properties mosquitto_property_read_binary(api_properties list, int identifier, void **value,
                                              uint16_t *size, bool skip);
api_properties mosquitto_property_read_string(api_properties list, int identifier, char **value, bool skip);
api_properties mosquitto_property_read_string_pair(api_properties list, int identifier, char **name,
                                                   char **value, bool skip);
