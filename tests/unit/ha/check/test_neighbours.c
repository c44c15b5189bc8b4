#include "ha/check/network.h"
#include "tests/unit/check.h"

static struct neighbours list_of(const char *text)
{
    struct neighbours list = {0};
    endpoints_parse(text, list.each, NEIGHBOURS_MAX, &list.count, NULL);
    return list;
}

static struct endpoints_text remembered(const char *known, const char *asked, const char *heard)
{
    struct neighbours before = list_of(known);
    struct neighbours tried = list_of(asked);
    struct neighbours kept = network_remember(&before, &tried, &(struct roll_call){.heard = list_of(heard)});
    return endpoints_text(kept.each, kept.count);
}

TEST(nothing_is_remembered_of_an_interface_until_a_machine_there_has_answered)
{
    CHECK_TEXT(remembered("", "10.0.0.1@eth0", "").s, "");
    CHECK_TEXT(remembered("", "10.0.0.1@eth0 10.0.1.1@eth1", "10.0.1.1@eth1").s, "10.0.1.1@eth1");
    CHECK_TEXT(remembered("10.0.0.1@eth0", "10.0.0.1@eth0", "").s, "10.0.0.1@eth0");
}

TEST(a_machine_that_answers_takes_the_first_place_and_the_last_one_goes)
{
    static const char four[] = "10.0.0.1@eth0 10.0.0.2@eth0 10.0.0.3@eth0 10.0.0.4@eth0";
    struct text five = text_of("%s 10.0.0.5@eth0", four);
    CHECK_TEXT(remembered(four, five.s, "10.0.0.1@eth0").s, four);
    CHECK_TEXT(remembered(four, five.s, "10.0.0.5@eth0").s,
               "10.0.0.5@eth0 10.0.0.1@eth0 10.0.0.2@eth0 10.0.0.3@eth0");
}
