/* The way to a state, in words. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "tests/model/search.h"

#define LINE_SIZE 200

static const char *flag(bool set, const char *word)
{
    return set ? word : "";
}

static void describe(const struct node *node, char line[LINE_SIZE])
{
    static const char *const replication[] = {"", " Connected", " WFBitMapT", " SyncSource", " SyncTarget"};
    static const char *const generation[] = {"", " own-generation", " left-over-bitmap"};
    static const char *const broker[] = {"", " broker", " muted"};
    int used = node->role == ROLE_NONE
                   ? snprintf(line, LINE_SIZE, "%s", node->powered ? "stopped" : "off")
                   : snprintf(line, LINE_SIZE, "%s %s/%s%s%s", role_name(node->role), disk_name(node->disk),
                              disk_name(node->peer_disk), replication[node->replication],
                              flag(node->connection == CONNECTION_STANDALONE, " StandAlone"));
    snprintf(line + used, LINE_SIZE - used, "%s%s%s%s%s%s%s%s", flag(node->frozen, " frozen"),
             generation[node->generation], broker[node->broker], flag(node->behind, " behind"),
             flag(node->fenced, " fenced"), flag(node->yielded, " yielded"), flag(node->owner, " OWNER"),
             flag(!node->complete, " STALE"));
}

static void print_changes(const struct world *before, const struct world *after)
{
    for (int i = 0; i < 2; i++) {
        char old[LINE_SIZE] = "";
        char new[LINE_SIZE];
        if (before != NULL)
            describe(&before->nodes[i], old);
        describe(&after->nodes[i], new);
        if (strcmp(old, new) != 0)
            printf("            %c = %s\n", 'A' + i, new);
    }
}

int trace_length(const struct space *space, size_t index)
{
    int length = 0;
    for (; index != 0; index = space->parents[index])
        length++;
    return length;
}

/* The stored states may be mirror images, so the steps are taken again from the start. */
void trace_print(struct space *space, const struct rules *rules, struct world start, size_t index)
{
    struct world world = start;
    int length = trace_length(space, index);
    print_changes(NULL, &world);
    for (int step = 1; step <= length; step++) {
        size_t goal = index;
        for (int back = step; back < length; back++)
            goal = space->parents[goal];
        struct successor next[2 * SUCCESSOR_MAX];
        int count = world_steps(rules, &world, next);
        count += world_faults(rules, &world, 0, next + count);
        int found = 0;
        while (found < count && space_key(space, &next[found].world) != space->keys[goal])
            found++;
        assert(found < count);
        const struct event *events = next[found].events;
        printf("    %3d %c: %s\n", step, 'A' + events[0].node, events[0].what);
        for (int i = 1; i < next[found].count; i++)
            printf("        %c: %s\n", 'A' + events[i].node, events[i].what);
        print_changes(&world, &next[found].world);
        world = next[found].world;
    }
}
