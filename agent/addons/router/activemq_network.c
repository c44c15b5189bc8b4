#include "addons/router/activemq_network.h"

#include "addons/router/activemq_xml.h"
#include "base/file.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/service.h"
#include "ha/service/volume_layout.h"

static json_t *settled_setup(const struct qm *qm, struct error *err)
{
    json_auto_t *promise = handoff_promise(qm);
    if (service_state(qm, NULL) != SERVICE_SERVING || json_flag(promise, "tls"))
        return FAIL_NULL(
            err, FAULT_REFUSED, "%s %s", qm->name,
            json_flag(promise, "tls")
                ? "takes only TLS, which needs trust stores; write its network connectors yourself"
                : "is not serving now; try again when it is");
    json_auto_t *edited = volume_layout_check(qm, err) ? config_edited(qm, err) : NULL;
    json_auto_t *applied = edited != NULL ? config_applied(qm, err) : NULL;
    if (applied != NULL && json_equal(edited, applied))
        return json_incref(edited);
    if (applied != NULL)
        error_set(err, FAULT_REFUSED, "%s has edits that are not applied; run 'mqha apply %s' or undo them",
                  config_directory(qm).s, qm->name);
    return NULL;
}

bool activemq_network_configure(const struct qm *qm, const json_t *request, json_t *reply, struct error *err)
{
    struct profile profile;
    json_auto_t *setup = profile_load(qm->profile, &profile, err) ? settled_setup(qm, err) : NULL;
    AUTO_FREE char *before = setup != NULL ? bundle_text(setup, profile.config_name, err) : NULL;
    if (before == NULL)
        return false;
    AUTO_FREE char *after = activemq_xml_config_edit(before, json_object_get(request, "others"),
                                                     json_text(request, "password"), err);
    if (after == NULL)
        return FAIL(err, err->kind, "%s cannot be in a network: %s", qm->name, err->text);
    json_put_text(reply, "password", activemq_xml_config_password(before).s);
    json_put_flag(reply, "changes", !text_is(before, after));
    if (!json_flag(request, "apply") || text_is(before, after))
        return true;
    struct text path = text_of("%s/%s", config_directory(qm).s, profile.config_name);
    bundle_put(setup, profile.config_name, after);
    /* The file first: after a power cut in between, 'mqha apply' finishes this. */
    if (!file_write(path.s, after, 0600, err))
        return false;
    if (service_apply(qm, setup, err))
        return true;
    file_write(path.s, before, 0600, NULL);
    return false;
}

bool activemq_network_withdraw_setup(json_t *setup, const struct profile *profile)
{
    AUTO_FREE char *before = bundle_text(setup, profile->config_name, NULL);
    AUTO_FREE char *after = before != NULL ? activemq_xml_config_withdraw(before) : NULL;
    if (after != NULL)
        bundle_put(setup, profile->config_name, after);
    return after != NULL;
}

bool activemq_network_withdraw_file(const struct qm *qm, const struct profile *profile, struct error *err)
{
    struct text path = text_of("%s/%s", config_directory(qm).s, profile->config_name);
    AUTO_FREE char *before = file_read(path.s, NULL);
    AUTO_FREE char *after = before != NULL ? activemq_xml_config_withdraw(before) : NULL;
    return after == NULL || file_write(path.s, after, 0600, err);
}
