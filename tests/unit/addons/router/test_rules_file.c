#include <stdio.h>
#include <stdlib.h>

#include "addons/router/rules_file.h"
#include "tests/unit/check.h"

#define CHANNEL_A "[channel TO.A]\nqmgr = A\naddress = 192.0.2.1:1\n"
#define RUNNABLE CHANNEL_A "[queue Q@A]\n[router]\nlisten = 192.0.2.9:1\n"

static struct text digest(const char *file)
{
    AUTO_ROUTING struct routing *rules = rules_file_parse("f", file, &problem);
    return rules != NULL ? rules_file_digest(rules) : text_of("%s", problem.text);
}

TEST(a_file_as_people_save_it_reads_the_same)
{
    const char *clean =
        "[router]\nlocal = A\norder = rank-first\n[qmgr A]\nsuspended = yes\n[channel TO.A]\nqmgr = A\n"
        "address = [2001:db8::1]:61613\nclwlwght = 7\n[queue Q@A]\nput = disabled\n[alias R@A]\n";
    AUTO_ROUTING struct routing *rules = rules_file_parse("f", clean, &problem);
    REQUIRE(CHECK_OK(rules));
    AUTO_FREE char *text = rules_file_text(rules);
    CHECK_TEXT(text, clean);
    CHECK_TEXT(
        digest("\xef\xbb\xbf[ Router ] ; ours\r\n\r\n  Local=a\r\nORDER=Rank-First\r\nClwlUseQ = LOCAL\r\n# "
               "note\r\n"
               "[ALIAS R@A]\r\n[QMGR\tA]\r\n\tSuspended : True\r\n[Queue   Q @ A ]\r\nPUT = \"Disabled\"\r\n"
               "[CHANNEL  TO.A]\r\nQMgr=a  \r\nAddress=[2001:DB8:0::1]:61613 # v6\r\nCLWLWGHT = 07")
            .s,
        digest(clean).s);
}

TEST(a_size_and_a_queue_have_many_spellings)
{
    struct text plain =
        digest(CHANNEL_A "[queue Q@A]\n[alias *@A]\n[router]\nqueue = Q\nmax_frame = 8388608");
    CHECK_LACKS(plain.s, "line");
    static const char *const rows[][2] = {
        {"/queue/", "8M"}, {"/amq/queue/", "8 MiB"}, {"/queue//queue/", "8192kb"}};
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_TEXT(
            digest(text_of(CHANNEL_A "[queue %sQ@A]\n[alias %s*@A]\n[router]\nqueue = %sQ\nmax_frame = %s",
                           rows[i][0], rows[i][0], rows[i][0], rows[i][1])
                       .s)
                .s,
            plain.s);
    CHECK_TEXT(routing_queue_name("/topic/prices"), "/topic/prices");
    CHECK_LACKS(digest(CHANNEL_A "[queue q@A]\nput = disabled\n[queue Q@A]\nput = enabled").s, "line");
}

TEST(stored_rules_with_both_spellings_of_a_queue_still_run)
{
    AUTO_ROUTING struct routing *rules = rules_file_parse_stored(
        "f",
        CHANNEL_A
        "[queue /queue/Q@A]\nput = disabled\n[queue /queue/R@A]\nclwlrank = 2\n[queue Q@A]\nclwlprty = 1\n",
        &problem);
    REQUIRE(CHECK_OK(rules));
    CHECK_TEXT(rules_file_digest(rules).s,
               digest(CHANNEL_A "[queue Q@A]\nclwlprty = 1\n[queue R@A]\nclwlrank = 2").s);
}

TEST(a_wrong_file_is_refused_with_line_and_cause)
{
    static const char *const rows[][2] = {
        {"", "line 1: there is no [channel NAME]"},
        {"order = classic", "line 1: order comes before any section"},
        {"\n[chanel X]", "line 2: [chanel X] is none of"},
        {"[channel]", "line 1: [channel] is none of"},
        {"[channel X", "line 1: expected [section]"},
        {"[router]\r\n\r\norder = newest", "line 3: order must be classic or rank-first, not 'newest'"},
        {"[router]\nclwluseq = qmgr", "line 2: clwluseq must be local or any"},
        {"[router]\nclwlmruc = 0", "line 2: clwlmruc must be a whole number from 1 to 999999999"},
        {"[router]\nlisten = host:1", "line 2: listen must be an IP address and a port"},
        {"[router]\nlisten = 192.0.2.1:65536", "line 2: listen must be"},
        {"[router]\nlisten = 2001:db8::1:80", "line 2: listen must be"},
        {CHANNEL_A "clwlwght = 100", "line 4: clwlwght must be a whole number from 1 to 99, not '100'"},
        {CHANNEL_A "clwlrank = -1", "line 4: clwlrank must be"},
        {CHANNEL_A "netprty =", "line 4: netprty must be"},
        {CHANNEL_A "weight = 1", "line 4: [channel] has no key 'weight'; it takes qmgr, address,"},
        {CHANNEL_A "QMGR = B", "line 4: qmgr is set twice, here and on line 2"},
        {"[router]\nmax_frame = 101M", "line 2: max_frame must be a size from 1KB to 100MB, not '101M'"},
        {"[router]\nmax_frame = 4", "line 2: max_frame must be a size"},
        {CHANNEL_A "[queue Q@A]\n[queue /queue/Q@A]", "line 5: this section is already on line 4"},
        {CHANNEL_A "[queue /queue/@A]", "line 4: '' is not a name"},
        {CHANNEL_A CHANNEL_A, "line 4: this section is already on line 1"},
        {CHANNEL_A "[queue Q@A]\n[queue Q@A]", "line 5: this section is already on line 4"},
        {CHANNEL_A "[channel B]", "line 4: channel B needs qmgr"},
        {CHANNEL_A "[queue Q]", "line 4: the queue manager is missing"},
        {CHANNEL_A "[queue Q.*@A]", "line 4: * stands for all other queues"},
        {CHANNEL_A "[queue Q R@A]", "line 4: 'Q R' is not a name"},
        {CHANNEL_A "[queue Q@B]", "line 4: no channel leads to B"},
        {CHANNEL_A "[qmgr a]\n[queue Q@A]", "line 4: a is spelled A elsewhere"},
        {CHANNEL_A "[alias Q@A]\nclwlrank = 1", "line 5: [alias] has no key 'clwlrank'; it takes put"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK_HAS(digest(rows[i][0]).s, rows[i][1]);
}

TEST(a_router_needs_more_than_the_algorithm)
{
    static const char *const rows[][2] = {
        {CHANNEL_A, "line 1: [router] needs listen"},
        {CHANNEL_A "[router]\nlisten = 192.0.2.9:1", "line 4: every message would be refused"},
        {RUNNABLE "[channel B]\nqmgr = A", "line 7: channel B needs address"},
        {RUNNABLE "[channel B]\nqmgr = A\naddress = 192.0.2.9:1", "line 7: channel B leads back"},
        {RUNNABLE "mode = connections\nqueue = R", "line 5: no queue manager hosts R"},
        {RUNNABLE "mode = connections\n[channel B]\nqmgr = A\naddress = 127.0.0.1:1",
         "line 8: the kernel routes"},
        {RUNNABLE "mode = connections\n[channel B]\nqmgr = A\naddress = 192.0.2.1:1",
         "line 8: channel TO.A has"},
    };
    AUTO_ROUTING struct routing *sound = must(rules_file_parse("f", RUNNABLE, NULL));
    CHECK_OK(rules_file_check_runnable("f", sound, &problem));
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_ROUTING struct routing *rules = rules_file_parse("f", rows[i][0], &problem);
        REQUIRE(CHECK_OK(rules));
        CHECK_FAILS(rules_file_check_runnable("f", rules, &problem), FAULT_USAGE, rows[i][1]);
        if (rules->mode != sound->mode)
            CHECK_FAILS(rules_file_check_change("f", sound, rules, &problem), FAULT_USAGE,
                        "keeps its listen");
    }
}

TEST(the_most_channels_are_read_and_one_more_is_refused)
{
    char file[32768] = "";
    for (int i = 0; i < ROUTING_CHANNEL_MAX; i++)
        TEXT_APPEND(file, "[channel C%d]\nqmgr = M%d\n[queue Q@M%d]\n", i, i, i);
    CHECK_LACKS(digest(file).s, "line");
    TEXT_APPEND(file, "[channel MORE]\n");
    CHECK_HAS(digest(file).s, "line 769: there can be at most 256 channels");
}
