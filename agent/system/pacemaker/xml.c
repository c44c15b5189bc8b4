#include "system/pacemaker/xml.h"

#include <libxml/parser.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

xmlNode *xml_next(xmlNode *node, const char *name)
{
    while (node != NULL &&
           (node->type != XML_ELEMENT_NODE || (name != NULL && !text_is((const char *)node->name, name))))
        node = node->next;
    return node;
}

xmlNode *xml_child(const xmlNode *parent, const char *name)
{
    return parent != NULL ? xml_next(parent->children, name) : NULL;
}

xmlNode *xml_child_with(const xmlNode *parent, const char *name, const char *attribute, const char *value)
{
    FOR_EACH_ELEMENT (child, parent, name)
        if (text_is(xml_get(child, attribute), value))
            return child;
    return NULL;
}

xmlNode *xml_next_within(const xmlNode *top, xmlNode *node)
{
    xmlNode *next = xml_child(node, NULL);
    for (; next == NULL && node != top; node = node->parent)
        next = xml_next(node->next, NULL);
    return next;
}

xmlNode *xml_descendant(xmlNode *top, const char *name, const char *id)
{
    FOR_EACH_WITHIN (node, top)
        if (text_is((const char *)node->name, name) && text_is(xml_get(node, "id"), id))
            return node;
    return NULL;
}

const char *xml_get(const xmlNode *node, const char *attribute)
{
    for (const xmlAttr *each = node != NULL ? node->properties : NULL; each != NULL; each = each->next)
        if (text_is((const char *)each->name, attribute))
            return each->children != NULL ? (const char *)each->children->content : "";
    return NULL;
}

xmlNode *xml_section(const xmlNode *cib, const char *name)
{
    return xml_child(xml_child(cib, "configuration"), name);
}

const char *xml_nvpair(const xmlNode *parent, const char *set, const char *name)
{
    FOR_EACH_ELEMENT (pairs, parent, set) {
        const char *value = xml_get(xml_child_with(pairs, "nvpair", "name", name), "value");
        if (value != NULL)
            return value;
    }
    return NULL;
}

static int64_t rank_of(const xmlNode *set)
{
    const char *score = xml_get(set, "score");
    if (text_is(xml_get(set, "id"), "cib-bootstrap-options"))
        return INT64_MAX;
    return !text_ends(score, "INFINITY") ? text_int_or(score, 0) : score[0] == '-' ? INT32_MIN : INT32_MAX;
}

const char *xml_property(const xmlNode *cib, const char *name)
{
    const char *found = NULL;
    int64_t best = 0;
    FOR_EACH_ELEMENT (set, xml_section(cib, "crm_config"), "cluster_property_set") {
        const char *value = xml_get(xml_child_with(set, "nvpair", "name", name), "value");
        if (value != NULL && !text_is(value, "#default") && (found == NULL || rank_of(set) > best)) {
            found = value;
            best = rank_of(set);
        }
    }
    return found;
}

bool xml_means(const char *value, const char *wanted)
{
    bool one;
    bool other;
    return value != NULL && (strcasecmp(value, wanted) == 0 ||
                             (text_to_bool(value, &one) && text_to_bool(wanted, &other) && one == other));
}

xmlNode *xml_add(xmlNode *parent, const char *name, const char *const *attributes)
{
    xmlNode *node = must(xmlNewChild(parent, NULL, (const xmlChar *)name, NULL));
    for (; attributes != NULL && attributes[0] != NULL; attributes += 2)
        if (attributes[1] != NULL)
            xml_set(node, attributes[0], attributes[1]);
    return node;
}

void xml_set(xmlNode *node, const char *attribute, const char *value)
{
    xmlSetProp(node, (const xmlChar *)attribute, (const xmlChar *)value);
}

void xml_remove(xmlNode *node)
{
    xmlUnlinkNode(node);
    xmlFreeNode(node);
}

xmlDoc *xml_parse(const char *text, struct error *err)
{
    xmlDoc *document =
        xmlReadMemory(text, (int)strlen(text), NULL, NULL,
                      XML_PARSE_NOBLANKS | XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (document == NULL)
        error_set(err, FAULT_FAILED, "Pacemaker gave a CIB that is not XML");
    return document;
}

char *xml_text(xmlNode *node)
{
    xmlBuffer *buffer = must(xmlBufferCreate());
    xmlNodeDump(buffer, node->doc, node, 0, 0);
    char *text = must(strdup((const char *)xmlBufferContent(buffer)));
    xmlBufferFree(buffer);
    return text;
}

void xml_free(xmlDoc **document)
{
    xmlFreeDoc(*document);
}
