/* The few libxml2 idioms that reading and editing the CIB share. */
#pragma once

#include <libxml/tree.h>

#include "base/error.h"

/* The next element of that name among `node` and its later siblings; any name if NULL. */
xmlNode *xml_next(xmlNode *node, const char *name);

/* All of these take a NULL node and then find nothing. */
xmlNode *xml_child(const xmlNode *parent, const char *name);
xmlNode *xml_child_with(const xmlNode *parent, const char *name, const char *attribute, const char *value);
xmlNode *xml_descendant(xmlNode *top, const char *name, const char *id);
const char *xml_get(const xmlNode *node, const char *attribute);
xmlNode *xml_section(const xmlNode *cib, const char *name); /* of its configuration */

/* The value of a named nvpair in any of the parent's sets of that kind. */
const char *xml_nvpair(const xmlNode *parent, const char *set, const char *name);

/* A cluster property, or NULL. As in Pacemaker, the set cib-bootstrap-options outranks the others, and a
 * higher score a lower one. A set's rule is taken to hold. */
const char *xml_property(const xmlNode *cib, const char *name);

/* As Pacemaker reads a value: in any letter case, and with any word for true or false. NULL means nothing. */
bool xml_means(const char *value, const char *wanted);

/* The body may remove the child. */
#define FOR_EACH_ELEMENT(child, parent, name)                                                                \
    for (xmlNode * (child) = xml_child(parent, name), *child##_next;                                         \
         (child) != NULL && (child##_next = xml_next((child)->next, name), true); (child) = child##_next)

/* These visit every element below `top`, in document order. */
xmlNode *xml_next_within(const xmlNode *top, xmlNode *node);
#define FOR_EACH_WITHIN(node, top)                                                                           \
    for (xmlNode * (node) = xml_child(top, NULL); (node) != NULL; (node) = xml_next_within(top, node))

/* attributes: names and values in turn, ending with NULL. One whose value is NULL is left out. */
xmlNode *xml_add(xmlNode *parent, const char *name, const char *const *attributes);
void xml_set(xmlNode *node, const char *attribute, const char *value);
void xml_remove(xmlNode *node); /* may be NULL */

xmlDoc *xml_parse(const char *text, struct error *err);
char *xml_text(xmlNode *node);

void xml_free(xmlDoc **document);
#define AUTO_XML __attribute__((cleanup(xml_free)))
