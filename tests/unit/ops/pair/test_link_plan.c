#include <string.h>

#include "ops/pair/link_plan.h"
#include "state/group_file.h"
#include "system/corosync/config.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* A link is a digit, and "-" leaves Corosync's first number unused. */
static struct group group_with(const char *links)
{
    struct group group = GROUP;
    group.first_link = links[0] == '-';
    links += group.first_link;
    group.heartbeats = (int)strlen(links);
    for (int i = 0; i < group.heartbeats; i++) {
        TEXT_FORMAT(group.self.heartbeat[i].address, "10.0.%c.1", links[i]);
        TEXT_FORMAT(group.peer.heartbeat[i].address, "10.0.%c.2", links[i]);
    }
    return group;
}

static struct text links_of(const struct group *group)
{
    struct text text = text_of("%s", group->first_link == 1 ? "-" : "");
    for (int i = 0; i < group->heartbeats; i++)
        TEXT_APPEND(text.s, "%c", group->self.heartbeat[i].address[strlen("10.0.")]);
    return text;
}

static char link_at(const char *links, size_t number)
{
    return number < strlen(links) ? links[number] : '-';
}

/* Each state on the way, and checks of each step. */
static struct text way(const char *from, const char *to, char dead)
{
    struct group group = group_with(from), wanted = group_with(to);
    struct text states = {""};
    for (int steps = 0; CHECK(steps < 8); steps++) {
        struct text before = links_of(&group);
        const char *plain = before.s + group.first_link;
        int at;
        enum link_step step =
            link_plan_step(&group, &wanted, (bool[]){plain[0] != dead, plain[1] != dead}, &at);
        if (step == LINKS_DONE || step == LINKS_STUCK) {
            TEXT_APPEND(states.s, "%s", step == LINKS_STUCK ? "stuck" : "done");
            CHECK(step == LINKS_STUCK || text_is(links_of(&group).s, to));
            break;
        }
        struct text after = links_of(&group);
        char kept = link_at(after.s, (size_t)(1 - at));
        CHECK(kept != '-' && kept == link_at(before.s, (size_t)(1 - at)) &&
              (step == LINKS_ADDED || kept != dead));
        CHECK(link_at(step == LINKS_ADDED ? before.s : after.s, (size_t)at) == '-');
        TEXT_APPEND(states.s, "%s ", after.s);
    }
    return states;
}

TEST(the_usual_changes)
{
    CHECK_TEXT(way("1", "12", 0).s, "12 done");
    CHECK_TEXT(way("12", "1", '2').s, "1 done");
    CHECK_TEXT(way("12", "13", 0).s, "1 13 done");
    CHECK_TEXT(way("12", "32", '1').s, "-2 32 done");
    CHECK_TEXT(way("1", "3", 0).s, "13 -3 33 3 done");
    CHECK_TEXT(way("12", "1", '1').s, "stuck");
}

TEST(from_any_links_to_any_one_that_works_always_stays)
{
    static const char *const sets[] = {"1", "2", "12", "21", "13", "32", "34", "-1", "-3", "11"};
    for (size_t from = 0; from < COUNT(sets); from++) {
        for (size_t to = 0; to < COUNT(sets) - 3; to++) {
            check_row("%s to %s", sets[from], sets[to]);
            CHECK_HAS(way(sets[from], sets[to], 0).s, "done");
            for (const char *dead = "12"; *dead != '\0'; dead++)
                if (strchr(sets[to], *dead) == NULL && !text_is(sets[from], "11"))
                    CHECK_HAS(way(sets[from], sets[to], *dead).s, "done");
        }
    }
}

TEST(a_step_between_survives_a_reboot_with_its_link_number)
{
    struct group between = group_with("-3"), loaded;
    json_auto_t *stored = group_to_json(&between);
    REQUIRE(CHECK_OK(group_from_json(stored, &loaded, &problem)));
    AUTO_FREE char *text = corosync_config_text(&loaded, true);
    CHECK_HAS(text, "linknumber: 1\n");
    CHECK_HAS(text, "ring1_addr: 10.0.3.2\n");
    CHECK_LACKS(text, "ring0_addr");
}
