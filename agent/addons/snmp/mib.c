/* The text of MQHA-MIB. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "addons/snmp/schema.h"
#include "core/alarm.h"

#define REVISION "202612310000Z"
#define WIDTH 78
#define TRAPS (NOTICE_KINDS - 1)

/* A keyword and its quoted text, filled to the width. SMI's strings cannot hold a quote. */
static void print_clause(FILE *out, const char *keyword, const char *text)
{
    fprintf(out, "    %s\n        \"", keyword);
    for (size_t column = 9; *text != '\0';) {
        size_t length = strcspn(text, " ");
        if (column > 9 && column + 1 + length > WIDTH) {
            fputs("\n         ", out);
            column = 9;
        } else if (column > 9) {
            fputc(' ', out);
            column++;
        }
        for (column += length; length > 0; length--, text++)
            fputc(*text == '"' ? '\'' : *text, out);
        text += strspn(text, " ");
    }
    fputs("\"\n", out);
}

static void print_meaning(FILE *out, const char *description)
{
    fputs("    STATUS current\n", out);
    print_clause(out, "DESCRIPTION", description);
}

static void print_end(FILE *out, const char *description, const char *parent, uint32_t arc)
{
    print_meaning(out, description);
    fprintf(out, "    ::= { %s %u }\n\n", parent, arc);
}

static void print_head(FILE *out, const struct object_id *root)
{
    fputs("MQHA-MIB DEFINITIONS ::= BEGIN\n\n"
          "-- Written by mqha-snmp for mqha " MQHA_VERSION ".\n\n"
          "IMPORTS\n"
          "    MODULE-IDENTITY, OBJECT-TYPE, NOTIFICATION-TYPE, Integer32, Unsigned32,\n"
          "    enterprises FROM SNMPv2-SMI\n"
          "    TEXTUAL-CONVENTION FROM SNMPv2-TC\n"
          "    MODULE-COMPLIANCE, OBJECT-GROUP, NOTIFICATION-GROUP FROM SNMPv2-CONF;\n\n"
          "mqhaMIB MODULE-IDENTITY\n"
          "    LAST-UPDATED \"" REVISION "\"\n"
          "    ORGANIZATION \"The mqha project\"\n"
          "    CONTACT-INFO \"See mqha-snmp(8).\"\n",
          out);
    print_clause(out, "DESCRIPTION",
                 "The state and the notices of a node of an mqha pair. mqha has no enterprise number, so its "
                 "default root is a placeholder; mqha-snmp(8) tells how to use another.");
    fputs("    REVISION \"" REVISION "\"\n", out);
    print_clause(out, "DESCRIPTION", "Later versions add objects and traps, and renumber none.");
    /* Some compilers take only one number at a time. */
    for (size_t arc = root->length - ENTERPRISES_LENGTH; arc > 0; arc--) {
        fprintf(out, "    ::= { %s %u }\n\n", arc > 1 ? text_of("mqhaArc%zu", arc - 1).s : "enterprises",
                root->arcs[ENTERPRISES_LENGTH + arc - 1]);
        if (arc > 1)
            fprintf(out, "mqhaArc%zu OBJECT IDENTIFIER\n", arc - 1);
    }
    fprintf(out,
            "mqhaTraps OBJECT IDENTIFIER ::= { mqhaMIB %d }\n"
            "mqhaObjects OBJECT IDENTIFIER ::= { mqhaMIB %d }\n"
            "mqhaConformance OBJECT IDENTIFIER ::= { mqhaMIB %d }\n"
            "mqhaCompliances OBJECT IDENTIFIER ::= { mqhaConformance 1 }\n"
            "mqhaGroups OBJECT IDENTIFIER ::= { mqhaConformance 2 }\n\n",
            ARC_TRAPS, ARC_OBJECTS, ARC_CONFORMANCE);
}

static int by_number(const void *a, const void *b)
{
    return (int)schema_notice_number(catalogue_entry(*(const enum notice_kind *)a)->id) -
           (int)schema_notice_number(catalogue_entry(*(const enum notice_kind *)b)->id);
}

/* "Disk failed" gives diskFailed. */
static struct text label_of(const char *words)
{
    struct text label = {""};
    for (const char *c = words; *c != '\0'; c++)
        if (isalnum((unsigned char)*c))
            TEXT_APPEND(label.s, "%c",
                        c > words && c[-1] == ' ' ? toupper((unsigned char)*c) : tolower((unsigned char)*c));
    return label;
}

static void print_convention(FILE *out, enum syntax syntax, const enum notice_kind traps[TRAPS])
{
    const struct convention *convention = &CONVENTIONS[syntax];
    fprintf(out, "%s ::= TEXTUAL-CONVENTION\n", convention->name);
    if (convention->base != NULL)
        fprintf(out, "    DISPLAY-HINT \"%s\"\n",
                syntax == SYNTAX_TEXT ? text_of("%dt", SNMP_TEXT_MAX).s : "d");
    print_meaning(out, convention->description);
    if (convention->base != NULL) {
        fprintf(out, "    SYNTAX %s%s\n\n", convention->base,
                syntax == SYNTAX_TEXT ? text_of(" (SIZE (0..%d))", SNMP_TEXT_MAX).s : "");
        return;
    }
    fputs("    SYNTAX INTEGER {", out);
    for (int i = 0; convention->labels[i] != NULL; i++)
        fprintf(out, "%s\n        %s(%d)", i > 0 ? "," : "", convention->labels[i], i);
    for (int i = 0; i < TRAPS; i++) {
        const struct catalogue_entry *entry = catalogue_entry(traps[i]);
        if (syntax == SYNTAX_STATUS && entry->status != NULL)
            fprintf(out, ",\n        %s(%u)", label_of(entry->status).s, schema_notice_number(entry->id));
    }
    fputs("\n    }\n\n", out);
}

static void print_object_type(FILE *out, const char *name, const char *syntax, const char *access)
{
    fprintf(out, "%s OBJECT-TYPE\n    SYNTAX %s\n    MAX-ACCESS %s\n", name, syntax, access);
}

static void print_table(FILE *out, const struct object_group *group)
{
    struct text table = text_of("mqha%sTable", group->name);
    struct text entry = text_of("mqha%sEntry", group->name);
    struct text type = text_of("Mqha%sEntry", group->name);
    struct text index = text_of("mqha%sIndex", group->name);
    bool named = group->shape == SHAPE_TABLE_BY_NAME;

    print_object_type(out, table.s, text_of("SEQUENCE OF %s", type.s).s, "not-accessible");
    print_end(out, group->description, "mqhaObjects", group->arc);
    print_object_type(out, entry.s, type.s, "not-accessible");
    print_meaning(out, "One of them. Its row stays while mqhad is down.");
    fprintf(out, "    INDEX { %s }\n    ::= { %s 1 }\n\n", index.s, table.s);

    fprintf(out, "%s ::= SEQUENCE {\n    %s %s", type.s, index.s, named ? "MqhaText" : "Integer32");
    for (size_t i = 0; i < group->count; i++)
        fprintf(out, ",\n    %s %s", group->objects[i].name, CONVENTIONS[group->objects[i].syntax].name);
    fputs("\n}\n\n", out);
    print_object_type(out, index.s,
                      named ? text_of("MqhaText (SIZE (1..%d))", QM_NAME_MAX).s : "Integer32 (1..255)",
                      "not-accessible");
    print_end(out, group->index, entry.s, 1);
}

static void print_members(FILE *out, const struct object_group *group)
{
    fputs("    OBJECTS {", out);
    for (size_t i = 0; i < group->count; i++)
        fprintf(out, "%s%s%s", i > 0 ? "," : "", i % 3 == 0 ? "\n        " : " ", group->objects[i].name);
    fputs("\n    }\n", out);
}

static void print_group(FILE *out, const struct object_group *group)
{
    struct text parent = text_of("mqha%s%s", group->name, group->rows != NULL ? "Entry" : "");
    if (group->rows != NULL)
        print_table(out, group);
    else
        fprintf(out, "%s OBJECT IDENTIFIER ::= { mqhaObjects %u }\n\n", parent.s, group->arc);
    for (size_t i = 0; i < group->count; i++) {
        const struct object *object = &group->objects[i];
        print_object_type(out, object->name, CONVENTIONS[object->syntax].name,
                          group->shape == SHAPE_TRAP_FIELDS ? "accessible-for-notify" : "read-only");
        print_end(out, object->description, parent.s, object->arc);
    }
    fprintf(out, "mqha%sGroup OBJECT-GROUP\n", group->name);
    print_members(out, group);
    print_end(out, group->description, "mqhaGroups", group->arc + 1);
}

static void print_trap(FILE *out, enum notice_kind kind)
{
    const char *id = catalogue_entry(kind)->id;
    struct notice notice = notice_make(kind, (struct notice_fields){"QM", "NODE", "IFACE", "DETAIL"});
    struct text clearing = alarm_cleared_by(kind);
    char description[1024];
    TEXT_FORMAT(description, "%s. Severity: %s. Subject: %s.", notice.text, notice_severity(kind),
                notice.subject);
    if (clearing.s[0] != '\0')
        TEXT_APPEND(description, " Cleared by: %s.", clearing.s);
    fprintf(out, "mqha%s NOTIFICATION-TYPE\n", id);
    for (size_t i = 0; i < OBJECT_GROUPS; i++)
        if (SCHEMA[i].shape == SHAPE_TRAP_FIELDS)
            print_members(out, &SCHEMA[i]);
    print_end(out, description, "mqhaTraps", schema_notice_number(id));
}

static void print_conformance(FILE *out, const enum notice_kind traps[TRAPS])
{
    fputs("mqhaTrapGroup NOTIFICATION-GROUP\n    NOTIFICATIONS {", out);
    for (int i = 0; i < TRAPS; i++)
        fprintf(out, "%s%smqha%s", i > 0 ? "," : "", i % 4 == 0 ? "\n        " : " ",
                catalogue_entry(traps[i])->id);
    fputs("\n    }\n", out);
    print_end(out, "A trap for every notice.", "mqhaGroups", 1);

    fputs("mqhaCompliance MODULE-COMPLIANCE\n", out);
    print_meaning(out, "What mqha-snmp implements.");
    fputs("    MODULE\n    MANDATORY-GROUPS {\n        mqhaTrapGroup", out);
    for (size_t i = 0; i < OBJECT_GROUPS; i++)
        fprintf(out, ",\n        mqha%sGroup", SCHEMA[i].name);
    fputs("\n    }\n    ::= { mqhaCompliances 1 }\n\n", out);
}

void mib_print(FILE *out, const struct object_id *root)
{
    enum notice_kind traps[TRAPS];
    for (int i = 0; i < TRAPS; i++)
        traps[i] = NOTICE_NONE + 1 + i;
    qsort(traps, TRAPS, sizeof *traps, by_number);

    print_head(out, root);
    for (int syntax = 0; syntax < SYNTAXES; syntax++)
        print_convention(out, syntax, traps);
    for (size_t i = 0; i < OBJECT_GROUPS; i++)
        print_group(out, &SCHEMA[i]);
    for (int i = 0; i < TRAPS; i++)
        print_trap(out, traps[i]);
    print_conformance(out, traps);
    fputs("END\n", out);
}
