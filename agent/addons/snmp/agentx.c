#include "addons/snmp/agentx.h"

// clang-format off
#include <net-snmp/net-snmp-config.h>
#include <net-snmp/net-snmp-includes.h>
#include <net-snmp/agent/net-snmp-agent-includes.h>
#include <net-snmp/agent/agent_callbacks.h>
#include <net-snmp/library/fd_event_manager.h>
// clang-format on

#include "base/log.h"

#define PROGRAM "mqha-snmp"
#define NOTIFY_PDU 12 /* RFC 2741, 6.1; net-snmp installs no header with it */
#define ANSWER_DEADLINE_SECONDS 60

/* The library allows one agent in each process. */
static struct {
    enum agentx_state state;
    netsnmp_session *session;
    const struct values *(*values)(void);
} agent;

static size_t to_library(const struct object_id *id, oid *arcs)
{
    for (size_t i = 0; i < id->length; i++)
        arcs[i] = id->arcs[i];
    return id->length;
}

/* Cutting a longer one changes no comparison, since it is still longer than any of ours. */
static struct object_id from_library(const oid *arcs, size_t length)
{
    struct object_id id = {0};
    for (; id.length < length && id.length < COUNT(id.arcs); id.length++)
        id.arcs[id.length] = (uint32_t)arcs[id.length];
    return id;
}

static void bind_value(netsnmp_variable_list *variable, const struct value *value)
{
    oid name[MAX_OID_LEN];
    snmp_set_var_objid(variable, name, to_library(&value->id, name));
    if (value->text != NULL)
        snmp_set_var_typed_value(variable, ASN_OCTET_STR, value->text, strlen(value->text));
    else
        snmp_set_var_typed_integer(
            variable, value->object->syntax == SYNTAX_SEQUENCE ? ASN_UNSIGNED : ASN_INTEGER, value->number);
}

static int on_request(netsnmp_mib_handler *handler, netsnmp_handler_registration *registration,
                      netsnmp_agent_request_info *info, netsnmp_request_info *requests)
{
    (void)handler;
    (void)registration;
    const struct values *values = agent.values();
    bool exact = info->mode == MODE_GET;
    for (netsnmp_request_info *request = requests; request != NULL; request = request->next) {
        if (request->processed || (!exact && info->mode != MODE_GETNEXT))
            continue;
        struct object_id id = from_library(request->requestvb->name, request->requestvb->name_length);
        const struct value *value = values_from(values, &id, exact || request->inclusive);
        if (value != NULL && (!exact || oid_compare(&value->id, &id) == 0))
            bind_value(request->requestvb, value);
        else if (exact)
            netsnmp_set_request_error(info, request, SNMP_NOSUCHINSTANCE);
    }
    return SNMP_ERR_NOERROR;
}

static int on_session(int major, int minor, void *session, void *context)
{
    (void)major;
    (void)context;
    agent.state = minor == SNMPD_CALLBACK_INDEX_START ? AGENTX_READY : AGENTX_LOST;
    agent.session = session;
    /* A second try would be a second trap. */
    agent.session->retries = 0;
    agent.session->timeout = ANSWER_DEADLINE_SECONDS * 1000000L;
    /* This was the interval between tries to connect. From now on it would be that of pings, which block, and
     * which a local socket does not need. */
    netsnmp_ds_set_int(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_AGENTX_PING_INTERVAL, 0);
    return SNMPERR_SUCCESS;
}

static int on_log(int major, int minor, void *entry, void *context)
{
    (void)major;
    (void)minor;
    (void)context;
    const struct snmp_log_message *message = entry;
    struct text line = text_of("%s", message->msg);
    if (text_starts(line.s, "registering pdu failed"))
        log_error(
            "snmpd refuses mqha's objects (%s); if another subagent has that OID, set root_oid under [snmp]",
            text_trim(line.s));
    else if (message->priority <= LOG_WARNING)
        log_warning("net-snmp: %s", text_trim(line.s));
    return SNMPERR_SUCCESS;
}

/* These two only end the library's wait. */
static void on_wake(int fd, void *context)
{
    (void)fd;
    (void)context;
}

static void on_tick(unsigned int alarm, void *context)
{
    (void)alarm;
    (void)context;
}

bool agentx_open(const char *socket, const struct object_id *root, const struct values *(*values)(void),
                 int wake, struct error *err)
{
    agent.values = values;
    /* snmpd has the targets and the credentials, so this needs no MIB, no configuration and no state. */
    setenv("MIBS", "", 1);
    setenv("MIBDIRS", "", 1);
    netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_READ_CONFIGS, 1);
    netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_PERSIST_STATE, 1);
    netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_ALARM_DONT_USE_SIG, 1);
    netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_ROLE, 1);
    netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_NO_CONNECTION_WARNINGS, 1);
    netsnmp_ds_set_string(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_X_SOCKET, text_of("unix:%s", socket).s);
    snmp_enable_calllog();
    snmp_register_callback(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_LOGGING, on_log, NULL);
    snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_START, on_session, NULL);
    snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_STOP, on_session, NULL);

    oid name[MAX_OID_LEN];
    size_t length = to_library(root, name);
    if (init_agent(PROGRAM) != 0 ||
        netsnmp_register_handler(netsnmp_create_handler_registration(PROGRAM, on_request, name, length,
                                                                     HANDLER_CAN_RONLY)) != MIB_REGISTERED_OK)
        return FAIL(err, FAULT_FAILED, "net-snmp's agent library does not start; see the system log");
    netsnmp_ds_set_int(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_AGENTX_PING_INTERVAL, 1);
    init_snmp(PROGRAM);
    snmp_alarm_register(1, SA_REPEAT, on_tick, NULL);
    if (wake >= 0)
        register_readfd(wake, on_wake, NULL);
    return true;
}

enum agentx_state agentx_wait(void)
{
    if (agent.state != AGENTX_LOST)
        agent_check_and_process(1);
    if (agent.state != AGENTX_TAKEN)
        return agent.state;
    agent.state = AGENTX_READY;
    return AGENTX_TAKEN;
}

static int on_answer(int operation, netsnmp_session *session, int request, netsnmp_pdu *answer, void *context)
{
    (void)session;
    (void)request;
    (void)context;
    bool answered = operation == NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE;
    if (answered && answer->errstat != SNMP_ERR_NOERROR)
        log_error("snmpd refuses a trap, with AgentX error %ld", answer->errstat);
    if (agent.state == AGENTX_SENDING)
        agent.state = answered && answer->errstat == SNMP_ERR_NOERROR ? AGENTX_TAKEN : AGENTX_LOST;
    return 1;
}

/* send_v2trap() would drop the trap silently without a master, and keeps the master's answer to itself. */
void agentx_send(const struct object_id *trap, const struct values *fields)
{
    static const oid snmp_trap_oid[] = {1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0};
    netsnmp_pdu *pdu = must(snmp_pdu_create(NOTIFY_PDU));
    pdu->version = agent.session->version;
    pdu->sessid = agent.session->sessid;
    oid name[MAX_OID_LEN];
    size_t length = to_library(trap, name);
    must(snmp_pdu_add_variable(pdu, snmp_trap_oid, COUNT(snmp_trap_oid), ASN_OBJECT_ID, name,
                               length * sizeof(oid)));
    for (size_t i = 0; i < fields->count; i++)
        bind_value(must(snmp_add_null_var(pdu, name, length)), &fields->all[i]);
    agent.state = AGENTX_SENDING;
    if (snmp_async_send(agent.session, pdu, on_answer, NULL) == 0) {
        snmp_free_pdu(pdu);
        agent.state = AGENTX_LOST;
    }
}
