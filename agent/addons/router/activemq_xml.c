#include "addons/router/activemq_xml.h"

#include <libxml/parser.h>
#include <libxml/xmlsave.h>
#include <string.h>

#include "base/spawn.h"
#include "system/pacemaker/xml.h"

#define CONNECTOR_PREFIX "mqha-to-"

/* Until it gives up a dead broker's connection, a broker refuses that one's successor. */
#define CONNECTOR_URI                                                                                        \
    "static:(tcp://%s?connectionTimeout=3000&wireFormat.maxInactivityDuration=10000)"                        \
    "?useExponentialBackOff=false&initialReconnectDelay=1000"

static xmlDoc *parse(const char *config)
{
    return xmlReadMemory(config, (int)strlen(config), NULL, NULL,
                         XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
}

static xmlNode *broker_in(const xmlDoc *document)
{
    return document != NULL ? xml_child(xmlDocGetRootElement(document), "broker") : NULL;
}

static xmlNode *users_of(const xmlNode *broker)
{
    return xml_child(xml_child(xml_child(broker, "plugins"), "simpleAuthenticationPlugin"), "users");
}

static xmlNode *line_break(const xmlNode *inside, int deeper)
{
    int depth = deeper;
    for (; inside->parent != NULL && inside->parent->type == XML_ELEMENT_NODE; inside = inside->parent)
        depth++;
    return must(xmlNewText((const xmlChar *)text_of("\n%*s", 2 * depth, "").s));
}

/* On a line of its own, and in alphabetical order among its siblings, as in ActiveMQ's samples. */
static xmlNode *insert(xmlNode *parent, const char *name, const char *const *attributes)
{
    if (parent->children == NULL)
        xmlAddChild(parent, line_break(parent, 0));
    xmlNode *after = NULL;
    FOR_EACH_ELEMENT (each, parent, NULL)
        after = strcmp((const char *)each->name, name) <= 0 ? each : after;
    xmlNode *node = xml_add(parent, name, attributes);
    if (after != NULL)
        xmlAddNextSibling(after, node);
    else
        xmlAddPrevSibling(parent->children, node);
    xmlAddPrevSibling(node, line_break(parent, 1));
    return node;
}

static xmlNode *part(xmlNode *parent, const char *name)
{
    xmlNode *found = xml_child(parent, name);
    return found != NULL ? found : insert(parent, name, NULL);
}

static void drop(xmlNode *node)
{
    if (node != NULL && xmlIsBlankNode(node->prev))
        xml_remove(node->prev);
    xml_remove(node);
}

static void leave(xmlNode *broker)
{
    xmlNode *connectors = xml_child(broker, "networkConnectors");
    FOR_EACH_ELEMENT (each, connectors, NULL)
        if (text_starts(xml_get(each, "name"), CONNECTOR_PREFIX))
            drop(each);
    if (xml_child(connectors, NULL) == NULL)
        drop(connectors);
    drop(xml_child_with(users_of(broker), "authenticationUser", "username", MESH_USER));
}

/* A message must be able to go back to a broker that it came from, when the consumers have moved there. Only
 * the entry that fits a queue best applies, so each gets this. */
static void allow_return(xmlNode *broker)
{
    xmlNode *entries = part(part(part(broker, "destinationPolicy"), "policyMap"), "policyEntries");
    if (xml_child_with(entries, "policyEntry", "queue", ">") == NULL)
        insert(entries, "policyEntry", ARGV("queue", ">"));
    FOR_EACH_ELEMENT (entry, entries, "policyEntry") {
        if (xml_get(entry, "queue") == NULL)
            continue;
        xml_set(entry, "enableAudit", "false");
        xml_set(part(part(entry, "networkBridgeFilterFactory"), "conditionalNetworkBridgeFilterFactory"),
                "replayWhenNoConsumers", "true");
    }
}

static bool join(xmlNode *broker, json_t *others, const char *password, struct error *err)
{
    if (xml_child(xml_child(broker, "plugins"), "jaasAuthenticationPlugin") != NULL)
        return FAIL(err, FAULT_REFUSED,
                    "it uses JAAS, to which mqha cannot add a login; write the network connectors yourself");
    if (xml_get(broker, "brokerId") == NULL)
        xml_set(broker, "brokerId", "${id}");
    allow_return(broker);
    FOR_EACH_MEMBER (others, name, address)
        insert(part(broker, "networkConnectors"), "networkConnector",
               ARGV("name", text_of(CONNECTOR_PREFIX "%s", name).s, "uri",
                    text_of(CONNECTOR_URI, json_string_value(address)).s, "userName", MESH_USER, "password",
                    password, "messageTTL", "-1", "consumerTTL", "1", "decreaseNetworkConsumerPriority",
                    "true"));
    if (users_of(broker) != NULL)
        insert(users_of(broker), "authenticationUser",
               ARGV("username", MESH_USER, "password", password, "groups", "users"));
    return true;
}

char *activemq_xml_config_edit(const char *config, json_t *others, const char *password, struct error *err)
{
    AUTO_XML xmlDoc *document = parse(config);
    xmlNode *broker = broker_in(document);
    if (broker == NULL)
        return FAIL_NULL(err, FAULT_REFUSED,
                         "its configuration is not XML with a <broker>, so it is not ActiveMQ's");
    leave(broker);
    if (json_object_size(others) > 0 && !join(broker, others, password, err))
        return NULL;
    xmlBuffer *buffer = must(xmlBufferCreate());
    xmlSaveCtxt *saving =
        must(xmlSaveToBuffer(buffer, "UTF-8", text_starts(config, "<?xml") ? 0 : XML_SAVE_NO_DECL));
    xmlSaveDoc(saving, document);
    xmlSaveClose(saving);
    char *edited = must(strdup((const char *)xmlBufferContent(buffer)));
    xmlBufferFree(buffer);
    return edited;
}

char *activemq_xml_config_withdraw(const char *config)
{
    AUTO_XML xmlDoc *document = parse(config);
    FOR_EACH_ELEMENT (each, xml_child(broker_in(document), "networkConnectors"), NULL)
        if (text_starts(xml_get(each, "name"), CONNECTOR_PREFIX))
            return activemq_xml_config_edit(config, NULL, "", NULL);
    return NULL;
}

struct text activemq_xml_config_password(const char *config)
{
    AUTO_XML xmlDoc *document = parse(config);
    const char *password = xml_get(xml_child_with(xml_child(broker_in(document), "networkConnectors"),
                                                  "networkConnector", "userName", MESH_USER),
                                   "password");
    return text_of("%s", password != NULL ? password : "");
}
