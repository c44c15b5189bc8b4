#include <string.h>

#include "base/file.h"
#include "ops/declare/cmd_declare.h"
#include "ops/dns/tsig_key.h"
#include "system/broker/run_settings.h"
#include "tests/unit/check.h"

/* The text as it would be exported, or else a line for each fault. It lasts until the next call. */
static const char *reread(const char *content)
{
    static char result[8192];
    json_auto_t *faults = json_array();
    file_write("pair.conf", content, 0600, NULL);
    AUTO_SPEC struct spec *spec = declare_load("pair.conf", faults, &problem);
    if (spec == NULL)
        return problem.text;
    AUTO_FREE char *text = spec_text(spec);
    TEXT_COPY(result, json_array_size(faults) == 0 ? strstr(text, "\n[") + 1 : "");
    FOR_EACH_ITEM (faults, index, fault)
        TEXT_APPEND(result, "%d: %s\n", (int)json_int(fault, "line"), json_text(fault, "text"));
    return result;
}

TEST(an_export_reads_back_as_it_is)
{
    AUTO_FREE char *whole = file_read(source_path("tests/fuzz/corpus/spec/whole").s, NULL);
    CHECK_TEXT(reread(whole), whole);
}

TEST(files_as_people_save_them_read_alike)
{
    static const char *const files[] = {
        "\xef\xbb\xbf[qm Orders]\r\nsize = 10G\r\nwarm_standby = no\r\naddress = 2001:db8::1@eth0\r\n",
        "[ QM   Orders ] ; ours\rSIZE=10GiB\rWarm-Standby: OFF\rAddress = [2001:DB8:0::1]@eth0",
        "# a comment\n\n\t[Qm\tOrders]\n  address = '2001:db8::1@eth0'\n  size = 10 g # large\n  "
        "warm_standby = 0\n",
        "[qm Orders]\nsize = 10240 MB\nwarm_standby = \"false\"\naddress = 2001:db8::1@eth0,\n\n\n",
        "[qm Orders]\nsize = 10\nwarm_standby = N\naddress = 2001:db8::1@eth0\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        check_row("file %zu", i);
        CHECK_TEXT(reread(files[i]),
                   "[qm Orders]\nsize = 10G\naddress = 2001:db8::1@eth0\nwarm_standby = no\n");
    }
    CHECK_HAS(reread("\xff\xfe["), "UTF-16");
    CHECK_HAS(reread("[qm A]\nsize =\xc2\xa0"
                     "1G"),
              "no-break space");
}

TEST(each_fault_is_named_with_its_line)
{
    static const char *const rows[][2] = {
        {"", "1: the file has no section"},
        {"size = 1", "1: a setting belongs under a heading"},
        {"[queue A]\nsize = 1", "1: there is no section 'queue'"},
        {"[qm]", "1: the name is missing"},
        {"[qm a-b]", "1: 'a-b' is not a queue manager name"},
        {"[pair x]", "1: [pair] takes no name"},
        {"[pair]\n[PAIR]", "2: this section is also on line 1"},
        {"[qm A\nsize = 1", "1: expected [section] or key = value"},
        {"[qm A]\nsise = 1", "2: [qm] has no setting 'sise'; it has was, broker, size"},
        {"[qm A]\nsize = 1\nSize = 2", "3: size is set twice, here and on line 2"},
        {"[qm A]\nsize = 1,5G", "2: '1,5G' is not a size"},
        {"[qm A]\nsize =", "2: size has no value"},
        {"[qm A]\nport = 7790", "2: mqha itself uses ports"},
        {"[qm A]\nstate = on", "2: state is 'on'; write running or ended"},
        {"[qm A]\naddress = 192.0.2.1", "2: '192.0.2.1' is not ADDRESS@INTERFACE"},
        {"[qm A]\naddress = 192.0.2.1@a\naddress = 192.0.2.1@b", "3: 192.0.2.1 is given twice"},
        {"[qm A]\nstandalone = yes\npreferred = a", "3: a stand-alone queue manager has no preferred"},
        {"[qm A]\ndns_name = a.example", "2: a DNS name also needs dns_interface"},
        {"[qm A]\ndns_ttl = 5", "2: dns_ttl needs dns_name"},
        {"[qm A]\ndr_target = 5", "2: dr_target needs 'dr = yes'"},
        {"[qm A]\nenv_file = .", "2: "},
        {"[node a]", "1: a pair has two nodes"},
        {"[node a]\n[node b]\n[node c]", "3: a pair has two nodes, and this is a third"},
        {"[node a]\nheartbeat = 10.0.0.1@e\n[node b]", "3: this section needs 'heartbeat = ...'"},
        {"[node a]\nheartbeat = 10.0.0.1@e\n[node b]\nheartbeat = 10.0.0.2@e 10.0.1.2@f",
         "4: both nodes need the same"},
        {"[node a]\nreplication = 10.0.0.1@e\n[node b]\nreplication = 10.0.0.1@e",
         "4: 10.0.0.1 is also the address of a"},
        {"[witness]", "1: this section needs 'address = ...'"},
        {"[router R]\ninterface = e", "1: a router needs either"},
        {"[router R]\ninterface = e\nrules_file = absent", "3: "},
        {"[router R]\ninterface = e\nrule = [router]\n\n# x\nrule = listen = nowhere", "6: "},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        const char *faults = reread(rows[i][0]);
        if (!CHECK(text_starts(faults, rows[i][1]) && strchr(faults, '\n')[1] == '\0'))
            CHECK_TEXT(faults, rows[i][1]);
    }
}

TEST(reading_goes_on_after_a_fault)
{
    CHECK_TEXT(reread("[qm A]\nstate = x\nnonsense\n[qm B]\ndr = x\n"),
               "2: state is 'x'; write running or ended\n3: expected [section] or key = value\n"
               "5: dr is 'x'; write yes, no or secondary\n");
}

TEST(secrets_are_read_beside_the_file_and_never_printed)
{
    json_auto_t *faults = json_array();
    CHECK_OK(file_write("d/env", "export A='x\"$y\\z=`'\r\nB=\r\n", 0600, &problem));
    CHECK_OK(file_write("d/key", "key \"K\" { algorithm HMAC-SHA256; secret \"c2VjcmV0c2VjcmV0c2VjcmV0\"; };",
                        0600, &problem));
    CHECK_OK(
        file_write("d/pair.conf",
                   "[qm A]\nenv_file = env\ndns_name = a.example\ndns_interface = e\ndns_server = 192.0.2.1\n"
                   "dns_key_file = key\n",
                   0600, &problem));
    AUTO_SPEC struct spec *spec = declare_load("d/pair.conf", faults, &problem);
    REQUIRE(CHECK_OK(spec) && spec != NULL && CHECK_INT(json_array_size(faults), 0));
    struct run_settings settings = {.environment = "OLD=1\n", .memory_mb = 64};
    CHECK_OK(declare_run_settings(&spec->sections[0], &settings, &problem));
    CHECK_TEXT(settings.environment, "A=x\"$y\\z=`\nB=\n");
    CHECK_INT(settings.memory_mb, 64);
    struct tsig_key key;
    CHECK_OK(tsig_key_parse(spec->sections[0].value[SPEC_DNS_KEY], "f", &key, &problem));
    CHECK_TEXT(key.secret, "c2VjcmV0c2VjcmV0c2VjcmV0");
    AUTO_FREE char *text = spec_text(spec);
    CHECK_LACKS(text, key.secret);
    CHECK_LACKS(text, "$y");
}
