/* What doctor reads: kernels, brokers' releases and the CIB. */
#include <unistd.h>

#include "base/file.h"
#include "ops/doctor/collect.h"
#include "system/broker/release.h"
#include "system/drbd/kernels.h"
#include "system/pacemaker/cib_audit.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_read.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static void put(const char *path, const char *text)
{
    CHECK_OK(file_write(path, text, 0644, &problem));
}

TEST(examinations_that_hang_cannot_pile_up)
{
    int turns[COLLECT_SLOTS];
    for (size_t i = 0; i < COUNT(turns); i++)
        CHECK((turns[i] = collect_take_slot("turns", NULL)) >= 0);
    struct error why = {0};
    CHECK_INT(collect_take_slot("turns", &why), -1);
    CHECK_HAS(why.text, "have not ended");
    file_close(&turns[2]);
    CHECK((turns[2] = collect_take_slot("turns", NULL)) >= 0);
    for (size_t i = 0; i < COUNT(turns); i++)
        file_close(&turns[i]);
}

TEST(debians_next_kernel)
{
    CHECK_TEXT(kernel_next(".", "7.2.7").s, "7.2.7");
    put("boot/vmlinuz-6.1.0-9-amd64", "");
    put("boot/vmlinuz-6.1.0-18-amd64", "");
    put("boot/vmlinuz-6.1.0-18-amd64.old", "");
    put("boot/grub/grubenv",
        "# GRUB Environment Block\nsaved_entry=gnulinux-6.1.0-9-amd64-advanced-1f\n####");
    static const char config[] = "if [ \"${next_entry}\" ] ; then\n   set default=\"${next_entry}\"\nelse\n"
                                 "   set default=\"%s\"\nfi\n";
    static const char *const rows[][2] = {
        {"0", "6.1.0-18-amd64"},
        {"${saved_entry}", "6.1.0-9-amd64"},
        {"Advanced options>Debian GNU/Linux, with Linux 6.1.0-9-amd64", "6.1.0-9-amd64"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        put("boot/grub/grub.cfg", text_of(config, rows[i][0]).s);
        CHECK_TEXT(kernel_next(".", "5").s, rows[i][1]);
    }
    put("boot/grub/grubenv", "next_entry=gnulinux-6.1.0-18-amd64-advanced-1f\n");
    CHECK_TEXT(kernel_next(".", "5").s, "6.1.0-18-amd64");
}

TEST(red_hats_next_kernel)
{
    put("boot/vmlinuz-0-rescue-9f", "");
    put("boot/vmlinuz-5.14.0-427.13.1.el9_4.x86_64", "");
    put("boot/vmlinuz-5.14.0-427.13.1.el9_4.x86_64+debug", "");
    put("boot/vmlinuz-5.14.0-503.11.1.el9_5.x86_64", "");
    CHECK_TEXT(kernel_next(".", "5").s, "5.14.0-503.11.1.el9_5.x86_64");
    put("boot/grub2/grubenv", "saved_entry=9f-5.14.0-427.13.1.el9_4.x86_64\nboot_success=1\n");
    CHECK_TEXT(kernel_next(".", "5").s, "5.14.0-427.13.1.el9_4.x86_64");
    put("boot/grub2/grubenv", "saved_entry=9f-5.14.0-427.13.1.el9_4.x86_64+debug\n");
    CHECK_TEXT(kernel_next(".", "5").s, "5.14.0-427.13.1.el9_4.x86_64+debug");
}

TEST(a_module_must_be_listed_and_there)
{
    struct text path;
    CHECK(!kernel_find_module(".", "6", &path));
    put("lib/modules/6/modules.dep", "extra/drbd_transport_tcp.ko: extra/drbd.ko\nextra/mydrbd.ko:\n");
    put("lib/modules/6/updates/dkms/drbd.ko.zst", "");
    CHECK(!kernel_find_module(".", "6", &path));
    put("lib/modules/6/modules.dep", "kernel/a.ko.xz:\nupdates/dkms/drbd.ko.zst: kernel/a.ko.xz\n");
    CHECK(kernel_find_module(".", "6", &path));
    CHECK_TEXT(path.s, "./lib/modules/6/updates/dkms/drbd.ko.zst");

    put("lib/modules/7/modules.dep", "weak-updates/drbd.ko:\n");
    CHECK(file_make_directories("lib/modules/7/weak-updates", NULL));
    CHECK(symlink("../../5/extra/drbd.ko", "lib/modules/7/weak-updates/drbd.ko") == 0);
    CHECK(!kernel_find_module(".", "7", &path));
    put("lib/modules/5/extra/drbd.ko", "");
    CHECK(kernel_find_module(".", "7", &path));

    put("lib/modules/8/modules.builtin", "kernel/drivers/block/drbd/drbd.ko\n");
    CHECK(kernel_find_module(".", "8", &path));
}

TEST(releases)
{
    CHECK_TEXT(release_in_path("/opt/v2/apache-activemq-5.18.3/bin/log4j.jar").s, "5.18.3");
    CHECK_TEXT(release_in_path("/opt/activemq-6.1.jar").s, "6.1");
    CHECK_TEXT(release_in_path("/usr/local/bin/nats2").s, "");
    CHECK(release_compare_series("5:7.0.15-1", "7.2.0") < 0);
    CHECK(release_compare_series("3.13.7", "3.9.1") > 0);
    CHECK(release_compare_series("8.1.1+dfsg1-3", "8.1.9") == 0);
    CHECK(release_compare_series("", "8.1") == 0);

    put("broker-2.4.1/server", "12345");
    CHECK(symlink("broker-2.4.1/server", "current") == 0);
    json_auto_t *unpacked = release_of("current");
    CHECK_TEXT(json_text(unpacked, "version"), "2.4.1");
    CHECK_INT(json_int(unpacked, "bytes"), 5);
    json_auto_t *packaged = release_of("/usr/bin/make");
    CHECK(release_compare_series(json_text(packaged, "version"), "3.0") > 0);
}

static xmlDoc *fresh_cib(enum timing_profile profile)
{
    AUTO_FREE char *text = cib_initial_text("pacemaker-3.7");
    xmlDoc *document = must(xml_parse(text, NULL));
    xmlNode *cib = xmlDocGetRootElement(document);
    cib_set_timing(cib, &(struct cib_facts){0}, profile);
    cib_put_definition(cib, &QM1);
    cib_add_resources(cib, &QM1, profile);
    cib_set_addresses(cib, &QM1, &(struct endpoint){"eth0", "192.0.2.9"}, 1);
    cib_set_move(cib, &QM1, "beta");
    cib_end_broker(cib, &QM1);
    return document;
}

static char drifts[4096];

static void note_drift(void *context, const struct drift *drift)
{
    (void)context;
    TEXT_APPEND(drifts, "%s: %s; %s\n", drift->grave ? "grave" : "slight", drift->problem, drift->fix);
}

static const char *audit(xmlDoc *document, enum timing_profile profile)
{
    static struct cib_facts facts;
    drifts[0] = '\0';
    cib_read(xmlDocGetRootElement(document), 1, &facts);
    cib_audit(xmlDocGetRootElement(document), &facts, profile, note_drift, NULL);
    return drifts;
}

static void graft(xmlDoc *document, const char *section, const char *text)
{
    AUTO_XML xmlDoc *part = must(xml_parse(text, NULL));
    xmlAddChild(xml_child(xml_child(xmlDocGetRootElement(document), "configuration"), section),
                xmlDocCopyNode(xmlDocGetRootElement(part), document, 1));
}

TEST(what_mqha_writes_is_no_drift)
{
    for (enum timing_profile profile = 0; profile < TIMING_PROFILES; profile++) {
        AUTO_XML xmlDoc *document = fresh_cib(profile);
        CHECK_TEXT(audit(document, profile), "");
        CHECK_HAS(audit(document, (profile + 1) % TIMING_PROFILES),
                  "is not as mqha sets it; run 'mqha timing");
    }
}

TEST(each_drift_names_its_fix)
{
    static const char *const rows[][4] = {
        {"nvpair", "cib-bootstrap-options-node-action-limit", NULL,
         "slight: the cluster property node-action-limit is not set, where mqha sets 8; run 'crm_attribute "
         "--name "
         "node-action-limit --update 8'"},
        {"nvpair", "cib-bootstrap-options-stonith-enabled", "true", "grave: fencing is enabled"},
        {"nvpair", "mqha-QM1-broker-meta_attributes-migration-threshold", "1",
         "slight: in mqha-QM1-broker, migration-threshold is 1, where mqha sets 3; run 'crm_resource "
         "--resource "
         "mqha-QM1-broker --meta --set-parameter migration-threshold --parameter-value 3'"},
        {"nvpair", "mqha-QM1-replica-clone-meta_attributes-promotable", "false",
         "grave: in mqha-QM1-replica-clone"},
        {"nvpair", "mqha-QM1-replica-instance_attributes-qm", "QM2", "grave: in mqha-QM1-replica, qm is QM2"},
        {"op", "mqha-QM1-replica-promote-0s", NULL, "slight: in mqha-QM1-replica, the operation promote"},
        {"rsc_order", "mqha-QM1-broker-after-primary", NULL,
         "--xml-text '<rsc_order id=\"mqha-QM1-broker-after"},
        {"primitive", "mqha-QM1-broker", NULL, "grave: its resources are missing"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][1]);
        AUTO_XML xmlDoc *document = fresh_cib(TIMING_DEFAULT);
        xmlNode *node = xml_descendant(xmlDocGetRootElement(document), rows[i][0], rows[i][1]);
        if (rows[i][2] == NULL)
            xml_remove(node);
        else
            xml_set(node, "value", rows[i][2]);
        CHECK_HAS(audit(document, TIMING_DEFAULT), rows[i][3]);
    }
}

static void note_parameter(void *context, const char *name, const char *value)
{
    text_append(context, sizeof(struct text), "%s=%s ", name, value);
}

TEST(an_operators_additions)
{
    AUTO_XML xmlDoc *document = fresh_cib(TIMING_DEFAULT);
    xmlNode *cib = xmlDocGetRootElement(document);
    xml_set(xml_descendant(cib, "nvpair", "cib-bootstrap-options-stonith-enabled"), "value", "true");
    graft(
        document, "resources",
        "<primitive id='f' class='stonith'><instance_attributes><nvpair name='pcmk_host_list' value='alpha'/>"
        "<nvpair name='pw' value='hunter2'/></instance_attributes></primitive>");
    graft(document, "constraints", "<rsc_order id='theirs' first='f' then='g'/>");
    CHECK_TEXT(audit(document, TIMING_DEFAULT), "");
    graft(document, "constraints", "<rsc_colocation id='with-ours' rsc='mqha-QM1-broker' with-rsc='f'/>");
    graft(document, "constraints",
          "<rsc_order id='in-a-set'><resource_set><resource_ref "
          "id='mqha-QM1-broker'/></resource_set></rsc_order>");
    CHECK_HAS(audit(document, TIMING_DEFAULT), "something else: with-ours");
    CHECK_HAS(drifts, "something else: in-a-set");

    struct text hidden = {""};
    cib_hide_parameters(cib, "X", note_parameter, hidden.s);
    CHECK_TEXT(hidden.s, "pw=hunter2 ");
    AUTO_FREE char *text = xml_text(cib);
    CHECK_LACKS(text, "hunter2");
    CHECK_HAS(text, "192.0.2.9@eth0");
}
