/* The URI by which clients find a queue manager: its floating addresses, or else both nodes. */
#include <string.h>
#include <sys/utsname.h>

#include "base/paths.h"
#include "ha/service/cmd_service.h"
#include "ha/service/handoff.h"
#include "ops/admin/cmd_admin.h"
#include "programs/cli/session.h"
#include "programs/cli/terminal.h"
#include "state/settings.h"
#include "system/broker/uri.h"

/* Of the first of these interfaces that the node has. */
static json_t *address_on(struct session *session, enum side side, const char *interfaces, struct error *err)
{
    struct text names = text_of("%s", interfaces);
    char *rest;
    error_set(err, FAULT_USAGE, "--interface needs the name of an interface");
    for (char *name = strtok_r(names.s, ", ", &rest); name != NULL; name = strtok_r(NULL, ", ", &rest)) {
        json_t *extra = must(json_object());
        json_put_text(extra, "interface", name);
        json_auto_t *reply = session_ask(session, side, REQUEST_OWN_ADDRESS, NULL, extra, err);
        if (reply != NULL)
            return json_string(json_text(reply, "address"));
    }
    return NULL;
}

static json_t *name_of(const struct session *session, enum side side)
{
    struct utsname host;
    return json_string(session->grouped    ? session_name(session, side)
                       : uname(&host) == 0 ? host.nodename
                                           : "localhost");
}

bool say_uris(const struct options *options, const struct profile *profile, json_t *hosts, int port, bool tls,
              const char *password)
{
    struct settings settings;
    settings_read(SETTINGS_FILE, &settings, NULL);
    bool login = !settings.allow_anonymous && profile_uses(profile, VAR_PASSWORD);
    json_auto_t *shown =
        must(json_pack("{sO si sb ss? so}", "hosts", hosts, "port", port, "tls", tls, "user",
                       login && profile->admin.user[0] != '\0' ? profile->admin.user : NULL, "uris",
                       uri_list(profile, hosts, &(struct uri_wish){port, tls, login, password})));
    if (GIVEN(options, OPT_JSON))
        return say_json(shown);
    FOR_EACH_ITEM (json_object_get(shown, "uris"), index, uri)
        say("%s", json_string_value(uri));
    return true;
}

bool op_uri(const struct options *options, struct error *err)
{
    struct qm qm;
    struct profile profile;
    const struct cib_qm *cib;
    struct text password;
    bool secret = GIVEN(options, OPT_WITH_PASSWORD);
    SESSION(session);
    if ((secret && !admin_password(options, &password, err)) || !session_look(&session, err) ||
        !session_find(&session, options->value[OPT_QM], &qm, &cib, err) ||
        !profile_load(qm.profile, &profile, err))
        return false;
    enum side first = qm.replicated && qm.preferred != 0 ? session_side(&session, qm.preferred) : SELF;
    const enum side sides[] = {first, first == SELF ? PEER : SELF};
    json_auto_t *hosts = must(json_array());
    int floating = cib != NULL && !GIVEN(options, OPT_INTERFACE) ? cib->address_count : 0;
    for (int i = 0; i < floating; i++)
        json_array_append_new(hosts, json_string(cib->addresses[i].address));
    for (int i = 0; floating == 0 && i <= qm.replicated; i++) {
        json_t *host = GIVEN(options, OPT_INTERFACE)
                           ? address_on(&session, sides[i], options->value[OPT_INTERFACE], err)
                           : name_of(&session, sides[i]);
        if (host == NULL)
            return false;
        json_array_append_new(hosts, host);
    }
    json_auto_t *promise = handoff_promise(&qm);
    return say_uris(options, &profile, hosts, qm.port, json_flag(promise, "tls"), secret ? password.s : NULL);
}
