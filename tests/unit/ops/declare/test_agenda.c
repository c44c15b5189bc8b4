#include <string.h>

#include "base/file.h"
#include "ops/declare/agenda.h"
#include "tests/unit/check.h"

#define NODES                                                                                                \
    "[node alpha]\nheartbeat=10.0.1.1@e\nreplication=10.0.1.1@e\n[node "                                     \
    "beta]\nheartbeat=10.0.1.2@e\nreplication=10.0.1.2@e\n"
#define PAIR "[pair]\ntiming=default\n" NODES
#define A "[qm A]\nbroker=valkey\nsize=1\nport=6379\npreferred=alpha\naddress=192.0.2.1@e\n"
#define LOCAL "[qm L]\nbroker=valkey\nsize=1\nport=6400\nstandalone=beta\n"
#define DNS "dns_name=a.example\ndns_interface=e\ndns_server=192.0.2.53\ndns_key_file=key\n"
#define ROUTER "[router R]\ninterface=e\nrule=x\n"

typedef void tweak_fn(struct spec *live);

/* Each file but "absent" holds a secret. */
static struct spec *read_with_secrets(const char *text)
{
    static const enum spec_key files[][2] = {{SPEC_SECRET_FILE, SPEC_SECRET},
                                             {SPEC_ENV_FILE, SPEC_ENVIRONMENT},
                                             {SPEC_DNS_KEY_FILE, SPEC_DNS_KEY}};
    json_auto_t *faults = json_array();
    struct spec *spec = text[0] != '\0' ? spec_read(text, faults) : spec_new();
    CHECK_TEXT(json_text(json_array_get(faults, 0), "text"), "");
    for (struct section *each = spec->sections; each < spec->sections + spec->count; each++)
        for (size_t i = 0; i < COUNT(files); i++)
            if (!text_is(each->value[files[i][0]], "absent"))
                spec_set(each, files[i][1], each->value[files[i][0]]);
    TEXT_COPY(spec->host, "alpha");
    return spec;
}

/* The steps, with ! for one that interrupts, - for one that deletes and @ for one on the peer, and then a ?
 * for each note. Or else the first fault. */
static struct text plan(const char *has, const char *file, bool prune, tweak_fn *tweak)
{
    json_auto_t *faults = json_array();
    AUTO_SPEC struct spec *live = read_with_secrets(has);
    AUTO_SPEC struct spec *wanted = read_with_secrets(file);
    if (tweak != NULL)
        tweak(live);
    AUTO_AGENDA struct agenda agenda = agenda_make(wanted, live, prune, faults);
    const json_t *fault = json_array_get(faults, 0);
    if (fault != NULL)
        return text_of("%d: %s", (int)json_int(fault, "line"), json_text(fault, "text"));
    struct text text = {""};
    for (const struct task *task = agenda.tasks; task < agenda.tasks + agenda.count; task++)
        TEXT_APPEND(text.s, "%s%s%s%s%s%s%s", text.s[0] != '\0' ? ", " : "", action_name(task->action),
                    task->section->name[0] != '\0' ? " " : "", task->section->name,
                    task->interrupts ? "!" : "", task->deletes ? "-" : "", task->on_peer ? "@" : "");
    for (size_t i = 0; i < json_array_size(agenda.notes); i++)
        TEXT_APPEND(text.s, "?");
    return text;
}

struct row {
    const char *has, *file, *steps;
};

static void check_rows(const struct row *rows, size_t count, bool prune)
{
    for (size_t i = 0; i < count; i++) {
        check_row("%zu: %s", i, rows[i].steps);
        struct text steps = plan(rows[i].has, rows[i].file, prune, NULL);
        if (strchr(rows[i].steps, ':') == NULL || !CHECK(text_starts(steps.s, rows[i].steps)))
            CHECK_TEXT(steps.s, rows[i].steps);
    }
}

TEST(a_pair_that_is_as_its_file_says_has_no_step)
{
    AUTO_FREE char *whole = file_read(source_path("tests/fuzz/corpus/spec/whole").s, NULL);
    CHECK_TEXT(plan(whole, whole, false, NULL).s, "");
    CHECK_TEXT(plan(whole, whole, true, NULL).s, "");
    CHECK_TEXT(plan(PAIR A,
                    "[node BETA]\n[node Alpha]\n[qm A]\nbroker=Valkey\npreferred=ALPHA\naddress=192.0.2.1@e",
                    true, NULL)
                   .s,
               "");
}

static void be_beta(struct spec *live)
{
    TEXT_COPY(live->host, "beta");
}

TEST(from_bare_machines_the_first_node_makes_everything_and_the_second_only_waits)
{
    AUTO_FREE char *whole = file_read(source_path("tests/fuzz/corpus/spec/whole").s, NULL);
    CHECK_TEXT(plan("", whole, false, NULL).s,
               "pair alpha, witness add, create ORDERS, create local/1@, set --fail-back ORDERS, address add "
               "ORDERS, address add ORDERS, "
               "dr link, dr add ORDERS, dns set ORDERS, route create FRONT, stop local/1@");
    CHECK_TEXT(plan("", whole, false, be_beta).s, "prepare beta?");
}

TEST(each_difference_has_its_step)
{
    static const struct row rows[] = {
        {PAIR, "[pair]\ntiming=VM", "timing"},
        {PAIR, "[qm X]\n[qm Y]\nport=6379", "create Y, create X"},
        {PAIR, "[qm X]\npreferred=beta", "create X, prefer X"},
        {PAIR, "[qm X]\npreferred=alpha", "create X"},
        {"", "[qm X]\nstandalone=yes\nstate=ended", "create X, stop X"},
        {PAIR A, "[qm A]\nsize=2\naddress=192.0.2.1@e", "grow A"},
        {PAIR A, "[qm A]\npreferred=beta\naddress=192.0.2.1@e", "prefer A!"},
        {PAIR A, "[qm A]\npreferred=none\naddress=192.0.2.1@e", "prefer A"},
        {PAIR A, "[qm A]\naddress=192.0.2.1@f", "address remove A!, address add A"},
        {PAIR A, A "fail_back=At Once", ""},
        {PAIR A "fail_back=600s", A "fail_back=10 min", ""},
        {PAIR A "fail_back=600s", A "fail_back=never", "set --fail-back A"},
        {PAIR A, A "state=ended", "stop A!"},
        {PAIR A "state=ended", A, "start A"},
        {PAIR A, A "memory=1G", "apply A!"},
        {PAIR A, A "memory=default\nwarm_standby=yes", ""},
        {PAIR A "memory=1G", A, ""},
        {PAIR A "memory=1G", A "memory=default", "apply A!"},
        {PAIR A "env_file=one", A "env_file=two", "apply A!"},
        {PAIR A "env_file=one", A "env_file=absent", ""},
        {PAIR A, A DNS, "dns set A"},
        {PAIR A DNS "dns_ttl=5", A DNS "dns_ttl=9", "dns set A"},
        {PAIR A DNS "dns_zone=example", A DNS, ""},
        {PAIR A "[dr]\naddress=10.9.0.1,10.9.0.2", A "dr=yes\n[dr]\naddress=10.9.0.2", "dr add A!"},
        {PAIR A "dr=yes\ndr_target=60\n[dr]\naddress=10.9.0.1", A "dr=yes\ndr_target=9", "dr add A"},
        {PAIR LOCAL, "[qm L]\nsize=2", "grow L@"},
        {PAIR LOCAL, "[qm L]\nstandalone=no\npreferred=beta", "stop L!@, replicate L@"},
        {PAIR LOCAL, "[qm L]\nstandalone=alpha\nport=6400\n" LOCAL, "create L"},
        {PAIR ROUTER, "[router R]\ninterface=e\nrule=y", "route apply R"},
    };
    check_rows(rows, COUNT(rows), false);
}

TEST(nothing_is_deleted_unless_asked)
{
    static const char has[] =
        PAIR "[witness]\naddress=10.8.0.1\n[dr]\naddress=10.9.0.1\n" A DNS "dr=yes\n" LOCAL ROUTER;
    CHECK_TEXT(plan(has, "[qm A]", false, NULL).s, "???????");
    CHECK_TEXT(plan(has, "[qm A]", true, NULL).s,
               "witness remove-, route delete R!-, dr remove A-, address remove A!-, stop L!@, delete L-@, "
               "dr unlink-, dns remove A!-");
    CHECK_TEXT(plan(PAIR A, "[qm B]\nport=6379\naddress=192.0.2.1@e", true, NULL).s,
               "stop A!, delete A-, create B, address add B");
}

TEST(a_far_copy_is_left_to_the_other_site)
{
    static const struct row rows[] = {
        {PAIR "[dr]\naddress=10.9.0.1\n" A "dr=secondary", "[pair]", "?"},
        {PAIR "[dr]\naddress=10.9.0.1\n" A "dr=secondary\nstate=ended", A "dr=yes\nmemory=1G\n" DNS, ""},
        {PAIR "[dr]\naddress=10.9.0.1\n" A "dr=yes", A "dr=secondary", ""},
        {PAIR "[dr]\naddress=10.9.0.1\n", A "dr=secondary", "?"},
    };
    check_rows(rows, COUNT(rows), true);
}

TEST(what_cannot_be_done_is_a_fault_with_its_line)
{
    static const struct row rows[] = {
        {PAIR, "[node alpha]\n[node gamma]", "2: the nodes of this pair are alpha and beta"},
        {"", "[node x]\n[node y]", "1: this machine is called alpha"},
        {"", NODES, "1: to form the pair, add a [pair]"},
        {"", "[pair]\nsecret_file=absent\n" NODES, "2: absent does not exist"},
        {"", "[qm A]", "1: this machine is in no pair"},
        {PAIR, "[witness]\naddress=10.8.0.1", "1: this needs a secret"},
        {PAIR, "[qm A]\nenv_file=absent", "2: absent does not exist"},
        {PAIR, "[qm A]\npreferred=gamma", "2: 'gamma' names no node"},
        {PAIR, "[qm A]\nstandalone=yes", "2: 'yes' names no node"},
        {PAIR, "[qm A]\n[qm A]", "2: this section is also on line 1"},
        {PAIR, "[qm A]\nport=2000\n[qm B]\nport=2000", "4: A also has port 2000"},
        {PAIR, "[qm A]\naddress=192.0.2.1@e\n[qm B]\naddress=192.0.2.2@e\naddress=192.0.2.1@f",
         "5: A also has the address"},
        {PAIR, "[qm A]\ndr=yes", "2: this site is linked to no other"},
        {PAIR A, "[qm a]", "1: the pair has A, and letter case counts"},
        {PAIR A, "[qm A]\nsize=512M", "2: A has 1G, and a volume can only grow"},
        {PAIR A, "[qm A]\nbroker=nats", "2: A holds the data of valkey"},
        {PAIR A, "[qm A]\nstandalone=alpha", "2: A is under HA"},
        {PAIR A, "[qm B]\nport=6379", "2: A has this port now"},
        {PAIR A, "[qm B]\naddress=192.0.2.1@e", "2: A has 192.0.2.1 now"},
        {PAIR A "state=ended", "[qm A]\nstate=ended\n" DNS,
         "2: the DNS name of A can change only while it runs"},
        {PAIR LOCAL, "[qm L]\nstandalone=alpha", "2: L is on the other node"},
        {PAIR LOCAL, "[qm L]\npreferred=alpha", "2: L is stand-alone"},
        {PAIR ROUTER, "[router R]\ninterface=f\nrule=x", "2: R is on e"},
        {PAIR "[dr]\naddress=10.9.0.11", "[dr]\naddress=10.9.0.1", "2: this site is linked to the one at"},
    };
    check_rows(rows, COUNT(rows), false);
}

static void cut_short(struct spec *live)
{
    for (int i = 0; i < live->count; i++)
        live->sections[i].unfinished[SPEC_TIMING] = live->sections[i].unfinished[SPEC_DR] = true;
}

static void lose_peer(struct spec *live)
{
    live->peer_unread = true;
    FOR_EACH_SECTION (qm, live, SPEC_QM)
        qm->unread = true;
}

TEST(a_step_that_was_cut_short_is_taken_again_and_what_is_not_known_is_left)
{
    CHECK_TEXT(plan(PAIR A "dr=yes\n[dr]\naddress=10.9.0.1", PAIR A "dr=yes", false, cut_short).s,
               "timing, dr add A!");
    CHECK_TEXT(plan(PAIR A, A DNS "memory=1G\n" LOCAL, true, lose_peer).s, "??");
}

TEST(a_name_and_a_port_change_in_place)
{
    static const struct row rows[] = {
        {PAIR A, "[qm B]\nwas=A\nport=6379\naddress=192.0.2.1@e", "set --name B"},
        {PAIR A, "[qm a]\nwas=A\nport=7000\naddress=192.0.2.1@e", "set --name a, set --port a!"},
        {PAIR A, A "was=GONE", ""},
        {PAIR A, "[qm B]\nwas=A\naddress=192.0.2.1@e\n[qm A]", "set --name B, create A"},
        {PAIR A LOCAL, A "[qm M]\nwas=L\nstandalone=no", "stop L!@, set --name M@, replicate M@"},
        {PAIR A LOCAL, "[qm L]\nwas=A", "2: A cannot become L, which exists too"},
        {PAIR A, "[qm B]\nwas=A\n[qm C]\nwas=A", "4: A cannot become C"},
        {PAIR A "dr=yes", "[qm B]\nwas=A", "2: A has disaster recovery"},
    };
    check_rows(rows, COUNT(rows), true);
}

TEST(nodes_links_and_the_witness_change_in_place)
{
    static const struct row rows[] = {
        {PAIR A, "[node gamma]\nwas=beta\n[node alpha]\n[qm A]\npreferred=alpha\naddress=192.0.2.1@e",
         "rename-node gamma!@"},
        {PAIR A, "[node gamma]\nwas=alpha\n[node beta]\n[qm A]\npreferred=gamma\naddress=192.0.2.1@e",
         "rename-node gamma!"},
        {PAIR, "[node alpha]\nwas=old\n[node beta]", ""},
        {PAIR, "[node gamma]\nwas=beta\n[node beta]", "3: the nodes of this pair are"},
        {PAIR, "[node beta]\nreplication=10.0.3.2@f\n[node alpha]\nreplication=10.0.3.1@f",
         "links set alpha"},
        {PAIR "[witness]\naddress=10.8.0.1", "[witness]\naddress=10.8.0.1, 10.8.0.2", "witness move"},
    };
    check_rows(rows, COUNT(rows), true);
}
