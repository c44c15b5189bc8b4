/* ocf:mqha:router */
#include "addons/router/resource.h"
#include "resource-agents/ocf.h"

static struct router_definition definition(void)
{
    return (struct router_definition){ocf_parameter("router"), ocf_parameter("interface"),
                                      ocf_parameter("rules"), ocf_parameter("suspended"),
                                      ocf_parameter("drained")};
}

static bool validate(struct error *err)
{
    struct router_definition router = definition();
    return router_check_name(router.name, err) &&
           ((router.interface != NULL && name_is_plain(router.interface) && router.rules != NULL) ||
            FAIL(err, FAULT_USAGE, "router %s needs an interface and rules", router.name));
}

/* The other node may have a newer mqha, which understands what this one does not. */
static enum ocf_result start(const struct qm *none, struct error *err)
{
    (void)none;
    struct router_definition router = definition();
    if (text_int_or(ocf_parameter("format"), FORMAT_VERSION) > FORMAT_VERSION) {
        error_set(err, FAULT_UNAVAILABLE, "router %s was made by a newer mqha; upgrade this one",
                  router.name);
        return OCF_NOT_INSTALLED;
    }
    return router_start(&router, err) ? OCF_SUCCESS : OCF_FAILED;
}

static enum ocf_result reload(const struct qm *none, struct error *err)
{
    (void)none;
    struct router_definition router = definition();
    return router_reload(&router, err) ? OCF_SUCCESS : OCF_FAILED;
}

static enum ocf_result stop(const struct qm *none, struct error *err)
{
    (void)none;
    const char *name = ocf_parameter("router");
    return !router_check_name(name, NULL) || router_stop(name, err) ? OCF_SUCCESS : OCF_FAILED;
}

static enum ocf_result monitor(const struct qm *none, struct error *err)
{
    (void)none;
    const char *name = ocf_parameter("router");
    if (!router_check_name(name, err))
        return OCF_NOT_CONFIGURED;
    return router_check(name, err)        ? OCF_SUCCESS
           : err->kind == FAULT_NOT_FOUND ? OCF_NOT_RUNNING
                                          : OCF_FAILED;
}

#define PARAMETER(name, attributes, summary, description)                                                    \
    "<parameter name=\"" name "\" " attributes ">\n<longdesc lang=\"en\">" description "</longdesc>\n"       \
    "<shortdesc lang=\"en\">" summary "</shortdesc>\n<content type=\"string\"/>\n</parameter>\n"

int main(int argc, char **argv)
{
    static const struct ocf_action actions[] = {
        {"start", start, "timeout=\"120s\""},
        {"stop", stop, "timeout=\"120s\""},
        {"monitor", monitor, "timeout=\"120s\" interval=\"2s\" depth=\"0\""},
        {"reload-agent", reload, "timeout=\"120s\""},
        {NULL, NULL, NULL},
    };
    /* clang-format off */
    static const struct ocf_agent agent = {
        .name = "router",
        .summary = "A router and its floating address",
        .description = "Runs mqha-router, which puts many queue managers behind one address and port, and holds "
                       "that address. 'mqha route' makes and changes this resource.",
        .parameters =
            PARAMETER("router", "required=\"1\" unique=\"1\"", "Router", "The router's name.")
            PARAMETER("format", "required=\"0\"", "Format", "The version of these parameters.")
            PARAMETER("interface", "required=\"1\"", "Interface", "The clients' interface, which gets the address.")
            PARAMETER("rules", "required=\"1\" reloadable=\"1\"", "Rules",
                      "A routing file, with | for the end of a line. Changing it does not restart the router.")
            PARAMETER("suspended", "required=\"0\" reloadable=\"1\"", "Suspended queue managers",
                      "Those to avoid while others serve, separated by blanks.")
            PARAMETER("drained", "required=\"0\" reloadable=\"1\"", "Drained queue managers",
                      "Those that get nothing new, separated by blanks."),
        .validate = validate,
        .actions = actions,
        .without_qm = true,
    };
    /* clang-format on */
    return ocf_main(&agent, argc, argv);
}
