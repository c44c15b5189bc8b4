/* Joining ActiveMQ queue managers into a network of brokers. */
#include <ctype.h>
#include <string.h>

#include "addons/router/activemq_xml.h"
#include "addons/router/cmd_route.h"
#include "addons/router/rules.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "system/tls/crypto.h"

#define MEMBER_MAX 32

struct network {
    json_t *addresses; /* of every member, by its id */
    int count;         /* of those on this pair */
    const struct cib_qm *own[MEMBER_MAX];
    bool leaving;
    struct text password;
};

static bool add_own(struct session *session, struct network *network, const char *name, struct place *place,
                    struct error *err)
{
    const struct cib_qm *qm = session_find_replicated(session, name, err);
    if (qm == NULL)
        return false;
    if (!qm->on[SELF].broker_running && !qm->on[PEER].broker_running)
        return FAIL(err, FAULT_REFUSED, "%s is not running; start it first", name);
    if (qm->address_count == 0 && !network->leaving)
        return FAIL(err, FAULT_REFUSED,
                    "the other brokers could not reach %s after a failover; give it an address with 'mqha "
                    "address add'",
                    name);
    *place = (struct place){ip_of(qm->addresses[0].address), qm->def.port};
    network->own[network->count++] = qm;
    return true;
}

static bool add_member(struct session *session, struct network *network, char *item, struct error *err)
{
    char *given = strchr(item, '=');
    struct qm named;
    struct place place;
    if (given != NULL)
        *given++ = '\0';
    if (!qm_set_name(&named, item, err))
        return false;
    if (json_object_get(network->addresses, named.id) != NULL)
        return FAIL(err, FAULT_USAGE, "%s is named twice; each broker of a network needs a name of its own",
                    item);
    if (json_object_size(network->addresses) == MEMBER_MAX)
        return FAIL(err, FAULT_USAGE, "a network has at most %d brokers", MEMBER_MAX);
    if (given != NULL && !place_parse(given, &place))
        return FAIL(err, FAULT_USAGE, "give a broker of another pair as NAME=IP:PORT, not '%s'",
                    text_printable(given).s);
    if (given == NULL && !add_own(session, network, item, &place, err))
        return false;
    json_put_text(network->addresses, named.id, place_text(&place).s);
    return true;
}

static json_t *configure(struct session *session, const struct network *network, const struct cib_qm *qm,
                         bool apply, struct error *err)
{
    json_t *others = must(network->leaving ? json_object() : json_copy(network->addresses));
    json_object_del(others, qm->def.id);
    return session_ask(
        session, qm->on[SELF].broker_running ? SELF : PEER, REQUEST_MESH, &qm->def,
        json_pack("{so ss sb}", "others", others, "password", network->password.s, "apply", apply), err);
}

/* Spring, which reads ActiveMQ's configuration, gives other characters a meaning. */
static bool take_secret(const struct options *options, struct network *network, struct error *err)
{
    AUTO_FREE char *secret = read_secret(options, err);
    for (const char *c = secret; c != NULL && *c != '\0'; c++)
        if (!isalnum((unsigned char)*c) && strchr("+/=._-", *c) == NULL)
            return FAIL(err, FAULT_USAGE,
                        "the network's secret may have letters, digits and + / = . _ - only");
    network->password = text_of("%s", secret != NULL ? secret : "");
    return secret != NULL;
}

/* All are checked before any is restarted. A network that grows keeps its password. */
static bool check_all(struct session *session, struct network *network, struct error *err)
{
    for (int i = 0; i < network->count; i++) {
        json_auto_t *reply = configure(session, network, network->own[i], false, err);
        if (reply == NULL)
            return false;
        if (network->password.s[0] == '\0')
            network->password = text_of("%s", json_text(reply, "password"));
    }
    if (network->password.s[0] == '\0')
        network->password = crypto_random_hex(16);
    return true;
}

bool op_route_network(const struct options *options, struct error *err)
{
    json_auto_t *addresses = must(json_object());
    struct network network = {.addresses = addresses, .leaving = GIVEN(options, OPT_LEAVE)};
    SESSION(session);
    if ((GIVEN(options, OPT_SECRET_FILE) && !take_secret(options, &network, err)) ||
        !recovery_open(&session, err) || !session_need_cluster(&session, err))
        return false;
    AUTO_FREE char *list = must(strdup(options->value[OPT_QM]));
    char *rest;
    for (char *item = strtok_r(list, ", ", &rest); item != NULL; item = strtok_r(NULL, ", ", &rest))
        if (!add_member(&session, &network, item, err))
            return false;
    int members = (int)json_object_size(addresses);
    if (network.count == 0 || (members < 2 && !network.leaving))
        return FAIL(
            err, FAULT_USAGE,
            "name at least two queue managers, separated by commas; at least one must be on this pair");
    if (members > network.count && !network.leaving && !GIVEN(options, OPT_SECRET_FILE))
        return FAIL(err, FAULT_USAGE, "a network over several pairs needs the same --secret-file on each");
    if (!check_all(&session, &network, err) ||
        !confirm(options, "This restarts each of these brokers whose configuration changes, one at a time.",
                 err))
        return false;
    for (int i = 0; i < network.count; i++) {
        const char *name = network.own[i]->def.name;
        say("Configuring %s.", name);
        json_auto_t *reply = configure(&session, &network, network.own[i], true, err);
        if (reply == NULL)
            return FAIL(err, err->kind, "%s. %s and those after it are as they were; run this again",
                        err->text, name);
        say("%s %s %s the network.", name, json_flag(reply, "changes") ? "is now" : "was already",
            network.leaving ? "out of" : "in");
    }
    if (!network.leaving)
        say("Each takes the login " MESH_USER ", whose password is in its configuration; see 'mqha config'.");
    return true;
}
