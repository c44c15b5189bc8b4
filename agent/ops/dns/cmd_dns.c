/* The DNS name that follows a queue manager. */
#include "ops/dns/cmd_dns.h"

#include "ha/dr/files.h"
#include "ops/dns/publish.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"

static void print_name(const json_t *shown)
{
    say_field("Name:", "%s", json_text(shown, "name"));
    if (json_flag(shown, "published"))
        say_field("Points at:", "%s", json_text(shown, "addresses"));
    else
        say_field("Not updated:", "%s",
                  json_text(shown, "problem")[0] != '\0' ? json_text(shown, "problem")
                                                         : "no update has been answered yet");
    say_field("Interface:", "%s", json_text(shown, "interfaces"));
    say_field("Server:", "%s", json_text(shown, "server"));
    say_field("Zone:", "%s", json_text(shown, "zone"));
    say_field("Key:", "%s, %s", json_text(shown, "key"), json_text(shown, "algorithm"));
    say_field("TTL:", "%d s", (int)json_int(shown, "ttl"));
}

bool op_dns(const struct options *options, struct error *err)
{
    struct qm qm;
    struct dns_name dns;
    if (!definition_find(options->value[OPT_QM], &qm, err))
        return false;
    if (!dns_publish_load(&qm, &dns, err)) {
        if (err->kind != FAULT_NOT_FOUND)
            return false;
        if (GIVEN(options, OPT_JSON))
            return say_json(json_null());
        say("%s.", err->text);
        return true;
    }
    json_auto_t *shown = dns_name_describe(&dns);
    json_auto_t *status = dns_status_load(&qm);
    json_put_flag(shown, "published", json_flag(status, "published"));
    json_put_text(shown, "addresses", json_text(status, "addresses"));
    json_put_text(shown, "problem",
                  qm.replicated || dr_enrolled(&qm) ? json_text(status, "problem")
                                                    : "only a queue manager under HA or DR updates its name");
    if (GIVEN(options, OPT_JSON))
        return say_json(shown);
    print_name(shown);
    return true;
}

static bool check_nodes(struct session *session, const struct qm *qm, const struct dns_name *dns,
                        struct error *err)
{
    for (int side = SELF; side <= (session->peer != NULL ? PEER : SELF); side++)
        if (!session_do(session, side, REQUEST_CHECK_NAME, qm,
                        json_pack("{ss ss}", "name", dns->name, "interfaces", dns->interfaces), err))
            return false;
    return true;
}

bool op_set_dns(const struct options *options, struct error *err)
{
    const char *const *value = options->value;
    struct dns_words words = {value[OPT_NAME], value[OPT_INTERFACE], value[OPT_SERVER], value[OPT_ZONE],
                              value[OPT_TTL]};
    struct dns_name dns;
    if (!dns_name_parse(words, &dns, err) || !tsig_key_read(value[OPT_KEY_FILE], &dns.key, err))
        return false;

    SESSION(session);
    struct qm qm;
    const struct cib_qm *cib;
    if (!recovery_open(&session, err) || !session_find(&session, value[OPT_QM], &qm, &cib, err) ||
        ((cib != NULL || !dr_enrolled(&qm)) && session_find_replicated(&session, qm.name, err) == NULL))
        return false;
    struct host_addresses published;
    struct error leftover;
    if ((cib != NULL && !check_nodes(&session, &qm, &dns, err)) ||
        !dns_publish_set(&qm, &dns, &published, &leftover, err))
        return false;
    if (cib != NULL && session.peer == NULL)
        warn("%s is unreachable; the interface %s was not checked there", session.group.peer.name,
             dns.interfaces);
    if (leftover.text[0] != '\0')
        warn("%s", leftover.text);
    say("%s follows %s now, and points at %s.", dns.name, qm.name, host_addresses_text(&published).s);
    return true;
}

bool op_remove_dns(const struct options *options, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    struct error leftover;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err) ||
        !dns_publish_remove(&qm, &leftover, err))
        return false;
    if (leftover.text[0] != '\0')
        warn("%s", leftover.text);
    say("%s no longer has a DNS name.", qm.name);
    return true;
}
