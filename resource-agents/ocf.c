#include "resource-agents/ocf.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/spawn.h"
#include "state/definitions.h"

const char *ocf_parameter(const char *name)
{
    return getenv(text_of("OCF_RESKEY_%s", name).s);
}

/* ocf-tester checks against the DTD of OCF 1.0, so the two additions of 1.1 that we use are declared.
 * Pacemaker 3.0 logs an error for each declaration whenever it starts a resource, so its daemons get none. */
#define DOCTYPE                                                                                              \
    "<!DOCTYPE resource-agent SYSTEM \"ra-api-1.dtd\" [\n"                                                   \
    "<!ATTLIST parameter reloadable (0|1) #IMPLIED>\n"                                                       \
    "<!ATTLIST action name (start|stop|monitor|promote|demote|reload-agent|validate-all|meta-data) "         \
    "#REQUIRED>\n"                                                                                           \
    "]>\n"

#define QM_PARAMETER                                                                                         \
    "<parameter name=\"qm\" required=\"1\" unique=\"1\">\n"                                                  \
    "<longdesc lang=\"en\">The name of a queue manager that mqha has created.</longdesc>\n"                  \
    "<shortdesc lang=\"en\">Queue manager</shortdesc>\n"                                                     \
    "<content type=\"string\"/>\n"                                                                           \
    "</parameter>\n"

static void print_meta_data(const struct ocf_agent *agent)
{
    printf("<?xml version=\"1.0\"?>\n%s", getenv("PCMK_cluster_type") == NULL ? DOCTYPE : "");
    printf("<resource-agent name=\"%s\" version=\"" MQHA_VERSION "\">\n"
           "<version>1.1</version>\n"
           "<longdesc lang=\"en\">%s</longdesc>\n"
           "<shortdesc lang=\"en\">%s</shortdesc>\n"
           "<parameters>\n"
           "%s%s"
           "</parameters>\n"
           "<actions>\n",
           agent->name, agent->description, agent->summary, agent->without_qm ? "" : QM_PARAMETER,
           agent->parameters);
    for (const struct ocf_action *action = agent->actions; action->name != NULL; action++)
        printf("<action name=\"%s\" %s/>\n", action->name, action->attributes);
    puts("<action name=\"validate-all\" timeout=\"20s\"/>\n"
         "<action name=\"meta-data\" timeout=\"20s\"/>\n"
         "</actions>\n"
         "</resource-agent>");
}

static enum ocf_result run(const struct ocf_agent *agent, const char *name, struct error *err)
{
    const struct ocf_action *action = agent->actions;
    while (action->name != NULL && !text_is(action->name, name))
        action++;
    bool validating = text_is(name, "validate-all");
    if (action->name == NULL && !validating)
        return OCF_UNIMPLEMENTED;

    /* What was never started must be able to stop, and to say that it is stopped. */
    bool stopping = text_is(name, "stop");
    bool monitoring = text_is(name, "monitor");
    struct qm qm;
    if (!agent->without_qm && !qm_set_name(&qm, ocf_parameter("qm"), err))
        return stopping ? OCF_SUCCESS : OCF_NOT_CONFIGURED;
    if (!stopping && !monitoring && agent->validate != NULL && !agent->validate(err))
        return OCF_NOT_CONFIGURED;
    if (validating && !text_is(getenv("OCF_CHECK_LEVEL"), "10"))
        return OCF_SUCCESS;
    if (geteuid() != 0) {
        error_set(err, FAULT_DENIED, "this agent must run as root");
        return OCF_NO_PERMISSION;
    }
    if (agent->without_qm)
        return validating ? OCF_SUCCESS : action->handle(NULL, err);
    /* By its id, since it may have been renamed. */
    if (definition_load(text_of("%s", qm.id).s, &qm, err)) {
        if (qm.replicated)
            return validating ? OCF_SUCCESS : action->handle(&qm, err);
        error_set(err, FAULT_NOT_FOUND, "%s is a stand-alone queue manager", qm.name);
    } else if (err->kind == FAULT_NOT_FOUND) {
        error_set(err, FAULT_NOT_FOUND, "there is no queue manager %s on this appliance",
                  ocf_parameter("qm"));
    }
    if (err->kind != FAULT_NOT_FOUND)
        return OCF_FAILED;
    return stopping ? OCF_SUCCESS : monitoring ? OCF_NOT_RUNNING : OCF_NOT_INSTALLED;
}

int ocf_main(const struct ocf_agent *agent, int argc, char **argv)
{
    /* Pacemaker also reads the meta-data before each start. */
    if (argc == 2 && !text_is(argv[1], "monitor"))
        spawn_raise_priority();
    if (argc == 2 && text_is(argv[1], "meta-data")) {
        print_meta_data(agent);
        return OCF_SUCCESS;
    }
    if (argc != 2 || text_is(argv[1], "usage") || text_is(argv[1], "help")) {
        printf("Usage: OCF_RESKEY_qm=NAME %s ACTION\n'%s meta-data' lists the actions.\n", agent->name,
               agent->name);
        return argc == 2 ? OCF_SUCCESS : OCF_BAD_ARGUMENTS;
    }
    spawn_prepare_process();
    log_open("mqha-agent");
    struct error err = {0};
    enum ocf_result result = run(agent, argv[1], &err);
    if (result != OCF_SUCCESS && result != OCF_NOT_RUNNING && result != OCF_PROMOTED && err.text[0] != '\0') {
        fprintf(stderr, "ocf-exit-reason:%s\n", err.text);
        log_error("%s %s: %s", agent->name, argv[1], err.text);
    }
    return (int)result;
}
