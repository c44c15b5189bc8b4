#include "system/broker/uri.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static struct text percent_encoded(const char *text)
{
    struct text encoded = {""};
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++)
        TEXT_APPEND(encoded.s, isalnum(*c) || strchr("-._~", *c) != NULL ? "%c" : "%%%02X", *c);
    return encoded;
}

static char *expand(const char *pattern, const struct values *values)
{
    return must(pattern_expand(pattern, values, EXPAND_PLAIN, NULL, NULL));
}

/* The hosts may be more than a variable holds. */
static json_t *join(const char *pattern, const json_t *each, struct values *values)
{
    values->of[VAR_HOSTS] = text_of("\n");
    AUTO_FREE char *frame = expand(pattern, values);
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    for (const char *c = frame; *c != '\0'; c++) {
        if (*c != '\n')
            fputc(*c, out);
        for (size_t i = 0; *c == '\n' && i < json_array_size(each); i++)
            fprintf(out, "%s%s", i > 0 ? "," : "", json_string_value(json_array_get(each, i)));
    }
    fclose(out);
    return must(json_pack("[o?]", json_string(text)));
}

json_t *uri_list(const struct profile *profile, const json_t *hosts, const struct uri_wish *wish)
{
    const char *pattern = wish->tls && profile->client_tls_host[0] != '\0' ? profile->client_tls_host
                          : profile->client_host[0] != '\0'                ? profile->client_host
                                                                           : "${host}:${port}";
    struct values values = {.of[VAR_PORT] = text_of("%d", wish->port),
                            .of[VAR_PASSWORD] =
                                percent_encoded(wish->password != NULL ? wish->password : "")};
    AUTO_FREE char *login = expand(!wish->login             ? ""
                                   : wish->password != NULL ? profile->client_login
                                                            : profile->client_user,
                                   &values);
    values.of[VAR_LOGIN] = text_of("%s", login);
    json_auto_t *list = must(json_array());
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *host = json_string_value(json_array_get(hosts, i));
        values.of[VAR_HOST] = strchr(host, ':') != NULL ? text_of("[%s]", host) : text_of("%s", host);
        AUTO_FREE char *one = expand(pattern, &values);
        json_array_append_new(list, json_string(one));
    }
    return profile->client_uri[0] != '\0' ? join(profile->client_uri, list, &values) : json_incref(list);
}
