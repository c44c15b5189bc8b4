#include "system/broker/uri.h"

#include <string.h>

static void append(json_t *list, const char *pattern, const struct values *values)
{
    AUTO_FREE char *text = pattern_expand(pattern, values, EXPAND_PLAIN, NULL, NULL);
    json_array_append_new(list, json_string(text != NULL ? text : ""));
}

json_t *uri_list(const struct profile *profile, const json_t *hosts, int port, bool tls)
{
    const char *pattern = tls && profile->client_tls_host[0] != '\0' ? profile->client_tls_host
                          : profile->client_host[0] != '\0'          ? profile->client_host
                                                                     : "${host}:${port}";
    struct values values = {.of[VAR_PORT] = text_of("%d", port)};
    json_t *list = must(json_array());
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *host = json_string_value(json_array_get(hosts, i));
        values.of[VAR_HOST] = strchr(host, ':') != NULL ? text_of("[%s]", host) : text_of("%s", host);
        append(list, pattern, &values);
    }
    if (profile->client_uri[0] == '\0')
        return list;
    for (size_t i = 0; i < json_array_size(list); i++)
        TEXT_APPEND(values.of[VAR_HOSTS].s, "%s%s", i > 0 ? "," : "",
                    json_string_value(json_array_get(list, i)));
    json_array_clear(list);
    append(list, profile->client_uri, &values);
    return list;
}
