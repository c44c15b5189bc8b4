/* The reference and the man page that mqha-snmp writes. */
#include "addons/snmp/schema.h"
#include "base/page.h"

static struct text values_of(const struct convention *convention)
{
    struct text values = text_of("%s", convention->description);
    for (int i = 0; convention->labels[i] != NULL && convention->labels[1] != NULL; i++)
        TEXT_APPEND(values.s, "%s `%s(%d)`", i > 0 ? "," : "", convention->labels[i], i);
    return values;
}

static void write_group(struct page *page, const struct object_group *group)
{
    bool table = group->rows != NULL;
    page_subheading(page, text_of("mqha%s%s", group->name, table ? "Table" : "").s);
    page_text(page, "%s%s%s", group->description, table ? " Index: " : "", table ? group->index : "");
    page_table(page, CELLS("Object", "OID", "Type", "Value"));
    for (const struct object *each = group->objects; each < group->objects + group->count; each++)
        page_row(page, CELLS(each->name,
                             text_of("ROOT.%d.%u%s.%u.%s", ARC_OBJECTS, group->arc, table ? ".1" : "",
                                     each->arc, table ? "INDEX" : "0")
                                 .s,
                             CONVENTIONS[each->syntax].name, each->description));
}

static void write_snmp(struct page *page, const void *root)
{
    page_heading(page, "Description");
    page_text(
        page,
        "mqha-snmp is an AgentX subagent of snmpd(8), which has the targets and the credentials and needs "
        "`master agentx`. It sends a trap for each notice, and answers polls. monitoring.md, in "
        "/usr/share/doc/mqha-common/docs, shows how to set it up.\n"
        "mqha has no enterprise number. The default ROOT, `%s`, is a placeholder: net-snmp's playpen, which "
        "other software may use too. To use your own, set `root_oid` under `[snmp]` in mqha.conf(5), restart "
        "mqha-snmp, and give the manager the output of `PREFIX/libexec/mqha/mqha-snmp --mib ROOT`.\n"
        "`PREFIX/share/snmp/mibs/MQHA-MIB.txt` is for the default. It imports SNMPv2-SMI, SNMPv2-TC and "
        "SNMPv2-CONF, which Debian's net-snmp lacks; numbers work without any.",
        oid_text(root).s);
    page_heading(page, "Traps");
    page_text(
        page,
        "A trap's OID is `ROOT.%d.` and the digits of the notice's id, and its name is `mqha` and the id: "
        "AMQ3596S is `ROOT.0.3596`, `mqhaAMQ3596S`. Each has all the fields of mqhaNotice. At most 100 are "
        "sent a second.",
        ARC_TRAPS);
    page_heading(page, "Objects");
    page_text(page,
              "All are read-only, and at most a second old. When mqhad is down, or takes over 2 s, the rows "
              "stay and their states are unknown. A machine that is in no group has empty tables. A name as "
              "an index is its length and its characters, so it is the same on both nodes.");
    for (const struct object_group *group = SCHEMA; group < SCHEMA + OBJECT_GROUPS; group++)
        write_group(page, group);
    page_heading(page, "Types");
    for (int syntax = 0; syntax < SYNTAXES; syntax++)
        page_item(page, CONVENTIONS[syntax].name, "%s", values_of(&CONVENTIONS[syntax]).s);
}

int reference_of_snmp(const char *file, const struct object_id *root)
{
    static const struct page_source pages[] = {
        {"snmp.md", "SNMP objects and traps", write_snmp},
        {"mqha-snmp.8", "SNMP traps and tables of an mqha node", write_snmp}};
    return page_print(pages, COUNT(pages), file, root);
}
